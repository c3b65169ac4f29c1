// A sweep that skips the synapses at which the statements would do nothing, such as STDP between silent units.
#pragma once
#include <tuple>

#include "rows.h"
#include "units.h"

namespace sorn {

template <class... T>
std::tuple<const T*...> variables(const T*... arrays) {
    return {arrays...};
}

// Which units have which of up to three variables not zero. A unit's pattern has bit v set if variable v is not.
template <int Units>
class Patterns {
  public:
    static constexpr int kWords = (Units + 31) / 32;

    template <class... T>
    SORN_INLINE void read(const std::tuple<T*...>& variables) {
        uint32_t* words = words_.data();
        in_parallel<Units>([=](int part, int parts) SORN_INLINE {
            const int first = share(Units, part, parts), end = share(Units, part + 1, parts);
            uint32_t* out = words;
            std::apply([&](auto... values) SORN_INLINE { ((pack(values, first, end, out), out += kStride), ...); },
                       variables);
        });
    }

    // For 32 units, whether they have a pattern, and whether they have any but the empty one.
    template <int Variables>
    uint32_t equal(int word, unsigned pattern) const {
        uint32_t bits = ~0u;
        for (int v = 0; v < Variables; v++) bits &= words_[v * kStride + word] ^ (pattern >> v & 1 ? 0 : ~0u);
        return bits;
    }
    template <int Variables>
    uint32_t any(int word) const {
        return ~equal<Variables>(word, 0);
    }

    template <int Variables>
    unsigned of(unsigned unit) const {
        unsigned pattern = 0;
        for (int v = 0; v < Variables; v++) pattern |= (words_[v * kStride + unit / 32] >> unit % 32 & 1) << v;
        return pattern;
    }

  private:
    static constexpr int kStride = (kWords + kLanes - 1) / kLanes * kLanes;

    template <class T>
    SORN_INLINE static void pack(const T* values, int unit, int end, uint32_t* __restrict words) {
        for (; unit + 32 <= end; unit += 32) words[unit / 32] = word_of<32>(values + unit);
        if (unit < end) words[unit / 32] = word_of<Units % 32>(values + unit);
    }

    template <int Count, class T>
    SORN_INLINE static uint32_t word_of(const T* values) {
        uint32_t word = 0;
        for (int k = 0; k + 8 <= Count; k += 8) word |= uint32_t(non_zero_bits(values + k)) << k;
        for (int k = Count / 8 * 8; k < Count; k++) word |= uint32_t(values[k] != 0) << k;
        return word;
    }

    Array<uint32_t> words_ = Array<uint32_t>(3 * kStride);
};

// `near` and `far` are the gate's variables at the two ends of a synapse. Bit b of live[a] says whether the statements
// may act where these have the patterns a and b; live[0] is 0.
template <int Near, int Far>
class Gate {
  public:
    template <Side side, bool Living, bool Independent, size_t Kinds, class Wiring, class... A, class... B, class Body,
              class Touch>
    SORN_INLINE void visit(Wiring& wiring, std::tuple<A*...> near, std::tuple<B*...> far, const uint8_t (&live)[Kinds],
                           Body body, Touch touch) {
        near_.read(near);
        count_ = 0;
        for (int word = 0; word < near_.kWords; word++) {
            const uint32_t bits = near_.template any<sizeof...(A)>(word);
            count_ += compress(bits & 0xFFFF, 32 * word, &units_[count_]);
            count_ += compress(bits >> 16, 32 * word + 16, &units_[count_]);
        }
        if constexpr (sizeof...(B) == 0) {
            for_rows<side, Living, Independent>(wiring, units_.data(), count_, body, touch);
        } else {
            const Patterns<Far>* patterns = &far_;
            if constexpr (Near == Far && std::is_same_v<decltype(near), decltype(far)>)
                if (near == far) patterns = &near_;
            if (patterns == &far_) far_.read(far);
            find_partners<sizeof...(B)>(*patterns, live);

            const Rows& rows = wiring.rows_with_far(side, Living);
#ifdef __AVX2__
            if constexpr (Far <= 1024) return sift_in_registers<sizeof...(A)>(wiring, rows, body);
#endif
            sift<side, sizeof...(A)>(wiring, rows, body, touch);
        }
    }

  private:
    // The bits of a set of far units: a power of two, so that a pattern and a unit can share one number.
    static constexpr uint32_t kSetSize = [] {
        uint32_t size = 1024;
        while (size < Far) size *= 2;
        return size;
    }();

