// Brian2's clocks, and where a run of a script stands. device/stepping.py mirrors Progress.
#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>

namespace sorn {

// A run returns one of these, or the place in the step whose object Python is to run, counted
// from 1.
constexpr int64_t kPaused = 0, kFinished = -2;

struct Progress {
    int64_t place;  // where in a step to go on
    int64_t steps;  // how many more may begin
    int64_t threads;
    const int64_t* ends;  // each clock's last step
};

template <int Count>
struct Clocks {
    struct {
        int64_t* step;
        double *t, *dt;
    } clocks[Count];
    int first = 0;
    bool ticks[Count] = {};

    // The earliest clock is due, and so is any within a ten-thousandth of a step of it.
    void find_due() {
        if constexpr (Count > 1) {
            for (int k = 0; k < Count; k++) first = *clocks[k].t < *clocks[first].t ? k : first;
            for (int k = 0; k < Count; k++)
                ticks[k] = *clocks[k].t - *clocks[first].t <
                           1e-4 * std::min(*clocks[k].dt, *clocks[first].dt);
        }
    }
    bool due(int k) const { return Count == 1 || ticks[k]; }
    bool reached(const int64_t* ends) const { return *clocks[first].step >= ends[first]; }

    void advance() {
        for (int k = 0; k < Count; k++)
            if (due(k)) *clocks[k].t = ++*clocks[k].step * *clocks[k].dt;
    }
};

}  // namespace sorn
