/* Sends, receives, broadcasts and all-reduces. */
#include <dlfcn.h>
#include <stdlib.h>

#include "ranks.h"

static const int64_t lengths[] = {0, 1, 992, 993, 100000, 1200000};

static int next_rank(void)
{
    return (rank + 1) % ranks;
}

static int previous_rank(void)
{
    return (rank + ranks - 1) % ranks;
}

static void check_ramp_plus(weft_buffer buffer, int32_t more)
{
    const int64_t count = volume(weft_buffer_shape(buffer));
    int32_t *const wanted = ramp_memory(count);
    for (int64_t n = 0; n < count; n++)
        wanted[n] += more;
    CHECK_ARRAY(buffer, wanted, count);
}

static void pass_round_the_ring(void)
{
    for (size_t k = 0; k < COUNT_OF(lengths); k++) {
        const weft_buffer out = ramp(weft_shape(lengths[k])), in = zeros(weft_shape(lengths[k]));
        kernel_add(q, out, rank);
        weft_mpi_send(q, out, next_rank(), 5);
        kernel_add(q, out, 1000);
        weft_mpi_receive(q, in, previous_rank(), 5);
        kernel_add(q, in, 100);
        check_ramp_plus(in, previous_rank() + 100);
        CHECK_EQ(newly("bytes_sent"), 4 * lengths[k]);
    }
}

TEST_RANKS(EVERYWHERE, on_every_count, messages_take_their_place_in_the_graph)
{
    pass_round_the_ring();
}

static void pass_a_tile(int64_t rows, int64_t columns)
{
    const weft_buffer out = ramp(weft_shape(rows + 2, columns + 3));
    const weft_buffer in = zeros(weft_shape(rows + 5, columns + 1));
    const weft_buffer wanted = zeros(weft_shape(rows + 5, columns + 1));
    const weft_box from = weft_span(1, rows + 1, 2, columns + 2);
    const weft_box to = weft_span(4, rows + 4, 0, columns);
    kernel_add(q, out, 1);
    weft_mpi_send(q, weft_slice(out, from), next_rank(), 0);
    weft_mpi_receive(q, weft_slice(in, to), previous_rank(), 0);
    weft_copy(q, weft_slice(wanted, to), weft_slice(out, from));
    kernel_add(q, in, 1);
    kernel_add(q, wanted, 1);
    CHECK_SAME(int32_t, in, wanted);
}

TEST_RANKS(EVERYWHERE, on_few, slices_with_strides_are_transferred)
{
    pass_a_tile(3, 2);
    pass_a_tile(2000, 1);
    pass_a_tile(30, 400);
}

static bool takes_cuda_memory(void)
{
    int (*query)(void) = NULL;
    *(void **)&query = dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support");
    return query && query() == 1;
}

/* Any MPI can access the memory of a sim device. */
TEST_RANKS(ON_SIM | ON_GPUS, on_few, an_mpi_that_takes_device_memory_is_given_that)
{
    if (strcmp(device, "sim") == 0) {
        setenv("WEFT_MPI_GPU_AWARE", "1", 1);
    } else if (strncmp(device, "cuda", strlen("cuda")) != 0 || !takes_cuda_memory()) {
        skip_case("this MPI takes no CUDA memory");
        return;
    }
    reopen("threads=2");
    unsetenv("WEFT_MPI_GPU_AWARE");
    const weft_buffer out = zeros(weft_shape(50, 100)), in = zeros(weft_shape(50, 100));
    const weft_box tile = weft_span(0, 40, 10, 90);
    fill(q, out, rank);
    weft_mpi_send(q, weft_slice(out, tile), next_rank(), 0);
    weft_mpi_receive(q, weft_slice(in, tile), previous_rank(), 0);
    weft_mpi_broadcast(q, out, 1);
    CHECK_EQ(newly("bytes_down") + newly("bytes_up"), 0);
    CHECK_ALL(weft_slice(in, tile), previous_rank());
    CHECK_ALL(out, 1);
    newly("bytes_sent");
    pass_round_the_ring();
}

/* The first send of each tag becomes ready last, and there is only one worker. */
TEST_RANKS(ON_CPU, on_pairs, messages_meet_by_tag_and_order_and_block_no_worker)
{
    enum { COUNT = 200 };
    reopen("threads=1");
    const weft_buffer x = rank ? zeros(weft_shape(COUNT)) : ramp(weft_shape(COUNT));
    weft_view view;
    if (rank == 0)
        CHECK_OK(weft_map(part(x, 0, 2), WEFT_UPDATE, &view));
    weft_event last = {0};
    for (int k = 0; k < COUNT; k++) {
        const int other = k ^ 1;
        last = rank ? weft_mpi_receive(q, part(x, other, other + 1), 0, other % 2 ? INT32_MAX : 0)
                    : weft_mpi_send(q, part(x, k, k + 1), 1, k % 2 ? INT32_MAX : 0);
    }
    CHECK_OK(weft_event_wait(last));
    CHECK_OK(weft_event_wait(task_set(q, zeros(weft_shape(1)), 1)));
    barrier();
    if (rank == 0)
        CHECK_OK(weft_unmap(part(x, 0, 2)));
    check_ramp_plus(x, 0);
}

