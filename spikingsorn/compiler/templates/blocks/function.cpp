{# What all blocks share. Arrays are arguments, since that is where compilers honour `restrict`. #}
SORN_OUTLINE void {{ name }}(
    {% for array in arrays %}
    {{ pointer.item_type(array) }}* __restrict {{ pointer(array) }}{{ ',' if kept or not loop.last }}
    {% endfor %}
    {% for argument, object in kept.items() %}
    {{ object.type }}& {{ argument }}{{ ',' if not loop.last }}
    {% endfor %}
) {
    {% for switch in way.switches %}
    if (*{{ pointer(block.accesses[switch].array) }} == 0) return;  // the statements would change nothing
    {% endfor %}
    {% block before %}{% endblock %}
    {{ lines.once() | join('\n') | indent(4) }}
    {% if staged %}
    const sorn::Staged<{{ staged.flags | length }}, {{ staged.streams | length }}, {{ staged.exps }}> _staged{
        { {
            {%- for array, flags in staged.flags.items() %}
            {{- '{%s, %s, %s}, ' % (pointer(array), flags.read | lower, flags.written | lower) }}
            {%- endfor -%}
        } },
        { {
            {%- for stream in staged.streams %}
            {%- set owner = lines if stream.block == block.name else update %}
            {{- '{%s, %s}, ' % (owner.local(stream.name), stream.normal | lower) }}
            {%- endfor -%}
        } }};
    {% endif %}
    {% block visit %}{% endblock %}
}
