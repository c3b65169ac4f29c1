{# Statements for all synapses. With a gate, only those are visited at which they can have an effect. #}
{% extends 'blocks/synapses.cpp' %}

{% macro variables(names) -%}
sorn::variables({% for name in names %}{{ pointer(block.accesses[name].array) }}{{ ', ' if not loop.last }}{% endfor %})
{%- endmacro %}

{% block rows %}
    {% if way.gates %}
    if (_wiring.sorted()) {
        {% for gate in way.gates %}
        {% set k = loop.index0 %}
        static constexpr uint8_t _live{{ k }}[] = { {{- gate.live | join(', ') -}} };
        _gate{{ k }}.open({{ variables(gate.near) }}, _live{{ k }});
        {% endfor %}
        {% for gate in way.gates %}
        {% set k = loop.index0 %}
        {% if not loop.last %}
        if (_gate0.listed() <= 2 * _gate1.listed())  // the rows of targets are the slower to visit
        {% endif %}
        return _gate{{ k }}.visit<sorn::{{ 'outgoing' if gate.outgoing else 'incoming' }}, {{ way.living | lower }}, {{ way.independent | lower }}>(
            _wiring, {{ variables(gate.near) }}, {{ variables(gate.far) }}, _live{{ k }}, _synapse, _touch);
        {% endfor %}
    }
    {% endif %}
    sorn::for_all<{{ way.living | lower }}, sorn::{{ way.writes }}>(_wiring, _synapse);
{% endblock %}
