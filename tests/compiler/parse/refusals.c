/* What no GPU could run is refused on every device, with its place and its name. What the kernel
 * does not use is no reason to refuse it. */
#include "../../support/fixtures.h"
#include "text.h"

static int32_t launches;

static inline int32_t outside(int32_t x)
{
    return x + 1;
}

typedef int32_t cell;
typedef const int32_t *cursor;
typedef enum { OFF, ON } setting;

WEFT_COMMON(typedef int32_t (*rule)(int32_t); static inline cell doubled(cell x) { return 2 * x; })

/* clang-format off */
enum { FIRST_LINE = __LINE__ + 1 };
WEFT_KERNEL(precise, (i), (WEFT_INOUT(int32_t, x, i)), { long double wide = x[i]; x[i] = (int32_t)(wide / 3); })
WEFT_KERNEL(calls_outside, (i), (WEFT_INOUT(int32_t, x, i)), { x[i] = outside(x[i]); })
WEFT_KERNEL(reads_a_global, (i), (WEFT_INOUT(int32_t, x, i)), { x[i] = launches; })
WEFT_KERNEL(moves_a_cursor, (i), (WEFT_UNTRACKED(cursor, c), WEFT_OUT(int32_t, x, i)), { x[i] = *(const int32_t *)(c + 1); })
WEFT_KERNEL(calls_a_value, (i), (WEFT_UNTRACKED(rule, f), WEFT_INOUT(int32_t, x, i)), { x[i] = f(x[i]); })
WEFT_HOST_KERNEL(on_the_host, (i), (WEFT_INOUT(int32_t, x, i)), { x[i] = outside((int32_t)(x[i] * 2.0L)) + launches; })
WEFT_KERNEL(has_typedefs, (i), (WEFT_VALUE(setting, s), WEFT_INOUT(cell, x, i)), { const cell old = x[i]; x[i] = s ? doubled(old) : 0; })
/* clang-format on */

static void check_names(int line, const char *name)
{
    CHECK_ERROR_SAYS(formatted("%s:%d: ", __FILE__, line));
    CHECK_ERROR_SAYS(name);
    CHECK_ERROR_SAYS("WEFT_HOST_KERNEL");
}

TEST_EVERYWHERE(a_refusal_has_the_file_the_line_and_the_name)
{
    const weft_buffer x = ramp(weft_shape(3));
    CHECK_REFUSED_WITH(precise(q, weft_shape(3), x), WEFT_ERR_COMPILE);
    check_names(FIRST_LINE, "'wide' needs long double");
    CHECK_REFUSED_WITH(calls_outside(q, weft_shape(3), x), WEFT_ERR_COMPILE);
    check_names(FIRST_LINE + 1, "'outside' is not declared in WEFT_COMMON");
    CHECK_REFUSED_WITH(reads_a_global(q, weft_shape(3), x), WEFT_ERR_COMPILE);
    check_names(FIRST_LINE + 2, "'launches' is not declared in WEFT_COMMON");
    CHECK_REFUSED_WITH(moves_a_cursor(q, weft_shape(3), NULL, x), WEFT_ERR_COMPILE);
    check_names(FIRST_LINE + 3, "the type 'cursor' is not defined in WEFT_COMMON");
    CHECK_REFUSED_WITH(calls_a_value(q, weft_shape(3), outside, x), WEFT_ERR_COMPILE);
    check_names(FIRST_LINE + 4, "'f' holds a pointer to a function of the host");
}

TEST_EVERYWHERE(a_host_kernel_may_use_anything)
{
    const weft_buffer x = ramp(weft_shape(3));
    launches = 10;
    on_the_host(q, weft_shape(3), x);
    CHECK_INTS(x, 11, 13, 15);
}

TEST_EVERYWHERE(the_scalar_typedef_of_a_parameter_needs_no_weft_common)
{
    const weft_buffer x = ramp(weft_shape(3));
    has_typedefs(q, weft_shape(3), ON, x);
    CHECK_INTS(x, 0, 2, 4);
}

static weft_buffer one_number(void)
{
    return weft_buffer_wrap(ctx, "number", WEFT_TYPE(int64_t), weft_shape(1, 1),
                            scratch(sizeof(int64_t)));
}

/* clang-format off */
static const char unportable[] =
    "static int counter; extern const double gain; static const volatile int port = 1;"
    "static long double exact(long double x) { return x * x; }"
    "static inline int counted(void) { return counter++; }"
    "static inline int logged(const char *format, ...) { return 0; }"
    "static inline int timed(void) { return omp_get_thread_num(); }"
    "static int (*const clocks[])(void) = {timed}, (*const first_clock)(void) = timed;"
    "static const double root = sqrt(elsewhere), roots[] = {1, elsewhere};"
    "typedef struct { _Atomic int count; } shared;"
    "typedef struct { long double sum; int count; } tally;"
    "typedef float lanes __attribute__((vector_size(16)));"
    "enum colour { RED = 2, GREEN = elsewhere }; static FILE *stream;"
    "static inline enum mood mood_of(int x) { return abs(x) + sqrt(x); }"
    "static int declared(int); struct opaque;"
    "static inline int fine(int x) { return abs(x) + (int)sqrt(4) + RED; }";

