/* Even without the option `check`, ranks that make different calls fail, and are told which call
 * differs. */
#include <complex.h>
#include <math.h>

#include "ranks.h"

/* clang-format off */
WEFT_COMMON(typedef struct { int8_t factor; int32_t offset; } padded;)

WEFT_KERNEL(number, (i), (WEFT_VALUE(int32_t, step), WEFT_OUT(int32_t, x, i)),
{
    x[i] = step * (int32_t)i;
})

WEFT_KERNEL(rise, (i), (WEFT_IN(int32_t, x, WEFT_NEAR(i, 1)), WEFT_SUM(int32_t, sum)),
{
    *sum += x[i + 1] - x[i];
})

WEFT_KERNEL(sum_of, (i), (WEFT_IN(int32_t, x, i), WEFT_SUM(int32_t, sum)), { *sum += x[i]; })

WEFT_HOST_KERNEL(mixed, (i),
                 (WEFT_VALUE(padded, p), WEFT_VALUE(double, real), WEFT_VALUE(long double, wide),
                  WEFT_VALUE(double _Complex, z), WEFT_VALUE(void *, pointer), WEFT_OUT(int32_t, x, i)),
{
    (void)real, (void)wide, (void)z, (void)pointer;
    x[i] = p.factor * (int32_t)i + p.offset;
})
/* clang-format on */

enum { LENGTH = 3001 }; /* With few ranks, a block is too large for one envelope. */

static bool is_last(void)
{
    return rank == ranks - 1;
}

static weft_buffer numbered(void)
{
    const weft_buffer x = distributed(weft_shape(LENGTH), NULL);
    number(q, weft_shape(LENGTH), 1, x);
    return x;
}

/* The get and the close fail on every rank. Their messages name the call of the last rank, and that
 * of another rank. */
static void check_named(weft_buffer result, const char *usual, const char *odd)
{
    for (int32_t pass = 0; pass < 2; pass++) {
        const weft_status status = pass ? close_context() : read_status(result);
        if (ranks == 1) {
            CHECK_OK(status);
            continue;
        }
        CHECK_INVALID(status);
        CHECK_ERROR_SAYS("the ranks make different calls: rank ");
        CHECK_ERROR_SAYS(formatted(" makes %s", usual));
        CHECK_ERROR_SAYS(formatted("but rank %d makes %s", ranks - 1, odd));
    }
}

TEST_RANKS(EVERYWHERE, on_every_count, a_value_that_differs_is_named_many_calls_later)
{
    const weft_buffer x = numbered(), sum = zeros(weft_shape(1));
    number(q, weft_shape(LENGTH), is_last() ? -2 : 1, x);
    for (int32_t k = 0; k < 37; k++)
        kernel_add(q, x, k);
    rise(q, weft_span(1, LENGTH - 1), x, sum);
    check_named(sum, "kernel 'number' over [0, 3001), step = 1,",
                "kernel 'number' over [0, 3001), step = -2,");
    if (ranks > 1)
        CHECK_ERROR_SAYS("as collective call 3");
}

TEST_RANKS(EVERYWHERE, on_few, a_range_that_differs_is_named)
{
    const weft_buffer x = numbered(), sum = zeros(weft_shape(1));
    rise(q, weft_span(1, is_last() ? 2900 : 3000), x, sum);
    check_named(sum, "kernel 'rise' over [1, 3000)", "kernel 'rise' over [1, 2900)");
}

/* On an in-order queue, each rank waits for a message that the other has not sent. */
TEST_RANKS(EVERYWHERE, on_few, two_calls_in_different_orders_are_named)
{
    for (int32_t is_in_order = 0; is_in_order < 2; is_in_order++) {
        reopen("threads=1");
        weft_queue *const queue = weft_queue_create(ctx, NULL, is_in_order ? WEFT_IN_ORDER : 0);
        const weft_buffer x = numbered(), first = zeros(weft_shape(1));
        const weft_buffer second = zeros(weft_shape(1));
        if (is_last())
            sum_of(queue, weft_shape(LENGTH), x, second);
        rise(queue, weft_span(1, LENGTH - 1), x, first);
        if (!is_last())
            sum_of(queue, weft_shape(LENGTH), x, second);
        check_named(first, "kernel 'rise'", "kernel 'sum_of'");
    }
}

