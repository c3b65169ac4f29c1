{# A StateMonitor. Its rows wait in arrays of ours, and `staged` counts them. #}
{% extends 'blocks/function.cpp' %}

{% block visit %}
    const int64_t _row = (*{{ roles.staged }})++;
    {{ roles._to_record_t }}[_row] = *{{ roles.t }};
    for (int64_t _k = 0; _k < _indices_length; _k++) {
        const int _idx = {{ roles.indices }}[_k];
        {{ lines.each() | join('\n') | indent(8) }}
        {% for role, array in roles.items() if role.startswith('_to_record_') and role != '_to_record_t' %}
        {{ array }}[_row * _indices_length + _k] = {{ local(role) }};
        {% endfor %}
    }
{% endblock %}
