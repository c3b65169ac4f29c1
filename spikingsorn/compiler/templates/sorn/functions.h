// The functions that the compiler adds to Brian2's, bit for bit those of functions.py. Plain C++11,
// because stock Brian2 compiles this text too. There is no table and no call to the maths library
// on the way to a Gaussian, so loops vectorise.
#ifndef SORN_FUNCTIONS_H
#define SORN_FUNCTIONS_H

template <class C, class A, class B>
static inline auto choose(C condition, A first, B second) -> decltype(first + second) {
    return condition != 0 ? first : second;
}

static inline double not_finite(double value) {
    return __builtin_fabs(value) < __builtin_inf() ? 0 : value;
}

static inline uint32_t noise_mix(uint32_t bits) {
    bits = (bits ^ bits >> 16) * 0x7FEB352Du;
    bits = (bits ^ bits >> 15) * 0x846CA68Bu;
    return bits ^ bits >> 16;
}

static inline uint64_t noise_mix_wide(uint64_t bits, uint64_t part) {
    bits += part * 0x9E3779B97F4A7C15u;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9u;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBu;
    return bits ^ bits >> 31;
}

static inline int64_t noise_stream(int64_t key, int64_t site, int64_t step) {
    return noise_mix_wide(noise_mix_wide(key, site), step);
}

static inline uint32_t noise_bits(uint64_t stream, uint32_t i, uint32_t j) {
    return noise_mix(noise_mix(i + uint32_t(stream)) + uint32_t(stream >> 32) + j * 0x9E3779B9u);
}

static inline double noise_uniform(int32_t bits) {
    return (bits + 2147483648.5) * (1 / 4294967296.0);
}

static inline double keyed_rand(int64_t stream, int i, int j) {
    return noise_uniform(noise_bits(stream, i, j));
}

// Box and Muller: sqrt(-2 ln u) sin(angle), in single precision.
static inline __attribute__((always_inline)) float noise_radius(uint32_t bits) {
    const float u = (float(int32_t(bits >> 1)) + 0.5f) * (1 / 2147483648.0f);
    // u = m 2^exponent with m near 1, and ln m = 2 atanh((m - 1) / (m + 1)).
    int32_t word;
    __builtin_memcpy(&word, &u, 4);
    const int32_t exponent = (word - 0x3F3504F3) >> 23;
    word -= exponent * (1 << 23);
    float m;
    __builtin_memcpy(&m, &word, 4);
    const float s = (m - 1) / (m + 1), s2 = s * s;
    const float log_m = s * (((float(2. / 7) * s2 + float(2. / 5)) * s2 + float(2. / 3)) * s2 + 2);
    return __builtin_sqrtf(-2 * (float(exponent) * float(0.6931471805599453) + log_m));
}

static inline __attribute__((always_inline)) float noise_sine(uint32_t bits) {
    const float a = float(int32_t(noise_mix(bits ^ 0x9E3779B9u))) *
                    float(3.141592653589793 / 4294967296.0),
                a2 = a * a;
    const float high = (float(-1. / 39916800) * a2 + float(1. / 362880)) * a2 + float(-1. / 5040);
    return a * (((high * a2 + float(1. / 120)) * a2 + float(-1. / 6)) * a2 + 1);
}

static inline __attribute__((always_inline)) double keyed_randn(int64_t stream, int i, int j) {
    const uint32_t bits = noise_bits(stream, i, j);
    return noise_radius(bits) * noise_sine(bits);
}

static inline double keyed_poisson(int64_t stream, int i, int j, double mean) {
    const double u = keyed_rand(stream, i, j);
    if (u < 1 - mean) return 0;  // exp(-mean) is larger still
    if (mean > 500)
        return __builtin_floor(mean + __builtin_sqrt(mean) * keyed_randn(stream, i, j) + 0.5);
    double count = 0, term = __builtin_exp(-mean);
    for (double below = term; u > below; below += term) term = term * mean / ++count;
    return count;
}

#endif
