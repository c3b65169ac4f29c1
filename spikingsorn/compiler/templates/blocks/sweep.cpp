{# Statements for all synapses. With a gate, only those are visited at which the statements can have an effect. #}
{% extends 'blocks/synapses.cpp' %}

{% block rows %}
    {% set gate = way.gate %}
    {% if gate %}
    {% for side in ('near', 'far') %}
    const auto _{{ side }} = sorn::variables({% for name in gate | attr(side) %}{{ pointer(block.accesses[name].array) }}{{ ', ' if not loop.last }}{% endfor %});
    {% endfor %}
    if (_wiring.sorted()) {
        static constexpr uint8_t _live[] = { {{- gate.live | join(', ') -}} };
        _gate.visit<{{ 'sorn::outgoing' if gate.outgoing else 'sorn::incoming' }}, {{ way.living | lower }}, {{ way.independent | lower }}>(
            _wiring, _near, _far, _live, _synapse, _touch);
    } else
    {% endif %}
    sorn::for_all<{{ way.living | lower }}, sorn::{{ way.writes }}>(_wiring, _synapse);
{% endblock %}
