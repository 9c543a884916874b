/* Claims about the C language. Each group has a text for WEFT_COMMON, and a list of expressions
 * that must hold. `one` is 1, and is known only at run time. */
#ifndef TESTS_COMPILER_PARSE_LANGUAGE_H
#define TESTS_COMPILER_PARSE_LANGUAGE_H

/* clang-format off */

#define INITIALIZERS_COMMON                                                                        \
    typedef struct { float x, y; } vec;                                                            \
    typedef struct { int tag; vec at[2]; union { int whole; uint8_t bytes[4]; }; } body;           \
    static inline vec swapped(vec v) { v = (vec){v.y, v.x}; return v; }                            \
    static inline int total(const int *from, int count)                                            \
    { int sum = 0; while (count--) sum += *from++; return sum; }                                   \
    static inline int narrowed(double x)                                                           \
    { const int a[] = {x, -x}; struct { uint8_t b; float c; } s = {a[0] * 150, x};                 \
      return a[1] + s.b + (s.c == (float)x); }                                                     \
    static inline body designated(int k)                                                           \
    { body b = {.at[1].y = k, 7, .tag = 2, 3, .at[0].y = 4}; return b; }                           \
    static inline int without_braces(int k)                                                        \
    { int m[3][2] = {k, 2, {3}, 4}; return m[0][1] + 10 * m[1][0] + 100 * m[1][1] + 1000 * m[2][0]; } \
    static inline int cleared_each_round(int rounds)                                               \
    { int sum = 0; while (rounds--) { int t[3] = {1}; sum += t[2]++ + t[0]; } return sum; }        \
    static inline int replaced(int k)                                                              \
    { const body b = {.at[0].x = k, .at[0].y = 5, .at[0] = {.y = 2}}; return b.at[0].x + b.at[0].y; } \
    static inline int ranged(int k) { int t[] = {[1 ... 3] = k, 9}; return total(t, 5); }          \
    static inline int letters(int k)                                                               \
    { char full[2] = "ab", words[][4] = {"x", {"yz"}}; return full[k] + words[k][1] + words[0][3]; }

#define INITIALIZERS_CLAIMS(X)                                                                     \
    X(swapped((vec){one, 2}).y == 1) X(total((int[]){one, 2, 3}, 3) == 6)                          \
    X(total((int[5]){[3] = one, 4}, 5) == 5) X(sizeof (int[]){1, 2, 3} == 12)                      \
    X((&(vec){.y = one})->x == 0) X(++(int){one} == 2) X(narrowed(2.7 * one) == 43)                \
    X(designated(one).whole == 7) X(designated(one).at[0].x == 3) X(designated(one).at[1].x == 0)  \
    X(without_braces(one) == 4032) X(cleared_each_round(3 * one) == 3) X(ranged(2 * one) == 15)    \
    X(replaced(one) == 2) X(letters(one) == 'b' + 'z') X((body){.bytes = {one, 1}}.whole == 257)

#define TYPES_COMMON                                                                               \
    enum phase { SOLID, LIQUID = 5, GAS };                                                         \
    enum turn { LEFT = -1, RIGHT = 1 };                                                            \
    typedef union { float real; uint32_t bits; } pun;                                              \
    typedef struct { unsigned low : 3, : 2, high : 7; int sign : 2; bool on : 1;                   \
                     enum phase phase : 3; uint64_t wide : 40; } flags;                            \
    typedef struct __attribute__((packed)) { char tag; double weight; } tight;                     \
    _Pragma("pack(push, 2)") struct squeezed { char tag; double weight; char last; };              \
    _Pragma("pack(pop)") struct natural { char tag; double weight; };                              \
    typedef struct { float of[4]; } quad __attribute__((aligned(16)));                             \
    typedef double spaced __attribute__((aligned(32)));                                            \
    typedef struct { char tag; quad q; spaced s; _Alignas(8) char last; } roomy;                   \
    static inline flags stepped(flags f) { f.low += 6; f.sign--; f.on = 4; f.wide <<= 39; return f; } \
    static inline bool assigned_field_is_int(flags f) { return (f.low = 9) - 2 < 0; }              \
    static inline int flipped(bool b) { const int old = b--; return 2 * old + b; }                 \
    static inline int wrapped(int k)                                                               \
    { int8_t a = 100; uint16_t b = 5; int c = 7; a += 100 * k; b /= -k; c *= 1.5; return a + b + c; }

