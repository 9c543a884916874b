/* The option `tape_memory`, and the checkpoints that keep an adjoint within it. */
#include <stdatomic.h>

#include "steps.h"

enum { N = 64, STATE_BYTES = N * sizeof(double) };

/* clang-format off */
WEFT_KERNEL(take_slot, (i), (WEFT_INOUT(int32_t, count, WEFT_ALL), WEFT_OUT(int32_t, slot, i)), { slot[i] = count[0]++; })

WEFT_KERNEL(scale_by_slot, (i), (WEFT_IN(int32_t, slot, i), WEFT_INOUT(double, x, i)), { x[i] = sin(x[i] + slot[i]); })
/* clang-format on */

static void limit_tape(size_t bytes)
{
    reopen(formatted("tape_memory=%zu", bytes));
}

/* The array `c` changes but is not active, so a checkpoint must hold more than active values. */
static weft_graph *record_steps(int steps)
{
    new_subject();
    const weft_buffer k = input(doubles(N)), u = in_and_out(doubles(N)), c = doubles(N);
    weft_record_begin(q);
    for (int step = 0; step < steps; step++) {
        const weft_buffer v = temporary(N);
        smooth(u, v);
        bend(c);
        mix(v, c, v);
        mix(v, k, u);
        add_half(v, u);
        bend(u);
        CHECK_OK(weft_buffer_release(v));
    }
    return end_recording();
}

TEST_EVERYWHERE(the_gradient_has_the_same_bits_with_any_limit)
{
    static const size_t states[] = {1000, 60, 20, 9};
    const reals wanted = gradient_by(adjoint_of(record_steps(25)));
    for (size_t k = 0; k < COUNT_OF(states); k++) {
        limit_tape(states[k] * STATE_BYTES);
        weft_graph *const graph = record_steps(25);
        if (!CHECK_SAME(gradient_by(adjoint_of(graph)), wanted) || !CHECK_DERIVATIVES(graph))
            note("the limit is %zu states", states[k]);
    }
}

TEST_EVERYWHERE(ten_thousand_steps_fit_in_the_memory_of_fifty_states)
{
    const int steps = (int)rounds_of(10000);
    const double rate = 1.0 / steps;
    limit_tape(50 * (size_t)STATE_BYTES);
    new_subject();
    const weft_buffer x = in_and_out(doubles(N));
    weft_graph *const step = RECORD(bend_kernel(q, weft_shape(N), rate, x));
    weft_graph *const graph = RECORD(weft_replay_times(q, step, steps));

    const reals end = get_list(&subject.inputs, VALUES), slope = equal_reals(N, 1);
    for (size_t i = 0; i < N; i++) {
        for (int left = steps; left; left--) {
            slope.at[i] *= 1 - rate * sin(end.at[i]);
            end.at[i] += rate * cos(end.at[i]);
        }
    }
    CHECK_NEAR(apply_adjoint(adjoint_of(graph), equal_reals(N, 1)), slope);
    CHECK_NEAR(get_list(&subject.outputs, VALUES), end);
}

/* Beside the tape there are the state, its two derivatives, and the adjoint's own copy. */
TEST_SIM(the_device_holds_little_more_than_the_limit)
{
    enum { LARGE = 1 << 15, STATES = 8 };
    limit_tape(sizeof(double) * LARGE * STATES);
    new_subject();
    const weft_buffer x = in_and_out(doubles(LARGE));
    weft_graph *const step = RECORD(bend(x));
    apply_adjoint(adjoint_of(RECORD(weft_replay_times(q, step, 60))), equal_reals(LARGE, 1));
    const int64_t states = weft_counter(ctx, "device_bytes_peak") / (LARGE * 8);
    if (!CHECK(states > 0 && states <= STATES + 5))
        note("the device held %d states", (int)states);
}

TEST_EVERYWHERE(linear_steps_need_no_tape)
{
    limit_tape(1);
    new_subject();
    const weft_buffer x = in_and_out(doubles(N)), y = in_and_out(doubles(N));
    weft_graph *const step = RECORD(add_half(x, y), weft_copy(q, x, y));
    CHECK_DERIVATIVES(RECORD(weft_replay_times(q, step, 5)));
}

TEST_EVERYWHERE(a_limit_below_one_step_is_refused_with_one_that_would_do)
{
    limit_tape(STATE_BYTES / 2);
    weft_graph *const graph = record_steps(5);
    CHECK(tangent_of(graph) != NULL);
    CHECK(adjoint_of(graph) == NULL);
    CHECK_ERROR_SAYS("tape_memory");
    if (!CHECK_ERROR_SAYS("at least "))
        return;
    limit_tape(least_tape_memory());
    CHECK_DERIVATIVES(record_steps(5));
}

static int draw_noise(const weft_frame *frame)
{
    const int drawn = atomic_fetch_add(*(atomic_int *const *)frame->args, 1);
    for (int i = 0; i < N; i++)
        ((double *)frame->view[0].ptr)[i] = sin(drawn + i);
    return 0;
}

static weft_graph *record_noisy_steps(int steps, atomic_int *runs)
{
    static const weft_task task = {.name = "noise", .cpu = draw_noise};
    new_subject();
    const weft_buffer x = in_and_out(doubles(N)), noise = doubles(N);
    weft_record_begin(q);
    for (int step = 0; step < steps; step++) {
        weft_submit(q, &task, &runs, sizeof(atomic_int *), weft_write(noise));
        mix(x, noise, x);
    }
    return end_recording();
}

TEST_EVERYWHERE(a_task_with_no_rule_never_runs_twice)
{
    atomic_int *const runs = scratch(sizeof *runs);
    gradient_by(adjoint_of(record_noisy_steps(30, runs)));
    CHECK_EQ(atomic_load(runs), 30);

    limit_tape(8 * (size_t)STATE_BYTES);
    CHECK(adjoint_of(record_noisy_steps(30, runs)) == NULL);
    CHECK_ERROR_SAYS("'noise'");
    CHECK_ERROR_SAYS("tape_memory");
}

TEST_EVERYWHERE(a_kernel_that_uses_an_atomic_update_never_runs_twice)
{
    limit_tape(8 * (size_t)STATE_BYTES);
    new_subject();
    const weft_buffer x = in_and_out(doubles(N));
    const weft_buffer count = integers_below(1, 1), slot = integers_below(N, 1);
    const weft_box all = weft_shape(N);
    weft_graph *const step = RECORD(take_slot(q, all, count, slot), scale_by_slot(q, all, slot, x));
    CHECK(adjoint_of(RECORD(weft_replay_times(q, step, 30))) == NULL);
    CHECK_ERROR_SAYS("'take_slot'");
    CHECK_ERROR_SAYS("tape_memory");
}
