/* Prints random kernel bodies, either as kernels or as plain loops that use no macro of Weft's.
 *
 * Values are small whole numbers, and a statement only adds a few of them. So floating-point
 * results are exact, in any order and with fused operations too. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bodies.h"

#define COUNT_OF(array) (sizeof(array) / sizeof(array)[0])

static const char *const type_names[TYPE_COUNT] = {"float", "double", "int32_t", "int64_t"};
static const char *const type_constants[TYPE_COUNT] = {"OF_FLOAT", "OF_DOUBLE", "OF_INT32",
                                                       "OF_INT64"};

/* In the texts below, $T is the element type, $N the number of iterations, and $L the table's
 * length. Each $v is a random variable, each $x a random operand, and each $c a random
 * comparison. */
static const char helpers[] =
    "typedef struct { $T low, high; } pair_$T;\n"
    "typedef struct { $T of[2]; int first; } box_$T;\n"
    "static inline $T gap_$T($T p, $T q)\n"
    "{ $T s[2]; s[p > q] = p; s[p <= q] = q; return s[1] - s[0]; }\n"
    "static inline void order_$T($T *p, $T *q) { if (*p > *q) { $T t = *p; *p = *q; *q = t; } }\n"
    "static inline void place_$T($T *s, int at, $T p, $T q) { s[at] = p; s[1 - at] = q; }\n"
    "static inline pair_$T pair_of_$T($T p, $T q)\n"
    "{ pair_$T made = {p, q}; order_$T(&made.low, &made.high); return made; }\n";

static const char *const statements[] = {
    "{ $T s[2]; const int k = $c; s[k] = $x; s[1 - k] = $x; $v = s[1] - s[0]; }",
    "$v = gap_$T($x, $x);",
    "{ $T s[2]; place_$T(s, $c, $x, $x); $v += s[$c]; }",
    "{ box_$T s; s.first = $c; s.of[s.first] = $x; s.of[!s.first] = $x; $v -= s.of[0]; }",
    "{ $T s[3]; const int k = $c; s[2 * k] = $x; s[2 - 2 * k] = $x; $v = s[2 * $c]; }",
    "{ const $T s[4] = {$x, $x, $x, $x}; $v = s[(int)$x & 3]; }",
    "{ $T s[4] = {0}; s[(int)$x & 3] += $x; s[(int)$x & 3] += 1; $v += s[1] - s[2]; }",
    "{ $T s[3]; for (int k = 0; k < 3; k++) s[k] = $x + ($T)k; $v = s[$c + $c]; }",
    "{ $T s[$N + 1]; s[i] = $x; s[i + 1] = $x; $v = s[i + $c]; }",
    "{ $T *const p = $c ? &u : &v; *p += $x; }",
    "{ $T *const p[2] = {&v, &w}; *p[$c] = $x; }",
    "order_$T(&u, &w);",
    "{ const pair_$T p = pair_of_$T($x, $x); $v = p.low; $v += p.high; }",
    "if ($c) return;",
    "if ($c) { y[i] = $x; return; }",
    "$v += table[(int)$x & ($L - 1)];",
    "y[i] = $x + 1; $v += a[i];",
    "for (int k = (int)$x & 3; k > 0; k--) $v += b[i];",
};

static uint64_t random_state;

static size_t random_below(size_t limit)
{
    random_state = random_state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (size_t)(random_state >> 33) % limit;
}

static void expand(const char *text, element_type type)
{
    enum { VARIABLES = 3 };
    static const char *const operands[] = {"u", "v", "w", "a[i]", "b[i]", "y[i]"};
    for (const char *at = text; *at; at++) {
        if (*at != '$') {
            putchar(*at);
        } else if (*++at == 'T') {
            (void)fputs(type_names[type], stdout);
        } else if (*at == 'N' || *at == 'L') {
            printf("%d", *at == 'N' ? ITERATIONS : TABLE_LENGTH);
        } else if (*at == 'c') {
            printf("(%s > ", operands[random_below(VARIABLES)]);
            printf("%d)", (int)random_below(41) - 20);
        } else {
            (void)fputs(operands[random_below(*at == 'v' ? VARIABLES : COUNT_OF(operands))],
                        stdout);
        }
    }
}

