// A sweep that skips the synapses at which the statements would do nothing, such as STDP between silent units.
#pragma once
#include <type_traits>

#include "rows.h"
#include "units.h"

namespace sorn {

// near(unit) and far(unit) give the pattern of non-zero gate variables at the two ends of a synapse. Bit `far` of
// live[near] says whether the statements may act there; live[0] is 0.
template <int Near, int Far>
class Gate {
  public:
    template <Side side, bool Living, bool FarMatters, class Wiring, class NearPattern, class FarPattern, class Body>
    SORN_INLINE void visit(Wiring& wiring, NearPattern near, FarPattern far, const uint8_t* live, Body body) {
        int32_t* units = units_.data();
        const int count = collect<Near>(units, near);
        if constexpr (!FarMatters) {
            for_rows<side, Living, false>(wiring, units, count, body);
        } else {
            Bit* bits = bits_.data();
            for_units<Far>([=](int unit) SORN_INLINE { bits[unit] = 1 << far(unit); });
            const Rows& rows = wiring.rows_with_far(side, Living);
            const int32_t *ids = rows.ids.empty() ? nullptr : rows.ids.data(), *ends = rows.far.data();
            alignas(64) int32_t batch[kBatch + kLanes], batch_ends[kBatch + kLanes];
            alignas(64) uint8_t wanted[kBatch + kLanes];
            const auto lay = [&](int unit, int place, int at) SORN_INLINE {
                copy_ids(ids, place, batch + at);
                copy_ids(ends, place, batch_ends + at);
                std::memset(wanted + at, live[near(unit)], kLanes);
            };
            in_batches(rows, units, count, lay, [&](int filled) SORN_INLINE {
                int kept = 0;
                for (int k = 0; k < filled; k++) batch[kept] = batch[k], kept += (wanted[k] & bits[batch_ends[k]]) != 0;
                for (int k = 0; k < kept; k++) body(batch[k], wiring.source(batch[k]), wiring.target(batch[k]));
            });
        }
    }

  private:
    using Bit = std::conditional_t<(Far > 4096), uint8_t, int32_t>;  // bytes stay in cache; words vectorise better
    std::vector<int32_t> units_ = std::vector<int32_t>(Near);
    std::vector<Bit> bits_ = std::vector<Bit>(Far);
};

}  // namespace sorn