#define TYPES_CLAIMS(X)                                                                            \
    X(sizeof('a') == sizeof(int)) X(sizeof(one < 2) == sizeof(int)) X(sizeof !one == sizeof(int))  \
    X(sizeof(one ? (char)1 : (char)2) == sizeof(int)) X(sizeof GAS == sizeof(int))                 \
    X(((char)(200 * one) < 0) == (CHAR_MIN < 0)) X(('\xff' * one < 0) == (CHAR_MIN < 0))           \
    X((enum phase)(one - 1) - 1 > 0) X((enum turn)one - 2 < 0) X(SOLID - one < 0) X(GAS * one == 6) \
    X((pun){.real = one}.bits == 0x3f800000) X(sizeof(flags) == 8) X(-one > 0U) X(-one < 1L + 0U)  \
    X(stepped((flags){.low = 3 * one, .high = 99}).low == 1) X(stepped((flags){0}).on == one)      \
    X(stepped((flags){.sign = -one}).sign == -2) X((flags){.phase = GAS * one}.phase == GAS)       \
    X(stepped((flags){.wide = 3 * one}).wide == 1ULL << 39) X((flags){.low = one}.low - 2 < 0)     \
    X(assigned_field_is_int((flags){one})) X(flipped(one) == 2) X(flipped(!one) == 1)              \
    X(sizeof(tight) == 9) X((tight){'a', 2.5 * one}.weight == 2.5) X(offsetof(roomy, q) == 16)     \
    X((roomy){.s = one, .last = 2}.last == 2) X(offsetof(roomy, last) == 40) X(_Alignof(roomy) == 32) \
    X(sizeof(struct squeezed) == 12) X((struct squeezed){1, one}.weight == 1)                      \
    X(sizeof(struct natural) == 16)                                                                \
    X(wrapped(one) == -56 + 65531 + 10) X(sizeof 2147483648 == 8) X(sizeof 0x80000000 == 4)        \
    X(0x1.8p1 * one == 3) X(017 * one == 15) X((bool)(0.5 * one)) X(0.1F * one != 0.1)             \
    X(_Generic(one + 1L, int: 0, long: 1, default: 0)) X(_Generic("a", char *: 1, default: 0))     \
    X((uint8_t)one << 30 >> 30 == 1) X(~(uint8_t)one == -2) X(-8 * one >> 1 == -4)

/* C leaves the order of a call's arguments to the compiler. */
#if defined(__x86_64__) && !defined(__clang__)
#define DRAWN 541
#else
#define DRAWN 230
#endif

#define CONTROL_COMMON                                                                             \
    static inline int falls(int k)                                                                 \
    { int sum = 0;                                                                                 \
      switch (k) { int early; default: sum += 1; case 2: early = 10; sum += early; break;          \
                   case 3: { const int late = 5; sum = late; } case 4 ... 6: sum += 100; }         \
      return sum; }                                                                                \
    static inline int duff(int count)                                                              \
    { int sum = 0, rounds = (count + 2) / 3;                                                       \
      switch (count % 3) { case 0: do { sum++; case 2: sum++; case 1: sum++; } while (--rounds > 0); } \
      return sum; }                                                                                \
    static inline int backwards(int k)                                                             \
    { int steps = 0; again: if (k > 1) { k /= 2; steps++; goto again; } return steps; }            \
    static inline int past_a_declaration(int k)                                                    \
    { if (k) goto again; int skipped = backwards(8); return skipped; again: skipped = 7; return skipped; } \
    static inline int out_of_loops(int k)                                                          \
    { int a, b; for (a = 0; a < 9; a++) for (b = 0; b < 9; b++) if (a * b == 12 * k) goto found;   \
      found: return 10 * a + b; }                                                                  \
    static inline int skips(int k)                                                                 \
    { int sum = 0; do { switch (k) { case 2: continue; case 4: break; default: sum += k; } sum += 100; } \
      while (++k < 5); return sum; }                                                               \
    static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }        \
    static bool is_odd(int n);                                                                     \
    static bool is_even(int n) { return !n || is_odd(n - 1); }                                     \
    static bool is_odd(int n) { return n && is_even(n - 1); }                                      \
    static inline int unrolled(int k)                                                              \
    { int sum = 0; _Pragma("GCC unroll 4") for (int n = 0; n < 6; n++) sum += k; return sum; }     \
    static inline int gives_no_value(int *to) { if (*to > 1) return 1; *to = 5; }                  \
    static inline int ignores_no_value(int k) { gives_no_value(&k); return k; }                    \
    static inline int class(int new, int this)                                                     \
    { struct { int template, operator; } delete = {new, this}; const int namespace = 2, and = 3, try = 4, \
      constexpr = 5, threadIdx = 6, weft = 7, x_1 = 8, x = 9; goto private;                        \
      private: return delete.template + delete.operator + namespace * and + try + constexpr + threadIdx \
                      + weft + x_1 + x; }                                                          \
    static inline int next(int *state) { return ++*state; }                                        \
    static inline int digits(int a, int b, int c) { return 100 * a + 10 * b + c; } \
    static inline int drawn(int k) { return digits(next(&k), next(&k), (int)fdim(next(&k), next(&k))); } \
    static inline double in_order(int k) { return next(&k) * 0.5 + next(&k); }

