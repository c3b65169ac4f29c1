// Everything that depends on the compiler or the processor, each with a portable form.
#pragma once
#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <new>
#include <type_traits>
#include <vector>
#if defined(__AVX512F__) || defined(__AVX2__)
#include <immintrin.h>
#endif

#define SORN_INLINE __attribute__((always_inline))
#define SORN_OUTLINE __attribute__((noinline))
// Put before a loop whose iterations touch no memory that another one writes.
#ifdef __clang__
#define SORN_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define SORN_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace sorn {

// The loops work in blocks of this many 32-bit entries: one cache line, and a whole number of
// vectors.
constexpr int kLanes = 16;

#if defined(__AVX512F__)
constexpr int kWidth = 16;
#elif defined(__AVX2__)
constexpr int kWidth = 8;
#else
constexpr int kWidth = 4;
#endif
// One register of kWidth integers, for the few loops that compilers vectorise badly.
typedef uint32_t Vector __attribute__((vector_size(4 * kWidth)));

SORN_INLINE inline Vector load(const void* from) {
    Vector vector;
    std::memcpy(&vector, from, sizeof vector);
    return vector;
}
SORN_INLINE inline void store(void* to, Vector vector) { std::memcpy(to, &vector, sizeof vector); }
alignas(64) constexpr int32_t kCounting[kLanes] = {0, 1, 2,  3,  4,  5,  6,  7,
                                                   8, 9, 10, 11, 12, 13, 14, 15};

// Calls each(k, numbers[k]) for k < Count. Loops that add at scattered places are bound by their
// loads, so the numbers are read a word at a time.
template <int Count, class Number, class Each>
SORN_INLINE inline void for_packed(const Number* numbers, Each each) {
    static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
    constexpr int kBits = 8 * sizeof(Number), kPerWord = 64 / kBits;
    uint64_t word = 0;
#pragma GCC unroll 16
    for (int k = 0; k < Count; k++, word >>= kBits) {
        if (k % kPerWord == 0) {
            word = 0;
            std::memcpy(&word, numbers + k, sizeof(Number) * std::min(kPerWord, Count - k));
            asm("" : "+r"(word));  // or the compiler would load each again
        }
        each(k, Number(word));
    }
}

// A std::vector that starts on a cache line, so that no vector load straddles two, and on huge
// pages if large.
template <class T>
struct LineAllocator {
    using value_type = T;
    LineAllocator() = default;
    template <class U>
    LineAllocator(const LineAllocator<U>&) {}
    static constexpr size_t kHugePage = 2 << 20;
    static std::align_val_t alignment(size_t count) {
        return std::align_val_t(count * sizeof(T) < kHugePage ? 64 : kHugePage);
    }
    T* allocate(size_t count) {
        void* first = operator new(count * sizeof(T), alignment(count));
#ifdef MADV_HUGEPAGE
        if (count * sizeof(T) >= kHugePage) madvise(first, count * sizeof(T), MADV_HUGEPAGE);
#endif
        return static_cast<T*>(first);
    }
    void deallocate(T* first, size_t count) { operator delete(first, alignment(count)); }
    bool operator==(const LineAllocator&) const { return true; }
    bool operator!=(const LineAllocator&) const { return false; }
};
template <class T>
using Array = std::vector<T, LineAllocator<T>>;

// For each byte, the places of its set bits, one to a byte.
constexpr struct SetBits {
    uint64_t places[256] = {};
    constexpr SetBits() {
        for (int byte = 0; byte < 256; byte++)
            for (int bit = 7; bit >= 0; bit--)
                if (byte >> bit & 1) places[byte] = places[byte] << 8 | bit;
    }
} kSetBits;

// A truth value as wide as a double, with all bits set or none. It is what a comparison of vectors
// gives anyway.
using Mask = int64_t;
SORN_INLINE inline Mask mask_of(bool value) { return -Mask(value); }

#ifdef __AVX2__
// Bit k of the result is the highest bit of lane k.
SORN_INLINE inline unsigned top_bits(Vector lanes) {
#ifdef __AVX512F__
    return _mm512_cmplt_epi32_mask(__m512i(lanes), _mm512_setzero_si512());
#else
    return _mm256_movemask_ps(__m256(lanes));
#endif
}

