// Spikes in flight. The state holds only lists of the units that fired; all else here can be made
// again from those.
#pragma once
#include <algorithm>
#include <vector>

#include "wiring.h"

namespace sorn {

inline int whole_steps(double delay, double dt) { return int(delay / dt + 0.5); }

// The spikes of the last few steps. Each row lists units and ends with their count, like a Brian2
// event space.
class History {
  public:
    History(int32_t* rows, int64_t length, int size)
        : rows_(rows), size_(size), depth_(length / (size + 1)) {}

    int size() const { return size_; }
    int depth() const { return depth_; }
    int32_t* at(int64_t step) const { return row(step % depth_); }
    // The row from some steps before the one that was remembered last.
    const int32_t* ago(int steps) const {
        return row(latest_ - steps + (latest_ < steps ? depth_ : 0));
    }

    void remember(int64_t now, const int32_t* events) {
        latest_ = now == now_ + 1 && latest_ + 1 < depth_ ? latest_ + 1 : now % depth_, now_ = now;
        int32_t* list = row(latest_);
        std::fill_n(list, list[size_], 0);  // stale entries would make equal states differ
        std::copy_n(events, list[size_] = events[size_], list);
    }

  private:
    int32_t* row(int64_t place) const { return rows_ + place * (size_ + 1); }

    int32_t* rows_;
    int size_, depth_, latest_ = 0;
    int64_t now_ = -2;
};

// A delay for each synapse. Each row is sorted by delay, so that a spike queues a few runs of
// synapses, not each one. They arrive in the order of Brian2's queue: older spikes first, then by
// unit, then by synapse.
template <class Real>
class Arrivals {
  public:
    Arrivals(const Real* delays, double dt) : delays_(delays), dt_(dt) {}

    // Queues this step's spikes, once however many pathways ask, and returns whether anything
    // arrives.
    template <class Wiring>
    bool advance(Wiring& wiring, Side side, const History& history, int64_t now) {
        if (now != now_) {
            if (firsts_.empty()) index(wiring, side, history.depth());
            const bool follows = now == now_ + 1;
            for (size_t lag = 0; lag < (follows ? 1 : queue_.size()); lag++) due(lag).clear();
            now_ = now;
            for (int age = follows ? 0 : history.depth() - 1; age >= 0; age--)
                queue(history.ago(age), history.size(), age);
        }
        return !due(0).empty();
    }

    // Runs are short and come from memory, so they are laid end to end first, and what they need is
    // fetched meanwhile.
    template <Side side, bool Living, class Wiring, class Body, class Touch>
    SORN_INLINE void visit(Wiring& wiring, Body body, Touch touch) {
        const Entry* entries = entries_.data();
        for (const Run& run : due(1))
            __builtin_prefetch(entries + run.begin), __builtin_prefetch(entries + run.end - 1);
        int32_t* __restrict synapses = wiring.scratch(0), * __restrict fars = wiring.scratch(1), * __restrict units = wiring.scratch(2);
        const std::vector<Run>& runs = due(0);
        for (auto run = runs.begin(); run != runs.end();) {
            int filled = 0;
            for (; run != runs.end() && filled < Rows::kBatch;
                 filled += run->end - run->begin, run++) {
                int laid = 0;
                do {
                    for (int k = laid; k < laid + kRun; k++) {
                        const Entry entry = entries[run->begin + k];
                        synapses[filled + k] = entry.synapse, fars[filled + k] = entry.far,
                                          units[filled + k] = run->unit;
                    }
                } while ((laid += kRun) < run->end - run->begin);
            }
            for (int k = 0; k < filled; k++) touch.synapse(synapses[k]);
            for (int k = 0; k < filled; k++)
                if (!Living || wiring.alive(synapses[k]))
                    body(synapses[k], side == outgoing ? units[k] : fars[k],
                         side == outgoing ? fars[k] : units[k]);
        }
    }

  private:
    static constexpr int kRun = 8;  // so many entries are laid at once, also past a run's end

    struct Entry {
        int32_t synapse, far;
    };
    struct Run {
        int32_t unit, begin, end, lag;
    };

    std::vector<Run>& due(int lag) { return queue_[(now_ + lag) & (queue_.size() - 1)]; }

    void queue(const int32_t* units, int size, int age) {
        for (int k = 0; k < units[size]; k++)
            for (int r = firsts_[units[k]]; r < firsts_[units[k] + 1]; r++)
                if (runs_[r].lag >= age) due(runs_[r].lag - age).push_back(runs_[r]);
    }

    template <class Wiring>
    SORN_OUTLINE void index(Wiring& wiring, Side side, int depth) {
        const Rows& rows = wiring.rows(side, false);
        std::vector<std::pair<int32_t, int32_t>> row;
        entries_.reserve(wiring.size() + kRun);
        for (int32_t unit = 0; unit < int32_t(rows.spans.size()); unit++) {
            firsts_.push_back(runs_.size());
            row.clear();
            for (int place = rows.spans[unit].begin; place < rows.spans[unit].end; place++)
                row.emplace_back(whole_steps(delays_[rows.id(place)], dt_), rows.id(place));
            std::sort(row.begin(), row.end());
            for (const auto& [lag, synapse] : row) {
                const int32_t place = entries_.size();
                if (int32_t(runs_.size()) == firsts_.back() || runs_.back().lag != lag)
                    runs_.push_back({unit, place, place, lag});
                runs_.back().end++;
                entries_.push_back(
                    {synapse, side == outgoing ? wiring.target(synapse) : wiring.source(synapse)});
            }
        }
        firsts_.push_back(runs_.size());
        entries_.resize(entries_.size() + kRun);
        size_t slots = 1;
        while (slots < size_t(depth)) slots *= 2;
        queue_.resize(slots);
    }

    const Real* delays_;
    double dt_;
    int64_t now_ = -2;
    std::vector<Entry> entries_;
    std::vector<Run> runs_;
    std::vector<int32_t> firsts_;  // each unit's first run
    std::vector<std::vector<Run>> queue_;
};

// Of the spikes that Brian2's own queue held, those that are due now. The table has rows of (step,
// synapse), in order.
class Pending {
  public:
    Pending(const int64_t* table, int64_t length, int64_t now)
        : first_(reinterpret_cast<const Row*>(table)), last_(first_) {
        const Row* end = first_ + length / 2;
        if (length == 0 || end[-1].step < now) return;
        first_ = std::partition_point(first_, end, [=](const Row& row) { return row.step < now; });
        last_ = std::partition_point(first_, end, [=](const Row& row) { return row.step == now; });
    }
    bool empty() const { return first_ == last_; }

    template <class Wiring, class Body>
    void visit(Wiring& wiring, Body body) const {
        for (const Row* row = first_; row != last_; row++)
            body(row->synapse, wiring.source(row->synapse), wiring.target(row->synapse));
    }

  private:
    struct Row {
        int64_t step, synapse;
    };
    const Row *first_, *last_;
};

}  // namespace sorn
