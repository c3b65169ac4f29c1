// A sweep that skips the synapses at which the statements would do nothing, such as STDP between silent units.
#pragma once
#include "rows.h"
#include "units.h"

namespace sorn {

// near(unit) and far(unit) give the pattern of non-zero gate variables at the two ends of a synapse. Bit `far` of
// live[near] says whether the statements may act there; live[0] is 0.
template <int Near, int Far>
class Gate {
  public:
    template <Side side, bool Living, bool Independent, bool FarMatters, size_t Patterns, class Wiring,
              class NearPattern, class FarPattern, class Body, class Touch>
    SORN_INLINE void visit(Wiring& wiring, NearPattern near, FarPattern far, const uint8_t (&live)[Patterns], Body body,
                           Touch touch) {
        uint32_t* __restrict patterns = patterns_.data(), * __restrict bits = bits_.data();
        count_ = collect<Near>(units_.data(), Staged<0, 0>{},
                               [=](int unit, Mask*, const float*) SORN_INLINE { return (patterns[unit] = near(unit)) != 0; });
        if constexpr (!FarMatters) {
            for_rows<side, Living, Independent>(wiring, units_.data(), count_, body, touch);
        } else {
            for_units<Far>([=](int unit) SORN_INLINE { bits[unit] = 1u << (kUnitBits + far(unit)); });
            const Rows& rows = wiring.rows_with_far(side, Living);
#ifdef __AVX512F__
            if constexpr (Far <= 1024) return sift_in_registers(wiring, rows, live, body);
#endif
            sift<side>(wiring, rows, live, body, touch);
        }
    }

  private:
    static constexpr uint32_t kUnitBits = 24, kUnitMask = (1u << kUnitBits) - 1;
    static_assert(Far <= kUnitMask);

    // Lays out the collected rows, keeps the synapses that may act, and runs the body on those.
    template <Side side, class Wiring, class Body, class Touch>
    SORN_INLINE void sift(Wiring& wiring, const Rows& rows, const uint8_t* live, Body body, Touch touch) {
        const int32_t *ids = rows.ids.empty() ? nullptr : rows.ids.data(), *ends = rows.far.data();
        const uint32_t *patterns = patterns_.data(), *bits = bits_.data();
        int32_t* __restrict synapses = wiring.scratch(0), * __restrict nears = wiring.scratch(1);
        int32_t* __restrict tests = wiring.scratch(2), * __restrict passed = wiring.scratch(3);
        // A test holds the far unit in its low bits, and above them the far patterns that would matter.
        const auto lay = [&](size_t unit, size_t place, size_t at) SORN_INLINE {
            store(synapses + at, synapses_at(ids, place));
            store(nears + at, Vector{} + uint32_t(unit));
            store(tests + at, load(ends + place) | uint32_t(live[patterns[unit]]) << kUnitBits);
        };
        const auto for_passed = [&](size_t kept, auto action) SORN_INLINE {
            for (size_t k = 0; k < kept; k++) {
                const int at = passed[k], near = nears[at], far = tests[at] & kUnitMask;
                action(synapses[at], side == outgoing ? near : far, side == outgoing ? far : near);
            }
        };
        const auto flush = [&](size_t filled) SORN_INLINE {
            size_t kept = 0;
#pragma GCC unroll 4
            for (size_t k = 0; k < filled; k++) {
                const uint32_t test = tests[k];
                passed[kept] = k, kept += (test & bits[test & kUnitMask]) != 0;
            }
            if (Wiring::kLarge)
                for_passed(kept, [&](int s, int source, int target)
                                     SORN_INLINE { touch.synapse(s), touch.source(source), touch.target(target); });
            for_passed(kept, body);
        };
        in_batches<kSpan<Wiring>>(rows, units_.data(), count_, Wiring::kLarge ? ends : nullptr, lay, flush);
    }

#ifdef __AVX512F__
    // The same for up to 1,024 far units. Those that matter to a row are a set of bits in two registers, so that one
    // look-up tests 16 synapses.
    template <size_t Patterns, class Wiring, class Body>
    SORN_INLINE void sift_in_registers(Wiring& wiring, const Rows& rows, const uint8_t (&live)[Patterns], Body body) {
        alignas(64) uint16_t sets[Patterns][64] = {};
        for (size_t p = 1; p < Patterns; p++) {
            const __m512i wanted = _mm512_set1_epi32(uint32_t(live[p]) << kUnitBits);
            for (int k = 0; k * kLanes < Far; k++)
                sets[p][k] = _mm512_test_epi32_mask(__m512i(load(bits_.data() + k * kLanes)), wanted);
        }
        const int32_t *ids = rows.ids.empty() ? nullptr : rows.ids.data(), *ends = rows.far.data();
        const int32_t *units = units_.data(), count = count_;
        const uint32_t* patterns = patterns_.data();
        const Rows::Span* spans = rows.spans.data();
        const __m512i lanes = __m512i(load(kCounting)), one = _mm512_set1_epi32(1);
        int32_t* __restrict batch = wiring.scratch(0);
        for (int k = 0; k < count;) {
            size_t kept = 0;
            do {
                const uint16_t* set = sets[patterns[units[k]]];
                const __m512i low = __m512i(load(set)), high = __m512i(load(set + 32));
                int place = spans[units[k]].begin;
                const int end = spans[units[k]].end;
                do {
                    for (int part = 0; part < kSpan<Wiring>; part += kLanes, place += kLanes) {
                        const Vector far = load(ends + place);
                        const __m512i word = _mm512_permutex2var_epi32(low, __m512i(far >> 5), high);
                        const __mmask16 inside = _mm512_cmplt_epi32_mask(lanes, _mm512_set1_epi32(end - place));
                        const __mmask16 acts =
                            _mm512_mask_test_epi32_mask(inside, _mm512_rorv_epi32(word, __m512i(far)), one);
                        store(batch + kept,
                              Vector(_mm512_maskz_compress_epi32(acts, __m512i(synapses_at(ids, place)))));
                        kept += __builtin_popcount(acts);
                    }
                } while (__builtin_expect(place < end, 0));
            } while (++k < count && kept < Rows::kBatch);
            for (size_t s = 0; s < kept; s++) body(batch[s], wiring.source(batch[s]), wiring.target(batch[s]));
        }
    }
#endif

    int count_ = 0;
    Array<int32_t> units_ = Array<int32_t>(Near);
    Array<uint32_t> patterns_ = Array<uint32_t>(Near), bits_ = Array<uint32_t>(Far + kLanes);
};

}  // namespace sorn
