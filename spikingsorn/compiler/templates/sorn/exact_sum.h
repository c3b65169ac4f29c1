// Delivery of `total_post += w` for constant weights that are whole multiples of 2^-30.
//
// Such sums have no rounding error, so any order of adding gives the same bits. The weights can
// then be 32-bit integers, threads can share the work, and each step need only add the sources that
// came on and subtract those that went off. Where the conditions fail, deliver() says so, and the
// ordinary loop runs.
#pragma once
#include <cmath>

#include "team.h"
#include "units.h"
#include "wiring.h"

namespace sorn {

template <int Sources, int Targets>
class ExactSum {
  public:
    template <class Wiring>
    bool deliver(Wiring& wiring, const double* weights, const int32_t* units, int count,
                 double* __restrict total) {
        if (!inspected_) inspect(wiring, weights);
        if (!usable_ || !all_zero(total)) return false;
        // Where most sources change at every step, looking for the changes is a waste; look only
        // now and then.
        const bool look = ++calls_ % 64 < 2 || !mostly_change_;
        const int off = look ? list_changes(units, count) : 0;
        const bool afresh = !look || looked_ != calls_ - 1 || changes_ >= count;
        if (look && looked_ == calls_ - 1) mostly_change_ = changes_ > count + count / 2;
        if (look) looked_ = calls_;
        const int32_t* list = afresh ? units : changed_.data();
        const int subtracted = afresh ? 0 : off, length = afresh ? count : changes_;
        const int threads = thread_count<std::max(Sources, Targets)>();
        if (threads > parts_) sums_.resize(size_t(parts_ = threads) * kStride);

        // What is added is whole rows of a table, or else the lines of the rows.
        const int negative = complete_ ? subtracted : lay_lines(list, subtracted, 0);
        const int added = length - subtracted;
        const int64_t size = complete_ ? length : lay_lines(list + subtracted, added, negative);

        // Each thread keeps running sums of its own; they may wrap around, but together they are
        // right.
        if (afresh) std::fill(sums_.begin(), sums_.end(), 0u);
        in_parallel<std::max(Sources, Targets)>([=](int part, int parts) {
            uint32_t* sums = sums_.data() + size_t(part) * kStride;
            const int first = even_share(size, part, parts);
            const int last = even_share(size, part + 1, parts);
            const int middle = std::clamp(negative, first, last);
            if (complete_) return add_complete(list, first, middle, last, sums);
            add_lines<true>(first, middle, sums);
            add_lines<false>(middle, last, sums);
        });
        uint32_t* sums = sums_.data();
        for (int part = 1; part < parts_; part++) {
            uint32_t* other = sums + size_t(part) * kStride;
            for_units<Targets>([=](int j) SORN_INLINE { sums[j] += other[j], other[j] = 0; });
        }
        for_units<Targets>([=](int j) SORN_INLINE { total[j] = int32_t(sums[j]) * (1 / kGrid); });
        return true;
    }

  private:
    static constexpr double kGrid = 1 << 30;
    // A row is split evenly into pieces that fit in the registers.
    static constexpr int kPieces = (Targets + 14 * kWidth - 1) / (14 * kWidth);
    static constexpr int kPiece = (Targets + kPieces * kWidth - 1) / (kPieces * kWidth) * kWidth,
                         kStride = kPieces * kPiece;

    // Sparse rows are filled up to whole cache lines with weights of zero, so that no loop ends
    // unpredictably.
    static constexpr int kPerLine = 64 / (sizeof(uint32_t) + sizeof(Unit<Targets>));
    struct alignas(64) Line {
        uint32_t weights[kPerLine];
        Unit<Targets> targets[kPerLine];
    };
    static constexpr int kAhead = 16;  // lines that are fetched before they are needed

    template <class Wiring>
    SORN_OUTLINE void inspect(Wiring& wiring, const double* weights) {
        inspected_ = true, complete_ = wiring.complete();
        std::vector<double> reach(Targets);
        for (int s = 0; s < wiring.size(); s++) {
            const double whole = weights[s] * kGrid;
            if (whole != std::rint(whole) ||
                (reach[wiring.target(s)] += std::abs(whole)) > INT32_MAX)
                return;
        }
        if (!(usable_ = wiring.sorted())) return;
        complete_ ? copy_table(wiring, weights) : copy_lines(wiring, weights);
        last_on_.assign(Sources, -1), on_.resize(Sources), changed_.resize(Sources + 1);
    }

