// A few neighbouring synapses of one row at once. Statements that are written for `Real<Index>`
// take one synapse if its index is an integer, and several if it is `Neighbours` or `Scattered`.
// Each lane gets the bits that it would get alone.
#pragma once
#include <utility>

#include "functions.h"
#include "maths.h"
#include "simd.h"

namespace sorn {

constexpr int kDoubles = kWidth >= 8 ? 4 : 2;

// The places from `first` on.
struct Neighbours {
    int first;
};

// Places that all differ, such as their targets.
struct Scattered {
    size_t places[kDoubles];
};

template <class Number>
SORN_INLINE inline Scattered scattered(const Number* numbers) {
    Scattered result;
    for_packed<kDoubles>(numbers,
                         [&](int k, size_t place) SORN_INLINE { result.places[k] = place; });
    return result;
}

typedef double DoubleLanes __attribute__((vector_size(8 * kDoubles)));

struct Truths {
    decltype(DoubleLanes{} < DoubleLanes{}) lanes;
};

struct Doubles {
    DoubleLanes lanes;

    SORN_INLINE Doubles(DoubleLanes values) : lanes(values) {}
    SORN_INLINE Doubles(double value) : lanes(value - DoubleLanes{}) {}

    // The value of(k) in each lane k.
    template <class Of>
    SORN_INLINE static Doubles made(Of of) {
        return made(of, std::make_index_sequence<kDoubles>());
    }
    template <class Of, size_t... k>
    SORN_INLINE static Doubles made(Of of, std::index_sequence<k...>) {
        return DoubleLanes{double(of(k))...};
    }

    SORN_INLINE friend Doubles operator+(Doubles a) { return a; }
    SORN_INLINE friend Doubles operator-(Doubles a) { return -a.lanes; }
    SORN_INLINE friend Doubles operator+(Doubles a, Doubles b) { return a.lanes + b.lanes; }
    SORN_INLINE friend Doubles operator-(Doubles a, Doubles b) { return a.lanes - b.lanes; }
    SORN_INLINE friend Doubles operator*(Doubles a, Doubles b) { return a.lanes * b.lanes; }
    SORN_INLINE friend Doubles operator/(Doubles a, Doubles b) { return a.lanes / b.lanes; }
    SORN_INLINE friend Truths operator<(Doubles a, Doubles b) { return {a.lanes < b.lanes}; }
    SORN_INLINE friend Truths operator>(Doubles a, Doubles b) { return {a.lanes > b.lanes}; }
    SORN_INLINE friend Truths operator<=(Doubles a, Doubles b) { return {a.lanes <= b.lanes}; }
    SORN_INLINE friend Truths operator>=(Doubles a, Doubles b) { return {a.lanes >= b.lanes}; }
    SORN_INLINE friend Truths operator==(Doubles a, Doubles b) { return {a.lanes == b.lanes}; }
    SORN_INLINE friend Truths operator!=(Doubles a, Doubles b) { return {a.lanes != b.lanes}; }
};

template <class Index>
using Real = std::conditional_t<std::is_integral_v<Index>, double, Doubles>;

template <class T>
SORN_INLINE inline auto read(const T* array, int place) {
    return wide(array[place]);
}
SORN_INLINE inline Doubles read(const double* array, Neighbours places) {
    DoubleLanes values;
    std::memcpy(&values, array + places.first, sizeof values);
    return values;
}
template <class T>
SORN_INLINE inline Doubles read(const T* array, Scattered targets) {
    return Doubles::made([=](int k) SORN_INLINE { return array[targets.places[k]]; });
}

SORN_INLINE inline void write(double* array, int place, double value) { array[place] = value; }
SORN_INLINE inline void write(double* array, Neighbours places, Doubles values) {
    std::memcpy(array + places.first, &values.lanes, sizeof values.lanes);
}
SORN_INLINE inline void write(double* array, Scattered targets, Doubles values) {
    for (int k = 0; k < kDoubles; k++) array[targets.places[k]] = values.lanes[k];
}

// Lanes are given living synapses only.
template <class Index>
SORN_INLINE inline int32_t is_alive(const int32_t* alive, Index place) {
    if constexpr (std::is_integral_v<Index>)
        return alive[place];
    else
        return 1;
}

using ::choose;
template <class A, class B>
SORN_INLINE inline Doubles choose(Truths condition, A first, B second) {
    return condition.lanes ? Doubles(first).lanes : Doubles(second).lanes;
}
template <class A, class B>
SORN_INLINE inline Doubles choose(Doubles condition, A first, B second) {
    return choose(condition != 0.0, first, second);
}

SORN_INLINE inline Doubles int_of(Truths condition) { return choose(condition, 1.0, 0.0); }

}  // namespace sorn
