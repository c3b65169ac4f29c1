// Loops over the units of a population.
#pragma once
#include <algorithm>
#include <array>
#include <type_traits>

#include "exponentials.h"
#include "functions.h"
#include "simd.h"
#include "team.h"

namespace sorn {

// Units are taken a block at a time, so that what is kept for a block stays in the first-level
// cache.
constexpr int kBlock = 512;

// Where part `part` of `parts` begins, at a whole number of blocks.
inline int share(int size, int part, int parts) {
    if (part == parts) return size;
    const int nearest_block = (even_share(size, part, parts) + int64_t(kBlock / 2)) / kBlock;
    return std::min(nearest_block, size / kBlock) * kBlock;
}

// An array of booleans that a loop uses, such as `not_refractory`.
struct Flags {
    bool* array;
    bool read, written;
};

// A stream from which each unit draws a uniform or a normal number.
struct Stream {
    int64_t key;
    bool normal;
};

// What a loop's body would be slow to get for itself, and is given a block at a time. Bytes among
// doubles make vector code clumsy, so it sees boolean array n as `flags[n * kBlock]`. The long
// chain of steps to a random number would stall it, so the 32 bits of that of stream n are ready at
// `draws[n * kBlock]`. So would `exp`, for which see `Exps`.
template <size_t Arrays, size_t Streams, size_t Calls>
struct Staged {
    static constexpr size_t kArrays = Arrays, kStreams = Streams, kCalls = Calls;
    std::array<Flags, Arrays> arrays;
    std::array<Stream, Streams> streams;
};

// A body that calls `exp` runs twice. First it only hands over the arguments, and stores nothing.
// Then it gets the results.
template <bool Ready>
struct Exps {
    static constexpr bool kReady = Ready;
    double* values;

