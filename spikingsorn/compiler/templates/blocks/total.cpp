{# Gives every source of a projection the sum of a variable of its targets. #}
{% extends 'blocks/function.cpp' %}

{% block visit %}
    std::fill_n({{ roles.total }}, {{ block.numbers.count }}, std::accumulate({{ roles.terms }}, {{ roles.terms }} + {{ block.size }}, 0.0));
{% endblock %}
