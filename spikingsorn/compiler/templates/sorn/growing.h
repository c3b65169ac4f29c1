// A projection that grows, stored as its living synapses alone.
//
// The arrays hold a row for each source: its synapses in order of target, then spare places, at
// which `alive` is 0. Loops only note births and deaths. `settle` carries them out afterwards, and
// may ask the host for longer arrays.
#pragma once
#include <initializer_list>

#include "interface.h"
#include "wiring.h"

namespace sorn {

// One of the arrays with an entry for each place: a double, a 32-bit integer or a boolean.
struct Column {
    int slot, item_size;
};

// The state's arrays, and the host's function that replaces one.
struct Store {
    std::vector<void*> arrays;
    std::vector<int64_t> lengths;
    Resize resize;
};

// It offers the loops what a Wiring does.
template <int Sources, int Targets>
class Growing {
  public:
    static constexpr int kSources = Sources, kTargets = Targets;
    static constexpr bool kTable = false, kGrows = true, kLarge = Sources + Targets > 8192;

    // The first three columns are the source, the target and `alive`.
    SORN_OUTLINE Growing(Store& store, std::initializer_list<Column> columns)
        : store_(store), columns_(columns) {
        for (auto& batch : scratch_)
            batch.resize(std::max(Sources, Targets) + Rows::kBatch + Rows::kSlack);
        index_outgoing();
    }

    int size() const { return living_; }
    bool sorted() const { return true; }
    bool complete() const { return false; }
    int32_t source(int s) const { return sources_[s]; }
    int32_t target(int s) const { return targets_[s]; }
    void touch(int s) const { __builtin_prefetch(targets_ + s); }
    int32_t* scratch(int which) { return scratch_[which].data(); }
    // A zero for each unit, which a loop may set for a while.
    int32_t* marks() { return marks_.data(); }

    const Rows& rows(Side side, bool = true) {
        if (side == incoming && rows_[incoming].spans.empty()) index_incoming();
        return rows_[side];
    }
    const Rows& rows_with_far(Side side, bool) { return rows(side); }
    template <Side side>
    const int32_t* far_ends() {
        return rows(side).far.data();
    }

    struct Value {
        int column;
        double value;
    };
    // Note a new synapse. The columns that are not given start at zero.
    SORN_OUTLINE void born(int source, int target, std::initializer_list<Value> values) {
        births_.push_back({source, target, newborn_.size()});
        newborn_.resize(newborn_.size() + columns_.size());
        double* entries = &newborn_[births_.back().values];
        for (const auto& [column, value] : values) entries[column] = value;
        entries[kSource] = source, entries[kTarget] = target, entries[kAlive] = 1;
    }
    // Note that a synapse's `alive` has become 0.
    SORN_OUTLINE void changed(int synapse) { deaths_.push_back(synapse); }

    // Returns whether the arrays may have moved.
    bool settle() { return !(births_.empty() && deaths_.empty()) && follow_changes(); }

  private:
    enum { kSource, kTarget, kAlive };
    struct Birth {
        int32_t source, target;
        size_t values;  // where its entries begin in newborn_
    };

    static int64_t with_room(int64_t synapses) { return synapses + synapses / 8 + 6; }

    char* entry(const Column& column, int64_t place) const {
        return static_cast<char*>(store_.arrays[column.slot]) + place * column.item_size;
    }
    void put(const Column& column, int place, double value) const {
        if (column.item_size == 8)
            *reinterpret_cast<double*>(entry(column, place)) = value;
        else if (column.item_size == 4)
            *reinterpret_cast<int32_t*>(entry(column, place)) = value;
        else
            *entry(column, place) = value != 0;
    }
    const int32_t* integers(int column) const {
        return reinterpret_cast<int32_t*>(entry(columns_[column], 0));
    }
    int places() const { return store_.lengths[columns_[kSource].slot]; }

