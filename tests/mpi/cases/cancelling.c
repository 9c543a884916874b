/* Cancelling on one rank, and stalls that another rank causes. */
#include "../../support/stderr.h"
#include "ranks.h"

/* clang-format off */
WEFT_KERNEL(sides, (i, j),
            (WEFT_IN(int32_t, u, i, WEFT_NEAR(j, 1)), WEFT_OUT(int32_t, v, i, j)),
{
    v[i][j] = u[i][j - 1] + u[i][j + 1];
})

WEFT_KERNEL(add_all, (i, j), (WEFT_IN(int32_t, u, i, j), WEFT_SUM(int32_t, sum)),
{
    *sum += u[i][j];
})
/* clang-format on */

/* The halos of `u` are still transferred, and so are valid for the second launch. */
TEST_RANKS(EVERYWHERE, on_few, one_rank_cancels_and_those_that_need_its_result_hear_of_it)
{
    const int64_t width = 4 * (int64_t)ranks;
    const weft_box shape = weft_shape(4, width), inside = weft_span(0, 4, 1, width - 1);
    const weft_buffer u = distributed(shape, by_columns(2)), v = distributed(shape, by_columns(2));
    const weft_buffer sum = zeros(weft_shape(1));
    gate *const end = gate_create();
    fill(q, u, 1);
    CHECK_OK(weft_wait(q));
    weft_queue_after(q, task_await(weft_queue_create(ctx, "cpu", 0), end, unrelated()));
    const weft_event step = sides(q, inside, u, v);
    const weft_event total = add_all(q, inside, v, sum);
    if (rank == 0)
        weft_queue_cancel(q);
    gate_open(end);
    CHECK_STATUS(weft_event_wait(step), rank ? WEFT_OK : WEFT_ERR_CANCELLED);
    CHECK_STATUS(weft_event_wait(total), WEFT_ERR_CANCELLED);
    CHECK_ERROR_SAYS(rank ? "on rank 0, kernel 'sides' was cancelled" : "'sides' was cancelled");
    CHECK_STATUS(weft_wait(q), WEFT_ERR_CANCELLED);
    sides(q, inside, u, v);
    add_all(q, inside, v, sum);
    CHECK_INTS(sum, (int32_t)(2 * volume(inside)));
}

TEST_RANKS(ON_CPU, on_pairs, a_message_that_is_late_times_out_and_is_named_in_a_stall)
{
    reopen("threads=1,stall=0.05");
    const weft_buffer x = ramp(weft_shape(2));
    stderr_catch *const caught = catch_stderr();
    if (rank == 1) {
        const weft_event received = weft_mpi_receive(q, x, 0, 7);
        task_add(q, x, 1);
        CHECK_STATUS(weft_event_wait_for(received, 0.01), WEFT_ERR_TIMEOUT);
        CHECK(stderr_comes_to_say(caught, "weft: rank "));
        CHECK(stderr_comes_to_say(
            caught, ":   the MPI message from rank 0 with tag 7 has not completed\n"));
        CHECK(stderr_comes_to_say(caught, "task 'add' waits for the MPI message from rank 0"));
    }
    barrier();
    if (rank == 0)
        weft_mpi_send(q, x, 1, 7);
    CHECK_INTS(x, rank, rank + 1);
    CHECK_OK(close_context());
    caught_stderr(caught);
}
