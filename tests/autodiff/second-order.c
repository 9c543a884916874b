/* Derivatives of derived graphs. */
#include "steps.h"

enum { N = 9 };

/* clang-format off */
WEFT_KERNEL(iterate, (i), (WEFT_IN(int32_t, from, i), WEFT_IN(double, x, WEFT_ALL), WEFT_OUT(double, y, i)),
{
    double s = 0.2 + x[i] * x[i];
    while (s < 3)
        s *= 1.6 + 0.2 * sin(s * x[from[i]]);
    y[i] = s;
})
/* clang-format on */

/* Returns a graph that writes the gradient of `loss`, which becomes the subject's output. */
static weft_graph *gradient_graph(weft_graph *graph, weft_buffer x, weft_buffer loss)
{
    const weft_dual from = {input(x), output(doubles(N))}, to = {loss, DOUBLES(1)};
    return weft_graph_adjoint(graph, &from, 1, &to, 1);
}

static void check_hessian(weft_graph *adjoint)
{
    if (!CHECK(adjoint != NULL))
        return;
    weft_graph *const tangent = tangent_of(adjoint);
    const snapshot before = take_snapshot();
    run(adjoint);
    const snapshot after = take_snapshot();
    const reals v = random_reals(N, -1, 1), w = random_reals(N, -1, 1);
    restore(&before);
    const reals times_v = apply_tangent(tangent, v);
    CHECK(buffers_match(&after, rounding()));
    CHECK(matches_differences(adjoint, &before, v, times_v));
    restore(&before);
    /* A Hessian is its own transpose. */
    CHECK(is_transposed(v, times_v, w, apply_tangent(tangent, w)));
}

static weft_graph *gradient_of_steps(void)
{
    new_subject();
    const weft_buffer x = doubles(N), v = doubles(N), target = doubles(N), loss = doubles(1);
    weft_record_begin(q);
    for (int step = 0; step < 6; step++) {
        smooth(x, v);
        bend(v);
        weft_copy(q, x, v);
    }
    misfit(x, target, loss);
    return gradient_graph(end_recording(), x, loss);
}

TEST_EVERYWHERE(the_tangent_of_an_adjoint_multiplies_by_the_hessian)
{
    check_hessian(gradient_of_steps());
}

TEST_EVERYWHERE(an_adjoint_with_checkpoints_has_a_tangent)
{
    reopen(formatted("tape_memory=%zu", sizeof(double) * N * 8));
    check_hessian(gradient_of_steps());
}

TEST_EVERYWHERE(loops_gathers_scans_and_sorts_have_second_derivatives)
{
    new_subject();
    const weft_buffer from = integers_below(N, N), x = doubles(N), y = doubles(N);
    const weft_buffer target = doubles(N), loss = doubles(1);
    weft_record_begin(q);
    iterate(q, weft_shape(N), from, x, y);
    weft_sort(q, y);
    weft_inclusive_scan(q, part(y, 0, 3), part(y, 0, 3), WEFT_MULTIPLY);
    misfit(y, target, loss);
    check_hessian(gradient_graph(end_recording(), x, loss));
}

/* Here every adjoint value is zero, but its tangent is not. So a derived kernel that skips work for
 * a zero must not skip the tangent of that work. */
TEST_EVERYWHERE(the_hessian_is_right_where_the_residual_is_exactly_zero)
{
    new_subject();
    const weft_buffer x = doubles_from(new_reals(N)), loss = doubles(1);
    const weft_buffer target = doubles_from(equal_reals(N, 0.3));
    weft_graph *const adjoint = gradient_graph(RECORD(bend(x), misfit(x, target, loss)), x, loss);
    if (!CHECK(adjoint != NULL))
        return;
    const reals direction = random_reals(N, -1, 1);
    CHECK_NEAR(apply_tangent(tangent_of(adjoint), direction), direction);
    CHECK_SAME(get_list(&subject.outputs, VALUES), new_reals(N));
}

TEST_EVERYWHERE(a_tangent_has_derivatives)
{
    new_subject();
    const weft_buffer x = input(doubles(N));
    const weft_dual from = {x, input(doubles(N))}, to = {x, output(doubles(N))};
    weft_graph *const tangent = weft_graph_tangent(RECORD(bend(x), bend(x)), &from, 1, &to, 1);
    if (CHECK(tangent != NULL))
        CHECK_DERIVATIVES(tangent);
}

TEST_EVERYWHERE(an_adjoint_has_an_adjoint)
{
    new_subject();
    const weft_buffer x = doubles(N), target = doubles(N), loss = doubles(1);
    weft_graph *const adjoint = gradient_graph(RECORD(bend(x), misfit(x, target, loss)), x, loss);
    if (CHECK(adjoint != NULL))
        CHECK_DERIVATIVES(adjoint);
}
