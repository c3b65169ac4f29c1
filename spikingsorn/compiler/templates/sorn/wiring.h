// The index of a projection: which synapses leave or reach each unit, and which of them are alive.
#pragma once
#include <algorithm>
#include <tuple>
#include <type_traits>
#include <vector>

#include "simd.h"

namespace sorn {

enum Side { outgoing, incoming };

template <int Units>
using Unit = std::conditional_t<(Units <= 65536), uint16_t, int32_t>;

// For each unit, a span of places. A place is a synapse's number or, if there are `ids`, an entry
// in them.
struct Rows {
    static constexpr int kBatch = 1024;        // about how many synapses a loop takes at once
    static constexpr int kSlack = 2 * kLanes;  // how far it may read past a row's end

    struct Span {
        int32_t begin, end;
    };
    std::vector<Span> spans;
    Array<int32_t> ids;
    Array<int32_t> far;  // the unit at the other end of each place; filled for gates only

    int32_t id(int place) const { return ids.empty() ? place : ids[place]; }
};

// Each index is made when a loop first asks for it. A `Table` is known to hold all pairs in order.
template <int Sources, int Targets, bool Table>
class Wiring {
  public:
    static constexpr int kSources = Sources, kTargets = Targets;
    static constexpr bool kTable = Table, kGrows = false;
    static constexpr bool kLarge =
        Sources + Targets > 8192;  // past the caches, so that loops should prefetch

    SORN_OUTLINE Wiring(const int32_t* sources, const int32_t* targets, int64_t size,
                        const int32_t* alive)
        : sources_(sources), targets_(targets), alive_(alive), size_(size) {
        living_ = alive ? size - std::count(alive, alive + size, 0) : size;
        for (int s = 1; s < size; s++)
            sorted_ &= (sources[s - 1] < sources[s]) |
                       ((sources[s - 1] == sources[s]) & (targets[s - 1] < targets[s]));
        complete_ = sorted_ && size == int64_t(Sources) * Targets;
    }

    int size() const { return size_; }
    // The number of living synapses when the library was opened.
    int living() const { return living_; }
    // Whether the synapses are in order of source, then of target.
    bool sorted() const { return sorted_; }
    // Whether they are also all the pairs, so that synapse s joins s / Targets to s % Targets.
    bool complete() const { return complete_; }
    int32_t source(int s) const { return Table ? uint32_t(s) / Targets : sources_[s]; }
    int32_t target(int s) const { return Table ? uint32_t(s) % Targets : targets_[s]; }
    struct Ends {
        const int32_t *sources, *targets;
    };
    Ends ends() const { return {sources_, targets_}; }
    bool alive(int s) const { return alive_[s]; }

    void touch(int s) const { __builtin_prefetch(targets_ + s); }

    const Rows& rows(Side side, bool living) {
        Rows& rows = rows_[side][living];
        if (rows.spans.empty()) living ? index_living(side) : index_all(side);
        return rows;
    }
    const Rows& rows_with_far(Side side, bool living) {
        if (rows_[side][living].far.empty()) index_far(side, living);
        return rows_[side][living];
    }

    // The unit at the other end of each place among all synapses, in as few bits as will do.
    template <Side side>
    const auto* far_ends() {
        auto& ends = std::get<side>(far_ends_);
        if (ends.empty()) index_far_ends(side, ends);
        return ends.data();
    }

    // Room for a batch of the rows that have been asked for; `which` is below 4.
    int32_t* scratch(int which) { return scratch_[which].data(); }

    // Note that a synapse was born or died. The index follows at the next `settle`.
    SORN_OUTLINE void changed(int synapse) { changed_.push_back(synapse); }
    // Returns whether the arrays may have moved.
    bool settle() {
        if (!changed_.empty()) follow_changes();
        return false;
    }

  private:
    SORN_OUTLINE void index_all(Side side) {
        Rows& rows = rows_[side][false];
        const int32_t* units = side == outgoing ? sources_ : targets_;
        rows.spans.assign(side == outgoing ? Sources : Targets, {0, 0});
        for (int s = 0; s < size_; s++) rows.spans[units[s]].end++;
        int32_t places = 0;
        for (auto& span : rows.spans) {
            const size_t room = size_t(span.end) + Rows::kBatch + Rows::kSlack;
            if (room > scratch_[0].size())
                for (auto& batch : scratch_) batch.resize(room);
            span.begin = places, span.end = places += span.end;
        }
        if (side == outgoing && sorted_) return;
        rows.ids.resize(size_t(size_) + Rows::kSlack);
        for (auto& span : rows.spans) span.end = span.begin;
        for (int s = 0; s < size_; s++) rows.ids[rows.spans[units[s]].end++] = s;
    }

    SORN_OUTLINE void index_living(Side side) {
        const Rows& all = rows(side, false);
        Rows& living = rows_[side][true];
        living.spans = all.spans;
        living.ids.resize(size_t(size_) + Rows::kSlack);
        for (auto& span : living.spans) {
            int32_t end = span.begin;
            for (int place = span.begin; place < span.end; place++)
                living.ids[end] = all.id(place), end += alive_[all.id(place)] != 0;
            span.end = end;
        }
    }

    SORN_OUTLINE void index_far(Side side, bool living) {
        const Rows& indexed = rows(side, living);
        Array<int32_t> far(size_t(size_) + Rows::kSlack);
        for (const auto& span : indexed.spans)
            for (int place = span.begin; place < span.end; place++)
                far[place] = far_end(side, indexed.id(place));
        rows_[side][living].far = std::move(far);
        // This copy then equals the targets; reading only one of the two keeps it in the cache.
        if (indexed.ids.empty()) targets_ = indexed.far.data();
    }

    template <class List>
    SORN_OUTLINE void index_far_ends(Side side, List& ends) {
        const Rows& all = rows(side, false);
        ends.resize(size_t(size_) + Rows::kSlack);
        for (int place = 0; place < size_; place++) ends[place] = far_end(side, all.id(place));
    }

    int32_t far_end(Side side, int s) const { return side == outgoing ? target(s) : source(s); }

    // Each row of living synapses stays sorted, and has room for all its pairs.
    SORN_OUTLINE void follow_changes() {
        for (Side side : {outgoing, incoming}) {
            Rows& rows = rows_[side][true];
            for (size_t k = 0; k < changed_.size() && !rows.spans.empty(); k++) {
                const int32_t s = changed_[k];
                Rows::Span& span = rows.spans[side == outgoing ? source(s) : target(s)];
                const int place = std::lower_bound(&rows.ids[span.begin], &rows.ids[span.end], s) -
                                  rows.ids.data();
                const bool listed = place < span.end && rows.ids[place] == s;
                if (listed == (alive_[s] != 0)) continue;
                const auto shift = [&](int32_t* list, int32_t entry) {
                    std::memmove(list + place + !listed, list + place + listed,
                                 (span.end - place - listed) * sizeof entry);
                    if (!listed) list[place] = entry;
                };
                shift(rows.ids.data(), s);
                if (!rows.far.empty()) shift(rows.far.data(), far_end(side, s));
                span.end += listed ? -1 : 1;
            }
        }
        changed_.clear();
    }

    const int32_t *sources_, *targets_, *alive_;
    int size_, living_;
    bool sorted_ = true, complete_;
    Rows rows_[2][2];
    std::tuple<Array<Unit<Targets>>, Array<Unit<Sources>>> far_ends_;
    std::vector<int32_t> changed_;
    Array<int32_t> scratch_[4];
};

}  // namespace sorn
