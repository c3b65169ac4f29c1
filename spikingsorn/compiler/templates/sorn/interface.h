// The C interface of a compiled model. runtime/compiled.py mirrors these structures.
#pragma once
#include <cstdint>

namespace sorn {

// One recording. Arrays are named by their place in the list given to sorn_open.
struct Tap {
    enum Kind : int64_t { values, bits, spikes };
    Kind kind;
    int64_t array, item_size, every;
    int64_t width;                   // how many units are recorded
    int64_t size;                    // how many there are
    int64_t divisor, divisor_index;  // if not -1, value k is divided by divisor[divisor_index[k]]
    int64_t targets, i, j,
        alive;             // if not 0 and -1, the units are the pairs of a growing projection
    const int32_t* units;  // which units, or null for all; for spikes, each unit's column or -1
    char* out;
    int64_t capacity, rows;
};

// A network-wide variable with one value for each step.
struct Signal {
    int64_t array;
    const double* values;
};

// The stimulus of one population. One of symbols, drive, channels and spikes is given.
struct Input {
    int64_t array;
    const int32_t* symbols;  // steps; -1 is a blank
    const double* drive;     // steps x units
    const double* channels;  // steps x pools
    const int64_t* spikes;   // rows of (step, unit) in order, whose steps count from `first`
    int64_t spike_count, first;
    const int32_t* pools;  // pool_count x pool_size
    int64_t pool_count, pool_size;
    double amplitude;
};

// A number of steps with their input.
struct Job {
    int64_t steps, threads;
    const Input* inputs;
    int64_t input_count;
    const Signal* signals;
    int64_t signal_count;
    Tap* taps;
    int64_t tap_count;
};

// The caller's function that puts an array of some length, with any content, in the place of
// another; null if it cannot.
using Resize = void* (*)(int64_t array, int64_t length);

}  // namespace sorn

extern "C" {
// The caller owns the arrays. After changing wiring or weights, it must close the model and open it
// again.
void* sorn_open(void* const* arrays, const int64_t* lengths, sorn::Resize resize);
void sorn_close(void* model);
// Runs one of the phases besides a step, such as the setting of initial values.
int64_t sorn_perform(void* model, int64_t phase);
// Returns the steps done, which are fewer than asked for if a tap filled up, or -1 if memory ran
// out.
int64_t sorn_advance(void* model, const sorn::Job* job);
}