    SORN_INLINE double operator()(int call, double argument) const {
        return Ready ? values[call * kBlock] : values[call * kBlock] = argument;
    }
};

// keyed_rand or keyed_randn for some units, in short loops.
template <int Count>
SORN_OUTLINE void draw(Stream stream, int first, int32_t* __restrict draws) {
    for (int k = 0; k < Count; k++) draws[k] = noise_bits(stream.key, first + k, 0);
    if (!stream.normal) return;
    alignas(64) float normals[Count];
    for (int k = 0; k < Count; k++) normals[k] = noise_radius(draws[k]);
    for (int k = 0; k < Count; k++) {
        const float normal = normals[k] * noise_sine(draws[k]);
        std::memcpy(draws + k, &normal, sizeof normal);
    }
}

SORN_INLINE inline double staged_rand(int32_t draw) { return noise_uniform(draw); }

SORN_INLINE inline double staged_randn(int32_t draw) {
    float normal;
    std::memcpy(&normal, &draw, sizeof normal);
    return normal;
}

// Runs the body for a block, and then finish(its result, its unit's flags) for each unit.
template <int Count, class Staged, class Body, class Finish>
SORN_INLINE inline void over_block(int first, const Staged& staged, Mask* flags, Body body,
                                   Finish finish) {
    alignas(64) int32_t draws[Staged::kStreams * kBlock + 1];
    alignas(64) double exps[Staged::kCalls * kBlock + 1];
    for (size_t n = 0; n < Staged::kArrays; n++) {
        const uint8_t* bytes = reinterpret_cast<uint8_t*>(staged.arrays[n].array) + first;
        for (int k = 0; staged.arrays[n].read && k < Count; k++)
            flags[n * kBlock + k] = -Mask(bytes[k]);
    }
    for (size_t n = 0; n < Staged::kStreams; n++)
        draw<Count>(staged.streams[n], first, draws + n * kBlock);
    if constexpr (Staged::kCalls > 0) {
        SORN_INDEPENDENT
        for (int k = 0; k < Count; k++)
            body(first + k, flags + k, draws + k, Exps<false>{exps + k});
        for (size_t n = 0; n < Staged::kCalls; n++) exp_of_each<kBlock>(exps + n * kBlock, Count);
    }
    SORN_INDEPENDENT
    for (int k = 0; k < Count; k++)
        finish(body(first + k, flags + k, draws + k, Exps<true>{exps + k}), flags + k);
}

// Writes a block's flags back, from the array number `from` on.
template <int Count, class Staged>
SORN_INLINE inline void store_flags(int first, const Staged& staged, const Mask* flags,
                                    size_t from) {
    for (size_t n = from; n < Staged::kArrays; n++)
        if (staged.arrays[n].written)
            to_booleans<Count>(flags + n * kBlock, staged.arrays[n].array + first);
}

// Calls each(first, count) for the blocks of one part. The count is a constant.
template <int Size, class Each>
SORN_INLINE inline void for_blocks(int part, int parts, Each each) {
    int first = share(Size, part, parts);
    for (; first + kBlock <= share(Size, part + 1, parts); first += kBlock)
        each(first, std::integral_constant<int, kBlock>());
    if constexpr (Size % kBlock)
        if (part + 1 == parts) each(first, std::integral_constant<int, Size % kBlock>());
}

// Calls body(unit, flags, draws, exps) for every unit. No unit may see another's results.
template <int Size, class Staged, class Body>
SORN_INLINE inline void for_units(const Staged& staged, Body body) {
    in_parallel<Size>([=](int part, int parts) SORN_INLINE {
        for_blocks<Size>(part, parts, [=](int first, auto count) SORN_INLINE {
            alignas(64) Mask flags[Staged::kArrays * kBlock + 1];
            over_block<count()>(first, staged, flags, body, [](bool, Mask*) SORN_INLINE {});
            store_flags<count()>(first, staged, flags, 0);
        });
    });
}

template <int Size, class Body>
SORN_INLINE inline void for_units(Body body) {
    SORN_INDEPENDENT
    for (int unit = 0; unit < Size; unit++) body(unit);
}

// Calls body(unit) for the units whose value is not zero.
template <int Size, class T, class Body>
SORN_INLINE inline void for_non_zero(const T* values, Body body) {
    for (int first = 0; first < Size; first += 8) {
        unsigned bits = 0;
        if (first + 8 <= Size) bits = non_zero_bits(values + first);
        for (int k = 0; first + 8 > Size && k < Size % 8; k++)
            bits |= unsigned(values[first + k] != 0) << k;
        for (; bits; bits &= bits - 1) body(first + __builtin_ctz(bits));
    }
}

template <int Count, class Staged, class Test>
SORN_INLINE inline int collect_block(int first, int32_t* out, const Staged& staged, Test test) {
    constexpr bool kFlags = Staged::kArrays > 0;
    alignas(64) Mask words[(kFlags ? Staged::kArrays : 1) * kBlock];
    over_block<Count>(first, staged, words, test, [](bool passes, Mask* word) SORN_INLINE {
        *word = with_flag(passes, kFlags ? *word : 0);
    });
    store_flags<Count>(first, staged, words, 1);

    bool* flags = nullptr;
    if constexpr (kFlags) flags = staged.arrays[0].array + first;
    constexpr int kWords = Count / 32;
    uint32_t passed[kWords + 1];
    int total = 0, count = 0;
    for (int n = 0; n < kWords; n++) {
        passed[n] = results_of<kFlags>(words + 32 * n, kFlags ? flags + 32 * n : nullptr);
        total += __builtin_popcount(passed[n]);
    }
    if (total * 64 < Count) {  // a few spikes are quicker to look for than to compress
        for (int n = 0; count < total; n++)
            for (uint32_t bits = passed[n]; bits; bits &= bits - 1)
                out[count++] = first + 32 * n + __builtin_ctz(bits);
    } else {
        for (int n = 0; n < kWords; n++)
            count += compress_word(passed[n], first + 32 * n, out + count);
    }
    for (int k = 32 * kWords; k < Count; k++) {
        if (kFlags) flags[k] = flag_of(words[k]);
        out[count] = first + k, count += words[k] < 0;
    }
    return count;
}

// Lists in `out`, which holds Size entries, the units that pass test(unit, flags, draws, exps), and
// returns how many.
template <int Size, class Staged, class Test>
SORN_INLINE inline int collect(int32_t* out, const Staged& staged, Test test) {
    int counts[kMostThreads], *const found = counts;
    in_parallel<Size>([=](int part, int parts) SORN_INLINE {
        int32_t* list = out + share(Size, part, parts);
        int count = 0;
        for_blocks<Size>(part, parts, [&](int first, auto size) SORN_INLINE {
            count += collect_block<size()>(first, list + count, staged, test);
        });
        found[part] = count;
    });
    for (int part = 1, parts = thread_count<Size>(); part < parts; part++) {
        std::memmove(out + counts[0], out + share(Size, part, parts), counts[part] * sizeof *out);
        counts[0] += counts[part];
    }
    return counts[0];
}

// A list of events has room for every unit, and ends with its count.
template <int Size>
SORN_INLINE inline void copy_events(const int32_t* from, int32_t* to) {
    std::copy_n(from, to[Size] = from[Size], to);
}

}  // namespace sorn
