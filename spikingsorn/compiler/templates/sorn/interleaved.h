// Some arrays of one length, kept side by side for as long as the library is open.
#pragma once
#include <array>

#include "simd.h"

namespace sorn {

template <int Count>
class Interleaved {
  public:
    Interleaved(std::array<void*, Count> arrays, int64_t length)
        : arrays_(arrays), length_(length), entries_(Count * (length + 1)) {}
    Interleaved(const Interleaved&) = delete;
    // A library that never ran may be closed late, when the arrays are no longer its business.
    ~Interleaved() {
        if (taken_) for_entries([](double& theirs, double& ours) { theirs = ours; });
    }

    // Call before the entries are used.
    void take() {
        if (!taken_) for_entries([](double& theirs, double& ours) { ours = theirs; });
        taken_ = true;
    }

    // Entry k of this array is at column(array)[k * Count].
    double* column(int array) { return entries_.data() + array; }

  private:
    template <class Copy>
    void for_entries(Copy copy) {
        for (int64_t k = 0; k < length_; k++)
            for (int array = 0; array < Count; array++)
                copy(static_cast<double*>(arrays_[array])[k], entries_[k * Count + array]);
    }

    std::array<void*, Count> arrays_;
    int64_t length_;
    bool taken_ = false;
    Array<double> entries_;
};

}  // namespace sorn
