// Finds, in the rows of some units, the synapses whose two ends have patterns that go together.
#pragma once
#include <algorithm>

#include "wiring.h"

namespace sorn {

// A synapse, with the unit whose row it is in and the unit at its other end.
struct Pair {
    int32_t synapse, near, far;

    int32_t source(Side side) const { return side == outgoing ? near : far; }
    int32_t target(Side side) const { return side == outgoing ? far : near; }
};

class alignas(64) Sieve {
  public:
    static constexpr int kAhead = 8;  // so many pairs past the last may be read

    // A synapse passes if bit `far[unit at its other end]` of `live[near[its row's unit]]` is set.
    struct Test {
        const Rows& rows;
        const uint8_t *near, *far, *live;
    };

    const Pair* begin() const { return pairs_.data(); }
    const Pair* end() const { return pairs_.data() + size_; }

    // Calls run(begin, end) for batches of the pairs that passed and whose targets lie in a range.
    template <Side side, class Run>
    SORN_INLINE void for_targets(uint32_t first, uint32_t last, Run run) const {
        Pair batch[Rows::kBatch + kAhead];
        for (const Pair* pair = begin(); pair != end();) {
            const Pair* stop = pair + std::min<ptrdiff_t>(end() - pair, Rows::kBatch);
            int kept = 0;
            for (; pair != stop; pair++)
                batch[kept] = *pair, kept += pair->target(side) - first < last - first;
            std::fill_n(batch + kept, kAhead, Pair{});
            run(batch, batch + kept);
        }
    }

    // Rows are cut into pieces of up to kLanes places, which are laid end to end and tested
    // together. So no loop ends with a row, which would mispredict a branch.
    SORN_OUTLINE void sift(const Test& test, const int32_t* unit, const int32_t* last) {
        const int32_t* ends = test.rows.far.data();
        const Rows::Span* spans = test.rows.spans.data();
        const uint8_t *near = test.near, *live = test.live;
        Batch batch;
        size_t pieces = 0, filled = 0;
        for (size_ = 0; unit != last; unit++) {
            const int32_t* coming = ends + spans[last - unit > 16 ? unit[16] : *unit].begin;
            __builtin_prefetch(coming), __builtin_prefetch(coming + kLanes - 1);
            const int32_t row = *unit;
            const uint8_t set = live[near[row]];
            auto [place, end] = spans[row];
            do {
                for (int part = 0; part < kLanes; part += kWidth)
                    store(batch.fars + filled + part, load(ends + place + part));
                std::memset(batch.sets + filled, set, kLanes);
                std::memset(batch.piece_of + filled, pieces, kLanes);
                batch.pieces[pieces] = {row, int32_t(place - filled)};
                filled += std::min(end - place, kLanes);
                if (++pieces == kPieces) keep_passed(test, batch, filled), pieces = filled = 0;
            } while (__builtin_expect((place += kLanes) < end, 0));
        }
        keep_passed(test, batch, filled);
    }

  private:
    static constexpr int kPieces = 128;

    // But for `pieces`, the arrays have an entry for each place that was laid.
    struct Batch {
        static constexpr int kRoom = kPieces * kLanes + 32;
        alignas(64) int32_t fars[kRoom];
        alignas(64) uint8_t sets[kRoom], piece_of[kRoom];
        struct {
            int32_t unit, offset;
        } pieces[kPieces];
    };

    SORN_OUTLINE void keep_passed(const Test& test, Batch& batch, int filled) {
        alignas(64) uint8_t patterns[batch.kRoom];
        alignas(64) int32_t passed[batch.kRoom];
        const uint8_t* far = test.far;
#pragma GCC unroll 8
        for (int k = 0; k < filled; k++) patterns[k] = far[batch.fars[k]];
        std::memset(patterns + filled, 0, 32), std::memset(batch.sets + filled, 0, 32);
        int count = 0;
        for (int k = 0; k < filled; k += 32)
            count += compress_word(members(batch.sets + k, patterns + k), k, passed + count);

        if (pairs_.size() < size_ + count + kAhead) pairs_.resize(2 * (size_ + count + kAhead));
        Pair* pairs = pairs_.data() + size_;
        for (int n = 0; n < count; n++) {
            const auto [unit, offset] = batch.pieces[batch.piece_of[passed[n]]];
            pairs[n] = {passed[n] + offset, unit, batch.fars[passed[n]]};
        }
        for (int n = 0; n < count && !test.rows.ids.empty(); n++)
            pairs[n].synapse = test.rows.ids[pairs[n].synapse];
        size_ += count;
    }

    std::vector<Pair> pairs_;
    size_t size_ = 0;
};

}  // namespace sorn
