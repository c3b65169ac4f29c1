// Everything that depends on the compiler or the processor, each with a portable form.
#pragma once
#include <sys/mman.h>

#include <cstdint>
#include <cstring>
#include <new>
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

// The loops work in blocks of this many 32-bit entries: one cache line, and a whole number of vectors.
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
alignas(64) constexpr int32_t kCounting[kLanes] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

// A std::vector that starts on a cache line, so that no vector load straddles two, and on huge pages if large.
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

// A truth value as wide as a double, with all bits set or none. It is what a comparison of vectors gives anyway.
using Mask = int64_t;
SORN_INLINE inline Mask mask_of(bool value) { return -Mask(value); }

// Bit k of the result is masks[k], for k < kLanes.
inline unsigned bits_of(const Mask* masks) {
    unsigned bits = 0;
#if defined(__AVX512F__)
    for (int k = 0; k < kLanes; k += 8)
        bits |= _mm512_test_epi64_mask(__m512i(load(masks + k)), _mm512_set1_epi64(1)) << k;
#elif defined(__AVX2__)
    for (int k = 0; k < kLanes; k += 4) bits |= _mm256_movemask_pd(__m256d(load(masks + k))) << k;
#else
    for (int k = 0; k < kLanes; k++) bits |= unsigned(masks[k] & 1) << k;
#endif
    return bits;
}

#ifdef __AVX2__
// Writes the lanes whose bit is set to `out`, and returns how many. It may write a whole vector.
SORN_INLINE inline int compress(Vector lanes, unsigned bits, int32_t* out) {
#ifdef __AVX512F__
    store(out, Vector(_mm512_maskz_compress_epi32(bits, __m512i(lanes))));
#else
    store(out, Vector(_mm256_permutevar8x32_epi32(__m256i(lanes),
                                                  _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(kSetBits.places[bits])))));
#endif
    return __builtin_popcount(bits);
}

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
    return Vector(_mm512_permutex2var_epi32(__m512i(load(words)), __m512i(index), __m512i(load(words + 16))));
#else
    if constexpr (Words <= 8) {
        return Vector(_mm256_permutevar8x32_epi32(__m256i(load(words)), __m256i(index)));
    } else {
        constexpr int kHalf = Words <= 16 ? 8 : 16;
        const Vector low = look_up<kHalf>(words, index), high = look_up<Words - kHalf>(words + kHalf, index);
        return Vector(_mm256_blendv_ps(__m256(low), __m256(high), __m256(index << (kHalf == 8 ? 28 : 27))));
    }
#endif
}
#endif

// Writes first + k to `out` for each k < kLanes whose bit is set, and returns how many. It may write kLanes entries.
inline int compress(unsigned bits, int first, int32_t* out) {
    int count = 0;
#if defined(__AVX512F__)
    count = compress(load(kCounting) + first, bits, out);
#elif defined(__AVX2__)
    for (unsigned half = 0; half < kLanes; half += 8, bits >>= 8) {
        const __m128i places = _mm_cvtsi64_si128(kSetBits.places[bits & 255]);
        store(out + count, Vector(_mm256_cvtepu8_epi32(places)) + (first + half));
        count += __builtin_popcount(bits & 255);
    }
#else
    for (int k = 0; k < kLanes; k++) out[count] = first + k, count += bits >> k & 1;
#endif
    return count;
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
        return _mm256_movemask_pd(_mm256_cmp_pd(_mm256_loadu_pd(first), _mm256_setzero_pd(), _CMP_NEQ_UQ));
    };
    return four(values) | four(values + 4) << 4;
}
#endif

template <int Count>
inline void to_booleans(const Mask* masks, bool* out) {
    int k = 0;
#if defined(__AVX2__) && !defined(__AVX512F__)
    // Packing works within each half of a register, which leaves pairs of bytes to be put in order.
    for (; k + 32 <= Count; k += 32) {
        const auto four = [=](int n) { return __m256i(load(masks + k + 4 * n)); };
        const auto sixteen = [=](int n) {
            return _mm256_packs_epi16(_mm256_packs_epi16(four(n), four(n + 1)),
                                      _mm256_packs_epi16(four(n + 2), four(n + 3)));
        };
        const __m256i bytes = _mm256_permute4x64_epi64(_mm256_packs_epi16(sixteen(0), sixteen(4)), 0b11011000);
        const __m256i order =
            _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15));
        store(out + k, Vector(_mm256_shuffle_epi8(bytes, order)) & 0x01010101);
    }
#endif
    for (; k < Count; k++) out[k] = masks[k] & 1;
}

}  // namespace sorn
