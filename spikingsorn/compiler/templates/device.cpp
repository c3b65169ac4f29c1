{# The library of a Brian2 script: Brian2's own loop over clocks, which returns whenever Python has something to do. #}
{% extends 'library.cpp' %}

{% block headers %}
#include "sorn/clocks.h"
{% if program.support %}
// What Brian2 gives to the functions that users write in C++.
#include <cstdio>
#include <cstdlib>
#include <iostream>
using namespace std;
{% endif %}
{% endblock %}

{% block members %}
    sorn::Clocks<{{ program.clocks | length }}> clocks{ {
        {% for clock in program.clocks %}
        { {{- pointer(clock.step) }}, {{ pointer(clock.t) }}, {{ pointer(clock.dt) -}} },
        {% endfor %}
    } };

    // Whether a monitor's next rows might not fit.
    bool full() const {
        return false{% for function in step if 'staged' in function.block.arrays %}
            {%- set staged = pointer(function.block.arrays.staged) %} || {{ staged }}[0] > {{ staged }}[1]{% endfor %};
    }

    int64_t run(sorn::Progress& progress) {
        {% for owner in pointer.interleaved %}
        {{ owner }}_entries.take();
        {% endfor %}
        sorn::Team team(progress.threads);
        for (;; progress.place = 0) {
            clocks.find_due();
            switch (progress.place) {
                case 0:
                    if (clocks.reached(progress.ends)) return sorn::kFinished;
                    if (progress.steps <= 0 || full()) return sorn::kPaused;
                    progress.steps--, team.pace();
                    {% for function in step %}
                    {% if function.block.kind == 'host' %}
                    if (clocks.due({{ function.block.clock }})) return progress.place = {{ function.block.numbers.place }};
                    [[fallthrough]];
                case {{ function.block.numbers.place }}:;
                    {% else %}
                    if (clocks.due({{ function.block.clock }})) {{ function.name }}({{ function.arguments | join(', ') }});
                    {% endif %}
                    {% endfor %}
            }
            clocks.advance();
        }
    }
{% endblock %}

{% block interface %}
extern "C" int64_t sorn_run(void* model, sorn::Progress* progress) try {
    return static_cast<Model*>(model)->run(*progress);
} catch (const std::bad_alloc&) {
    return -1;
}
{% endblock %}
