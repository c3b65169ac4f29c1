{# What the loops over synapses share: the index of the wiring, and the statements as a function of one synapse. #}
{% extends 'tuned.cpp' %}

{% block loop %}
    {% block unless_idle %}{% endblock %}
    _wiring.attach({{ _synaptic_pre }}, {{ _synaptic_post }}, {{ N }}, {{ alive if mortal else 'nullptr' }});
    const auto _synapse = [={{ ', &_wiring' if rewires and in_library }}](
        const int _idx, const int _presynaptic_idx, const int _postsynaptic_idx) SORN_INLINE {
        const size_t _vectorisation_idx = _idx;
        {% if mortal %}
        const int32_t _was_alive = {{ 1 if living else alive ~ '[_idx]' }};
        int32_t alive = _was_alive;
        {% endif %}
        {{ vector_code | autoindent }}
        {% if rewires %}
        if (alive != _was_alive) {{ alive }}[_idx] = alive, _wiring.changed(_presynaptic_idx, _postsynaptic_idx);
        {% endif %}
    };
    {% block visit %}{% endblock %}
    {% if rewires %}
    _wiring.refresh();
    {% endif %}
{% endblock %}
