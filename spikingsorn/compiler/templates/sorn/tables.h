// The functions of Brian2 scripts whose values are in a table: TimedArray, and the counts of
// PoissonInput.
#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>

#include "functions.h"

namespace sorn {

// As Brian2 does, it finds the row on a grid that is `parts` times as fine, which keeps rounding
// away from its edges.
inline int64_t timed_row(double t, double fine_step, double parts, int64_t rows) {
    return std::clamp((t / fine_step + 0.5) / parts, 0.0, rows - 1.0);
}

inline double timed_value(const double* values, int64_t row, int64_t columns, int64_t column) {
    return column < 0 || column >= columns ? NAN : values[row * columns + column];
}

// A random count, as the number of cumulated probabilities that a uniform draw exceeds. The loop
// vectorises.
template <int Bounds>
inline int32_t tabled_count(const int32_t* bounds, int64_t stream, int unit) {
    const int32_t draw = noise_bits(stream, unit, 0);
    int32_t count = 0;
#pragma GCC unroll 32
    for (int k = 0; k < Bounds; k++) count += draw > bounds[k];
    return count;
}

}  // namespace sorn
