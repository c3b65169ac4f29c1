// The index of a projection: which synapses leave or reach each unit, and which of them are alive.
#pragma once
#include <algorithm>
#include <vector>

#include "simd.h"

namespace sorn {

enum Side { outgoing, incoming };

// For each unit, a span of places. A place is a synapse's number or, if there are `ids`, an entry in them.
struct Rows {
    static constexpr int kBatch = 1024;        // about how many synapses a loop takes at once
    static constexpr int kSlack = 2 * kLanes;  // how far it may read past a row's end

    struct Span {
        int32_t begin, end;
    };
    std::vector<Span> spans;
    std::vector<int32_t> ids;
    std::vector<int32_t> far;  // the unit at the other end of each place; filled for gates only

    int32_t id(int place) const { return ids.empty() ? place : ids[place]; }
};

// Each index is made when a loop first asks for it. A `Table` is known to hold all pairs in order.
template <int Sources, int Targets, bool Table>
class Wiring {
  public:
    static constexpr int kSources = Sources, kTargets = Targets;
    static constexpr bool kTable = Table;

    void attach(const int32_t* sources, const int32_t* targets, int size, const int32_t* alive) {
        if (size_ < 0) inspect(sources, targets, size, alive);
    }
    int size() const { return size_; }
    // Whether the synapses are in order of source, then of target.
    bool sorted() const { return sorted_; }
    // Whether they are also all the pairs, so that synapse s joins s / Targets to s % Targets.
    bool complete() const { return complete_; }
    int32_t source(int s) const { return Table ? uint32_t(s) / Targets : sources_[s]; }
    int32_t target(int s) const { return Table ? uint32_t(s) % Targets : targets_[s]; }

    const Rows& rows(Side side, bool living) {
        Rows& rows = rows_[side][living];
        if (rows.spans.empty()) living ? index_living(side) : index_all(side);
        return rows;
    }
    const Rows& rows_with_far(Side side, bool living) {
        if (rows_[side][living].far.empty()) index_far(side, living);
        return rows_[side][living];
    }

    // Room for a batch of the rows that have been asked for; `which` is 0, 1 or 2.
    int32_t* scratch(int which) { return scratch_[which].data(); }

    // Note that a synapse was born or died. The index follows at the next refresh.
    SORN_OUTLINE void changed(int source, int target) {
        stale_[outgoing].push_back(source);
        stale_[incoming].push_back(target);
    }
    void refresh() {
        if (!stale_[outgoing].empty()) refresh_stale();
    }

  private:
    SORN_OUTLINE void inspect(const int32_t* sources, const int32_t* targets, int size, const int32_t* alive) {
        sources_ = sources, targets_ = targets, size_ = size, alive_ = alive, sorted_ = true;
        for (int s = 1; s < size; s++)
            sorted_ &= sources[s - 1] < sources[s] || (sources[s - 1] == sources[s] && targets[s - 1] < targets[s]);
        complete_ = sorted_ && size == int64_t(Sources) * Targets;
    }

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
        Rows& rows = rows_[side][true];
        rows.spans = this->rows(side, false).spans;
        rows.ids.resize(size_t(size_) + Rows::kSlack);
        for (size_t unit = 0; unit < rows.spans.size(); unit++) list_living(side, unit);
    }

    SORN_OUTLINE void index_far(Side side, bool living) {
        const size_t units = rows(side, living).spans.size();
        rows_[side][living].far.resize(size_t(size_) + Rows::kSlack);
        for (size_t unit = 0; unit < units; unit++) list_far(side, rows_[side][living], unit);
    }

    void list_living(Side side, int unit) {
        const Rows& all = rows_[side][false];
        Rows& rows = rows_[side][true];
        int32_t end = all.spans[unit].begin;
        for (int place = end, last = all.spans[unit].end; place < last; place++) {
            const int32_t s = all.id(place);
            rows.ids[end] = s, end += alive_[s] != 0;
        }
        rows.spans[unit].end = end;
        if (!rows.far.empty()) list_far(side, rows, unit);
    }

    void list_far(Side side, Rows& rows, int unit) const {
        for (int place = rows.spans[unit].begin; place < rows.spans[unit].end; place++)
            rows.far[place] = side == outgoing ? target(rows.id(place)) : source(rows.id(place));
    }

    SORN_OUTLINE void refresh_stale() {
        for (Side side : {outgoing, incoming}) {
            std::vector<int32_t>& units = stale_[side];
            if (!rows_[side][true].spans.empty()) {
                std::vector<bool> done(rows_[side][true].spans.size());
                for (int32_t unit : units)
                    if (!done[unit]) done[unit] = true, list_living(side, unit);
            }
            units.clear();
        }
    }

    const int32_t *sources_ = nullptr, *targets_ = nullptr, *alive_ = nullptr;
    int size_ = -1;
    bool sorted_ = false, complete_ = false;
    Rows rows_[2][2];
    std::vector<int32_t> stale_[2];
    Array<int32_t> scratch_[3];
};

}  // namespace sorn
