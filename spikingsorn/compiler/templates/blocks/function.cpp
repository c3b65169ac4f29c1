{# What all blocks share. Arrays are arguments, since that is where compilers honour `restrict`. #}
SORN_OUTLINE void {{ name }}(
    {% for array, type in arrays.items() %}
    {{ type }}* __restrict {{ array }}{{ ',' if kept or not loop.last }}
    {% endfor %}
    {% for argument, object in kept.items() %}
    {{ object.type }}& {{ argument }}{{ ',' if not loop.last }}
    {% endfor %}
) {
    {% for switch in way.switches %}
    if (*{{ pointer(block.accesses[switch].array) }} == 0) return;  // the statements would change nothing
    {% endfor %}
    {% block before %}{% endblock %}
    {{ once | join('\n') | indent(4) }}
    {% if way.independent and not synapses %}
    const sorn::Staged<{{ flags | length }}, {{ streams | length }}> _staged{
        { { {%- for array, (read, written) in flags.items() %}{ {{- array }}, {{ read | lower }}, {{ written | lower -}} }, {% endfor -%} } },
        { { {%- for stream, normal in streams %}{ {{- stream }}, {{ normal | lower -}} }, {% endfor -%} } }};
    {% endif %}
    {% block visit %}{% endblock %}
}
