/* Tasks with rules, and weft_graph_check_derivatives, which checks such rules. */
#include "steps.h"

enum { N = 6 };

/* The task sets y = exp(scale * x[order]), and multiplies z by x. */
enum { X, ORDER, Y, Z, ROOM, ACCESSES };

/* The rules multiply a term by their factor, so that a case can make either of them wrong. */
typedef struct {
    double scale, tangent_factor, adjoint_factor;
} settings;

static const settings right = {0.5, 1, 1};

static double *value(const weft_frame *frame, int access)
{
    return frame->view[access].ptr;
}

static double *derivative(const weft_frame *frame, int access)
{
    return frame->view[ACCESSES + access].ptr;
}

static int grow_values(const weft_frame *frame)
{
    const settings *const with = frame->args;
    const int32_t *const order = frame->view[ORDER].ptr;
    for (int i = 0; i < N; i++) {
        value(frame, Y)[i] = exp(with->scale * value(frame, X)[order[i]]);
        value(frame, Z)[i] *= value(frame, X)[i];
    }
    return 0;
}

static bool has_views_of_a_rule(const weft_frame *frame)
{
    return CHECK_EQ(frame->view_count, 2 * ACCESSES) &&
           CHECK_EQ(frame->view[ROOM].extent[0], N * sizeof(double)) &&
           CHECK_EQ(frame->view[ACCESSES + Y].extent[0], N);
}

static int grow_tangents(const weft_frame *frame)
{
    if (!has_views_of_a_rule(frame))
        return 1;
    const settings *const with = frame->args;
    const int32_t *const order = frame->view[ORDER].ptr;
    const double *const dx = derivative(frame, X);
    double *const dz = derivative(frame, Z), *const slope = value(frame, ROOM);
    for (int i = 0; i < N; i++) {
        slope[i] = with->tangent_factor * with->scale * value(frame, Y)[i];
        derivative(frame, Y)[i] = slope[i] * dx[order[i]];
        dz[i] = dz[i] * value(frame, X)[i] + value(frame, Z)[i] * dx[i];
    }
    return 0;
}

static int grow_adjoints(const weft_frame *frame)
{
    if (!has_views_of_a_rule(frame))
        return 1;
    const settings *const with = frame->args;
    const int32_t *const order = frame->view[ORDER].ptr;
    double *const dx = derivative(frame, X), *const dz = derivative(frame, Z);
    double *const slope = value(frame, ROOM);
    for (int i = 0; i < N; i++) {
        slope[i] = with->adjoint_factor * with->scale * value(frame, Y)[i];
        dx[order[i]] += slope[i] * derivative(frame, Y)[i];
        dx[i] += value(frame, Z)[i] * dz[i];
        dz[i] *= value(frame, X)[i];
    }
    return 0;
}

static const weft_task grow_tangent = {.cpu = grow_tangents}, grow_adjoint = {.cpu = grow_adjoints};
static const weft_task grow = {
    .name = "grow", .cpu = grow_values, .tangent = &grow_tangent, .adjoint = &grow_adjoint};

/* Later work overwrites all three arrays, so the adjoint must keep what the rule reads. */
static weft_graph *record_growth(const weft_task *task, settings with, int steps,
                                 weft_access (*change)(weft_buffer))
{
    new_subject();
    const weft_buffer order = integers_below(N, N), x = in_and_out(doubles(N));
    const weft_buffer y = in_and_out(doubles(N)), z = in_and_out(doubles(N));
    weft_record_begin(q);
    for (int step = 0; step < steps; step++) {
        weft_submit(q, task, &with, sizeof with, weft_read(x), weft_read(order), weft_write(y),
                    change(z), weft_scratch(N * sizeof(double)));
        mix(x, y, x);
        bend(y);
        bend(z);
    }
    return end_recording();
}

TEST_EVERYWHERE(rules_get_the_values_and_derivatives_of_each_kind_of_access)
{
    CHECK_DERIVATIVES(record_growth(&grow, right, 3, weft_update));
    CHECK_DERIVATIVES(record_growth(&grow, right, 3, weft_commute));
}

TEST_EVERYWHERE(a_rule_gets_zeros_for_an_array_that_depends_on_no_input)
{
    weft_graph *const graph = record_growth(&grow, right, 1, weft_update);
    subject.inputs.dual[0] = subject.inputs.dual[2];
    subject.inputs.count = 1;
    CHECK_DERIVATIVES(graph);
}

TEST_EVERYWHERE(a_rule_gets_zeros_for_an_array_on_which_no_output_depends)
{
    weft_graph *const graph = record_growth(&grow, right, 1, weft_update);
    subject.outputs.count = 1;
    CHECK_DERIVATIVES(graph);
}

TEST_EVERYWHERE(an_adjoint_with_checkpoints_runs_a_task_with_rules_again)
{
    reopen(formatted("tape_memory=%zu", sizeof(double) * N * 20));
    CHECK_DERIVATIVES(record_growth(&grow, right, 12, weft_update));
}

