{# Statements for the units that have an event. #}
{% extends 'blocks/function.cpp' %}

{% block before %}
    const int _count = {{ roles.events }}[{{ block.size }}];
    if (_count == 0) return;
{% endblock %}

{% block visit %}
    for (int _k = 0; _k < _count; _k++) {
        const int _idx = {{ roles.events }}[_k];
        {% block event %}
        {{ lines.each() | join('\n') | indent(8) }}
        {% endblock %}
    }
{% endblock %}
