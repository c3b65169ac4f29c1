// Loops over synapses. All of them call body(synapse, source, target), in the order that Brian2's queue would.
#pragma once
#include "wiring.h"

namespace sorn {

constexpr int kBatch = 1024;

// Writes the synapses at kLanes places, of which those past the row's end are junk that the next row overwrites.
SORN_INLINE inline void copy_ids(const int32_t* ids, int place, int32_t* out) {
    if (ids)
        std::memcpy(out, ids + place, kLanes * sizeof(int32_t));
    else
        for (int lane = 0; lane < kLanes; lane++) out[lane] = uint32_t(place) + lane;
}

// Rows of a few synapses end unpredictably, and a loop over each would mispredict a branch every time. So rows are
// first laid end to end by lay(place, position), kLanes places at a time, and then flush(count) takes them together.
template <class Lay, class Flush>
SORN_INLINE inline void in_batches(const Rows& rows, const int32_t* units, int count, Lay lay, Flush flush) {
    const Rows::Span* spans = rows.spans.data();
    int place = 0, end = 0, unit = 0;
    for (int k = 0; k < count || place < end;) {
        int filled = 0;
        while (filled < kBatch) {
            if (place >= end) {
                if (k == count) break;
                unit = units[k++], place = spans[unit].begin, end = spans[unit].end;
            }
            lay(unit, place, filled);
            const int taken = std::min(end - place, kLanes);
            filled += taken, place += taken;
        }
        flush(filled);
    }
}

// In an all-to-all projection a synapse's place gives its target, so the loop vectorises; four rows share one pass.
template <int Targets, class Body>
SORN_INLINE inline void for_complete_rows(const int32_t* units, int count, Body body) {
    int k = 0;
    for (; k + 4 <= count; k += 4) {
        const int a = units[k], b = units[k + 1], c = units[k + 2], d = units[k + 3];
        SORN_INDEPENDENT
        for (int j = 0; j < Targets; j++) {
            body(a * Targets + j, a, j), body(b * Targets + j, b, j);
            body(c * Targets + j, c, j), body(d * Targets + j, d, j);
        }
    }
    for (; k < count; k++) {
        const int a = units[k];
        SORN_INDEPENDENT
        for (int j = 0; j < Targets; j++) body(a * Targets + j, a, j);
    }
}

// The synapses of the listed units. If `Independent`, those of one source do not affect each other.
template <Side side, bool Living, bool Independent, class Wiring, class Body>
SORN_INLINE inline void for_rows(Wiring& wiring, const int32_t* units, int count, Body body) {
    if constexpr (side == outgoing && Independent && int64_t(Wiring::kSources) * Wiring::kTargets < INT32_MAX)
        if (wiring.complete()) return for_complete_rows<Wiring::kTargets>(units, count, body);
    const Rows& rows = wiring.rows(side, Living);
    const int32_t* ids = rows.ids.empty() ? nullptr : rows.ids.data();
    if (side == outgoing && !Living && !ids && wiring.size() / Wiring::kSources > 2 * kLanes) {
        for (int k = 0; k < count; k++)
            for (int s = rows.spans[units[k]].begin, end = rows.spans[units[k]].end; s < end; s++)
                body(s, units[k], wiring.target(s));
        return;
    }
    alignas(64) int32_t batch[kBatch + kLanes];
    in_batches(
        rows, units, count, [&](int, int place, int at) SORN_INLINE { copy_ids(ids, place, batch + at); },
        [&](int filled) SORN_INLINE {
            for (int k = 0; k < filled; k++) body(batch[k], wiring.source(batch[k]), wiring.target(batch[k]));
        });
}

template <bool Living, class Wiring, class Body>
SORN_INLINE inline void for_all(Wiring& wiring, Body body) {
    if constexpr (Living) {
        const Rows& rows = wiring.rows(outgoing, true);
        for (int unit = 0; unit < Wiring::kSources; unit++)
            for (int place = rows.spans[unit].begin; place < rows.spans[unit].end; place++)
                body(rows.ids[place], unit, wiring.target(rows.ids[place]));
    } else if constexpr (Wiring::kTable) {
        for (int i = 0; i < Wiring::kSources; i++)
            for (int j = 0; j < Wiring::kTargets; j++) body(i * Wiring::kTargets + j, i, j);
    } else {
        for (int s = 0, size = wiring.size(); s < size; s++) body(s, wiring.source(s), wiring.target(s));
    }
}

}  // namespace sorn
