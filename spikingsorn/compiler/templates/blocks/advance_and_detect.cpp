{# Statements for every unit and the threshold that follows them, in one pass. They share one lambda: a second one
   would hold second copies of the `restrict` pointers, which a compiler may take for different arrays. #}
{% extends 'blocks/detect.cpp' %}

{% block before %}
    {{ update.once() | join('\n') | indent(4) }}
{% endblock %}

{% block test %}
        {{ update.each() | join('\n') | indent(8) }}
{{ super() }}
{%- endblock %}
