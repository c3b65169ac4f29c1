// Everything that depends on the compiler or the processor, each with a portable form.
#pragma once
#include <cstdint>
#include <cstring>
#if defined(__AVX512F__) || defined(__AVX2__)
#include <immintrin.h>
#endif
#ifdef _OPENMP
#include <omp.h>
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

// Short lists are copied in whole blocks of this many entries, past their end, to spare a branch on their length.
constexpr int kLanes = 16;

// Writes first + k to `out` for each k < kLanes whose flag is set, and returns how many. It may write kLanes entries.
inline int compress(const int32_t* flags, int first, int32_t* out) {
#if defined(__AVX512F__)
    const __m512i loaded = _mm512_loadu_si512(flags);
    const __mmask16 mask = _mm512_test_epi32_mask(loaded, loaded);
    const __m512i lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    _mm512_storeu_si512(out, _mm512_maskz_compress_epi32(mask, _mm512_add_epi32(lanes, _mm512_set1_epi32(first))));
    return __builtin_popcount(mask);
#else
    int count = 0;
    for (int k = 0; k < kLanes; k++) out[count] = first + k, count += flags[k] != 0;
    return count;
#endif
}

// Bit k of the result says whether values[k] is not zero, for k < 8.
template <class T>
inline uint8_t non_zero_bits(const T* values) {
    unsigned bits = 0;
    for (int k = 0; k < 8; k++) bits |= unsigned(values[k] != 0) << k;
    return bits;
}
#ifdef __AVX2__
inline uint8_t non_zero_bits(const double* values) {
    const auto four = [](const double* first) {
        return _mm256_movemask_pd(_mm256_cmp_pd(_mm256_loadu_pd(first), _mm256_setzero_pd(), _CMP_NEQ_UQ));
    };
    return four(values) | four(values + 4) << 4;
}
#endif

#ifdef _OPENMP
inline void use_threads(int threads) { omp_set_num_threads(threads); }
inline int thread_count() { return omp_get_max_threads(); }
#else
inline void use_threads(int) {}
inline int thread_count() { return 1; }
#endif

// Calls work(part, parts) once for each part. Only networks of `Size` or more units repay waking the threads.
template <int Size, class Work>
SORN_INLINE inline void in_parallel(Work work) {
#ifdef _OPENMP
    if constexpr (Size >= 4096) {
        const int parts = thread_count();
#pragma omp parallel for schedule(static)
        for (int part = 0; part < parts; part++) work(part, parts);
        return;
    }
#endif
    work(0, 1);
}

}  // namespace sorn