TEST_RANKS(EVERYWHERE, on_few, a_get_on_one_rank_is_named)
{
    const weft_buffer x = numbered(), sum = zeros(weft_shape(1));
    if (is_last())
        CHECK_INVALID(read_status(x));
    rise(q, weft_span(1, LENGTH - 1), x, sum);
    check_named(sum, "kernel 'rise'", "weft_get, reading [0, 3001) of 'shared'");
}

TEST_RANKS(EVERYWHERE, on_few, an_amended_value_that_differs_is_named)
{
    const weft_buffer x = distributed(weft_shape(LENGTH), NULL), sum = zeros(weft_shape(1));
    weft_record_begin(q);
    const weft_event numbering = number(q, weft_shape(LENGTH), 1, x);
    rise(q, weft_span(1, LENGTH - 1), x, sum);
    weft_graph *const graph = weft_record_end(q);
    weft_replay_times(q, graph, 3);
    CHECK_INTS(sum, LENGTH - 2);
    barrier();
    number(weft_amend(q, graph, numbering), weft_shape(LENGTH), is_last() ? 5 : 4, x);
    weft_replay(q, graph);
    check_named(sum, "kernel 'number' over [0, 3001), step = 4,",
                "kernel 'number' over [0, 3001), step = 5,");
}

/* No rank sends anything, so only a probe can find the difference. */
TEST_RANKS(ON_CPU, on_pairs, ranks_that_only_wait_for_each_other_are_told_why)
{
    const weft_buffer x = zeros(weft_shape(1));
    weft_mpi_broadcast(q, x, 1 - rank);
    check_named(x, "weft_mpi_broadcast with root 1", "weft_mpi_broadcast with root 0");
}

/* A large send ends only when it is received. */
TEST_RANKS(ON_CPU, on_pairs, ranks_that_only_send_to_each_other_are_told_why)
{
    weft_mpi_broadcast(q, zeros(weft_shape(100000)), rank);
    CHECK_INVALID(close_context());
    CHECK_ERROR_SAYS("rank 0 makes weft_mpi_broadcast with root 0, on 400000 bytes, but rank 1");
}

TEST_RANKS(ON_CPU, on_pairs, a_message_of_the_program_brings_no_data_from_a_rank_that_differs)
{
    const weft_buffer x = distributed(weft_shape(8), NULL), message = zeros(weft_shape(1));
    fill(q, x, rank);
    weft_mpi_send(q, zeros(weft_shape(1)), 1 - rank, 0);
    weft_mpi_receive(q, message, 1 - rank, 0);
    check_named(message, "weft_fill with 0", "weft_fill with 1");
}

TEST_RANKS(ON_CPU, on_few, a_rank_that_closes_too_soon_is_named)
{
    const weft_buffer x = numbered(), sum = zeros(weft_shape(1));
    if (!is_last()) {
        sum_of(q, weft_shape(LENGTH), x, sum);
        check_named(sum, "kernel 'sum_of'", "weft_close");
    } else {
        CHECK_INVALID(close_context());
        CHECK_ERROR_SAYS("makes weft_close, as collective call 3");
    }
}

static const weft_task *task_named(const char *name, weft_body *body)
{
    weft_task *const task = scratch(sizeof *task);
    *task = (weft_task){.name = name, .cpu = body};
    return task;
}

static int do_nothing(const weft_frame *frame)
{
    (void)frame;
    return 0;
}