    template <class Wiring>
    void copy_table(Wiring& wiring, const double* weights) {
        weights_.resize(size_t(Sources) * kStride);
        for (int s = 0; s < wiring.size(); s++)
            weights_[size_t(wiring.source(s)) * kStride + wiring.target(s)] =
                int32_t(weights[s] * kGrid);
    }

    template <class Wiring>
    void copy_lines(Wiring& wiring, const double* weights) {
        const std::vector<Rows::Span>& spans = wiring.rows(outgoing, false).spans;
        first_lines_.assign(1, 0);
        for (const auto& [begin, end] : spans)
            first_lines_.push_back(first_lines_.back() + (end - begin + kPerLine - 1) / kPerLine);
        lines_.resize(first_lines_.back()), order_.resize(lines_.size() + kAhead + kWidth);
        Line* line = lines_.data();
        for (const auto& [begin, end] : spans)
            for (int s = begin; s < end; line++)
                for (int k = 0; k < kPerLine; k++, s++) {
                    line->weights[k] = s < end ? int32_t(weights[s] * kGrid) : 0;
                    line->targets[k] = s < end ? wiring.target(s) : s % Targets;
                }
    }

    static bool all_zero(const double* total) {
        uint64_t bits = 0;
        for (int j = 0; j < Targets; j++) {
            uint64_t word;
            std::memcpy(&word, total + j, sizeof word);
            bits |= word;
        }
        return bits == 0;
    }

    // Lists the sources that went off, then those that came on, and returns the number of the first
    // kind.
    int list_changes(const int32_t* units, int count) {
        int64_t* last_on = last_on_.data();
        int32_t* changed = changed_.data();
        const int64_t now = calls_;
        // A source that is on now and was on before ends up with an odd mark.
        for (int k = 0; k < count; k++)
            last_on[units[k]] = 2 * now + (last_on[units[k]] >> 1 == now - 1);
        int length = 0;
        for (int k = 0; k < on_count_; k++)
            changed[length] = on_[k], length += last_on[on_[k]] < 2 * now;
        const int off = length;
        for (int k = 0; k < count; k++)
            changed[length] = on_[k] = units[k], length += !(last_on[units[k]] & 1);
        on_count_ = count, changes_ = length;
        return off;
    }

    void add_complete(const int32_t* list, int first, int middle, int last,
                      uint32_t* __restrict sums) const {
        for (int block = 0; block < kStride && first < last; block += kPiece) {
            constexpr int kVectors = kPiece / kWidth;
            const uint32_t* weights = weights_.data() + block;
            Vector held[kVectors];
            for (int v = 0; v < kVectors; v++) held[v] = load(sums + block + v * kWidth);
            for (int k = first; k < middle; k++)
                for (int v = 0; v < kVectors; v++)
                    held[v] -= load(weights + size_t(list[k]) * kStride + v * kWidth);
            for (int k = middle; k < last; k++)
                for (int v = 0; v < kVectors; v++)
                    held[v] += load(weights + size_t(list[k]) * kStride + v * kWidth);
            for (int v = 0; v < kVectors; v++) store(sums + block + v * kWidth, held[v]);
        }
    }

    // Lists the lines of some sources' rows in `order_`, from the place `filled` on, and returns
    // where they end.
    int lay_lines(const int32_t* sources, int count, int filled) {
        const int32_t* firsts = first_lines_.data();
        int32_t* __restrict order = order_.data();
        for (int k = 0; k < count; k++) {
            const int first = firsts[sources[k]], lines = firsts[sources[k] + 1] - first;
            int laid = 0;
            do store(order + filled + laid, load(kCounting) + (first + laid));
            while ((laid += kWidth) < lines);
            filled += lines;
        }
        return filled;
    }

    template <bool Subtract>
    void add_lines(int first, int last, uint32_t* __restrict sums) const {
        const Line* lines = lines_.data();
        const int32_t* order = order_.data();
        for (int n = first; n < last; n++) {
            __builtin_prefetch(lines + order[n + kAhead]);
            const Line& line = lines[order[n]];
            for_packed<kPerLine>(line.targets, [&](int k, size_t target) SORN_INLINE {
                sums[target] += Subtract ? -line.weights[k] : line.weights[k];
            });
        }
    }

    bool inspected_ = false, usable_ = false, complete_ = false, mostly_change_ = false;
    int parts_ = 0, on_count_ = 0, changes_ = 0;
    int64_t calls_ = 0, looked_ = -1;
    Array<uint32_t> weights_, sums_;
    Array<Line> lines_;
    Array<int32_t> first_lines_, order_;
    std::vector<int64_t> last_on_;
    std::vector<int32_t> on_, changed_;
};

}  // namespace sorn
