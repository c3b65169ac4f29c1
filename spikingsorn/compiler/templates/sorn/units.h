// Loops over the units of a population.
#pragma once
#include <algorithm>
#include <array>
#include <type_traits>

#include "functions.h"
#include "simd.h"
#include "team.h"

namespace sorn {

// Units are taken a block at a time, so that what is kept for a block stays in the first-level
// cache.
constexpr int kBlock = 512;

// Where part `part` of `parts` begins, at a whole number of blocks.
inline int share(int size, int part, int parts) {
    return part == parts ? size
                         : std::min<int>((int64_t(size) * part / parts + kBlock / 2) / kBlock,
                                         size / kBlock) *
                               kBlock;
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
// `draws[n * kBlock]`.
template <size_t Arrays, size_t Streams>
struct Staged {
    std::array<Flags, Arrays> arrays;
    std::array<Stream, Streams> streams;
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

template <int Count, size_t Arrays, size_t Streams, class Body>
SORN_INLINE inline void over_block(int first, const Staged<Arrays, Streams>& staged, Body body) {
    alignas(64) Mask flags[Arrays * kBlock + 1];
    alignas(64) int32_t draws[Streams * kBlock + 1];
    for (size_t n = 0; n < Arrays; n++) {
        const uint8_t* bytes = reinterpret_cast<uint8_t*>(staged.arrays[n].array) + first;
        for (int k = 0; staged.arrays[n].read && k < Count; k++)
            flags[n * kBlock + k] = -Mask(bytes[k]);
    }
    for (size_t n = 0; n < Streams; n++) draw<Count>(staged.streams[n], first, draws + n * kBlock);
    SORN_INDEPENDENT
    for (int k = 0; k < Count; k++) body(first + k, flags + k, draws + k);
    for (size_t n = 0; n < Arrays; n++)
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

// Calls body(unit, flags, draws) for every unit. No unit's statements may see another's results.
template <int Size, class Staged, class Body>
SORN_INLINE inline void for_units(const Staged& staged, Body body) {
    in_parallel<Size>([=](int part, int parts) SORN_INLINE {
        for_blocks<Size>(part, parts, [=](int first, auto count) SORN_INLINE {
            over_block<count()>(first, staged, body);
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
    constexpr int kWhole = Count / kLanes * kLanes;
    alignas(64) Mask passed[Count];
    int64_t total = 0;
    over_block<Count>(first, staged, [&](int unit, Mask* flags, const int32_t* draws) SORN_INLINE {
        total -= passed[unit - first] = mask_of(test(unit, flags, draws));
    });
    int count = 0;
    if (total * 64 < Count) {  // a few spikes are quicker to look for than to compress
        for (int k = 0; k < kWhole && count < total; k += kLanes)
            for (unsigned bits = bits_of(passed + k); bits; bits &= bits - 1)
                out[count++] = first + k + __builtin_ctz(bits);
    } else {
        for (int k = 0; k < kWhole; k += kLanes)
            count += compress(bits_of(passed + k), first + k, out + count);
    }
    for (int k = kWhole; k < Count && count < total; k++)
        out[count] = first + k, count -= passed[k];
    return count;
}

// Lists in `out`, which holds Size entries, the units that pass test(unit, flags, draws), and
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
