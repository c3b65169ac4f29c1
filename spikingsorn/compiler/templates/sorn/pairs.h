// Loops over the pairs of a growing projection. Vacant pairs are enumerated, not stored.
#pragma once
#include <cmath>
#include <numeric>

#include "growing.h"

namespace sorn {

// What a variable of a synapse reads as where there is none.
template <class T>
inline T blank(const T*) {
    return 0;
}

// Every pair of the listed units, or of all if there is no list: living(synapse, source, target) or
// vacant(source, target).
template <Side side, class Wiring, class Living, class Vacant>
SORN_INLINE inline void for_pairs(Wiring& wiring, const int32_t* units, int count, Living living,
                                  Vacant vacant) {
    const Rows& rows = wiring.rows(side);
    for (int k = 0; k < count; k++) {
        const int unit = units ? units[k] : k, end = rows.spans[unit].end;
        for (int other = 0, place = rows.spans[unit].begin;
             other < (side == outgoing ? Wiring::kTargets : Wiring::kSources); other++) {
            const int source = side == outgoing ? unit : other,
                      target = side == outgoing ? other : unit;
            if (place < end && rows.far[place] == other)
                living(rows.id(place++), source, target);
            else
                vacant(source, target);
        }
    }
}

// Statements that act only on the vacant pairs at which probe(source, target) is not zero. That is
// taken in vectors for `count` other units of one unit's row, and then body(source, target, its
// value) runs where it must.
template <Side side, class Wiring, class Other, class Probe, class Body>
SORN_INLINE inline void probe_row(Wiring& wiring, int unit, int count, Other other, Probe probe,
                                  Body body) {
    const Rows& rows = wiring.rows(side);
    const int32_t *first = &rows.far[rows.spans[unit].begin],
                  *last = &rows.far[rows.spans[unit].end];
    int32_t* taken = wiring.marks();
    for (const int32_t* far = first; far != last; far++) taken[*far] = 1;
    for (int start = 0; start < count; start += Rows::kBatch) {
        alignas(64) double values[Rows::kBatch + 8];
        const int size = std::min(count - start, Rows::kBatch);
        SORN_INDEPENDENT
        for (int k = 0; k < size; k++)
            values[k] =
                side == outgoing ? probe(unit, other(start + k)) : probe(other(start + k), unit);
        std::fill_n(values + size, 8, 0.0);
        for (int eight = 0; eight < size; eight += 8)
            for (unsigned bits = non_zero_bits(values + eight); bits; bits &= bits - 1) {
                const int k = eight + __builtin_ctz(bits), far = other(start + k);
                if (!taken[far])
                    body(side == outgoing ? unit : far, side == outgoing ? far : unit, values[k]);
            }
    }
    for (const int32_t* far = first; far != last; far++) taken[*far] = 0;
}

template <Side side, class Wiring, class Probe, class Body>
SORN_INLINE inline void for_vacancies(Wiring& wiring, const int32_t* units, int count, Probe probe,
                                      Body body) {
    constexpr int kOthers = side == outgoing ? Wiring::kTargets : Wiring::kSources;
    for (int k = 0; k < count; k++)
        probe_row<side>(
            wiring, units ? units[k] : k, kOthers, [](int other) SORN_INLINE { return other; },
            probe, body);
}

// Where units lie on their sheet.
struct Places {
    const double *x, *y;
    int size;
};

// Square cells, no narrower than a reach, that list the units in them.
class Cells {
  public:
    Cells(Places targets, double reach) {
        const auto [left, right] = std::minmax_element(targets.x, targets.x + targets.size);
        const auto [bottom, top] = std::minmax_element(targets.y, targets.y + targets.size);
        left_ = *left, bottom_ = *bottom;
        side_ = std::max(reach, std::max(*right - left_, *top - bottom_) / std::sqrt(targets.size));
        columns_ = rows_ = std::sqrt(targets.size) + 1;
        columns_ = column(*right) + 1, rows_ = row(*top) + 1;
    }

    int size() const { return columns_ * rows_; }

    std::vector<std::vector<int32_t>> lists(Places units) const {
        std::vector<std::vector<int32_t>> lists(size());
        for (int unit = 0; unit < units.size; unit++)
            lists[row(units.y[unit]) * columns_ + column(units.x[unit])].push_back(unit);
        return lists;
    }

    // Calls action(cell) for a cell and those that touch it.
    template <class Action>
    void around(int cell, Action action) const {
        for (int y = std::max(cell / columns_ - 1, 0);
             y <= std::min(cell / columns_ + 1, rows_ - 1); y++)
            for (int x = std::max(cell % columns_ - 1, 0);
                 x <= std::min(cell % columns_ + 1, columns_ - 1); x++)
                action(y * columns_ + x);
    }

  private:
    // Whatever lies outside, or is no number, belongs to a cell at the edge.
    int index(double offset, int count) const {
        return offset / side_ >= 1 ? std::min(offset / side_, count - 1.0) : 0;
    }
    int column(double x) const { return index(x - left_, columns_); }
    int row(double y) const { return index(y - bottom_, rows_); }

    double left_, bottom_, side_;
    int columns_, rows_;
};

// The same for all sources, where the probe is zero beyond a distance. Sources are taken cell by
// cell.
template <class Wiring, class Probe, class Body>
SORN_INLINE inline void for_near_vacancies(Wiring& wiring, Places sources, Places targets,
                                           double reach, Probe probe, Body body) {
    reach = std::abs(reach) * (1 + 1e-9);  // the probe has the last word at the rim
    const Cells cells(targets, reach);
    const auto source_lists = cells.lists(sources), target_lists = cells.lists(targets);
    std::vector<int32_t> candidates;
    std::vector<double> x, y;
    std::vector<Mask> within;
    int32_t* __restrict near = wiring.scratch(0);
    for (int cell = 0; cell < cells.size(); cell++) {
        candidates.clear(), x.clear(), y.clear();
        cells.around(cell, [&](int other) {
            for (int32_t unit : target_lists[other])
                candidates.push_back(unit), x.push_back(targets.x[unit]),
                    y.push_back(targets.y[unit]);
        });
        const int size = candidates.size();
        within.assign(size + 32, 0);
        for (int32_t source : source_lists[cell]) {
            const double x0 = sources.x[source], y0 = sources.y[source];
            for (int k = 0; k < size; k++)
                within[k] =
                    mask_of((x[k] - x0) * (x[k] - x0) + (y[k] - y0) * (y[k] - y0) <= reach * reach);
            int count = 0;
            for (int k = 0; k < size; k += 32)
                count += compress_word(results_of<false>(&within[k], nullptr), k, near + count);
            for (int k = 0; k < count; k++) near[k] = candidates[near[k]];
            probe_row<outgoing>(
                wiring, source, count, [=](int k) SORN_INLINE { return near[k]; }, probe, body);
        }
    }
}

}  // namespace sorn
