{# The list of units for which a condition holds, made without a branch. Its last entry counts them. #}
{% extends 'blocks/function.cpp' %}

{% block visit %}
    const int _count = sorn::collect<{{ block.size }}>({{ roles.events }}, _staged, [=](const int _idx, sorn::Mask* _flags, const int32_t* _draws, auto _exps) SORN_INLINE -> bool {
        {% block test %}
        {{ lines.each() | join('\n') | indent(8) }}
        {% endblock %}
        return {{ local('_cond') }};
    });
    {{ roles.events }}[{{ block.size }}] = _count;
    {% if 'lastspike' in roles %}
    for (int _k = 0; _k < _count; _k++) {
        {{ roles.not_refractory }}[{{ roles.events }}[_k]] = false;
        {{ roles.lastspike }}[{{ roles.events }}[_k]] = *{{ roles.t }};
    }
    {% endif %}
{% endblock %}
