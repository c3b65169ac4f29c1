// The run loop: present the input, take a step, record.
#pragma once
#include <algorithm>
#include <cstring>
#include <new>
#include <vector>

#include "delays.h"
#include "interface.h"
#include "team.h"

namespace sorn {

template <class T>
void record_bits(const Tap& tap, const T* values, uint8_t* out) {
    int64_t k = 0;
    if (!tap.units)
        for (; k + 8 <= tap.width; k += 8) out[k / 8] = non_zero_bits(values + k);
    for (; k < tap.width; k += 8) {
        unsigned byte = 0;
        for (int64_t c = k; c < std::min(k + 8, tap.width); c++)
            byte |= unsigned(values[tap.units ? tap.units[c] : c] != 0) << (c - k);
        out[k / 8] = byte;
    }
}

template <class T>
void record_row(Tap& tap, void* const* arrays) {
    const T* values = static_cast<const T*>(arrays[tap.array]);
    if (tap.kind == Tap::bits)
        return record_bits(
            tap, values, reinterpret_cast<uint8_t*>(tap.out) + tap.rows++ * ((tap.width + 7) / 8));
    T* out = reinterpret_cast<T*>(tap.out) + tap.rows++ * tap.width;
    for (int64_t c = 0; c < tap.width; c++) out[c] = values[tap.units ? tap.units[c] : c];
}

// The columns of a growing projection are all its pairs. Those without a synapse read zero.
template <class T>
void record_pairs(Tap& tap, void* const* arrays, int64_t places) {
    const auto integers = [=](int64_t slot) { return static_cast<const int32_t*>(arrays[slot]); };
    const int32_t *sources = integers(tap.i), *targets = integers(tap.j),
                  *alive = integers(tap.alive);
    const T* values = static_cast<const T*>(arrays[tap.array]);
    const int64_t bytes = tap.kind == Tap::bits ? (tap.width + 7) / 8 : tap.width * sizeof(T);
    char* out = static_cast<char*>(std::memset(tap.out + tap.rows++ * bytes, 0, bytes));
    const auto put = [=](size_t column, int64_t s) {
        const T value =
            tap.divisor < 0
                ? values[s]
                : values[s] / static_cast<const double*>(arrays[tap.divisor])[targets[s]];
        if (tap.kind == Tap::bits)
            out[column / 8] |= (value != 0) << column % 8;
        else
            reinterpret_cast<T*>(out)[column] = value;
    };
    for (int64_t s = 0; !tap.units && s < places; s++)
        if (alive[s]) put(sources[s] * tap.targets + targets[s], s);
    for (int64_t c = 0; tap.units && c < tap.width; c++) {
        const int32_t source = tap.units[c] / tap.targets, target = tap.units[c] % tap.targets;
        const auto precedes = [=](const int32_t& unit) {
            const int64_t place = &unit - sources;
            return unit < source || (unit == source && alive[place] && targets[place] < target);
        };
        const int64_t s = std::partition_point(sources, sources + places, precedes) - sources;
        if (s < places && alive[s] && sources[s] == source && targets[s] == target) put(c, s);
    }
}

inline void record(Tap& tap, void* const* arrays, const int64_t* lengths, int64_t now) {
    if (tap.targets) {
        const auto take = tap.item_size == 8   ? record_pairs<double>
                          : tap.item_size == 4 ? record_pairs<int32_t>
                                               : record_pairs<uint8_t>;
        return take(tap, arrays, lengths[tap.array]);
    }
    if (tap.kind == Tap::spikes) {
        const int32_t* spikes =
            History(static_cast<int32_t*>(arrays[tap.array]), lengths[tap.array], tap.size).at(now);
        for (int k = 0; k < spikes[tap.size]; k++) {
            int64_t* row = reinterpret_cast<int64_t*>(tap.out) + 2 * tap.rows;
            const int32_t column = tap.units ? tap.units[spikes[k]] : spikes[k];
            if (column >= 0) row[0] = now, row[1] = column, tap.rows++;
        }
    } else if (tap.item_size == 1) {
        record_row<uint8_t>(tap, arrays);
    } else if (tap.item_size == 2) {
        record_row<int16_t>(tap, arrays);
    } else if (tap.item_size == 4) {
        record_row<int32_t>(tap, arrays);
    } else {
        record_row<double>(tap, arrays);
    }
    if (tap.divisor < 0) return;
    double* row = reinterpret_cast<double*>(tap.out) + (tap.rows - 1) * tap.width;
    const auto* divisor = static_cast<const double*>(arrays[tap.divisor]);
    const auto* index = static_cast<const int32_t*>(arrays[tap.divisor_index]);
    for (int64_t c = 0; c < tap.width; c++) row[c] /= divisor[index[tap.units ? tap.units[c] : c]];
}

// Sets a population's stimulus for step k of a job, given that it is still as step k - 1 left it,
// or zero at first.
inline void present(const Input& input, int64_t k, double* stimulus, int64_t units) {
    if (input.symbols) {
        const int32_t before = k ? input.symbols[k - 1] : -1, now = input.symbols[k];
        for (const auto& [pool, value] : {std::pair(before, 0.0), std::pair(now, input.amplitude)})
            for (int64_t u = 0; now != before && pool >= 0 && u < input.pool_size; u++)
                stimulus[input.pools[pool * input.pool_size + u]] = value;
    } else if (input.drive) {
        std::copy_n(input.drive + k * units, units, stimulus);
    } else if (input.channels) {
        std::fill_n(stimulus, units, 0.0);
        for (int64_t pool = 0; pool < input.pool_count; pool++) {
            const double value = input.amplitude * input.channels[k * input.pool_count + pool];
            for (int64_t u = 0; u < input.pool_size; u++)
                stimulus[input.pools[pool * input.pool_size + u]] += value;
        }
    } else {
        struct Spike {
            int64_t step, unit;
        };
        const Spike *first = reinterpret_cast<const Spike*>(input.spikes),
                    *end = first + input.spike_count;
        const int64_t now = input.first + k;
        first = std::partition_point(first, end,
                                     [=](const Spike& spike) { return spike.step < now - 1; });
        for (; first != end && first->step <= now; first++)
            stimulus[first->unit] = first->step == now;
    }
}

template <class Model>
int64_t advance(Model& model, const Job& job) {
    void* const* arrays = model.arrays.data();
    const int64_t* lengths = model.lengths.data();
    int64_t& now = *static_cast<int64_t*>(arrays[Model::kStep]);
    int32_t& symbol = *static_cast<int32_t*>(arrays[Model::kSymbol]);
    Tap *const taps = job.taps, *const end = taps + job.tap_count;
    const Input *const inputs = job.inputs, *const last = inputs + job.input_count;
    const Input* const shown =
        std::find_if(inputs, last, [](const Input& input) { return input.symbols; });

    Team team(job.steps > 1 ? job.threads : 1);
    for (int slot : Model::kStimuli)
        std::fill_n(static_cast<double*>(arrays[slot]), lengths[slot], 0.0);
    for (Tap* tap = taps; tap != end; tap++) tap->rows = 0;
    for (int64_t k = 0; k < job.steps; k++, now++) {
        for (Tap* tap = taps; tap != end; tap++)
            if (tap->kind == Tap::spikes && tap->rows + tap->width > tap->capacity) return k;
        for (const Input* input = inputs; input != last; input++)
            present(*input, k, static_cast<double*>(arrays[input->array]), lengths[input->array]);
        symbol = shown == last ? -1 : shown->symbols[k];
        for (int64_t s = 0; s < job.signal_count; s++)
            *static_cast<double*>(arrays[job.signals[s].array]) = job.signals[s].values[k];
        team.pace();
        model.step(k == 0);
        for (Tap* tap = taps; tap != end; tap++)
            if (tap->every == 1 || (now + 1) % tap->every == 0) record(*tap, arrays, lengths, now);
    }
    return job.steps;
}

}  // namespace sorn
