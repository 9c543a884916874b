/* Runs each generated kernel, and compares every result with that of the plain loop. It runs either
 * the compiled-in loop of one vector width, or the code that Weft generates for a device. Exits
 * with 77 if the processor lacks the width. */
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../compiler/parse/text.h"
#include "bodies.h"

enum { EXIT_SKIPPED = 77 };

typedef union {
    float floats[ITERATIONS];
    double doubles[ITERATIONS];
    int32_t int32s[ITERATIONS];
    int64_t int64s[ITERATIONS];
} array;

static int width; /* WEFT_ISA_COUNT_ for generated code */

weft_event launch_at_width(weft_queue *queue, const weft_kernel_ *kernel, const weft_box *range,
                           void *args, const weft_buffer *buffers)
{
    static weft_kernel_ copy; /* only one launch is in flight at a time */
    if (width == WEFT_ISA_COUNT_)
        return weft_launch_kernel(queue,
                                  kernel_with_text(kernel, NULL, kernel->body, kernel->flags),
                                  range, args, buffers);
    copy = *kernel;
    for (int isa = 0; isa < WEFT_ISA_COUNT_; isa++)
        copy.loop[isa] = kernel->loop[width];
    return weft_launch_kernel(queue, &copy, range, args, buffers);
}

static bool processor_has_width(void)
{
#ifdef __x86_64__
    if (width != WEFT_ISA_BASE_ &&
        !(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")))
        return false;
    return width != WEFT_ISA_AVX512_ ||
           (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
            __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq"));
#else
    return width == WEFT_ISA_BASE_;
#endif
}

static void set(array *to, element_type type, int at, int32_t value)
{
    if (type == OF_FLOAT)
        to->floats[at] = (float)value;
    else if (type == OF_DOUBLE)
        to->doubles[at] = value;
    else if (type == OF_INT32)
        to->int32s[at] = value;
    else
        to->int64s[at] = value;
}

static double get(const array *from, element_type type, int at)
{
    if (type == OF_FLOAT || type == OF_DOUBLE)
        return type == OF_FLOAT ? from->floats[at] : from->doubles[at];
    return type == OF_INT32 ? from->int32s[at] : (double)from->int64s[at];
}

/* The two reductions start with the values that their kernel gives for an empty range. */
static void fill(array *arrays, element_type type)
{
    uint32_t state = 1;
    for (int k = 0; k < ARRAY_COUNT; k++) {
        for (int at = 0; at < ITERATIONS; at++) {
            state = state * 1664525 + 1013904223;
            set(&arrays[k], type, at, (int32_t)(state >> 16) % 101 - 50);
        }
    }
    set(&arrays[ARRAY_SUM], type, 0, 0);
    if (type == OF_FLOAT)
        arrays[ARRAY_MOST].floats[0] = -INFINITY;
    else if (type == OF_DOUBLE)
        arrays[ARRAY_MOST].doubles[0] = -INFINITY;
    else if (type == OF_INT32)
        arrays[ARRAY_MOST].int32s[0] = INT32_MIN;
    else
        arrays[ARRAY_MOST].int64s[0] = INT64_MIN;
}

static bool run_kernel(weft_context *context, weft_queue *queue, const generated_body *body,
                       array *arrays, bool in_place)
{
    const weft_type types[TYPE_COUNT] = {WEFT_TYPE(float), WEFT_TYPE(double), WEFT_TYPE(int32_t),
                                         WEFT_TYPE(int64_t)};
    weft_buffer owned[ARRAY_COUNT];
    weft_buffer passed[ARRAY_COUNT];
    for (int k = 0; k < ARRAY_COUNT; k++)
        passed[k] = owned[k] =
            weft_buffer_wrap(context, "array", types[body->type],
                             weft_shape(k < ARRAY_SUM ? ITERATIONS : 1), &arrays[k]);
    if (in_place)
        passed[ARRAY_A] = passed[ARRAY_Y];
    bool succeeded = weft_event_wait(body->launch(queue, passed)) == WEFT_OK;
    for (int k = 0; k < ARRAY_COUNT; k++)
        succeeded &= weft_buffer_release(owned[k]) == WEFT_OK;
    if (!succeeded)
        printf("%s\n", weft_error());
    return succeeded;
}

/* With `in_place`, one array is passed as both `a` and `y`. */
static bool agrees(weft_context *context, weft_queue *queue, const generated_body *body,
                   bool in_place)
{
    static const char *const names[ARRAY_COUNT] = {"a", "b", "table", "y", "sum", "most"};
    static array got[ARRAY_COUNT];
    static array wanted[ARRAY_COUNT];
    void *pointers[ARRAY_COUNT];
    fill(got, body->type);
    fill(wanted, body->type);
    for (int k = 0; k < ARRAY_COUNT; k++)
        pointers[k] = &wanted[in_place && k == ARRAY_A ? ARRAY_Y : k];
    body->plain_loop(pointers);
    if (!run_kernel(context, queue, body, got, in_place))
        return false;
    for (int k = 0; k < ARRAY_COUNT; k++) {
        for (int at = 0; at < ITERATIONS; at++) {
            const double value = get(&got[k], body->type, at);
            const double expected = get(&wanted[k], body->type, at);
            if (value == expected)
                continue;
            printf("%s[%d] is %g, not %g%s, after: %s\n", names[k], at, value, expected,
                   in_place ? ", where a is y" : "", body->text);
            return false;
        }
    }
    return true;
}

int main(int argc, char **argv)
{
    static const char *const widths[WEFT_ISA_COUNT_] = {"base", "AVX2", "AVX-512"};
    while (argc > 1 && width < WEFT_ISA_COUNT_ && strcmp(argv[1], widths[width]) != 0)
        width++;
    const bool is_generated = width == WEFT_ISA_COUNT_;
    if (argc != 2 + is_generated) {
        (void)fputs("Usage: compare base|AVX2|AVX-512, or compare OPTIONS COUNT\n", stderr);
        return EXIT_FAILURE;
    }
    if (!is_generated && !processor_has_width())
        return EXIT_SKIPPED;
    /* This device gives a loop its whole range. Workers would get pieces that are too short for a
     * vector. */
    weft_context *const context = weft_open(is_generated ? argv[1] : "device=serial,check=0");
    long left = is_generated ? strtol(argv[2], NULL, 10) : LONG_MAX;
    weft_queue *const queue = weft_queue_create(context, NULL, 0);
    bool all_agree = generated_bodies[0].text != NULL;
    for (const generated_body *body = generated_bodies; body->text && left-- > 0; body++) {
        all_agree &= agrees(context, queue, body, false);
        all_agree &= agrees(context, queue, body, true);
    }
    return weft_close(context) == WEFT_OK && all_agree ? EXIT_SUCCESS : EXIT_FAILURE;
}
