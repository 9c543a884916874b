/* What goes wrong on one rank reaches the others as an error. */
#include "ranks.h"

/* clang-format off */
WEFT_KERNEL(smear, (i), (WEFT_IN(int32_t, u, WEFT_NEAR(i, 1)), WEFT_OUT(int32_t, v, i)),
{
    v[i] = u[i - 1] + u[i + 1];
})

WEFT_KERNEL(add_up, (i), (WEFT_IN(int32_t, u, i), WEFT_SUM(int32_t, sum)), { *sum += u[i]; })

WEFT_KERNEL(narrow_rise, (i), (WEFT_IN(int32_t, u, i), WEFT_SUM(int32_t, sum)),
{
    *sum += u[i + 1] - u[i];
})

WEFT_KERNEL(hop, (i), (WEFT_IN(int32_t, by, i), WEFT_IN(int32_t, u, WEFT_NEAR(i, 1)),
                       WEFT_OUT(int32_t, v, i)),
{
    v[i] = u[i + by[i]];
})
/* clang-format on */

static int fail_with_7(const weft_frame *frame)
{
    (void)frame;
    return 7;
}

static const weft_task breaker = {.name = "breaker", .cpu = fail_with_7};

TEST_RANKS(EVERYWHERE, on_few, a_failed_producer_fails_the_receive_and_the_next_message_works)
{
    for (int64_t length = 1; length <= 100000; length *= 100000) {
        const weft_buffer x = zeros(weft_shape(length));
        weft_event received = {0};
        if (rank == 0)
            weft_submit(q, &breaker, NULL, 0, weft_write(x));
        else
            received = weft_mpi_receive(q, x, rank - 1, 0);
        if (rank < ranks - 1)
            weft_mpi_send(q, x, rank + 1, 0);
        int code = 0;
        CHECK_STATUS(weft_event_code(received, &code), rank ? WEFT_ERR_TASK : WEFT_OK);
        CHECK_EQ(code, rank ? 7 : 0);
        CHECK_STATUS(read_status(x), WEFT_ERR_TASK);
        CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
        if (rank)
            CHECK_STRING(weft_error(), "on rank 0, task 'breaker' failed with code 7");
        if (rank == 0)
            fill(q, x, 4);
        weft_mpi_broadcast(q, x, 0);
        CHECK_ALL(x, 4);
    }
}

TEST_RANKS(EVERYWHERE, on_every_count, a_failure_reaches_every_rank_of_a_collective)
{
    for (int64_t length = 1; length <= 100000; length *= 100000) {
        const weft_buffer x = zeros(weft_shape(length)), y = zeros(weft_shape(length));
        if (rank == ranks - 1)
            weft_submit(q, &breaker, NULL, 0, weft_write(x));
        CHECK_STATUS(weft_event_wait(weft_mpi_all_reduce(q, y, x, WEFT_ADD)), WEFT_ERR_TASK);
        CHECK_ERROR_SAYS("breaker");
        CHECK_STATUS(weft_event_wait(weft_mpi_broadcast(q, x, ranks - 1)), WEFT_ERR_TASK);
        CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
    }
}

static weft_status status_of_block(weft_buffer buffer)
{
    weft_view view;
    const weft_status status = weft_mpi_map_block(buffer, WEFT_READ, &view);
    return status == WEFT_OK ? weft_unmap(buffer) : status;
}

TEST_RANKS(EVERYWHERE, on_every_count, a_failure_spreads_with_the_halos_and_overwriting_heals)
{
    const int64_t n = 10 * (int64_t)ranks;
    const weft_buffer u = distributed(weft_shape(n), NULL), v = distributed(weft_shape(n), NULL);
    const weft_buffer sum = zeros(weft_shape(1));
    weft_submit(q, &breaker, NULL, 0, weft_write(part(u, 9, 10)));
    const weft_event step = smear(q, weft_span(1, n - 1), u, v);
    CHECK_STATUS(weft_event_wait(step), rank <= 1 ? WEFT_ERR_TASK : WEFT_OK);
    CHECK_STATUS(status_of_block(v), rank <= 1 ? WEFT_ERR_TASK : WEFT_OK);
    CHECK_STATUS(weft_event_wait(add_up(q, weft_shape(n), v, sum)), WEFT_ERR_TASK);
    CHECK_ERROR_SAYS(rank > 1 ? "on rank 0, task 'breaker'" : "task 'breaker'");
    CHECK_STATUS(read_status(v), WEFT_ERR_TASK);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);

    fill(q, part(u, 9, 10), 1);
    smear(q, weft_span(1, n - 1), u, v);
    add_up(q, weft_shape(n), v, sum);
    CHECK_INTS(sum, ranks > 1 ? 2 : 1);
}

