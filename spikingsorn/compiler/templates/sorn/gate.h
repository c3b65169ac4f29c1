// A sweep that skips the synapses at which the statements would do nothing, such as STDP between
// silent units.
#pragma once
#include <tuple>

#include "rows.h"
#include "sieve.h"
#include "units.h"

namespace sorn {

template <class... T>
std::tuple<const T*...> variables(const T*... arrays) {
    return {arrays...};
}

// A byte for each unit, in which bit v says that the unit's variable v is not zero.
template <int Units>
class Patterns {
  public:
    static constexpr int kWords = (Units + 31) / 32;

    template <class... T>
    SORN_INLINE void read(const std::tuple<T*...>& variables) {
        uint8_t* bytes = bytes_.data();
        in_parallel<Units>([=](int part, int parts) SORN_INLINE {
            for_blocks<Units>(part, parts, [=](int first, auto count) SORN_INLINE {
                const auto mark = [=](auto... values) SORN_INLINE {
                    to_patterns<count()>(bytes + first, values + first...);
                };
                std::apply(mark, variables);
            });
        });
    }

    const uint8_t* data() const { return bytes_.data(); }

    // For 32 units, whether their pattern is in a set.
    uint32_t among(uint8_t set, int word) const { return members(set, data() + 32 * word); }

  private:
    Array<uint8_t> bytes_ = Array<uint8_t>(32 * kWords);
};

// `near` and `far` are the gate's variables at the two ends of a synapse. Bit b of live[a] says
// whether the statements may act where these have the patterns a and b; live[0] is 0.
template <int Near, int Far>
class Gate {
  public:
    // Lists the near units at whose synapses the statements may act.
    template <size_t Kinds, class... A>
    SORN_INLINE void open(std::tuple<A*...> near, const uint8_t (&live)[Kinds]) {
        near_.read(near);
        uint8_t acting = 0;
        for (size_t a = 0; a < Kinds; a++) acting |= (live[a] != 0) << a;
        int32_t* __restrict units = units_.data();
        int count = 0;
        for (int word = 0; word < near_.kWords; word++)
            count += compress_word(near_.among(acting, word), 32 * word, units + count);
        count_ = count;
    }

    // The share of the near units that are listed.
    double listed() const { return double(count_) / Near; }

    template <Side side, bool Living, bool Independent, size_t Kinds, class Wiring, class... A,
              class... B, class Body, class Touch>
    SORN_INLINE void visit(Wiring& wiring, std::tuple<A*...> near, std::tuple<B*...> far,
                           const uint8_t (&live)[Kinds], Body body, Touch touch) {
        const int count = count_;
        if constexpr (sizeof...(B) == 0) {
            for_rows<side, Living, Independent>(wiring, units_.data(), count, body, touch);
        } else {
            const Patterns<Far>* patterns = &far_;
            if constexpr (Near == Far && std::is_same_v<decltype(near), decltype(far)>)
                if (near == far) patterns = &near_;
            if (patterns == &far_) far_.read(far);

            const Rows& rows = wiring.rows_with_far(side, Living);
#ifdef __AVX2__
            if constexpr (Far <= 1024)
                return sift_in_registers(wiring, rows, count, *patterns, live, body);
#endif
            sift<side, Independent, Wiring>({rows, near_.data(), patterns->data(), live}, count,
                                            body, touch);
        }
    }

  private:
    // Threads share the rows to find the synapses that may act, and then the targets to run the
    // body on those.
    template <Side side, bool Independent, class Wiring, class Body, class Touch>
    SORN_INLINE void sift(const Sieve::Test test, int count, Body body, Touch touch) {
        constexpr int kUnits = std::max(Near, Far), kTargets = Wiring::kTargets;
        const int lists = thread_count<kUnits>();
        if (int(sieves_.size()) < lists) sieves_.resize(lists);
        Sieve* sieves = sieves_.data();
        const int32_t* units = units_.data();
        in_parallel<kUnits>([=](int part, int parts) SORN_INLINE {
            const int first = even_share(count, part, parts);
            const int end = even_share(count, part + 1, parts);
            sieves[part].sift(test, units + first, units + end);
        });

        in_parallel<Independent ? kTargets : 0>([=](int part, int parts) SORN_INLINE {
            const auto run = [=](const Pair* pair, const Pair* end) SORN_INLINE {
                for (; pair != end; pair++) {
                    const Pair& ahead = pair[Sieve::kAhead];
                    if (Wiring::kLarge)
                        touch.synapse(ahead.synapse), touch.target(ahead.target(side));
                    body(pair->synapse, pair->source(side), pair->target(side));
                }
            };
            const int first = share(kTargets, part, parts), end = share(kTargets, part + 1, parts);
            for (int list = 0; list < lists; list++)
                if (parts == 1)
                    run(sieves[list].begin(), sieves[list].end());
                else
                    sieves[list].for_targets<side>(first, end, run);
        });
    }

#ifdef __AVX2__
    // A set of up to 1,024 far units fits in a few registers, so that one look-up tests a vector of
    // synapses.
    template <size_t Kinds, class Wiring, class Body>
    SORN_INLINE void sift_in_registers(Wiring& wiring, const Rows& rows, int count,
                                       const Patterns<Far>& far, const uint8_t (&live)[Kinds],
                                       Body body) {
        alignas(64) uint32_t partners[Kinds][32];  // for each near pattern
        for (size_t a = 1; a < Kinds; a++)
            for (int word = 0; word < far.kWords; word++)
                partners[a][word] = far.among(live[a], word);

        const int32_t *ends = rows.far.data(), *units = units_.data();
        const uint8_t* patterns = near_.data();
        const Rows::Span* spans = rows.spans.data();
        int32_t* __restrict batch = wiring.scratch(0);
        for (int k = 0; k < count;) {
            size_t kept = 0;
            do {
                const uint32_t* set = partners[patterns[units[k]]];
                auto [place, end] = spans[units[k]];
                do {
                    uint32_t acts = 0;
                    for (int part = 0; part < kLanes; part += kWidth) {
                        const Vector unit = load(ends + place + part),
                                     word = look_up<(Far + 31) / 32>(set, unit >> 5);
                        acts |= top_bits(word << (~unit & 31)) << part;
                    }
                    const uint32_t in_row = (1 << std::min(end - place, kLanes)) - 1;
                    kept += compress(acts & in_row, place, batch + kept);
                } while (__builtin_expect((place += kLanes) < end, 0));
            } while (++k < count && kept < Rows::kBatch);
            for (size_t n = 0; n < kept && !rows.ids.empty(); n++) batch[n] = rows.ids[batch[n]];
            for (size_t n = 0; n < kept; n++)
                body(batch[n], wiring.source(batch[n]), wiring.target(batch[n]));
        }
    }
#endif

    int count_ = 0;
    Patterns<Near> near_;
    Patterns<Far> far_;
    Array<int32_t> units_ = Array<int32_t>(Near + 2 * kLanes);
    std::vector<Sieve> sieves_;  // one for each thread
};

}  // namespace sorn
