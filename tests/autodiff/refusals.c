/* What has no derivative is refused, with a message that names the cause. */
#include "steps.h"

enum { N = 4 };

/* clang-format off */
WEFT_COMMON(
    typedef struct { double *to; } holder;
    typedef union { double real; uint64_t bits; } pun;

    static inline double power(double x, int n) { return n ? x * power(x, n - 1) : 1; }
)

WEFT_KERNEL(recursive, (i), (WEFT_IN(double, x, i), WEFT_INOUT(double, y, WEFT_ALL)),
{
    y[i] = power(x[i], (int)i);
})

WEFT_KERNEL(jumps_back, (i), (WEFT_IN(double, x, i), WEFT_INOUT(double, y, WEFT_ALL)),
{
    double s = x[i];
    int left = 3;
again:
    s *= s;
    if (--left)
        goto again;
    y[i] = s;
})

WEFT_KERNEL(jumps_in, (i), (WEFT_IN(double, x, i), WEFT_INOUT(double, y, WEFT_ALL)),
{
    double s = x[i];
    if (i == 1)
        goto inside;
    if (s > 0) {
        s *= s;
    inside:
        s *= x[i];
    }
    y[i] = s;
})

WEFT_KERNEL(nested_label, (i), (WEFT_IN(double, x, i), WEFT_INOUT(double, y, WEFT_ALL)),
{
    double s = x[i];
    switch (i) {
    case 0:
        if (s > 0) {
            s *= s;
            __attribute__((fallthrough));
        case 1:
            s *= x[i];
        }
        break;
    default:
        break;
    }
    y[i] = s;
})

WEFT_KERNEL(aims_twice, (i), (WEFT_IN(double, x, i), WEFT_INOUT(double, y, WEFT_ALL)),
{
    double s = x[i], t = 2 * x[i], *p = &s;
    if (i % 2)
        p = &t;
    *p *= x[i];
    y[i] = s + t;
})

WEFT_KERNEL(keeps_in_struct, (i), (WEFT_IN(double, x, i), WEFT_INOUT(double, y, WEFT_ALL)),
{
    double s = x[i];
    const holder held = {&s};
    *held.to *= x[i];
    y[i] = s;
})

WEFT_KERNEL(keeps_in_array, (i), (WEFT_IN(double, x, i), WEFT_INOUT(double, y, WEFT_ALL)),
{
    double s = x[i], t = 1;
    double *const both[2] = {&s, &t};
    *both[i % 2] *= x[i];
    y[i] = s + t;
})

WEFT_KERNEL(casts, (i), (WEFT_IN(double, x, i), WEFT_INOUT(double, y, WEFT_ALL)),
{
    double s = x[i];
    ((unsigned char *)&s)[7] ^= 0x80;
    y[i] = s;
})

WEFT_KERNEL(puns, (i), (WEFT_IN(double, x, i), WEFT_INOUT(double, y, WEFT_ALL)),
{
    pun both = {.real = x[i]};
    both.bits ^= (uint64_t)1 << 63;
    y[i] = both.real;
})

WEFT_KERNEL(copies_bits, (i), (WEFT_IN(double, x, i), WEFT_INOUT(double, y, WEFT_ALL)),
{
    uint64_t bits;
    double s = x[i];
    memcpy(&bits, &s, sizeof bits);
    bits ^= (uint64_t)1 << 63;
    memcpy(&s, &bits, sizeof s);
    y[i] = s;
})

WEFT_KERNEL(multiplies_together, (i), (WEFT_IN(double, x, i), WEFT_INOUT(double, y, WEFT_ALL)),
{
    y[i / 2] *= x[i];
})

WEFT_KERNEL(keeps_greatest, (i), (WEFT_IN(double, x, i), WEFT_INOUT(double, y, WEFT_ALL)),
{
    WEFT_ATOMIC_MAX(y[0], x[i]);
})

WEFT_KERNEL(uses_old_sum, (i), (WEFT_IN(double, x, i), WEFT_INOUT(double, y, WEFT_ALL)),
{
    y[i + 1] = WEFT_ATOMIC_ADD(y[0], x[i]);
})

WEFT_HOST_KERNEL(on_host, (i), (WEFT_IN(double, x, i), WEFT_INOUT(double, y, i)), { y[i] *= x[i]; })

WEFT_KERNEL(through_pointer, (i), (WEFT_UNTRACKED(double *, kept), WEFT_IN(double, x, i), WEFT_OUT(double, y, i)),
{
    kept[i] = x[i];
    y[i] = kept[i];
})