TEST_RANKS(EVERYWHERE, on_few, a_subscript_that_declares_too_little_is_refused_on_every_rank)
{
    const weft_buffer u = distributed_ramp(weft_shape(30), NULL), sum = zeros(weft_shape(1));
    CHECK_REFUSED_WITH(narrow_rise(q, weft_shape(29), u, sum), WEFT_ERR_ACCESS);
    CHECK_ERROR_SAYS("narrow_rise");
    add_up(q, weft_shape(30), u, sum);
    CHECK_INTS(sum, 29 * 30 / 2);
}

TEST_RANKS(EVERYWHERE, on_few, a_guard_that_stops_one_rank_fails_those_that_need_its_results)
{
    const int64_t n = 10 * (int64_t)ranks;
    const weft_buffer by = distributed(weft_shape(n), NULL), v = distributed(weft_shape(n), NULL);
    const weft_buffer u = distributed_ramp(weft_shape(n), NULL), sum = zeros(weft_shape(1));
    fill(q, part(by, 9, 10), 2);
    CHECK_STATUS(weft_event_wait(hop(q, weft_shape(n), by, u, v)),
                 rank ? WEFT_OK : WEFT_ERR_ACCESS);
    CHECK_STATUS(weft_event_wait(add_up(q, weft_shape(n), v, sum)), WEFT_ERR_ACCESS);
    CHECK_ERROR_SAYS("u[11]");
    CHECK_STATUS(weft_wait(q), WEFT_ERR_ACCESS);

    fill(q, part(by, 9, 10), 1);
    hop(q, weft_shape(n), by, u, v);
    add_up(q, weft_shape(n), v, sum);
    CHECK_INTS(sum, (int32_t)(n * (n - 1) / 2 + 1));
}

TEST_RANKS(ON_SIM, on_few, a_device_that_faults_or_is_full_on_one_rank_fails_the_others)
{
    const char *const troubles[] = {"sim_fault=device:2", "sim_fault=alloc:1",
                                    "sim_fault=launch:3"};
    const weft_status statuses[] = {WEFT_ERR_DEVICE, WEFT_ERR_NO_MEMORY, WEFT_ERR_DEVICE};
    for (size_t k = 0; k < COUNT_OF(troubles); k++) {
        reopen(rank == 1 ? troubles[k] : "");
        const weft_buffer u[] = {distributed(weft_shape(9), NULL),
                                 distributed(weft_shape(9), NULL)};
        const weft_buffer sum = zeros(weft_shape(1));
        for (int step = 0; step < 6; step++)
            CHECK_OK(smear(q, weft_span(1, 8), u[step % 2], u[1 - step % 2]).status);
        add_up(q, weft_shape(9), u[0], sum);
        CHECK_STATUS(read_status(sum), statuses[k]);
        if (rank != 1)
            CHECK_ERROR_SAYS("on rank 1, ");
        CHECK_STATUS(close_context(), statuses[k]);
    }
}

TEST_RANKS(ON_CPU, on_few, a_rank_without_its_device_fails_the_others)
{
    weft_queue *const own = weft_queue_create(ctx, rank == 1 ? "sim:9" : "cpu", 0);
    const weft_buffer u[] = {distributed(weft_shape(9), NULL), distributed(weft_shape(9), NULL)};
    for (int step = 0; step < 4; step++)
        smear(own, weft_span(1, 8), u[step % 2], u[1 - step % 2]);
    CHECK_INVALID(read_status(u[0]));
    CHECK_ERROR_SAYS("no device sim:9");
    CHECK_INVALID(close_context());
    CHECK_ERROR_SAYS("no device sim:9");
}

TEST_RANKS(EVERYWHERE, on_pairs, a_message_of_another_size_fails_its_receive)
{
    const int64_t sizes[][2] = {{4, 5}, {5000, 4}, {4, 5000}, {6000, 5000}};
    for (size_t k = 0; k < COUNT_OF(sizes); k++) {
        const weft_buffer x = zeros(weft_shape(sizes[k][rank]));
        rank ? weft_mpi_receive(q, x, 0, 0) : weft_mpi_send(q, x, 1, 0);
        CHECK_STATUS(weft_wait(q), rank ? WEFT_ERR_INVALID : WEFT_OK);
        if (rank)
            CHECK_ERROR_SAYS(formatted("has %d bytes, where rank 1 expects %d",
                                       4 * (int)sizes[k][0], 4 * (int)sizes[k][1]));
    }
}