TEST_RANKS(EVERYWHERE, on_pairs, a_token_orders_work_on_two_ranks)
{
    const weft_buffer token = weft_token_create(ctx, "go");
    gate *const held = gate_create();
    if (rank == 0)
        task_await(weft_queue_create(ctx, "cpu", 0), held, weft_write(token));
    const weft_event message =
        rank ? weft_mpi_receive(q, token, 0, 0) : weft_mpi_send(q, token, 1, 0);
    CHECK(stays_pending(message));
    barrier();
    gate_open(held);
    CHECK_OK(weft_event_wait(message));
}

static int send_from_a_task(const weft_frame *frame)
{
    return weft_mpi_send(q, *(const weft_buffer *)frame->args, 1, 3).status;
}

TEST_RANKS(ON_CPU, on_pairs, a_task_may_send_and_a_policy_applies)
{
    static const weft_task task = {.name = "sender", .cpu = send_from_a_task};
    const weft_buffer x = rank ? zeros(weft_shape(4)) : ramp(weft_shape(4));
    gate *const held = gate_create();
    const weft_event first = task_await(q, held, unrelated());
    if (rank == 0)
        weft_submit(q, &task, &x, sizeof x);
    else
        CHECK(stays_pending(weft_mpi_receive(
            weft_with(q, (weft_policy){.after = &first, .after_count = 1}), x, 0, 3)));
    gate_open(held);
    CHECK_OK(weft_wait(q));
    check_ramp_plus(x, 0);
}

TEST_RANKS(EVERYWHERE, on_every_count, broadcasts_reach_every_rank_from_every_root)
{
    for (int root = 0; root < ranks; root++) {
        const weft_buffer x = ramp(weft_shape(lengths[(size_t)root % COUNT_OF(lengths)]));
        const weft_buffer column = weft_slice(zeros(weft_shape(2000, 3)), weft_span(0, 2000, 1, 2));
        kernel_add(q, x, rank);
        fill(q, column, rank);
        weft_mpi_broadcast(q, x, root);
        weft_mpi_broadcast(q, column, root);
        check_ramp_plus(x, root);
        CHECK_ALL(column, root);
    }
}

TEST_RANKS(EVERYWHERE, on_every_count, all_reduces_combine_each_element)
{
    for (size_t k = 0; k < COUNT_OF(lengths) - 1; k++) {
        const weft_buffer x = ramp(weft_shape(lengths[k] + 1)),
                          y = zeros(weft_shape(lengths[k] + 1));
        const weft_buffer z = zeros(weft_shape(lengths[k]));
        kernel_add(q, x, rank);
        weft_mpi_all_reduce(q, y, x, WEFT_MAXIMUM);
        weft_mpi_all_reduce(q, x, x, WEFT_MINIMUM);
        fill(q, z, rank + 1);
        weft_mpi_all_reduce(q, z, z, WEFT_ADD);
        check_ramp_plus(y, ranks - 1);
        check_ramp_plus(x, 0);
        CHECK_ALL(z, ranks * (ranks + 1) / 2);
    }
    const weft_buffer table = zeros(weft_shape(5, 4));
    fill(q, table, 2);
    weft_mpi_all_reduce(q, weft_slice(table, weft_span(0, 5, 0, 2)),
                        weft_slice(table, weft_span(0, 5, 2, 4)), WEFT_MULTIPLY);
    CHECK_ALL(weft_slice(table, weft_span(0, 5, 0, 2)), 1 << ranks);
    CHECK_ALL(weft_slice(table, weft_span(0, 5, 2, 4)), 2);
}

/* The long all-reduce uses recursive halving, and the short one does not. */
TEST_RANKS(ON_CPU, on_every_count, an_all_reduce_has_the_same_bits_at_any_length_and_on_every_rank)
{
    enum { LONG = 50001 };
    double *const values = scratch(LONG * sizeof(double));
    for (int64_t n = 0; n < LONG; n++)
        values[n] = 0.1 / (rank + 3);
    double few[] = {values[0], rank == ranks / 2 ? NAN : 1.0};
    const weft_buffer many =
        weft_buffer_wrap(ctx, "many", WEFT_TYPE(double), weft_shape(LONG), values);
    const weft_buffer pair = weft_buffer_wrap(ctx, "few", WEFT_TYPE(double), weft_shape(2), few);
    weft_mpi_all_reduce(q, many, many, WEFT_ADD);
    weft_mpi_all_reduce(q, part(pair, 0, 1), part(pair, 0, 1), WEFT_ADD);
    weft_mpi_all_reduce(q, part(pair, 1, 2), part(pair, 1, 2), WEFT_MINIMUM);
    CHECK_OK(close_context());
    int64_t differing = 0, bits = 0;
    for (int64_t n = 0; n < LONG; n++)
        differing += values[n] != few[0];
    CHECK_EQ(differing, 0);
    CHECK(isnan(few[1]));
    memcpy(&bits, few, sizeof bits);
    CHECK_EQ(total_of(bits % 1000003), ranks * (bits % 1000003));
}