// words[index] for each lane, from a table of up to 32 words that is held in registers.
template <int Words>
SORN_INLINE inline Vector look_up(const uint32_t* words, Vector index) {
#ifdef __AVX512F__
    return Vector(
        _mm512_permutex2var_epi32(__m512i(load(words)), __m512i(index), __m512i(load(words + 16))));
#else
    if constexpr (Words <= 8) {
        return Vector(_mm256_permutevar8x32_epi32(__m256i(load(words)), __m256i(index)));
    } else {
        constexpr int kHalf = Words <= 16 ? 8 : 16;
        const Vector low = look_up<kHalf>(words, index),
                     high = look_up<Words - kHalf>(words + kHalf, index);
        return Vector(
            _mm256_blendv_ps(__m256(low), __m256(high), __m256(index << (kHalf == 8 ? 28 : 27))));
    }
#endif
}
#endif

// Writes first + k to `out` for each k < kLanes whose bit is set, and returns how many. It may
// write kLanes entries.
inline int compress(unsigned bits, int first, int32_t* out) {
    int count = 0;
#if defined(__AVX512F__)
    store(out, Vector(_mm512_maskz_compress_epi32(bits, __m512i(load(kCounting) + first))));
    count = __builtin_popcount(bits);
#elif defined(__AVX2__)
    const Vector firsts = Vector{} + uint32_t(first);
    for (unsigned half = 0; half < kLanes; half += 8) {
        const uint8_t byte = bits >> half;
        const __m128i places = _mm_cvtsi64_si128(kSetBits.places[byte]);
        store(out + count, Vector(_mm256_cvtepu8_epi32(places)) + (firsts + half));
        count += __builtin_popcount(byte);
    }
#else
    for (int k = 0; k < kLanes; k++) out[count] = first + k, count += bits >> k & 1;
#endif
    return count;
}

// The same for 32 bits.
SORN_INLINE inline int compress_word(uint32_t bits, int first, int32_t* out) {
    const int count = compress(bits & 0xFFFF, first, out);
    return count + compress(bits >> 16, first + 16, out + count);
}

// Bit k of the result says whether values[k] is not zero, for k < 8.
template <class T>
inline uint8_t non_zero_bits(const T* values) {
    unsigned bits = 0;
    for (int k = 0; k < 8; k++) bits |= unsigned(values[k] != 0) << k;
    return bits;
}
#if defined(__AVX512F__)
inline uint8_t non_zero_bits(const double* values) {
    return _mm512_cmp_pd_mask(_mm512_loadu_pd(values), _mm512_setzero_pd(), _CMP_NEQ_UQ);
}
#elif defined(__AVX2__)
inline uint8_t non_zero_bits(const double* values) {
    const auto four = [](const double* first) {
        return _mm256_movemask_pd(
            _mm256_cmp_pd(_mm256_loadu_pd(first), _mm256_setzero_pd(), _CMP_NEQ_UQ));
    };
    return four(values) | four(values + 4) << 4;
}
#endif

#if defined(__AVX2__) && !defined(__AVX512F__)
// Turns 32 masks, of which four(n) gives the nth four, into bytes that are out of order.
template <class Four>
SORN_INLINE inline Vector narrowed(Four four) {
    const auto sixteen = [=](int n) {
        return _mm256_packs_epi16(_mm256_packs_epi16(four(n), four(n + 1)),
                                  _mm256_packs_epi16(four(n + 2), four(n + 3)));
    };
    return Vector(_mm256_packs_epi16(sixteen(0), sixteen(4)));
}

// Packing works within each half of a register, which leaves pairs of bytes to be put in order.
SORN_INLINE inline Vector in_order(Vector bytes) {
    const __m128i order = _mm_setr_epi8(0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15);
    const __m256i halves = _mm256_permute4x64_epi64(__m256i(bytes), 0b11011000);
    return Vector(_mm256_shuffle_epi8(halves, _mm256_broadcastsi128_si256(order)));
}
#endif

