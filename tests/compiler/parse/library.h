/* Claims about the C library, in the form of language.h. Their text depends on the compiler, its
 * flags and the language. Except for those on <tgmath.h>, they are also valid C++. */
#ifndef TESTS_COMPILER_PARSE_LIBRARY_H
#define TESTS_COMPILER_PARSE_LIBRARY_H

/* clang-format off */

#define LIBRARY_COMMON                                                                             \
    typedef enum { CALM, WINDY = 4 } weather;                                                      \
    typedef struct sample { weather sky : 3; alignas(16) float value; } sample;                    \
    static_assert(alignof(sample) == 16, "a sample is aligned");                                   \
    static const double limits[] = {DBL_MAX, -HUGE_VAL, NAN, FLT_EPSILON, INT64_MIN};              \
    static inline uint64_t bits_of(double x)                                                       \
    { uint64_t bits; memcpy(&bits, &x, sizeof bits); return bits; }                                \
    static inline int moved(int k)                                                                 \
    { char text[6]; memset(text, 0, sizeof text); memcpy(text, "abcd", 4); memmove(text + k, text, 3); \
      return (int)strlen(text) + !strcmp(text, "aabc") + (memcmp(text, "ab", 2) < 0); }            \
    static inline int checked(int k)                                                               \
    { assert(k > 0 && "a count is positive"); if (k > 1) printf("%d %zu %s\n", k, sizeof k, "x");  \
      const int *none = NULL; return none == NULL && !none ? k : 0; }                          \
    static inline double split(double x)                                                           \
    { int power; double whole; const double part = modf(x, &whole); return frexp(whole, &power) + power + part; } \
    static inline bool keeps_its_sky(int k) { sample s; s.sky = k ? WINDY : CALM; return s.sky == WINDY; } \
    static inline int overflows(int k)                                                             \
    { int8_t small; unsigned long large; int count = __builtin_add_overflow(127, k, &small);       \
      count += __builtin_umull_overflow(ULONG_MAX, 2 * k, &large); return count + small + (large == ULONG_MAX - 1); }

#define LIBRARY_CLAIMS(X)                                                                          \
    X(isnan(NAN * one)) X(isnan(limits[2 * one])) X(!isinf(limits[one - 1])) X(isinf(limits[one])) \
    X(isinf(-INFINITY * one)) X(isfinite(DBL_MAX * one)) X(signbit(-0.0F * one)) X(!signbit(0.0 * one)) \
    X(isnormal(FLT_MIN * one)) X(fpclassify(DBL_MIN / (2 * one)) == FP_SUBNORMAL)                  \
    X(fpclassify(HUGE_VALF * one) == FP_INFINITE) X(isgreater(2.0 * one, 1.0F))                    \
    X(!islessequal(NAN * one, 1.0)) X(isunordered(nan("") * one, 1.0)) X(islessgreater(1.0 * one, 2.0)) \
    X(1.0 * one + DBL_EPSILON / 2 == 1) X(DBL_TRUE_MIN * one > 0) X(FLT_MAX * one < DBL_MAX)       \
    X(DBL_MANT_DIG * one == 53) X(limits[4 * one] == -0x1p63) X(LLONG_MIN + one < -LONG_MAX + 1)   \
    X(UINT32_C(1) - 2 * one > 0) X(INT8_MIN * one == -128) X(SIZE_MAX + one == 0) X(true + one == 2) \
    X(((char)(200 * one) < 0) == (CHAR_MIN < 0)) X(("\xc8"[one - 1] < 0) == (CHAR_MIN < 0))        \
    X(bits_of(one) == UINT64_C(0x3ff0000000000000)) X(moved(one) == 6) X(checked(one) == 1)        \
    X(split(6.25 * one) == 4) X(keeps_its_sky(one)) X(offsetof(sample, value) == 16)               \
    X(overflows(one) == -125) X(labs(-3L * one) == 3) X(llabs(INT64_MIN + one) == INT64_MAX)       \
    X(__builtin_popcount(0xf0U * one) == 4) X(__builtin_popcountll(-one) == 64)                    \
    X(__builtin_clz(one) == 31) X(__builtin_clzl(one) == 63) X(__builtin_ctz(8 * one) == 3)        \
    X(__builtin_ctzll((1ULL << 40) * one) == 40) X(__builtin_ffs(12 * one) == 3)                   \
    X(__builtin_parity(7 * one)) X(__builtin_clrsb(-one) == 31) X(__builtin_expect(one, 0) == 1)   \
    X(__builtin_bswap16(one) == 256) X(__builtin_bswap32(0x01020304 * one) == 0x04030201)          \
    X(__builtin_bswap64(one) == 1ULL << 56) X(sizeof(char[__builtin_ctz(8)]) * one == 3)

#define GENERIC_COMMON
#define GENERIC_CLAIMS(X)                                                                          \
    X(sizeof sqrt(2.0F) == sizeof(float)) X(sizeof sqrt(2) == sizeof(double))                      \
    X(sqrt(2.0F * one) != sqrt(2.0 * one)) X(sizeof pow(2.0F, 2) == sizeof(double))                \
    X(sizeof fmax(1.0F, 2.0F) == sizeof(float)) X(sizeof ldexp(1.0F, 2) == sizeof(float))          \
    X(fabs(-3 * one) == 3) X(fabs(fabs(3 * one + 4 * I) - 5) < 1e-5) X(lround(2.5F * one) == 3)    \
    X(fabs(sqrt(-4 * one + 0.0 * I) - 2 * I) < 1e-5) X(cimag(conj(I * one)) == -1)                 \
    X(creal(2 * one) == 2) X(fma(2.0F, one, 3.0F) == 5) X(floor(exp(sin(0.0F * one))) == 1)

/* clang-format on */

#endif
