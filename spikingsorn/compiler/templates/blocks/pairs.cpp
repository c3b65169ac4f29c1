{# Statements that visit the vacant pairs of a growing projection: all of them, or those of the units with an event. #}
{% extends 'blocks/pathway.cpp' if block.kind == 'pathway' else 'blocks/synapses.cpp' %}

{% macro vacant_pair(arguments) %}
[=, &_wiring](const int _presynaptic_idx, const int _postsynaptic_idx{{ arguments }}) SORN_INLINE {
        int32_t {{ alive }} = 0;
        {{ lines.vacant() | join('\n') | indent(8) }}
        {% if way.rewires %}
        if ({{ alive }}) _wiring.born(_presynaptic_idx, _postsynaptic_idx, { {%- for column, name in columns.items() %}{ {{- column }}, double({{ local(name) }})}, {% endfor -%} });
        {% endif %}
    }
{%- endmacro %}

{% block rows %}
    {% set side = 'sorn::outgoing' if block.outgoing else 'sorn::incoming' %}
    {% set units = '_units, _count' if block.kind == 'pathway' else 'nullptr, %d' % synapses.sources %}
    {% if way.probe %}
    const auto _probe = [=](const int _presynaptic_idx, const int _postsynaptic_idx) SORN_INLINE -> double {
        const int32_t {{ alive }} = 0;
        {{ lines.probe() | join('\n') | indent(8) }}
    };
    const auto _vacant = {{ vacant_pair(', const double _probed') }};
    {% if way.near %}
    const sorn::Places _sources{ {{- roles.X_pre }}, {{ roles.Y_pre }}, {{ synapses.sources -}} }, _targets{ {{- roles.X_post }}, {{ roles.Y_post }}, {{ synapses.targets -}} };
    sorn::for_near_vacancies(_wiring, _sources, _targets, {{ local('w_reach') }}, _probe, _vacant);
    {% else %}
    sorn::for_vacancies<{{ side }}>(_wiring, {{ units }}, _probe, _vacant);
    {% endif %}
    {% else %}
    sorn::for_pairs<{{ side }}>(_wiring, {{ units }}, _synapse, {{ vacant_pair('') }});
    {% endif %}
{% endblock %}
