{# The library of an ss.Network: steps with their input and recordings, and the other phases. #}
{% extends 'library.cpp' %}

{% block headers %}
#include "sorn/advance.h"
{% endblock %}

{% macro invocation(function) %}
{{ function.name }}({{ function.arguments | join(', ') }})
{%- if function.rewired %}, follow({{ function.rewired }}){% endif %};
{%- endmacro %}

{% block members %}
    static constexpr int kStep = {{ slots.step }}, kSymbol = {{ slots.symbol }};
    static constexpr std::initializer_list<int> kStimuli = {
        {%- for name in program.stimuli %}{{ slots[name] }}{{ ', ' if not loop.last }}{% endfor -%}
    };

    void set_time() {
        {% for clock in program.clocks %}
        {% if not loop.first %}
        *{{ pointer(clock.step) }} = (*{{ pointer('step') }} + {{ clock.ratio - 1 }}) / {{ clock.ratio }};
        {% endif %}
        *{{ pointer(clock.t) }} = *{{ pointer(clock.step) }} * *{{ pointer(clock.dt) }};
        {% endfor %}
    }

    // Carries out the births and deaths that a block has noted.
    template <class Wiring>
    void follow(Wiring& wiring) {
        if (!wiring.settle()) return;
        {% for synapses in program.synapses.values() %}
        {% for name in synapses.columns %}
        {{ pointer(name) }} = {{ pointer.first(name) }};
        {% endfor %}
        {% endfor %}
    }

    void perform(int64_t phase) {
        set_time();
        {% for functions in phases %}
        if (phase == {{ loop.index0 }}) {
            {% for function in functions %}
            {{ invocation(function) }}
            {% endfor %}
        }
        {% endfor %}
    }

    // The host may have changed any array before the `first` step of a call.
    void step(bool first) {
        const int64_t now = *{{ pointer('step') }};
        set_time();
        {% for function in step %}
        {% set block = function.block %}
        {% set known = known_lists[loop.index0] %}
        {% if known %}
        if (!first)
            sorn::copy_events<{{ block.size }}>({{ pointer(known) }}, {{ pointer(block.arrays.events) }});
        else
        {% endif %}
        {% if block.switch %}
        if (*{{ pointer(block.switch) }} != 0)
        {% endif %}
        {% if block.every > 1 %}
        if ((now + {{ block.offset }}) % {{ block.every }} == 0)
        {% endif %}
        {{ '    ' if known or block.switch or block.every > 1 }}{{ invocation(function) }}
        {% endfor %}
    }
{% endblock %}

{% block interface %}
int64_t sorn_perform(void* model, int64_t phase) try {
    static_cast<Model*>(model)->perform(phase);
    return 0;
} catch (const std::bad_alloc&) {
    return -1;
}

int64_t sorn_advance(void* model, const sorn::Job* job) try {
    return sorn::advance(*static_cast<Model*>(model), *job);
} catch (const std::bad_alloc&) {
    return -1;
}
{% endblock %}