typedef struct {
    uint64_t seed;
    size_t first_statement;
    element_type type;
    bool reduces;
} body_plan;

/* The bodies start with each kind of statement in turn, so that a few bodies cover all kinds. */
static body_plan plan_body(uint64_t seed, size_t number)
{
    random_state = seed * 1000003 + number;
    (void)random_below(1);
    const element_type type = (element_type)random_below(TYPE_COUNT);
    const bool reduces = random_below(3) == 0;
    return (body_plan){random_state, number % COUNT_OF(statements), type, reduces};
}

/* Bodies are short, since one statement that cannot be vectorised would stop the vectorising of all
 * the others. */
static void print_body(const body_plan *plan)
{
    random_state = plan->seed;
    expand("$T u = a[i], v = b[i], w = u - v; ", plan->type);
    expand(statements[plan->first_statement], plan->type);
    for (size_t more = random_below(3); more > 0; more--)
        expand(statements[random_below(COUNT_OF(statements))], plan->type);
    printf(" y[i] = u + 2 * v + 4 * w;");
    if (plan->reduces)
        printf(" *sum += u - w; if (v > *most) *most = v;");
}

static void print_plain_loop(const body_plan *plan, size_t number)
{
    printf("static void iteration_%zu", number);
    expand("(int64_t i, const $T *a, const $T *b, const $T *table, $T *y, $T *sum, $T *most)\n{ ",
           plan->type);
    print_body(plan);
    printf(" }\nvoid plain_loop_%zu(void *const *p)\n"
           "{ for (int64_t i = 0; i < ITERATIONS; i++)\n"
           "iteration_%zu(i, p[0], p[1], p[2], p[3], p[4], p[5]); }\n",
           number, number);
}

static void print_kernel(const body_plan *plan, size_t number)
{
    printf("WEFT_KERNEL(kernel_%zu, (i), ", number);
    expand("(WEFT_IN($T, a, i), WEFT_IN($T, b, i), WEFT_IN($T, table, WEFT_ALL), "
           "WEFT_INOUT($T, y, i)",
           plan->type);
    expand(plan->reduces ? ", WEFT_SUM($T, sum), WEFT_MAX($T, most)),\n{ " : "),\n{ ", plan->type);
    print_body(plan);
    printf(" })\nstatic weft_event launch_%zu(weft_queue *q, const weft_buffer *p)\n"
           "{ return kernel_%zu(q, weft_shape(ITERATIONS), p[0], p[1], p[2], p[3]%s); }\n"
           "C_LINKAGE void plain_loop_%zu(void *const *p);\n",
           number, number, plan->reduces ? ", p[4], p[5]" : "", number);
}

static void print_table(uint64_t seed, size_t count)
{
    puts("const generated_body generated_bodies[] = {");
    for (size_t number = 0; number < count; number++) {
        const body_plan plan = plan_body(seed, number);
        printf("{%s, \"", type_constants[plan.type]);
        print_body(&plan);
        printf("\", launch_%zu, plain_loop_%zu},\n", number, number);
    }
    puts("{OF_FLOAT, NULL, NULL, NULL}};");
}

int main(int argc, char **argv)
{
    const bool as_kernels = argc == 4 && strcmp(argv[1], "kernels") == 0;
    if (!as_kernels && (argc != 4 || strcmp(argv[1], "loops") != 0)) {
        (void)fputs("Usage: generate kernels|loops SEED COUNT\n", stderr);
        return EXIT_FAILURE;
    }
    const uint64_t seed = strtoull(argv[2], NULL, 10);
    const size_t count = strtoul(argv[3], NULL, 10);
    puts("#include \"bodies.h\"\n#define weft_launch_kernel launch_at_width\n#ifdef __cplusplus\n"
         "#define C_LINKAGE extern \"C\"\n#else\n#define C_LINKAGE\n#endif");
    for (int type = 0; type < TYPE_COUNT; type++) {
        puts(as_kernels ? "WEFT_COMMON(" : "");
        expand(helpers, (element_type)type);
        puts(as_kernels ? ")" : "");
    }
    for (size_t number = 0; number < count; number++) {
        const body_plan plan = plan_body(seed, number);
        (as_kernels ? print_kernel : print_plain_loop)(&plan, number);
    }
    if (as_kernels)
        print_table(seed, count);
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
