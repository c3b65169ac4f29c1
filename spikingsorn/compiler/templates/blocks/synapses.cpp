{# What the loops over synapses share: the statements as a function of one synapse, and what to prefetch for it. #}
{% extends 'blocks/function.cpp' %}

{% block visit %}
    {% set index = 'auto' if way.in_lanes else 'int' %}
    const auto _synapse = [={{ ', &_wiring' if way.rewires }}](
        const {{ index }} _idx, const int _presynaptic_idx, const {{ index }} _postsynaptic_idx) SORN_INLINE -> void {
        {% if alive and way.in_lanes and not way.living %}
        const int32_t {{ alive }} = sorn::is_alive({{ pointer(synapses.alive) }}, _idx);
        {% elif alive %}
        const int32_t _was_alive = {{ 1 if way.living else pointer(synapses.alive) ~ '[_idx]' }};
        int32_t {{ alive }} = _was_alive;
        {% endif %}
        {{ lines.each() | join('\n') | indent(8) }}
        {% if way.rewires %}
        if ({{ alive }} != _was_alive) {{ pointer(synapses.alive) }}[_idx] = {{ alive }}, _wiring.changed(_idx);
        {% endif %}
    };
    {% for end, names in touched.items() %}
    const auto _touch_{{ end }} = [=](const int _k) SORN_INLINE {
        {% for array in names if array != synapses.alive %}
        __builtin_prefetch(&{{ pointer.entry(array, '_k') }});
        {% endfor %}
    };
    {% endfor %}
    const sorn::Touch _touch{_touch_synapse, _touch_source, _touch_target};
    {% block rows %}{% endblock %}
{% endblock %}