    // For each near pattern, the set of far units with which the statements may act.
    template <int Variables, size_t Kinds>
    SORN_INLINE void find_partners(const Patterns<Far>& far, const uint8_t (&live)[Kinds]) {
        uint32_t* __restrict sets = partners_.data();
        for (size_t a = 1; a < Kinds; a++)
            for (int word = 0; word < far.kWords; word++) {
                uint32_t bits = 0;
                for (int b = 0; b < 1 << Variables; b++)
                    bits |= live[a] >> b & 1 ? far.template equal<Variables>(word, b) : 0;
                sets[a * (kSetSize / 32) + word] = bits;
            }
    }

    // Lays out the collected rows, keeps the synapses that may act, and runs the body on those.
    template <Side side, int Variables, class Wiring, class Body, class Touch>
    SORN_INLINE void sift(Wiring& wiring, const Rows& rows, Body body, Touch touch) {
        const int32_t *ids = rows.ids.empty() ? nullptr : rows.ids.data(), *ends = rows.far.data();
        const uint32_t* sets = partners_.data();
        int32_t* __restrict synapses = wiring.scratch(0), * __restrict nears = wiring.scratch(1);
        int32_t* __restrict tests = wiring.scratch(2), * __restrict passed = wiring.scratch(3);
        const auto lay = [&](size_t unit, size_t place, size_t at) SORN_INLINE {
            store(synapses + at, synapses_at(ids, place));
            store(nears + at, Vector{} + uint32_t(unit));
            store(tests + at, load(ends + place) | near_.template of<Variables>(unit) * kSetSize);
        };
        const auto for_passed = [&](size_t kept, auto action) SORN_INLINE {
            for (size_t k = 0; k < kept; k++) {
                const int at = passed[k], near = nears[at], far = tests[at] & (kSetSize - 1);
                action(synapses[at], side == outgoing ? near : far, side == outgoing ? far : near);
            }
        };
        const auto flush = [&](size_t filled) SORN_INLINE {
            size_t kept = 0;
#pragma GCC unroll 4
            for (size_t k = 0; k < filled; k++) {
                const uint32_t test = tests[k];
                passed[kept] = k, kept += sets[test / 32] >> test % 32 & 1;
            }
            if (Wiring::kLarge)
                for_passed(kept, [&](int s, int source, int target)
                                     SORN_INLINE { touch.synapse(s), touch.source(source), touch.target(target); });
            for_passed(kept, body);
        };
        in_batches<kSpan<Wiring>>(rows, units_.data(), count_, Wiring::kLarge ? ends : nullptr, lay, flush);
    }

#ifdef __AVX2__
    // The same for up to 1,024 far units. Their set fits in a few registers, so one look-up tests a vector of synapses.
    template <int Variables, class Wiring, class Body>
    SORN_INLINE void sift_in_registers(Wiring& wiring, const Rows& rows, Body body) {
        const int32_t *ends = rows.far.data(), *units = units_.data(), count = count_;
        const uint32_t* sets = partners_.data();
        const Rows::Span* spans = rows.spans.data();
        int32_t* __restrict batch = wiring.scratch(0);
        for (int k = 0; k < count;) {
            size_t kept = 0;
            do {
                const uint32_t* set = sets + near_.template of<Variables>(units[k]) * (kSetSize / 32);
                int place = spans[units[k]].begin;
                const int end = spans[units[k]].end;
                do {
                    const uint64_t inside = (uint64_t(1) << std::min(end - place, kSpan<Wiring>)) - 1;
                    for (int part = 0; part < kSpan<Wiring>; part += kWidth, place += kWidth) {
                        const Vector far = load(ends + place), word = look_up<(Far + 31) / 32>(set, far >> 5);
                        const unsigned acts = top_bits(word << (~far & 31)) & inside >> part;
                        kept += compress(load(kCounting) + place, acts, batch + kept);
                    }
                } while (__builtin_expect(place < end, 0));
            } while (++k < count && kept < Rows::kBatch);
            for (size_t n = 0; n < kept && !rows.ids.empty(); n++) batch[n] = rows.ids[batch[n]];
            for (size_t n = 0; n < kept; n++) body(batch[n], wiring.source(batch[n]), wiring.target(batch[n]));
        }
    }
#endif

    int count_ = 0;
    Patterns<Near> near_;
    Patterns<Far> far_;
    Array<int32_t> units_ = Array<int32_t>(Near + 2 * kLanes);
    Array<uint32_t> partners_ = Array<uint32_t>(8 * kSetSize / 32);
};

}  // namespace sorn