static const struct {
    const char *body, *says;
} refused[] = {
    {"out[0][0] = counter;", "'counter' is a global variable"},
    {"out[0][0] = counted();", "in 'counted', 'counter' is a global variable"},
    {"out[0][0] = gain;", "'gain' is a global variable without an initializer"},
    {"out[0][0] = port;", "'port' is a global variable"},
    {"static int calls; calls++;", "'calls' is a static variable"},
    {"out[0][0] = exact(one);", "needs long double"},
    {"out[0][0] = one * 1.5L;", "needs long double"},
    {"out[0][0] = sqrtl(one);", "'sqrtl' needs long double"},
    {"tally t; t.count = 1;", "'sum' needs long double"},
    {"logged(\"a\", 1);", "'logged' takes a variable number of arguments"},
    {"out[0][0] = timed();", "in 'timed', 'omp_get_thread_num' is not declared in WEFT_COMMON"},
    {"out[0][0] = clocks[0]();", "'omp_get_thread_num' is not declared"},
    {"out[0][0] = root;", "'elsewhere' is not declared"},
    {"out[0][0] = roots[0];", "'elsewhere' is not declared"},
    {"out[0][0] = GREEN;", "'elsewhere' is not declared"},
    {"shared s;", "'_Atomic' cannot be used on a GPU"},
    {"lanes v;", "'vector_size' cannot be used on a GPU"},
    {"out[0][0] = declared(1);", "'declared' is not defined in WEFT_COMMON"},
    {"struct opaque o;", "the type 'opaque' is not defined in WEFT_COMMON"},
    {"real x = 1;", "'real' is not declared in WEFT_COMMON"},
    {"out[0][0] = parity(one);", "'parity' is not declared in WEFT_COMMON"},
    {"out[0][0] = rand();", "'rand' is not declared in WEFT_COMMON"},
    {"double work[one];", "'work' is an array of variable length"},
    {"const char *format = \"a\"; printf(format);", "must be a string literal"},
    {"__asm__(\"nop\");", "'__asm__' cannot be used on a GPU"},
    {"out[0][0] = ({ if (one) return; 1; });", "a jump leaves an expression"},
    {"out[0][0] = ((const int64_t *)in)[1];", "a pointer to the rows of 'in' is cast"},
};

static const struct {
    const char *common, *body, *says;
} refused_in_cxx[] = {
    {"static int half(int x) { return x / 2; } static double half(double x) { return x / 2; }",
     "out[0][0] = half(1.0);", "'half' is overloaded"},
    {"static int half(int x) { return x / 2; } template <class T> T half(T x) { return x / 2; }",
     "out[0][0] = half(1.0);", "'template'"},
    {"", "static const int first = one; out[0][0] = first;", "the initializer of 'first' is not constant"},
};
/* clang-format on */

static void check_refused_text(const char *common, const char *body, uint32_t flags,
                               const char *says)
{
    const weft_kernel_ *const kernel = kernel_of_text(common, body, flags);
    check_refused(SITE(body), launch_text(q, kernel, 1, one_number(), one_number()),
                  WEFT_ERR_COMPILE);
    check_error_says(SITE(body), says);
}

TEST_EVERYWHERE(what_no_gpu_has_is_refused_where_it_is_used)
{
    for (size_t k = 0; k < COUNT_OF(refused); k++)
        check_refused_text(unportable, refused[k].body, 0, refused[k].says);
    for (size_t k = 0; k < COUNT_OF(refused_in_cxx); k++)
        check_refused_text(refused_in_cxx[k].common, refused_in_cxx[k].body, WEFT_IS_CXX_,
                           refused_in_cxx[k].says);
}

TEST_EVERYWHERE(what_the_kernel_does_not_evaluate_is_no_reason_to_refuse_it)
{
    static const char body[] = "out[0][0] = fine(-one) + sizeof(tally) / sizeof exact(one) +"
                               "(sizeof one == 4 ? 100 : (int)sqrtl(one)) + (int)(1000.5L * 2);";
    const weft_buffer out = one_number();
    int64_t got = 0;
    launch_text(q, kernel_of_text(unportable, body, 0), 1, one_number(), out);
    CHECK_OK(weft_wait(q));
    CHECK_OK(weft_get(out, &got));
    CHECK_EQ(got, 5 + 2 + 100 + 2001);
}

TEST(a_mistake_gets_no_hint_about_host_kernels)
{
    static const char *const mistakes[][2] = {
        {"*(int64_t *)&in[0][0] = 1;", "'in' is written, but it is a WEFT_IN"},
        {"out[0][0] = weft_extent_in[2];", "a dimension that 'in' does not have"},
        {"out[0][0] = sizeof in[0];", "a row of 'in' has no fixed size"}};
    for (size_t k = 0; k < COUNT_OF(mistakes); k++) {
        check_refused_text("", mistakes[k][0], 0, mistakes[k][1]);
        CHECK(!strstr(weft_error(), "WEFT_HOST_KERNEL"));
    }
}