/* Only the receiver touches all of its pages. */
TEST(a_message_above_2_GiB_arrives)
{
    const int64_t bytes = (INT64_C(1) << 31) + 12345, apart = 1000003;
    if (skips_largest_case() || rank > 1)
        return;
    const weft_buffer x = weft_buffer_create(ctx, "x", WEFT_TYPE(uint8_t), weft_shape(bytes));
    for (int64_t at = bytes - 1; at >= 0 && rank == 0; at -= apart)
        CHECK_OK(weft_put(part(x, at, at + 1), &(uint8_t){(uint8_t)(at % 255 + 1)}));
    CHECK_OK(weft_event_wait(rank ? weft_mpi_receive(q, x, 0, 0) : weft_mpi_send(q, x, 1, 0)));
    CHECK_EQ(newly(rank ? "bytes_received" : "bytes_sent"), bytes);
    uint8_t pair[2];
    for (int64_t at = bytes - 1; at > 0 && !case_has_failed(); at -= apart) {
        CHECK_OK(weft_get(part(x, at - 1, at + 1), pair));
        CHECK_EQ(pair[0], 0);
        CHECK_EQ(pair[1], at % 255 + 1);
    }
}

TEST_RANKS(ON_CPU, on_pairs, bad_messages_are_refused)
{
    const weft_buffer x = zeros(weft_shape(8));
    const weft_buffer bytes = weft_buffer_create(ctx, "b", WEFT_TYPE(char), weft_shape(8));
    CHECK_REFUSED(weft_mpi_send(q, x, 2, 0));
    CHECK_ERROR_SAYS("the receiver is 2, and the ranks are 0 to 1");
    CHECK_REFUSED(weft_mpi_receive(q, x, -1, 0));
    CHECK_REFUSED(weft_mpi_receive(q, x, 0, -1));
    CHECK_ERROR_SAYS("tag");
    CHECK_REFUSED(weft_mpi_broadcast(q, x, 7));
    CHECK_REFUSED(weft_mpi_send(q, part(x, 0, 9), 0, 0));
    CHECK_ERROR_SAYS("outside its parent");
    CHECK_REFUSED(weft_mpi_send(q, distributed(weft_shape(8), NULL), 0, 0));
    CHECK_ERROR_SAYS("is distributed");
    CHECK_REFUSED(weft_mpi_all_reduce(q, part(x, 0, 4), part(x, 2, 6), WEFT_ADD));
    CHECK_ERROR_SAYS("overlap");
    CHECK_REFUSED(weft_mpi_all_reduce(q, part(x, 0, 3), part(x, 4, 8), WEFT_ADD));
    CHECK_REFUSED(weft_mpi_all_reduce(q, x, bytes, WEFT_ADD));
    CHECK_REFUSED(weft_mpi_all_reduce(q, bytes, bytes, WEFT_ADD));
    CHECK_ERROR_SAYS("not float, double");
    CHECK_REFUSED(weft_mpi_all_reduce(q, x, x, (weft_operator)9));

    weft_context *const plain = weft_open("threads=1,device=cpu");
    CHECK_INVALID(
        weft_mpi_send(weft_queue_create(plain, NULL, 0), weft_token_create(plain, "t"), 0, 0)
            .status);
    CHECK_ERROR_SAYS("does not come from weft_mpi_open");
    CHECK_INVALID(weft_mpi_buffer_create(plain, "x", WEFT_TYPE(int), weft_shape(1), NULL).status);
    CHECK_INVALID(weft_close(plain));
    CHECK_INVALID(weft_mpi_send(NULL, x, 0, 0).status);
    CHECK_INVALID(close_context());
}

TEST_RANKS(EVERYWHERE, on_pairs, a_receive_holds_up_only_the_steps_of_a_replay_that_need_it)
{
    const weft_buffer out = zeros(weft_shape(4)), in = zeros(weft_shape(4));
    CHECK_OK(weft_record_begin(q));
    kernel_add(q, out, rank + 1);
    kernel_add(q, in, 100);
    weft_graph *const graph = weft_record_end(q);
    weft_mpi_receive(q, in, previous_rank(), 0);
    weft_replay(q, graph);
    weft_mpi_send(q, out, next_rank(), 0);
    CHECK_ALL(in, previous_rank() + 101);
}
