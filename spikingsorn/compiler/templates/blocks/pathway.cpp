{# Statements for the synapses at which an event arrives, straight from the list of the units that had it. #}
{% extends 'blocks/synapses.cpp' %}
{% set side = 'sorn::outgoing' if block.outgoing else 'sorn::incoming' %}

{% block before %}
    {% if '_arrivals' in kept %}
    const bool _quiet = !_arrivals.advance(_wiring, {{ side }}, _history, *{{ step }});
    {% else %}
    const int32_t* const _units = {{ '_history.ago(_lag)' if '_lag' in kept else roles.events }};
    const int _count = _units[{{ block.size }}];
    const bool _quiet = _count == 0;
    {% endif %}
    {% if 'pending' in roles %}
    const sorn::Pending _pending({{ roles.pending }}, _pending_length, *{{ step }});
    {% endif %}
    if (_quiet{{ ' && _pending.empty()' if 'pending' in roles }}) return;
{% endblock %}

{% block rows %}
    {% if 'pending' in roles %}
    _pending.visit(_wiring, _synapse);
    {% endif %}
    {% if '_arrivals' in kept %}
    _arrivals.visit<{{ side }}, {{ way.living | lower }}>(_wiring, _synapse, _touch);
    {% else %}
    {% if way.summed %}
    if (_sum.deliver(_wiring, {{ pointer(way.summed.weight) }}, _units, _count, {{ pointer(way.summed.total) }})) return;
    {% endif %}
    sorn::for_rows<{{ side }}, {{ way.living | lower }}, {{ way.independent | lower }}>(_wiring, _units, _count, _synapse, _touch);
    {% endif %}
{% endblock %}