    bool has_room(Side side, int unit) const {
        const Rows& rows = rows_[side];
        const bool last = size_t(unit) + 1 == rows.spans.size();
        return rows.spans[unit].end <
               (last ? int(rows.far.size()) - Rows::kSlack : rows.spans[unit + 1].begin);
    }

    // A few changes shift their rows. Many, or a row without room, have all rows laid out afresh.
    SORN_OUTLINE bool follow_changes() {
        if (births_.size() + deaths_.size() < Sources / 4 + 8) {
            std::sort(deaths_.rbegin(),
                      deaths_.rend());  // removing one then moves none of the others
            for (int32_t synapse : deaths_) remove(synapse);
            deaths_.clear();
            for (; !births_.empty() && has_room(outgoing, births_.back().source);
                 births_.pop_back())
                insert(births_.back());
        }
        const bool afresh = !(births_.empty() && deaths_.empty());
        if (afresh) lay_out();
        births_.clear(), deaths_.clear(), newborn_.clear();
        return afresh;
    }

    void insert(const Birth& birth) {
        const int place = find(outgoing, birth.source, birth.target);
        shift(birth.source, place, +1);
        for (size_t c = 0; c < columns_.size(); c++)
            put(columns_[c], place, newborn_[birth.values + c]);
        rows_[outgoing].far[place] = birth.target;

        Rows& rows = rows_[incoming];
        if (rows.spans.empty()) return;
        if (!has_room(incoming, birth.target)) return rows.spans.clear();
        const int at = find(incoming, birth.target, birth.source),
                  end = rows.spans[birth.target].end++;
        for (auto* list : {&rows.ids, &rows.far})
            std::copy_backward(&(*list)[at], &(*list)[end], &(*list)[end + 1]);
        rows.ids[at] = place, rows.far[at] = birth.source;
    }

    void remove(int synapse) {
        const int source = sources_[synapse], target = targets_[synapse];
        shift(source, synapse + 1, -1);
        for (size_t c = kTarget; c < columns_.size(); c++)
            put(columns_[c], rows_[outgoing].spans[source].end, 0);

        Rows& rows = rows_[incoming];
        if (rows.spans.empty()) return;
        const int at = find(incoming, target, source), end = rows.spans[target].end--;
        for (auto* list : {&rows.ids, &rows.far})
            std::copy(&(*list)[at + 1], &(*list)[end], &(*list)[at]);
    }

    // The place in a unit's row at which the synapse with another unit is, or belongs.
    int find(Side side, int unit, int other) const {
        const auto [begin, end] = rows_[side].spans[unit];
        const int32_t* far = rows_[side].far.data();
        return std::lower_bound(far + begin, far + end, other) - far;
    }

    // Moves the synapses of a source's row, from the place `first` on, one place up or down.
    void shift(int source, int first, int by) {
        Rows& rows = rows_[outgoing];
        const int end = rows.spans[source].end;
        for (int s = first; s < end && !rows_[incoming].spans.empty(); s++)
            rows_[incoming].ids[find(incoming, targets_[s], source)] += by;
        for (size_t c = kTarget; c < columns_.size(); c++)
            std::memmove(entry(columns_[c], first + by), entry(columns_[c], first),
                         size_t(end - first) * columns_[c].item_size);
        std::memmove(&rows.far[first + by], &rows.far[first], (end - first) * sizeof(int32_t));
        rows.spans[source].end += by, living_ += by;
    }