#define FOUR(x) WEFT_IN(double, x##0, i), WEFT_IN(double, x##1, i), WEFT_IN(double, x##2, i), WEFT_IN(double, x##3, i)
WEFT_KERNEL(many_arrays, (i), (FOUR(a), FOUR(b), FOUR(c), FOUR(d), WEFT_OUT(double, y, i)),
{
    y[i] = a0[i] * a1[i] * a2[i] * a3[i] * b0[i] * b1[i] * b2[i] * b3[i] * c0[i] * c1[i] * c2[i] * c3[i] * d0[i] * d1[i] * d2[i] * d3[i];
})
/* clang-format on */

static void check_both_refused(weft_graph *graph, const char *name, const char *cause)
{
    for (int is_adjoint = 0; is_adjoint < 2; is_adjoint++) {
        const weft_graph *const derived = is_adjoint ? adjoint_of(graph) : tangent_of(graph);
        if (!CHECK(derived == NULL) || !CHECK_ERROR_SAYS(name) || !CHECK_ERROR_SAYS(cause))
            note("this is the %s for %s", is_adjoint ? "adjoint" : "tangent", name);
    }
}

static const struct {
    weft_event (*launch)(weft_queue *, weft_box, weft_buffer, weft_buffer);
    const char *name, *cause;
} underivable[] = {
    {recursive, "'recursive'", "recurs"},
    {jumps_back, "'jumps_back'", "goto"},
    {jumps_in, "'jumps_in'", "goto"},
    {nested_label, "'nested_label'", "case"},
    {aims_twice, "'aims_twice'", "pointer"},
    {keeps_in_struct, "'keeps_in_struct'", "pointer"},
    {keeps_in_array, "'keeps_in_array'", "pointer"},
    {casts, "'casts'", "pointer"},
    {puns, "'puns'", "union"},
    {copies_bits, "'copies_bits'", "memcpy"},
    {multiplies_together, "'multiplies_together'", "iterations"},
    {keeps_greatest, "'keeps_greatest'", "iterations"},
    {uses_old_sum, "'uses_old_sum'", "old value"},
    {on_host, "'on_host'", "host"},
};

TEST_EVERYWHERE(an_active_kernel_that_cannot_be_derived_is_refused)
{
    for (size_t k = 0; k < COUNT_OF(underivable); k++) {
        new_subject();
        const weft_buffer x = input(doubles(N)), y = output(doubles(N + 1));
        check_both_refused(RECORD(underivable[k].launch(q, weft_shape(N), x, y)),
                           underivable[k].name, underivable[k].cause);
    }
}

/* One launch depends on no input, and no output depends on the other. With one iteration, even the
 * atomic updates have one result. */
TEST(such_a_kernel_is_replayed_if_it_is_not_active)
{
    new_subject();
    const weft_buffer x = in_and_out(doubles(N)), c = doubles(N), d = doubles(N);
    const weft_buffer unused = doubles(N);
    weft_record_begin(q);
    for (size_t k = 0; k < COUNT_OF(underivable); k++) {
        underivable[k].launch(q, weft_shape(1), c, d);
        underivable[k].launch(q, weft_shape(1), x, unused);
    }
    mix(x, d, x);
    CHECK_DERIVATIVES(end_recording());
}

TEST(an_untracked_pointer_is_refused)
{
    new_subject();
    const weft_buffer x = input(doubles(N)), y = output(doubles(N));
    check_both_refused(RECORD(through_pointer(q, weft_shape(N), new_reals(N).at, x, y)),
                       "'through_pointer'", "untracked");
}

TEST(a_derived_kernel_has_at_most_32_parameters)
{
    new_subject();
    weft_buffer x[16];
    for (size_t k = 0; k < COUNT_OF(x); k++)
        x[k] = input(doubles(N));
    const weft_buffer y = output(doubles(N));
    check_both_refused(
        RECORD(many_arrays(q, weft_shape(N), x[0], x[1], x[2], x[3], x[4], x[5], x[6], x[7], x[8],
                           x[9], x[10], x[11], x[12], x[13], x[14], x[15], y)),
        "'many_arrays'", "32");
}

static int negate_first(const weft_frame *frame)
{
    *(double *)frame->view[1].ptr = -*(const double *)frame->view[0].ptr;
    return 0;
}

static void negate(weft_buffer from, weft_buffer to)
{
    static const weft_task task = {.name = "negate", .cpu = negate_first};
    weft_submit(q, &task, NULL, 0, weft_read(from), weft_update(to));
}

