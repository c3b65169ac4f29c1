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
    template <Side side, bool Living, bool Independent, bool FarMatters, class Wiring, size_t Patterns, class NearPattern, class FarPattern, class Body>
    SORN_INLINE void visit(Wiring& wiring, NearPattern near, FarPattern far, const uint8_t (&live)[Patterns], Body body) {
        uint32_t *__restrict patterns = patterns_.data(), *__restrict bits = bits_.data();
        const int count = collect<Near>(units_.data(), [=](int unit) SORN_INLINE { return patterns[unit] = near(unit); });
        if constexpr (!FarMatters) {
            for_rows<side, Living, Independent>(wiring, units_.data(), count, body);
        } else {
            for_units<Far>([=](int unit) SORN_INLINE { bits[unit] = 1u << (kUnitBits + far(unit)); });
            const Rows& rows = wiring.rows_with_far(side, Living);
            sift<kSpan<Wiring>>(wiring, rows, count, live, [&](const int32_t* __restrict synapses, size_t kept) SORN_INLINE {
                for (size_t k = 0; k < kept; k++) body(synapses[k], wiring.source(synapses[k]), wiring.target(synapses[k]));
            });
        }
    }

  private:
    static constexpr uint32_t kUnitBits = 24, kUnitMask = (1u << kUnitBits) - 1;
    static_assert(Far <= kUnitMask);

    // Hands `take` the synapses of the collected rows that may act, a batch at a time.
    template <int Span, class Wiring, size_t Patterns, class Take>
    SORN_INLINE void sift(Wiring& wiring, const Rows& rows, int count, const uint8_t (&live)[Patterns], Take take) {
        const int32_t *ids = rows.ids.empty() ? nullptr : rows.ids.data(), *ends = rows.far.data(), *units = units_.data();
        const uint32_t *patterns = patterns_.data(), *bits = bits_.data();
        int32_t* __restrict batch = wiring.scratch(0);
#ifdef __AVX512F__
        // With up to 1,024 far units, those that matter are a set of bits in two registers: one look-up serves 16.
        if constexpr (Far <= 1024) {
            alignas(64) uint16_t sets[Patterns][64] = {};
            for (size_t p = 1; p < Patterns; p++)
                for (int k = 0; k * kLanes < Far; k++)
                    sets[p][k] = _mm512_test_epi32_mask(__m512i(load(bits + k * kLanes)), _mm512_set1_epi32(uint32_t(live[p]) << kUnitBits));
            const Rows::Span* spans = rows.spans.data();
            for (int k = 0; k < count;) {
                size_t kept = 0;
                do {
                    const uint16_t* set = sets[patterns[units[k]]];
                    const __m512i low = __m512i(load(set)), high = __m512i(load(set + 32));
                    int place = spans[units[k]].begin;
                    const int end = spans[units[k]].end;
                    do {
                        for (int part = 0; part < Span; part += kLanes, place += kLanes) {
                            const Vector unit = load(ends + place);
                            const __m512i word = _mm512_permutex2var_epi32(low, __m512i(unit >> 5), high);
                            const __mmask16 inside = _mm512_cmplt_epi32_mask(__m512i(load(kCounting)), _mm512_set1_epi32(end - place));
                            const __mmask16 acts = _mm512_mask_test_epi32_mask(inside, _mm512_rorv_epi32(word, __m512i(unit)), _mm512_set1_epi32(1));
                            store(batch + kept, Vector(_mm512_maskz_compress_epi32(acts, __m512i(synapses_at(ids, place)))));
                            kept += __builtin_popcount(acts);
                        }
                    } while (__builtin_expect(place < end, 0));
                } while (++k < count && kept < Rows::kBatch);
                take(batch, kept);
            }
            return;
        }
#endif
        // A test holds the far unit in its low bits, and above them the far patterns that would matter.
        int32_t *__restrict tests = wiring.scratch(1), *__restrict passed = wiring.scratch(2);
        const auto lay = [&](size_t unit, size_t place, size_t at) SORN_INLINE {
            const uint32_t wanted = uint32_t(live[patterns[unit]]) << kUnitBits;
            store(batch + at, synapses_at(ids, place));
            store(tests + at, load(ends + place) | wanted);
        };
        in_batches<Span>(rows, units, count, lay, [&](size_t filled) SORN_INLINE {
            size_t kept = 0;
#pragma GCC unroll 4
            for (size_t k = 0; k < filled; k++) {
                const uint32_t test = tests[k];
                passed[kept] = batch[k], kept += (test & bits[test & kUnitMask]) != 0;
            }
            take(passed, kept);
        });
    }

    Array<int32_t> units_ = Array<int32_t>(Near);
    Array<uint32_t> patterns_ = Array<uint32_t>(Near), bits_ = Array<uint32_t>(Far + kLanes);
};

}  // namespace sorn