    // Merges the survivors with the newborn, and gives every row room in proportion to its length.
    SORN_OUTLINE void lay_out() {
        std::sort(births_.begin(), births_.end(), [](const Birth& a, const Birth& b) {
            return std::tie(a.source, a.target) < std::tie(b.source, b.target);
        });
        constexpr int32_t kSpare = -1;
        std::vector<int32_t> origins,
            birthplaces;  // each new place's old one; each birth's new place
        std::vector<int64_t> ends(Sources);
        const int32_t* alive = integers(kAlive);
        auto birth = births_.begin();
        for (int source = 0; source < Sources; source++) {
            const size_t begin = origins.size();
            const auto births_before = [&](int target) {
                for (; birth != births_.end() && birth->source == source && birth->target < target;
                     birth++)
                    birthplaces.push_back(origins.size()), origins.push_back(kSpare);
            };
            for (int s = rows_[outgoing].spans[source].begin; s < rows_[outgoing].spans[source].end;
                 s++)
                if (alive[s]) births_before(targets_[s]), origins.push_back(s);
            births_before(Targets);
            origins.resize(ends[source] = begin + std::min<int64_t>(
                                                      with_room(origins.size() - begin), Targets),
                           kSpare);
        }
        if (origins.size() > INT32_MAX - Rows::kBatch) throw std::bad_alloc();

        for (size_t c = 0; c < columns_.size(); c++) {
            const Column& column = columns_[c];
            if (column.item_size == 8)
                rearrange<double>(column, origins);
            else if (column.item_size == 4)
                rearrange<int32_t>(column, origins);
            else
                rearrange<uint8_t>(column, origins);
            for (size_t k = 0; k < births_.size(); k++)
                put(column, birthplaces[k], newborn_[births_[k].values + c]);
        }
        int32_t* sources = reinterpret_cast<int32_t*>(entry(columns_[kSource], 0));
        for (int source = 0; source < Sources; source++)
            std::fill(sources + (source ? ends[source - 1] : 0), sources + ends[source], source);
        index_outgoing();
        rows_[incoming].spans.clear();
    }

    template <class T>
    void rearrange(const Column& column, const std::vector<int32_t>& origins) {
        const T* first = static_cast<T*>(store_.arrays[column.slot]);
        const std::vector<T> old(first, first + store_.lengths[column.slot]);
        T* values = static_cast<T*>(store_.resize(column.slot, origins.size()));
        if (!values) throw std::bad_alloc();
        store_.arrays[column.slot] = values, store_.lengths[column.slot] = origins.size();
        for (size_t place = 0; place < origins.size(); place++)
            values[place] = origins[place] < 0 ? 0 : old[origins[place]];
    }

    SORN_OUTLINE void index_outgoing() {
        Rows& rows = rows_[outgoing];
        const int32_t *alive = integers(kAlive), size = places();
        sources_ = integers(kSource), targets_ = integers(kTarget), living_ = 0;
        rows.spans.resize(Sources), rows.far.resize(size_t(size) + Rows::kSlack);
        std::copy_n(targets_, size, rows.far.begin());
        for (int source = 0, s = 0; source < Sources; source++) {
            Rows::Span& span = rows.spans[source] = {s, s};
            for (; s < size && sources_[s] == source; s++) span.end += alive[s] != 0;
            living_ += span.end - span.begin;
        }
    }

    SORN_OUTLINE void index_incoming() {
        Rows& rows = rows_[incoming];
        std::vector<Rows::Span> spans(Targets, {0, 0});
        const auto for_synapses = [&](auto action) {
            for (const auto& [begin, end] : rows_[outgoing].spans)
                for (int s = begin; s < end; s++) action(s, spans[targets_[s]].end);
        };
        for_synapses([](int, int32_t& count) { count++; });
        int64_t size = 0;
        for (auto& span : spans) {
            const int64_t room = with_room(span.end);
            span.begin = span.end = size, size += room;
        }
        if (size > INT32_MAX - Rows::kBatch) throw std::bad_alloc();
        rows.ids.resize(size + Rows::kSlack), rows.far.resize(size + Rows::kSlack);
        for_synapses(
            [&](int s, int32_t& end) { rows.ids[end] = s, rows.far[end++] = sources_[s]; });
        rows.spans = std::move(spans);
    }

    Store& store_;
    std::vector<Column> columns_;
    const int32_t *sources_, *targets_;
    int living_;
    Rows rows_[2];
    std::vector<Birth> births_;
    std::vector<double> newborn_;
    std::vector<int32_t> deaths_;
    Array<int32_t> scratch_[4], marks_ = Array<int32_t>(std::max(Sources, Targets));
};

}  // namespace sorn