TEST_EVERYWHERE(a_task_with_no_rule_is_refused_only_if_it_is_active)
{
    new_subject();
    const weft_buffer x = input(doubles(N)), y = output(doubles(N));
    const weft_buffer c = doubles(N), d = doubles(N);
    check_both_refused(RECORD(negate(x, c), mix(c, c, y)), "'negate'", "rule");
    CHECK_DERIVATIVES(RECORD(negate(c, d), mix(x, d, y), negate(y, c)));
    CHECK_DERIVATIVES(RECORD(negate(x, d), fill_with(d, 2), mix(x, d, y)));
}

static weft_graph *record_simple(void)
{
    new_subject();
    const weft_buffer x = input(doubles(N)), c = doubles(N), y = output(doubles(N));
    return RECORD(mix(x, c, y));
}

TEST(a_derivative_must_have_the_shape_and_type_of_its_value)
{
    weft_graph *const graph = record_simple();
    const weft_buffer fitting = subject.inputs.dual[0].derivative;
    subject.inputs.dual[0].derivative = doubles(N + 1);
    check_both_refused(graph, "input", "shape");
    subject.inputs.dual[0].derivative = matrix(N, 1);
    check_both_refused(graph, "input", "shape");
    subject.inputs.dual[0].derivative = fitting;
    subject.outputs.dual[0].derivative = floats(N);
    check_both_refused(graph, "output", "type");
}

TEST(integers_have_no_derivative)
{
    weft_graph *const graph = record_simple();
    input(integers_below(N, 3));
    check_both_refused(graph, "input", "int");
}

TEST(the_graph_must_not_use_a_derivative)
{
    weft_graph *const graph = record_simple();
    subject.inputs.dual[0].derivative = subject.known[1].buffer;
    check_both_refused(graph, "derivative", "use");
    subject.inputs.dual[0].derivative = subject.inputs.dual[0].value;
    check_both_refused(graph, "derivative", "use");
}

TEST(a_released_buffer_is_refused)
{
    weft_graph *graph = record_simple();
    CHECK_OK(weft_buffer_release(subject.outputs.dual[0].derivative));
    check_both_refused(graph, "buffer", "released");
    graph = record_simple();
    CHECK_OK(weft_buffer_release(subject.known[1].buffer));
    check_both_refused(graph, "buffer", "released");
}

TEST(a_derivative_that_is_written_must_not_be_constant)
{
    static const double constant[N] = {0};
    weft_graph *const graph = record_simple();
    subject.inputs.dual[0].derivative =
        weft_buffer_wrap_const(ctx, "constant", WEFT_TYPE(double), weft_shape(N), constant, NULL);
    CHECK(tangent_of(graph) != NULL);
    CHECK(adjoint_of(graph) == NULL);
    CHECK_ERROR_SAYS("'constant'");
}

TEST(null_arguments_are_refused)
{
    weft_graph *const graph = record_simple();
    const weft_dual *const in = subject.inputs.dual, *const out = subject.outputs.dual;
    check_both_refused(NULL, "graph", "NULL");
    CHECK(weft_graph_tangent(graph, NULL, 1, out, 1) == NULL);
    CHECK_ERROR_SAYS("input");
    CHECK(weft_graph_adjoint(graph, in, 1, NULL, 1) == NULL);
    CHECK_ERROR_SAYS("output");
    CHECK_INVALID(weft_graph_check_derivatives(NULL, graph, in, 1, out, 1, NULL));
    CHECK_ERROR_SAYS("queue");
    CHECK_INVALID(weft_graph_check_derivatives(q, NULL, in, 1, out, 1, NULL));
    CHECK_ERROR_SAYS("graph");
    CHECK_DERIVATIVES(graph);
}

/* No other case has this kernel, so the process has no code for its derivatives. */
WEFT_KERNEL(cube, (i), (WEFT_INOUT(double, x, i)), { x[i] *= x[i] * x[i]; })

/* Code is made for a device, so the refusal may come as late as the replay. */
TEST_ON(ON_CPU | ON_SIM, derived_kernels_are_refused_without_a_compiler_or_a_cache)
{
    reopen("cc=off,cache=off");
    new_subject();
    const weft_buffer x = in_and_out(doubles(N));
    weft_graph *const graph = RECORD(cube(q, weft_shape(N), x));
    const snapshot before = take_snapshot();
    for (int is_adjoint = 0; is_adjoint < 2; is_adjoint++) {
        weft_graph *const derived = is_adjoint ? adjoint_of(graph) : tangent_of(graph);
        if (derived)
            CHECK_REFUSED_WITH(weft_replay(q, derived), WEFT_ERR_COMPILE);
        CHECK_ERROR_SAYS("cube");
        CHECK(buffers_match(&before, 0));
    }
    run(graph);
}
