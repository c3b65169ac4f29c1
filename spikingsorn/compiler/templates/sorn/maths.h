// Brian2's functions and operators, with the meaning that they have in NumPy. Unlike Brian2's own
// they vectorise, integers keep 64 bits, and dividing one by zero gives 0, where it would otherwise
// stop the whole Python process.
#pragma once
#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "functions.h"

namespace sorn {

template <class... T>
constexpr bool kWhole = (std::is_integral_v<T> && ...);

template <class T>
inline auto wide(T value) {
    return std::conditional_t<(kWhole<T> && !std::is_same_v<T, bool>), int64_t, T>(value);
}

template <class T>
inline int64_t int_of(T value) {
    return static_cast<int64_t>(value);
}

// A condition that stays in floating-point registers needs no slow trip through the integer ones.
inline double int_of(bool condition) { return condition ? 1.0 : 0.0; }

template <class A, class B>
inline auto remainder_of(A a, B b) {
    if constexpr (kWhole<A, B>) {
        const int64_t rest = b == 0 || b == -1 ? 0 : int64_t(a) % b;
        return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
    } else {
        const double rest = std::fmod(double(a), double(b));
        return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
    }
}

template <class A, class B>
inline auto floor_quotient(A a, B b) {
    if constexpr (kWhole<A, B>)
        return b == 0 ? int64_t(0) : b == -1 ? -int64_t(a) : (int64_t(a) - remainder_of(a, b)) / b;
    else
        return b == 0 ? double(a) / b : std::nearbyint((a - remainder_of(a, b)) / b);
}

inline double power(double base, double exponent) { return std::pow(base, exponent); }

// A small whole power, as a product from the left.
template <int Exponent>
inline double power(double base) {
    if constexpr (Exponent == 1)
        return base;
    else
        return power<Exponent - 1>(base) * base;
}

template <class T>
inline auto abs_of(T value) {
    if constexpr (kWhole<T>)
        return value < 0 ? -int64_t(value) : int64_t(value);
    else
        return std::fabs(value);
}

template <class T>
inline T sign_of(T value) {
    return value > 0 ? 1 : value < 0 ? -1 : value;
}

template <class V, class L, class H>
inline auto clip_of(V value, L low, H high) {
    const auto raised = choose(value < low, low, value);
    return choose(raised > high, high, raised);
}

// `condition ? value + amount : value` without a branch, which spikes at refractory targets would
// mispredict. Taking +0 away changes no value, not even -0.
inline double add_if(bool condition, double value, double amount) {
    uint64_t bits;
    amount = -amount;
    std::memcpy(&bits, &amount, sizeof bits);
    bits &= -uint64_t(condition);
    std::memcpy(&amount, &bits, sizeof bits);
    return value - amount;
}

inline double exprel_of(double x) {
    return std::fabs(x) < 1e-16 ? 1.0 : x > 717 ? INFINITY : std::expm1(x) / x;
}

inline int64_t timestep_of(double t, double dt) { return (t + 1e-3 * dt) / dt; }

// timestep(t, dt) >= steps, as refractoriness asks at every step, without a division or a rounding.
inline bool has_lasted(double t, double dt, double steps) {
    return t >= (steps > 0 ? steps - 1e-3 : steps - 1) * dt;
}

}  // namespace sorn
