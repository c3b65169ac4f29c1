// exp and its relatives without a branch or a table, so that loops over units vectorise. They are
// right to about one unit in the last place (two for tanh and exprel), and give the same bits on
// every processor.
#pragma once
#include <cmath>
#include <cstdint>
#include <cstring>

#include "simd.h"

namespace sorn {

// exp(x) = first * second * (1 + rest). Two powers of two reach further than one, to overflow and
// to underflow.
struct Exponential {
    double first, second, rest;

    SORN_INLINE explicit Exponential(double x) : Exponential(reduced(x)) {}
    SORN_INLINE Exponential(double k, double rest_of_one) : rest(rest_of_one) {
        const double half = (0.5 * k + kRounder) - kRounder;
        first = two_to(half), second = two_to(k - half);
    }

    SORN_INLINE double value() const { return (1 + rest) * first * second; }

    // x = k ln 2 + r, with ln 2 in two parts, of which the first has an exact product with k.
    struct Reduced {
        double k, r;
    };
    SORN_INLINE static Reduced reduced(double x) {
        x = x < -746 ? -746 : x, x = x > 710 ? 710 : x;
        const double k = (x * 1.4426950408889634 + kRounder) - kRounder;
        return {k, (x - k * 6.93147180369123816490e-01) - k * 1.90821492927058770002e-10};
    }

    // exp(r) - 1, by Taylor's series.
    SORN_INLINE static double series(double r) {
        const double r2 = r * r, r4 = r2 * r2;
        const double low = (1. / 2 + r * (1. / 6)) + r2 * (1. / 24 + r * (1. / 120));
        const double middle = (1. / 720 + r * (1. / 5040)) + r2 * (1. / 40320 + r * (1. / 362880));
        const double high =
            (1. / 3628800 + r * (1. / 39916800)) + r2 * (1. / 479001600 + r * (1. / 6227020800));
        return r + r2 * (low + r4 * (middle + r4 * high));
    }

  private:
    SORN_INLINE explicit Exponential(Reduced x) : Exponential(x.k, series(x.r)) {}

    // Adding it leaves a number's whole part in the low bits.
    static constexpr double kRounder = 0x1.8p52;

    SORN_INLINE static double two_to(double k) {
        double power = k + (kRounder + 1023);
        uint64_t bits;
        std::memcpy(&bits, &power, sizeof bits);
        bits <<= 52;
        std::memcpy(&power, &bits, sizeof bits);
        return power;
    }
};

SORN_INLINE inline double vector_exp(double x) { return Exponential(x).value(); }

// The same for up to `Most` values, in place. Three short loops keep the processor fuller than one
// long chain of steps does.
template <int Most>
SORN_OUTLINE void exp_of_each(double* __restrict values, int count) {
    alignas(64) double powers[Most];
    for (int n = 0; n < count; n++) {
        const Exponential::Reduced x = Exponential::reduced(values[n]);
        powers[n] = x.k, values[n] = x.r;
    }
    for (int n = 0; n < count; n++) values[n] = Exponential::series(values[n]);
    for (int n = 0; n < count; n++) values[n] = Exponential(powers[n], values[n]).value();
}

SORN_INLINE inline double vector_expm1(double x) {
    const Exponential e(x);
    const double power = e.first * e.second;
    return x > 40 ? e.value() : e.rest * power + (power - 1);
}

SORN_INLINE inline double vector_exprel(double x) {
    return std::fabs(x) < 1e-16 ? 1 : x > 717 ? INFINITY : vector_expm1(x) / x;
}

SORN_INLINE inline double vector_tanh(double x) {
    const double below_one = vector_expm1(-2 * std::fabs(x));
    return std::copysign(below_one / (below_one + 2), x);
}

// std::exp for arguments that come again and again, as those of event-driven traces do. All threads
// share the table. An entry holds the result, and the argument mixed with it, so that a
// half-written one matches nothing.
constexpr int kRememberedBits = 13;
constexpr uint64_t kUnusedEntry = 0x7FF5555555555555;  // no argument, since it is no number
struct Remembered {
    uint64_t check, result;
};
alignas(64) static Remembered remembered[1 << kRememberedBits];

SORN_INLINE inline double remembered_exp(double x) {
    uint64_t argument;
    std::memcpy(&argument, &x, sizeof x);
    Remembered& entry = remembered[argument * 0x9E3779B97F4A7C15u >> (64 - kRememberedBits)];
    uint64_t result = __atomic_load_n(&entry.result, __ATOMIC_RELAXED);
    const uint64_t check = __atomic_load_n(&entry.check, __ATOMIC_RELAXED);
    if (__builtin_expect((check ^ result ^ kUnusedEntry) != argument, 0)) {
        x = std::exp(x);
        std::memcpy(&result, &x, sizeof x);
        __atomic_store_n(&entry.result, result, __ATOMIC_RELAXED);
        __atomic_store_n(&entry.check, argument ^ result ^ kUnusedEntry, __ATOMIC_RELAXED);
    }
    std::memcpy(&x, &result, sizeof x);
    return x;
}

}  // namespace sorn