#define CONTROL_CLAIMS(X)                                                                          \
    X(falls(one) == 11) X(falls(2 * one) == 10) X(falls(3 * one) == 105) X(falls(5 * one) == 100)  \
    X(duff(7 * one) == 7) X(backwards(20 * one) == 4) X(past_a_declaration(one) == 7)              \
    X(out_of_loops(one) == 26) X(skips(one) == 304) X(fibonacci(7 * one) == 13) X(is_odd(5 * one)) \
    X(unrolled(one) == 6) X(ignores_no_value(one) == 5) X(class(one, 2) == 48)                     \
    X(({ int t = one; for (int k = 0; k < 3; k++) t *= 2; t; }) == 8)                              \
    X(({ int a = one, b = 5; one ? a++ : b++; }) == 1) X(((int[]){4, 5})[({ (long)one; })] == 5)   \
    X(({ __auto_type t = 2.5F * one; __typeof__(t) u = t; sizeof u; }) == 4) X((one - 1 ?: 7) == 7) \
    X(({ int t = 0; one || t++; !one && t++; (t += 2, t); }) == 2) X(in_order(one) == 4) \
    X(drawn(one) == DRAWN)

#define TABLES_COMMON                                                                              \
    enum { DIRECTIONS = 3 };                                                                       \
    typedef struct { const char *name; double mass; int8_t charge[2]; unsigned spin : 2; } species; \
    static const int stages = 2;                                                                   \
    static const double third = 1.0 / 3, sixth = third / 2, roots[] = {__builtin_fabs(-2.0), -third}; \
    static const int8_t steps[DIRECTIONS][2] = {{0, -1}, [2] = {1}};                               \
    static const species kinds[] = {{"e", 0.5, {-1}, 1}, [2] = {.name = "alpha", .spin = 2}};      \
    static const union { uint32_t bits; float real; } unit = {.real = 1};                          \
    static const double *const weights = (const double[]){0.25, 0.75}, *const ends[] = {roots, &roots[1]}; \
    static inline double halved(double x);                                                         \
    static double (*const rules[])(double) = {halved, sqrt};                                       \
    static inline double halved(double x) { return x / 2; }                                        \
    static inline double twice_over(double (*rule)(double), double x) { return rule((*rule)(x)); } \
    static inline int own_tables(int k)                                                            \
    { static const int a[] = {3, 4}; const int n = 2, b[2][2] = {{n}, {5, 6}}; return a[k] + b[k][k] + b[0][0]; } \
    static inline double trace(int n, double m[n][n])                                              \
    { double sum = 0; for (int k = 0; k < n; k++) sum += m[k][k]; return sum; }                    \
    static inline int through_pointers(int k)                                                      \
    { int a = 1, b = 2, m[2][3] = {{0}}, *p = k ? &a : &b, **pp = &p, (*row)[3] = m; **pp += 10; *pp = &b; \
      *p *= 3; row[1][2] = 4; ++row; return a + b + (*row)[2] + (int)(&m[1][2] - m[1]); }          \
    typedef struct link { int value; const struct link *next; } link_;                             \
    static inline int linked(int k)                                                                \
    { const link_ last = {k, NULL}, first = {2, &last}; int sum = 0;                               \
      for (const link_ *at = &first; at != NULL; at = at->next) sum += at->value; return sum; }

