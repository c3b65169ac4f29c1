{# Statements for every unit. #}
{% extends 'blocks/function.cpp' %}

{% block visit %}
    {% if way.independent %}
    sorn::for_units<{{ block.size }}>(_staged, [=](const int _idx, sorn::Mask* _flags, const int32_t* _draws, auto _exps) SORN_INLINE -> bool {
        {{ lines.each() | join('\n') | indent(8) }}
        return true;
    });
    {% elif way.unit_gate %}
    sorn::for_non_zero<{{ block.size }}>({{ pointer(block.accesses[way.unit_gate].array) }}, [=](const int _idx) SORN_INLINE {
        {{ lines.each() | join('\n') | indent(8) }}
    });
    {% else %}
    for (int _idx = 0; _idx < {{ block.size }}; _idx++) {
        {{ lines.each() | join('\n') | indent(8) }}
    }
    {% endif %}
{% endblock %}