TEST_EVERYWHERE(each_direction_needs_only_its_own_rule)
{
    weft_task task = grow;
    task.adjoint = NULL;
    weft_graph *graph = record_growth(&task, right, 1, weft_update);
    CHECK(tangent_of(graph) != NULL);
    CHECK(adjoint_of(graph) == NULL);
    CHECK_ERROR_SAYS("'grow'");

    task = grow;
    task.tangent = NULL;
    graph = record_growth(&task, right, 1, weft_update);
    CHECK(adjoint_of(graph) != NULL);
    CHECK(tangent_of(graph) == NULL);
    CHECK_ERROR_SAYS("'grow'");
}

TEST(second_derivatives_need_rules_for_the_rules)
{
    weft_graph *const adjoint = adjoint_of(record_growth(&grow, right, 1, weft_update));
    if (!CHECK(adjoint != NULL))
        return;
    const weft_dual x = subject.inputs.dual[0];
    const weft_dual from = {x.value, doubles(N)}, to = {x.derivative, doubles(N)};
    CHECK(weft_graph_tangent(adjoint, &from, 1, &to, 1) == NULL);
    CHECK_ERROR_SAYS("grow");
}

TEST(a_task_with_rules_must_not_write_what_it_reads)
{
    new_subject();
    const weft_buffer order = integers_below(N, N), x = in_and_out(doubles(N + 1)), z = doubles(N);
    weft_graph *const graph = RECORD(weft_submit(
        q, &grow, &right, sizeof right, weft_read(part(x, 0, N)), weft_read(order),
        weft_write(part(x, 1, N + 1)), weft_update(z), weft_scratch(N * sizeof(double))));
    CHECK(tangent_of(graph) == NULL);
    CHECK_ERROR_SAYS("'grow'");
    CHECK(adjoint_of(graph) == NULL);
    CHECK_ERROR_SAYS("'grow'");
}

/* Also checks that the call restores the values and the derivatives. */
static weft_status check_by_library(weft_graph *graph, weft_derivative_errors *errors)
{
    const dual_list *const in = &subject.inputs, *const out = &subject.outputs;
    put_list(in, DERIVATIVES, random_reals(reals_in_list(in), -1, 1));
    put_list(out, DERIVATIVES, random_reals(reals_in_list(out), -1, 1));
    const reals of_inputs = get_list(in, DERIVATIVES), of_outputs = get_list(out, DERIVATIVES);
    const snapshot before = take_snapshot();
    const weft_status status =
        weft_graph_check_derivatives(q, graph, in->dual, in->count, out->dual, out->count, errors);
    CHECK(buffers_match(&before, 0));
    CHECK_SAME(get_list(in, DERIVATIVES), of_inputs);
    CHECK_SAME(get_list(out, DERIVATIVES), of_outputs);
    return status;
}

TEST_EVERYWHERE(the_check_passes_right_rules)
{
    weft_graph *const graph = record_growth(&grow, right, 2, weft_update);
    weft_derivative_errors errors = {NAN, NAN};
    CHECK_OK(check_by_library(graph, &errors));
    CHECK(errors.tangent < 1e-6 && errors.adjoint < 1e-11);
    CHECK_OK(check_by_library(graph, NULL));
}

TEST_EVERYWHERE(the_check_finds_rules_that_agree_but_are_wrong)
{
    weft_graph *const graph = record_growth(&grow, (settings){0.5, 1.05, 1.05}, 1, weft_update);
    weft_derivative_errors errors = {NAN, NAN};
    CHECK_INVALID(check_by_library(graph, &errors));
    CHECK_ERROR_SAYS("tangent");
    CHECK(errors.tangent > 1e-4 && errors.adjoint < 1e-11);
}

TEST_EVERYWHERE(the_check_finds_a_wrong_adjoint)
{
    weft_graph *const graph = record_growth(&grow, (settings){0.5, 1, 1.05}, 1, weft_update);
    weft_derivative_errors errors = {NAN, NAN};
    CHECK_INVALID(check_by_library(graph, &errors));
    CHECK_ERROR_SAYS("adjoint");
    CHECK(errors.tangent < 1e-6 && errors.adjoint > 1e-5);
}

TEST_EVERYWHERE(the_check_fails_for_a_rule_that_gives_nan)
{
    CHECK_INVALID(
        check_by_library(record_growth(&grow, (settings){0.5, NAN, 1}, 1, weft_update), NULL));
    CHECK_INVALID(
        check_by_library(record_growth(&grow, (settings){0.5, 1, NAN}, 1, weft_update), NULL));
}

TEST_EVERYWHERE(the_check_allows_for_the_rounding_of_floats_and_restores_other_buffers)
{
    new_subject();
    const weft_buffer x = floats(40), count = integers_below(N, 9);
    input(part(x, 3, 30));
    output(part(x, 10, 40));
    CHECK_OK(check_by_library(
        RECORD(weft_inclusive_scan(q, x, x, WEFT_ADD), kernel_add(q, count, 1)), NULL));
}

TEST(the_check_passes_on_the_reason_for_a_refusal)
{
    const weft_task task = {.name = "grow", .cpu = grow_values};
    CHECK_INVALID(check_by_library(record_growth(&task, right, 1, weft_update), NULL));
    CHECK_ERROR_SAYS("'grow'");
}