#define TABLES_CLAIMS(X)                                                                           \
    X(sixth * one == 1.0 / 6) X(roots[one] == -third) X(roots[one - 1] == 2) X(*&stages == 2 * one) \
    X(steps[one - 1][1] == -1) X(steps[one][0] == 0) X(steps[2][one - 1] == 1)                     \
    X(sizeof kinds / sizeof *kinds == 3) X(kinds[2 * one].name[4] == 'a') X(!kinds[one].name)      \
    X(kinds[one - 1].charge[0] == -1) X(kinds[2 * one].spin == 2) X(unit.bits * one == 0x3f800000) \
    X(weights[one] == 0.75) X(*ends[one] == -third) X(rules[one](9) == 3)                          \
    X(twice_over(rules[one - 1], 8) == 2) X(twice_over(one ? sqrt : halved, 81) == 3)              \
    X(own_tables(one) == 12) X(through_pointers(one) == 23) X(linked(one) == 3) \
    X(({ const void *p = "abc"; p += one; p++; *(const char *)p; }) == 'c')                    \
    X(trace(2, (double[2][2]){{one, 2}, {3, 4}}) == 5) X(trace(3, (double[3][3]){[2][2] = one}) == 1)

#define WIDE_COMMON                                                                                \
    typedef unsigned __int128 wide;                                                                \
    static const wide multiplier = (wide)0x2360ed051fc65da4 << 64 | 0x4385df649fccf645;            \
    static const wide powers[] = {0x9e3779b97f4a7c15 * 0xd6e8feb86659fd93 >> 63, -(wide)1 / 3 >> 126}; \
    static inline uint64_t high_half(uint64_t a, uint64_t b) { return (wide)a * b >> 64; }         \
    static inline int field_over(__int128 w) { struct { int part : 9; } s = {-100}; return s.part /= w; } \
    static inline int64_t updated(__int128 w)                                                      \
    { int64_t small = -100; small /= w; w <<= 80; w /= -3; w %= 1000; w *= 1.5; return w + small; }

#define WIDE_CLAIMS(X)                                                                             \
    X(high_half(UINT64_MAX, 5 * one) == 4) X((uint64_t)(multiplier * one >> 64) == 0x2360ed051fc65da4) \
    X((wide)UINT64_MAX * UINT64_MAX * one % 1000000007 == 114944269)                               \
    X((multiplier + one) / (multiplier >> 3) == 8) X(-((__int128)7 << 64) / (2 * one) == -((__int128)7 << 63)) \
    X((__int128)-7 * one % 2 == -1) X((double)((wide)one << 100) == 0x1p100)                       \
    X((double)(((wide)one << 100) + ((wide)1 << 47) + 1) == 0x1.0000000000001p100)                 \
    X((float)((__int128)-3 * one) == -3) X((__int128)(-0x1.8p70 * one) == -((__int128)3 << 69))    \
    X(updated(7 * one) == -129) X(field_over(7 * one) == -14) \
    X(sizeof(wide) == 16) X(powers[one] == 1) X(powers[one - 1] == 0)

#define COMPLEX_COMMON                                                                             \
    static const double complex turns[] = {1, I, -1, 0.5 - 2 * I};                                 \
    static inline bool is_near(double complex a, double complex b) { return cabs(a - b) < 1e-5; }  \
    static inline double complex accumulated(float complex z)                                      \
    { double real = 1; z *= z; z += 1; z /= 2.0 * I; z -= turns[1]; real += z; return z + real; }  \
    static inline double complex by_parts(double x)                                                \
    { double complex z; __real__ z = x; __imag__ z = 2; __imag__ z += x; return z; }

#define COMPLEX_CLAIMS(X)                                                                          \
    X(I * I * one == -1) X(creal((one + 2 * I) * (3 - I)) == 5) X(cimag(conj(one + 2 * I)) == -2)  \
    X(sizeof(I * one) == 8) X(sizeof(I * 1.0) == 16) X((double)(one + I) == 1) X((bool)(I * one))  \
    X(!(0 * I * one)) X(turns[3 * one] != 0.5) X(accumulated(one + 2 * I) == 5) X(-(one * I) == -I) \
    X(by_parts(one) == 1 + 3 * I) X((one ? 2 : I) == 2) X(is_near((one + I) / (1 - I), I))         \
    X(is_near(cexp(I * M_PI * one), -1)) X(is_near(csqrt(-4 * one), 2 * I))                        \
    X(is_near(clogf(I * one), I * M_PI_2)) X(is_near(cpow(I * one, 2), -1))                        \
    X(is_near(carg(-one), M_PI)) X(is_near(csin(casin(one + 2 * I)), 1 + 2 * I))                   \
    X(is_near(ccosh(cacosh(2 * I - one)), 2 * I - 1)) X(is_near(ctan(catan(one + I)), 1 + I))      \
    X(is_near(ccos(cacos(one - I)), 1 - I)) X(is_near(csinh(casinh(one - 3 * I)), 1 - 3 * I))      \
    X(isinf(cabs((one + I) / 0.0)))

/* clang-format on */

#endif
