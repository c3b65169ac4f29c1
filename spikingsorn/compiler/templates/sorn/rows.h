// Loops over synapses. All of them call body(synapse, source, target), in the order that Brian2's
// queue would.
#pragma once
#include "lanes.h"
#include "team.h"
#include "units.h"
#include "wiring.h"

namespace sorn {

// Functions that prefetch what a loop's body will use of a synapse, of its source and of its
// target.
template <class Synapse, class Source, class Target>
struct Touch {
    Synapse synapse;
    Source source;
    Target target;
};
template <class Synapse, class Source, class Target>
Touch(Synapse, Source, Target) -> Touch<Synapse, Source, Target>;

// Rows of a few synapses end unpredictably, and a loop over each would mispredict a branch every
// time. So rows are first laid end to end, by lay(unit, place, position) for one vector of places,
// and flush(count) takes them together. At least kLanes places of each row are laid; those past its
// end are junk that the next row overwrites. If `ahead` is given, its entries at the places of
// coming rows are prefetched.
template <class Lay, class Flush>
SORN_INLINE inline void in_batches(const Rows& rows, const int32_t* units, int count,
                                   const int32_t* ahead, Lay lay, Flush flush) {
    const Rows::Span* spans = rows.spans.data();
    for (int k = 0; k < count;) {
        size_t filled = 0;
        do {
            if (ahead) {
                const int32_t* row = ahead + spans[units[std::min(k + 24, count - 1)]].begin;
                __builtin_prefetch(row), __builtin_prefetch(row + kLanes - 1);
            }
            const size_t unit = units[k], begin = spans[unit].begin,
                         length = spans[unit].end - begin;
            size_t laid = 0;
            do {
                for (int part = 0; part < kLanes; part += kWidth)
                    lay(unit, begin + laid + part, filled + laid + part);
            } while (__builtin_expect((laid += kLanes) < length, 0));
            filled += length;
        } while (++k < count && filled < Rows::kBatch);
        flush(filled);
    }
}

SORN_INLINE inline Vector synapses_at(const int32_t* ids, size_t place) {
    return ids ? load(ids + place) : load(kCounting) + uint32_t(place);
}

// In an all-to-all projection a synapse's place gives its target, so the loop vectorises. Rows
// share one pass.
template <int Targets, class Body, class... Units>
SORN_INLINE inline void across_targets(Body body, Units... units) {
    SORN_INDEPENDENT
    for (int j = 0; j < Targets; j++) (body(units * Targets + j, units, j), ...);
}

template <int Targets, class Body>
SORN_INLINE inline void for_complete_rows(const int32_t* units, int count, Body body) {
    for (; count >= 4; units += 4, count -= 4)
        across_targets<Targets>(body, units[0], units[1], units[2], units[3]);
    if (count >= 2) across_targets<Targets>(body, units[0], units[1]);
    if (count % 2) across_targets<Targets>(body, units[count - 1]);
}

template <class Body>
constexpr bool kInLanes = std::is_invocable_v<Body, Neighbours, int, Scattered>;

// `Count` synapses of one source, from `first` on.
template <int Count, class Number, class Body>
SORN_INLINE inline void along_row(int first, int source, const Number* targets, Body body) {
    if constexpr (kInLanes<Body>) {
#pragma GCC unroll 4
        for (int k = 0; k < Count; k += kDoubles)
            body(Neighbours{first + k}, source, scattered(targets + k));
    } else {
        for_packed<Count>(targets,
                          [=](int k, int target) SORN_INLINE { body(first + k, source, target); });
    }
}

// The living synapses in the rows of a table that has few of them.
template <class Wiring, class Body>
SORN_INLINE inline void for_living_in_lanes(Wiring& wiring, const int32_t* units, int count,
                                            Body body) {
    const Rows& rows = wiring.rows(outgoing, true);
    const int32_t* ids = rows.ids.data();
    for (int k = 0; k < count; k++) {
        const int source = units[k], first = source * Wiring::kTargets;
        auto [place, end] = rows.spans[source];
        for (; place + kDoubles <= end; place += kDoubles) {
            Scattered synapses, targets;
            for (int lane = 0; lane < kDoubles; lane++) {
                synapses.places[lane] = ids[place + lane];
                targets.places[lane] = synapses.places[lane] - first;
            }
            body(synapses, source, targets);
        }
        for (; place < end; place++) body(ids[place], source, ids[place] - first);
    }
}

// Rows whose synapses lie all over the memory. Each is fetched well before its turn, also across
// the ends of rows.
template <Side side, class Number, class Body, class Touch>
SORN_INLINE inline void for_scattered_rows(const Rows& rows, const Number* ends,
                                           const int32_t* unit, const int32_t* last, Body body,
                                           Touch touch) {
    constexpr int kAhead = Rows::kSlack;
    const Rows::Span* spans = rows.spans.data();
    const int32_t* ids = rows.ids.data();
    const auto touch_index = [=](const int32_t* coming) SORN_INLINE {
        const int begin = spans[*coming].begin;
        for (int place = begin; place <= begin + kAhead; place += kLanes)
            __builtin_prefetch(ids + place);
        __builtin_prefetch(ends + begin), __builtin_prefetch(ends + begin + kAhead);
    };
    if (unit == last) return;
    touch_index(unit);
    if (last - unit > 1) touch_index(unit + 1);
    for (int k = 0; k < kAhead; k++) touch.synapse(ids[spans[*unit].begin + k]);
    for (; unit != last; unit++) {
        if (last - unit > 2) touch_index(unit + 2);
        const int near = *unit, next = spans[last - unit > 1 ? unit[1] : near].begin;
        const int begin = spans[near].begin, end = spans[near].end;
        const auto visit = [=](int from, int to, int ahead) SORN_INLINE {
            for (int place = from; place < to; place++) {
                touch.synapse(ids[place + ahead]);
                body(ids[place], side == outgoing ? near : ends[place],
                     side == outgoing ? ends[place] : near);
            }
        };
        const int turn = std::max(begin, end - kAhead);
        visit(begin, turn, kAhead);
        visit(turn, end, next - turn);
    }
}

// Long rows are taken one by one. They come from memory, so what follows is fetched while they are
// worked on.
template <Side side, bool Independent, class Wiring, class Body, class Touch>
SORN_INLINE inline void for_long_rows(Wiring& wiring, const int32_t* units, int count, Body body,
                                      Touch touch) {
    const Rows& rows = wiring.rows(side, false);
    const Rows::Span* spans = rows.spans.data();
    const auto* ends = wiring.template far_ends<side>();

    if (side == incoming || !rows.ids.empty()) {
        // The synapses of different targets do not affect each other, so threads can share the
        // targets.
        constexpr int kShared = side == incoming && Independent ? Wiring::kTargets : 0;
        return in_parallel<kShared>([=, &rows](int part, int parts) SORN_INLINE {
            const int first = even_share(count, part, parts);
            const int end = even_share(count, part + 1, parts);
            for_scattered_rows<side>(rows, ends, units + first, units + end, body, touch);
        });
    }

    // Each thread takes the targets whose units it also advances. A target's inputs then still come
    // in their order.
    in_parallel<Independent ? Wiring::kTargets : 0>([=](int part, int parts) SORN_INLINE {
        const auto place_of = [=](const Rows::Span& row, int share_of) SORN_INLINE -> int {
            if (share_of == 0 || share_of == parts) return share_of ? row.end : row.begin;
            const int target = share(Wiring::kTargets, share_of, parts);
            return std::lower_bound(ends + row.begin, ends + row.end, target) - ends;
        };
        for (int k = 0; k < count; k++) {
            const int unit = units[k], end = place_of(spans[unit], part + 1);
            int s = place_of(spans[unit], part),
                ahead = spans[units[std::min(k + 1, count - 1)]].begin + (s - spans[unit].begin);
            for (; s + 8 <= end; s += 8, ahead += 8) {
                __builtin_prefetch(ends + ahead), touch.synapse(ahead);
                along_row<8>(s, unit, ends + s, body);
            }
            if (kInLanes<Body> && s + 4 <= end) along_row<4>(s, unit, ends + s, body), s += 4;
            for (; s < end; s++) body(s, unit, ends[s]);
        }
    });
}

// The synapses of the listed units. If `Independent`, those of different targets do not affect each
// other.
template <Side side, bool Living, bool Independent, class Wiring, class Body, class Touch>
SORN_INLINE inline void for_rows(Wiring& wiring, const int32_t* units, int count, Body body,
                                 Touch touch) {
    if constexpr (kInLanes<Body> && Wiring::kTable)
        if (wiring.living() < wiring.size() / 3)
            return for_living_in_lanes(wiring, units, count, body);
    if constexpr (side == outgoing && Independent && !Living &&
                  int64_t(Wiring::kSources) * Wiring::kTargets < INT32_MAX)
        if (Wiring::kTable || wiring.complete())
            return for_complete_rows<Wiring::kTargets>(units, count, body);
    if constexpr (!Living || Wiring::kGrows)
        if (wiring.size() / (side == outgoing ? Wiring::kSources : Wiring::kTargets) > 2 * kLanes)
            return for_long_rows<side, Independent>(wiring, units, count, body, touch);
    const Rows& rows = wiring.rows(side, Living);
    const int32_t* ids = rows.ids.empty() ? nullptr : rows.ids.data();
    int32_t* __restrict batch = wiring.scratch(0);
    const auto lay = [&](size_t unit, size_t place, size_t at) SORN_INLINE {
        store(batch + at, synapses_at(ids, place));
        if (Wiring::kLarge && !ids) {
            const int last = rows.spans[unit].end - 1;
            touch.synapse(place), touch.synapse(last), wiring.touch(place), wiring.touch(last);
        }
    };
    const auto flush = [&](size_t filled) SORN_INLINE {
#pragma GCC unroll 2
        for (size_t k = 0; k < filled; k++)
            body(batch[k], wiring.source(batch[k]), wiring.target(batch[k]));
    };
    in_batches(rows, units, count, Wiring::kLarge ? ids : nullptr, lay, flush);
}

// What a sweep's statements write.
enum Writes { kOwn, kToSources, kAny };

// Every synapse. One that writes only its own variables is taken in vectors. Where the statements
// change a variable of the source, a loop over each row keeps that in a register.
template <bool Living, Writes writes, class Wiring, class Body>
SORN_INLINE inline void for_all(Wiring& wiring, Body body) {
    if constexpr (Wiring::kGrows) {
        const Rows::Span* spans = wiring.rows(outgoing).spans.data();
        for (int unit = 0; unit < Wiring::kSources; unit++)
            for (int s = spans[unit].begin, end = spans[unit].end; s < end; s++)
                body(s, unit, wiring.target(s));
    } else if constexpr (Living) {
        const Rows& rows = wiring.rows(outgoing, true);
        for (int unit = 0; unit < Wiring::kSources; unit++)
            for (int place = rows.spans[unit].begin; place < rows.spans[unit].end; place++)
                body(rows.ids[place], unit, wiring.target(rows.ids[place]));
    } else if constexpr (Wiring::kTable) {
        for (int i = 0; i < Wiring::kSources; i++)
            for (int j = 0; j < Wiring::kTargets; j++) body(i * Wiring::kTargets + j, i, j);
    } else if constexpr (writes == kOwn) {
        in_parallel<Wiring::kTargets>(
            [=, size = wiring.size(), ends = wiring.ends()](int part, int parts) SORN_INLINE {
                const int first = share(size, part, parts), end = share(size, part + 1, parts);
                SORN_INDEPENDENT
                for (int s = first; s < end; s++) body(s, ends.sources[s], ends.targets[s]);
            });
    } else if (writes == kToSources && wiring.sorted()) {
        const Rows::Span* spans = wiring.rows(outgoing, false).spans.data();
        const auto* targets = wiring.template far_ends<outgoing>();
        for (int unit = 0; unit < Wiring::kSources; unit++) {
            int s = spans[unit].begin;
            if (const int end = spans[unit].end; s < end) {
                do body(s, unit, targets[s]);
                while (++s < end);
            }
        }
    } else {
        for (int s = 0, size = wiring.size(); s < size; s++)
            body(s, wiring.source(s), wiring.target(s));
    }
}

}  // namespace sorn
