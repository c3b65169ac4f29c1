{# Statements for all synapses. With a gate, only those are visited at which the statements can have an effect. #}
{% extends 'blocks/synapses.cpp' %}

{% block rows %}
    {% set gate = way.gate %}
    {% if gate %}
    {% for side in ('near', 'far') %}
    const auto _{{ side }} = [=](const int _unit) SORN_INLINE {
        return 0{% for name in gate[side] %} | ({{ pointer(block.accesses[name].array) }}[_unit] != 0 ? {{ 2 ** loop.index0 }} : 0){% endfor %};
    };
    {% endfor %}
    if (_wiring.sorted()) {
        static constexpr uint8_t _live[] = { {{- gate.live | join(', ') -}} };
        _gate.visit<{{ 'sorn::outgoing' if gate.outgoing else 'sorn::incoming' }}, {{ way.living | lower }}, {{ way.independent | lower }}, {{ (gate.far != []) | lower }}>(
            _wiring, _near, _far, _live, _synapse, _touch);
    } else
    {% endif %}
    sorn::for_all<{{ way.living | lower }}, sorn::{{ way.writes }}>(_wiring, _synapse);
{% endblock %}
