/* Unusual bodies, whose derivatives must be right or refused. */
#include <string.h>

#include "compare.h"

enum { N = 9 };

/* clang-format off */
WEFT_COMMON(
    typedef double triple[3];
    typedef struct { double key, value; } entry;
    typedef union { double real; uint64_t bits; } pun;

    static inline double counted(double x, double *calls) { return x * ++*calls; }
)

#define BODY(name, ...)                                                                            \
    WEFT_KERNEL(name, (i), (WEFT_VALUE(int, n), WEFT_IN(double, x, WEFT_ALL), WEFT_INOUT(double, y, i)), __VA_ARGS__)

BODY(flat_and_unsigned,
{
    double m[3][3] = {{0}};
    double *const flat = &m[0][0];
    for (int k = 0; k < n; k++)
        flat[k] = x[k];
    double sum = m[1][1] * m[2][2];
    const size_t first = i == 0 ? (size_t)-1 : (size_t)i;
    for (size_t k = first; k < (size_t)n - 2; k++)
        sum += x[k + 1] * x[k + 1];
    y[i] = sum;
})

/* The subscripts are constants, so that a GPU's compiler needs no stack for the array. */
BODY(large_state,
{
    double state[20000];
    state[0] = y[i];
    for (int k = 0; k < n; k++)
        state[0] = state[0] * x[k];
    y[i] = state[0];
})

BODY(model_with_effects,
{
    double calls = 0;
    y[i] = WEFT_DIFFERENTIATE_AS(x[i], counted(x[i], &calls));
    y[i] += calls * n;
})

BODY(long_log,
{
    for (int k = 0; k < n; k++)
        y[i] = sin(y[i]) + x[i];
})

WEFT_KERNEL(sigmoid, (i), (WEFT_IN(double, x, i), WEFT_OUT(double, y, i)), { y[i] = 1 / (1 + exp(-x[i])); })

WEFT_KERNEL(ends, (i), (WEFT_IN(triple, a, i), WEFT_OUT(double, y, i)), { y[i] = a[i][0] * a[i][2]; })

WEFT_KERNEL(best_value, (i), (WEFT_IN(entry, all, WEFT_ALL), WEFT_OUT(double, y, i)),
{
    const double *best;
    double key = -2;
    int64_t k = 0;
    do
        if (k == 0 || all[k].key > key) {
            key = all[k].key;
            best = &all[k].value;
        }
    while (++k < WEFT_EXTENT(all, 0));
    y[i] = *best;
})

WEFT_KERNEL(without_sign, (i), (WEFT_IN(pun, x, i), WEFT_OUT(double, y, i)),
{
    const uint64_t bits = x[i].bits << 1 >> 1;
    double size;
    memcpy(&size, &bits, sizeof size);
    y[i] = size;
})

static double noise;
WEFT_HOST_KERNEL(draw_noise, (i), (WEFT_OUT(double, x, i)), { x[i] = noise += 0.01; })
/* clang-format on */

typedef weft_event body(weft_queue *, weft_box, int, weft_buffer, weft_buffer);

static weft_graph *record_body(body *launch, int n)
{
    new_subject();
    const weft_buffer x = input(doubles(N)), y = in_and_out(doubles(4));
    return RECORD(launch(q, weft_shape(4), n, x, y));
}

static void check_has_no_adjoint(weft_graph *graph, const char *cause)
{
    CHECK(adjoint_of(graph) == NULL);
    CHECK_ERROR_SAYS(cause);
}

TEST(a_pointer_may_cross_the_rows_of_a_local_matrix_and_a_count_may_start_past_its_end)
{
    CHECK_DERIVATIVES(record_body(flat_and_unsigned, N));
}

TEST(an_overflow_in_a_divisor_makes_no_nan)
{
    new_subject();
    const weft_buffer x = input(DOUBLES(-800, 0)), y = output(doubles(2));
    CHECK_GRADIENT(RECORD(sigmoid(q, weft_shape(2), x, y)), 0, 0.25);
}

TEST(an_element_may_be_an_array)
{
    new_subject();
    const weft_buffer a = input(elements(WEFT_TYPE(triple), "ddd", weft_shape(4), -1, 1));
    const weft_buffer y = output(doubles(4));
    CHECK_DERIVATIVES(RECORD(ends(q, weft_shape(4), a, y)));
}

TEST(a_pointer_to_the_element_of_one_round_is_refused)
{
    new_subject();
    const weft_buffer all = input(elements(WEFT_TYPE(entry), "dd", weft_shape(N), -1, 1));
    const weft_buffer y = output(doubles(1));
    check_has_no_adjoint(RECORD(best_value(q, weft_shape(1), all, y)), "pointer");
}

TEST(the_integer_in_an_active_union_is_refused)
{
    new_subject();
    const weft_buffer x = input(elements(WEFT_TYPE(pun), "d", weft_shape(3), -1, 1));
    const weft_buffer y = output(doubles(3));
    check_has_no_adjoint(RECORD(without_sign(q, weft_shape(3), x, y)), "bits");
}

TEST(a_state_too_large_for_the_stack_and_a_model_with_effects_are_refused)
{
    check_has_no_adjoint(record_body(large_state, N), "variables that a loop changes");
    check_has_no_adjoint(record_body(model_with_effects, N), "side effects");
}

TEST(the_log_counts_as_tape)
{
    reopen("tape_memory=16K");
    check_has_no_adjoint(record_body(long_log, 1000), "tape_memory");
}

TEST(a_host_only_kernel_is_not_run_again)
{
    reopen("tape_memory=1K");
    new_subject();
    const weft_buffer x = doubles(1), y = in_and_out(doubles(1));
    weft_record_begin(q);
    for (int step = 0; step < 200; step++) {
        draw_noise(q, weft_shape(1), x);
        long_log(q, weft_shape(1), 1, x, y);
    }
    check_has_no_adjoint(end_recording(), "'draw_noise'");
}