TEST_RANKS(ON_CPU, on_pairs, a_rank_that_closes_leaves_nobody_waiting)
{
    if (rank == 1) {
        CHECK_INVALID(weft_event_wait(weft_mpi_receive(q, zeros(weft_shape(1)), 0, 0)));
        CHECK_ERROR_SAYS("on rank 0, the context was closed");
        CHECK_INVALID(weft_wait(q));
    }
    for (int64_t length = 1; length <= 100000; length *= 100000) {
        reopen("threads=1");
        if (rank == 0)
            weft_mpi_send(q, zeros(weft_shape(length)), 1, 42);
        CHECK_STATUS(close_context(), rank ? WEFT_ERR_INVALID : WEFT_OK);
        if (rank)
            CHECK_ERROR_SAYS("from rank 0 with tag 42 was never received");
    }
}

TEST_RANKS(ON_CPU, on_few, a_bad_slice_at_the_root_fails_every_rank_that_counts_on_it)
{
    const weft_buffer x = distributed_ramp(weft_shape(9), NULL), wrong = zeros(weft_shape(8));
    CHECK_STATUS(weft_event_wait(weft_mpi_gather(q, wrong, x, 1)),
                 rank == 1 ? WEFT_ERR_INVALID : WEFT_OK);
    CHECK_INTS(x, 0, 1, 2, 3, 4, 5, 6, 7, 8);
    CHECK_INVALID(weft_event_wait(weft_mpi_scatter(q, x, wrong, 1)));
    CHECK_ERROR_SAYS("weft_mpi_scatter has a bad slice at the root");
    CHECK_ERROR_SAYS("differ in shape");
    CHECK_INVALID(weft_wait(q));
}

TEST_RANKS(ON_CPU, on_few, ranks_that_make_different_calls_are_told_so_and_can_go_on)
{
    const bool is_odd_one = rank == ranks - 1;
    reopen(rank ? "threads=2" : "threads=2,check=1");
    const weft_buffer u = distributed_ramp(weft_shape(9), NULL),
                      v = distributed(weft_shape(9), NULL);
    CHECK_REFUSED(smear(q, weft_span(1, is_odd_one ? 7 : 8), u, v));
    CHECK_ERROR_SAYS("the ranks make different calls: rank 0 makes kernel 'smear' over [1, 8)");
    CHECK_ERROR_SAYS(formatted("but rank %d makes kernel 'smear' over [1, 7)", ranks - 1));
    CHECK_REFUSED(is_odd_one ? smear(q, weft_span(1, 8), v, u) : smear(q, weft_span(1, 8), u, v));
    CHECK_REFUSED(kernel_add(q, u, is_odd_one ? -3 : 4));
    CHECK_ERROR_SAYS("= -3");
    CHECK_REFUSED(is_odd_one ? fill(q, u, 1) : weft_copy(q, v, u));
    CHECK_REFUSED(weft_mpi_broadcast(q, zeros(weft_shape(1)), is_odd_one));
    CHECK_ERROR_SAYS("with root 1");
    CHECK_REFUSED(smear(q, weft_span(1, is_odd_one ? 10 : 8), u, v));
    CHECK_ERROR_SAYS("that is refused: over the range [1, 10)");
    CHECK_INVALID(read_status(part(u, 0, 1 + is_odd_one)));
    CHECK_INVALID(distributed(weft_shape(9 + is_odd_one), NULL).status);
    CHECK_ERROR_SAYS("weft_mpi_buffer_create");

    smear(q, weft_span(1, 8), u, v);
    weft_mpi_broadcast(q, zeros(weft_shape(1)), 0);
    CHECK_INTS(v, 0, 2, 4, 6, 8, 10, 12, 14, 0);

    for (int k = 0; k < 2 && is_odd_one; k++)
        CHECK_INVALID(fill(q, u, 1).status);
    CHECK_INVALID(close_context());
    CHECK_ERROR_SAYS("rank 0 makes weft_close, but rank");
}

TEST_RANKS(ON_CPU, on_few, an_open_that_fails_on_one_rank_fails_on_all)
{
    CHECK(!weft_mpi_open(comm, rank == 1 ? "speed=9" : NULL));
    CHECK_ERROR_SAYS("unknown option 'speed'");
    if (rank != 1)
        CHECK_ERROR_SAYS("on rank 1");
    CHECK(!weft_mpi_open(MPI_COMM_NULL, NULL));
    CHECK(!weft_queue_create(NULL, NULL, 0));
    CHECK_ERROR_SAYS("MPI_COMM_NULL");
}