template <int Count>
inline void to_booleans(const Mask* masks, bool* out) {
    int k = 0;
#if defined(__AVX2__) && !defined(__AVX512F__)
    for (; k + 32 <= Count; k += 32)
        store(out + k, in_order(narrowed([=](int n) { return __m256i(load(masks + k + 4 * n)); })) &
                           0x01010101);
#endif
    for (; k < Count; k++) out[k] = masks[k] & 1;
}

// A test's result and a flag in one word, which spares a loop a store.
SORN_INLINE inline Mask with_flag(bool result, Mask flag) { return mask_of(result) ^ (flag & 1); }
SORN_INLINE inline bool flag_of(Mask word) { return (word & 1) != (word < 0); }

// Returns the results in 32 such words as bits. With `Flags` it writes out their flags.
template <bool Flags>
SORN_INLINE inline uint32_t results_of(const Mask* words, bool* flags) {
#if defined(__AVX2__) && !defined(__AVX512F__)
    const auto four = [=](int n) { return __m256i(load(words + 4 * n)); };
    const __m256i bytes = __m256i(in_order(narrowed(four)));
    const __m256i signs = _mm256_cmpgt_epi8(_mm256_setzero_si256(), bytes);
    if (Flags) store(flags, Vector(bytes ^ signs) & 0x01010101);
    return _mm256_movemask_epi8(bytes);
#else
    uint32_t bits = 0;
    for (int k = 0; Flags && k < 32; k++) flags[k] = flag_of(words[k]);
#ifdef __AVX512F__
    for (int k = 0; k < 32; k += 8)
        bits |= uint32_t(_mm512_cmplt_epi64_mask(__m512i(load(words + k)), __m512i{})) << k;
#else
    for (int k = 0; k < 32; k++) bits |= uint32_t(words[k] < 0) << k;
#endif
    return bits;
#endif
}

// Bit v of out[k] says whether entry k of the vth array is not zero.
template <int Count, class... T>
SORN_INLINE inline void to_patterns(uint8_t* __restrict out, const T*... arrays) {
#if defined(__AVX2__) && !defined(__AVX512F__)
    if constexpr (Count >= 32 && (std::is_same_v<T, double> && ...)) {
        for (int next = 0; next < Count; next += 32) {
            const int k = std::min(next, Count - 32);
            Vector bytes{};
            uint32_t bit = 0x01010101;
            for (const double* values : {arrays...}) {
                const auto four = [=](int n) {
                    return __m256i(_mm256_cmp_pd(_mm256_loadu_pd(values + k + 4 * n),
                                                 _mm256_setzero_pd(), _CMP_NEQ_UQ));
                };
                bytes |= narrowed(four) & bit, bit <<= 1;
            }
            store(out + k, in_order(bytes));
        }
        return;
    }
#endif
    for (int k = 0; k < Count; k++) {
        unsigned pattern = 0, v = 0;
        ((pattern |= unsigned(arrays[k] != 0) << v++), ...);
        out[k] = pattern;
    }
}

// Bit k of the result is bit numbers[k] of sets[k], for k < 32. `sets` may also be one byte for
// all.
template <class Sets>
SORN_INLINE inline uint32_t members(Sets sets, const uint8_t* numbers) {
#ifdef __AVX2__
    const auto bytes = [](auto given) {
        if constexpr (std::is_pointer_v<decltype(given)>)
            return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(given));
        else
            return _mm256_set1_epi8(given);
    };
    const __m256i bits =
        _mm256_shuffle_epi8(_mm256_set1_epi64x(0x8040201008040201), bytes(numbers));
    return _mm256_movemask_epi8(_mm256_cmpeq_epi8(bits & bytes(sets), bits));
#else
    uint32_t found = 0;
    for (int k = 0; k < 32; k++) {
        if constexpr (std::is_pointer_v<Sets>)
            found |= uint32_t(sets[k] >> numbers[k] & 1) << k;
        else
            found |= uint32_t(sets >> numbers[k] & 1) << k;
    }
    return found;
#endif
}

}  // namespace sorn