/* The difference is in the last access, which does not fit in the call's description. */
static void submit_with_many_accesses(weft_buffer x, bool is_odd)
{
    weft_access accesses[100];
    for (size_t k = 0; k < COUNT_OF(accesses); k++)
        accesses[k] = weft_read(part(x, 0, 0));
    accesses[COUNT_OF(accesses) - 1] = weft_write(part(x, 0, 1 + is_odd));
    weft_submit_list(q, task_named("wide", do_nothing), NULL, 0, accesses, COUNT_OF(accesses));
}

/* Makes the nth of several calls that send nothing. Returns text that the description of the
 * differing call must contain. */
static const char *call_without_messages(int32_t nth, weft_buffer x, weft_buffer y, bool is_odd)
{
    const weft_box all = weft_buffer_shape(x);
    const padded p = {1, 0};
    switch (nth) {
    case 0:
        fill(q, is_odd ? y : x, 1);
        return "weft_fill with 1, writing [0, 9) of 'shared' (2)";
    case 1:
        weft_put(part(x, 0, 8 + is_odd), ramp_memory(9));
        return "weft_put, writing [0, 9)";
    case 2:
        distributed(weft_shape(9 + is_odd), NULL);
        return "weft_mpi_buffer_create of 'shared', [0, 10) of int32_t";
    case 3:
        mixed(q, all, p, is_odd ? nextafter(1, 2) : 1, 0, 0, NULL, x);
        return "real = 1.0000000000000002";
    case 4:
        mixed(q, all, p, 0, is_odd ? nextafterl(1, 2) : 1, 0, NULL, x);
        return "wide = 1.000";
    case 5:
        mixed(q, all, p, 0, 0, is_odd ? 1 - 2 * I : 1 + 2 * I, NULL, x);
        return "z = 1-2i";
    case 6:
        weft_submit(q, task_named(is_odd ? "odd\n" : "even", do_nothing), NULL, 0,
                    weft_write(part(x, 0, 1)));
        return "task 'odd\\x0a'";
    case 7:
        weft_inclusive_scan(q, part(x, 0, 1), part(y, 0, 1), is_odd ? WEFT_MAXIMUM : WEFT_ADD);
        return formatted("weft_inclusive_scan with operator %d", WEFT_MAXIMUM);
    case 8:
        if (is_odd)
            fill(q, x, 3);
        return "weft_fill with 3";
    case 9:
        submit_with_many_accesses(x, is_odd);
        return " ..., as collective call 3";
    default:
        return NULL;
    }
}

TEST_RANKS(ON_CPU, on_few, the_close_finds_differences_that_no_message_has_shown)
{
    for (int32_t nth = 0;; nth++) {
        reopen("threads=1");
        const weft_buffer x = distributed(weft_shape(9), NULL),
                          y = distributed(weft_shape(9), NULL);
        const char *const described = call_without_messages(nth, x, y, is_last());
        if (!described)
            break;
        CHECK_OK(weft_wait(q));
        CHECK_INVALID(close_context());
        CHECK_ERROR_SAYS(described);
    }
}

TEST_RANKS(ON_CPU, on_pairs, a_difference_that_is_too_old_to_be_named_still_fails)
{
    const weft_buffer x = distributed(weft_shape(2), NULL);
    fill(q, x, rank);
    for (int32_t k = 0; k < 9000; k++)
        fill(q, part(x, 0, 0), k);
    CHECK_INVALID(read_status(x));
    CHECK_ERROR_SAYS("differ at or before their collective call");
    CHECK_INVALID(close_context());
}

/* The second rank has sent its block and waits in the program's own barrier, so it cannot be asked
 * for its calls until it closes. */
TEST_RANKS(ON_CPU, on_pairs, a_rank_that_does_not_answer_holds_up_the_failure_only_for_a_while)
{
    const weft_buffer x = distributed(weft_shape(2), NULL), all = zeros(weft_shape(2));
    fill(q, x, rank);
    if (rank == 1) {
        CHECK_OK(weft_event_wait(weft_mpi_gather(q, all, x, 0)));
        linger();
    }
    barrier();
    if (rank == 0) {
        CHECK_INVALID(weft_event_wait(weft_mpi_gather(q, all, x, 0)));
        CHECK_ERROR_SAYS("the ranks make different calls");
        CHECK_INVALID(weft_wait(q));
    }
    barrier();
    CHECK_INVALID(close_context());
    CHECK_ERROR_SAYS("rank 0 makes weft_fill with 0");
}

static double nan_with_payload(uint64_t payload)
{
    const uint64_t bits = UINT64_C(0x7ff8) << 48 | payload << 63 | payload;
    double real = 0;
    memcpy(&real, &bits, sizeof real);
    return real;
}

static void differ_in_all_that_may(void)
{
    const weft_box all = weft_shape(9);
    const weft_buffer x =
        weft_mpi_buffer_create(ctx, formatted("x of rank %d", rank),
                               rank ? WEFT_TYPE(int32_t) : WEFT_TYPE(int), all, NULL);
    padded p;
    memset(&p, rank, sizeof p);
    p.factor = 2;
    p.offset = 1;
    mixed(q, all, p, nan_with_payload((uint64_t)rank), rank ? 0.0L : -0.0L, 0, scratch(1), x);
    weft_submit(q, task_named("same", do_nothing), &rank, sizeof rank, weft_read(x),
                weft_scratch((size_t)rank + 1));
    weft_copy(weft_with(q, (weft_policy){.label = formatted("copy %d", rank), .priority = rank}),
              zeros(all), x);

    /* The ranks may differ in work on their own buffers, and one may replay what the others
     * submit. */
    for (int32_t k = 0; k < rank; k++)
        kernel_add(q, zeros(weft_shape(k + 1)), k);
    const weft_buffer sum = part(zeros(weft_shape(rank + 1)), rank, rank + 1);
    if (is_last())
        weft_record_begin(q);
    sum_of(q, all, x, sum);
    if (is_last())
        weft_replay(q, weft_record_end(q));
    CHECK_INTS(sum, 81);

    const weft_buffer shared = rank ? zeros(weft_shape(2, 2)) : ramp(weft_shape(4));
    weft_mpi_broadcast(q, shared, 0);
    CHECK_INTS(shared, 0, 1, 2, 3);
    const weft_buffer total = rank ? shared : zeros(weft_shape(4));
    weft_mpi_all_reduce(q, total, shared, WEFT_ADD);
    CHECK_INTS(total, 0, ranks, 2 * ranks, 3 * ranks);
}

TEST_RANKS(ON_CPU, on_few, ranks_may_differ_in_names_padding_pointers_and_their_own_work)
{
    differ_in_all_that_may();
    const weft_buffer x = numbered();
    weft_view view;
    if (is_last()) {
        weft_prefetch(q, x);
        weft_flush(q, x);
        CHECK_OK(weft_mpi_map_block(x, WEFT_READ, &view));
        CHECK_OK(weft_unmap(x));
    }
    CHECK_ARRAY(x, ramp_memory(LENGTH), LENGTH);
}

/* The first rank runs far ahead of the second, and then waits long enough to send a probe. */
TEST_RANKS(ON_CPU, on_pairs, a_rank_that_is_only_late_is_no_mismatch)
{
    const weft_buffer x = numbered(), sum = zeros(weft_shape(1)), message = zeros(weft_shape(1));
    if (rank == 1)
        weft_mpi_receive(q, message, 0, 0);
    for (int32_t k = 0; k < 20 && rank == 0; k++)
        kernel_add(q, x, 0);
    if (rank == 0) {
        CHECK_STATUS(weft_event_wait_for(sum_of(q, weft_shape(LENGTH), x, sum), 0.8),
                     WEFT_ERR_TIMEOUT);
        weft_mpi_send(q, part(ramp(weft_shape(8)), 7, 8), 1, 0);
    } else {
        CHECK_INTS(message, 7);
        for (int32_t k = 0; k < 20; k++)
            kernel_add(q, x, 0);
        sum_of(q, weft_shape(LENGTH), x, sum);
    }
    CHECK_INTS(sum, LENGTH * (LENGTH - 1) / 2);
}
