/* Staging, pinning, weft_host_alloc, and large gets and puts. */
#include <unistd.h>

#include "../support/fixtures.h"

enum { MEGABYTE = 1 << 18, LARGE = 13 * MEGABYTE + 5 };

/* Adds 1 to the elements of a dense array that are in the box. */
static void raise_box(int32_t *dense, weft_box shape, weft_box box)
{
    for (int64_t n = 0; n < volume(box); n++) {
        int64_t at = 0, stride = 1, rest = n;
        for (int d = box.rank - 1; d >= 0; d--) {
            const int64_t extent = box.dim[d].hi - box.dim[d].lo;
            at += (box.dim[d].lo + rest % extent) * stride;
            rest /= extent;
            stride *= shape.dim[d].hi;
        }
        dense[at]++;
    }
}

static void check_round_trip(weft_box shape, int32_t *host)
{
    weft_box box = shape;
    for (int d = 0; d < box.rank; d++)
        box.dim[d].lo = 1;
    int32_t *const wanted = ramp_memory(volume(shape));
    memcpy(host, wanted, 4 * (size_t)volume(shape));
    raise_box(host, shape, box);
    const weft_buffer from = wrap(host, shape), to = ramp(shape);
    weft_copy(q, weft_slice(to, box), weft_slice(from, box));
    CHECK_ARRAY(to, host, volume(shape));
    weft_copy(q, weft_slice(from, box), weft_slice(wrap(wanted, shape), box));
    CHECK_ARRAY(from, wanted, volume(shape));
    CHECK_EQ(weft_counter(ctx, "bytes_up"), 8 * volume(box));
    CHECK_EQ(weft_counter(ctx, "bytes_down"), 8 * volume(box));
    reopen("");
}

TEST_OFF_CPU(strided_boxes_of_every_rank_are_transferred_from_pinned_and_unpinned_memory)
{
    const weft_box shapes[] = {weft_shape(700001),
                               weft_shape(3, 300007),
                               weft_shape(150001, 2),
                               weft_shape(3, 601, 503),
                               weft_shape(3, 23, 101, 103),
                               weft_shape(3, 4, 3, 5),
                               weft_shape(7, 11, 13, 17, 41),
                               weft_shape(3, 7, 11, 13, 17, 19)};
    for (size_t k = 0; k < COUNT_OF(shapes); k++) {
        const size_t bytes = 4 * (size_t)volume(shapes[k]);
        int32_t *const pinned = weft_host_alloc(ctx, bytes);
        check_round_trip(shapes[k], scratch(bytes));
        check_round_trip(shapes[k], pinned);
        CHECK_OK(weft_host_free(pinned));
    }
}

TEST_EVERYWHERE(planes_a_power_of_two_apart_are_padded_and_keep_their_values)
{
    const weft_box shape = weft_shape(3, 128, 1024);
    int32_t *const wanted = ramp_memory(volume(shape));
    const weft_buffer x = zeros(shape), y = zeros(shape);
    CHECK_OK(weft_put(x, wanted));
    for (int trip = 0; trip < 4; trip++) { /* enough to trigger pinning */
        weft_copy(q, y, x);
        const weft_box box = weft_span(trip % 3, 3, trip, 128 - trip, 2 * trip, 1024);
        task_add(weft_queue_create(ctx, "cpu", 0), weft_slice(y, box), 1);
        raise_box(wanted, shape, box);
        weft_copy(q, x, y);
        CHECK_ARRAY(x, wanted, volume(shape));
    }
    weft_view view;
    CHECK_OK(weft_map(x, WEFT_READ, &view));
    CHECK_EQ(view.stride[1], 1040);
    CHECK_EQ(view.stride[0], 129 * 1040);
    CHECK_EQ(((int32_t *)view.ptr)[view_offset(&view, volume(shape) - 1)],
             wanted[volume(shape) - 1]);
    CHECK_OK(weft_unmap(x));
}

typedef struct {
    int32_t words[MEGABYTE + 3];
} huge;

TEST_OFF_CPU(an_element_may_be_larger_than_a_slot)
{
    const int64_t words = MEGABYTE + 3;
    int32_t *const host = ramp_memory(4 * words), *const wanted = ramp_memory(4 * words);
    const weft_buffer x = weft_buffer_wrap(ctx, "x", WEFT_TYPE(huge), weft_shape(2, 2), host);
    weft_copy(q, weft_slice(x, weft_span(0, 2, 0, 1)), weft_slice(x, weft_span(0, 2, 1, 2)));
    CHECK_OK(weft_buffer_release(x));
    memcpy(wanted, wanted + words, sizeof(huge));
    memcpy(wanted + 2 * words, wanted + 3 * words, sizeof(huge));
    CHECK(memcmp(host, wanted, 4 * sizeof(huge)) == 0);
    CHECK_EQ(weft_counter(ctx, "bytes_up"), 2 * sizeof(huge));
}

TEST_SIM(a_staged_transfer_fails_with_any_piece_and_is_made_again)
{
    for (int nth = 1; nth <= 6; nth++) {
        reopen(formatted("split=0,sim_fault=copy:%d", nth));
        const weft_buffer x = ramp(weft_shape(3 * (int64_t)MEGABYTE));
        const weft_buffer y = zeros(weft_buffer_shape(x));
        weft_copy(q, y, x);
        weft_flush(q, y);
        CHECK_STATUS(weft_wait(q), WEFT_ERR_DEVICE);
        if (nth <= 3)
            weft_copy(q, y, x);
        CHECK_ARRAY(y, contents(x), 3 * (int64_t)MEGABYTE);
    }
}

static void there_and_back(weft_buffer x)
{
    kernel_add(q, x, 1);
    task_add(weft_queue_create(ctx, "cpu", 0), x, -1);
}

/* Returns memory that shares its first and last pages with other data. */
static int32_t *unaligned_ramp(int64_t count)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), bytes = 4 * (size_t)count;
    char *const memory = scratch(bytes + 2 * page);
    return memcpy(memory + -(uintptr_t)memory % page + page - 40, ramp_memory(count), bytes);
}

TEST_OFF_CPU(copies_may_straddle_the_ends_of_what_is_pinned)
{
    enum { COUNT = 2 * MEGABYTE + 20 };
    static const int64_t lengths[] = {5, 15, 4000, 40000, MEGABYTE + 100, COUNT};
    reopen("pin=1");
    int32_t *const host = unaligned_ramp(COUNT);
    for (int round = 0; round < 2; round++) {
        const weft_buffer x = wrap(host, weft_shape(COUNT));
        for (int trip = 0; trip < 4; trip++)
            there_and_back(x);
        for (size_t k = 0; k < COUNT_OF(lengths); k++) {
            there_and_back(part(x, 0, lengths[k]));
            there_and_back(part(x, COUNT - lengths[k], COUNT));
        }
        CHECK_OK(weft_buffer_release(x));
        CHECK(memcmp(host, ramp_memory(COUNT), 4 * (size_t)COUNT) == 0);
    }
}

TEST_EVERYWHERE(buffers_made_in_turn_start_far_apart_in_their_pages_and_keep_their_values)
{
    enum { COUNT = MEGABYTE / 4, PAGE = 4096 };
    const int32_t *const wanted = ramp_memory(COUNT);
    uintptr_t before = 0;
    weft_buffer all[17];
    for (size_t k = 0; k < COUNT_OF(all); k++)
        all[k] = zeros(weft_shape(COUNT));
    for (size_t k = 0; k < COUNT_OF(all); k++) {
        CHECK_OK(weft_put(all[k], wanted));
        for (int trip = 0; trip < 3; trip++) /* enough to trigger pinning */
            there_and_back(all[k]);
        CHECK_ARRAY(all[k], wanted, COUNT);
        weft_view view;
        CHECK_OK(weft_map(all[k], WEFT_READ, &view));
        const uintptr_t start = (uintptr_t)view.ptr, apart = (start - before) % PAGE;
        CHECK_EQ(start % 256, 0);
        CHECK(!k || (apart >= PAGE / 4 && apart <= 3 * PAGE / 4));
        before = start;
        CHECK_OK(weft_unmap(all[k]));
        CHECK_OK(weft_buffer_release(all[k]));
    }
}

TEST_OFF_CPU(a_close_may_come_while_memory_is_being_pinned)
{
    for (int round = 0; round < 10; round++) {
        reopen("pin=1");
        int32_t *const host = ramp_memory(MEGABYTE);
        const weft_buffer x = wrap(host, weft_shape(MEGABYTE));
        there_and_back(x);
        kernel_add(q, x, 1);
        weft_flush(q, x);
        CHECK_OK(close_context());
        CHECK_EQ(host[MEGABYTE - 1], MEGABYTE);
    }
}

TEST_OFF_CPU(two_contexts_may_read_memory_that_one_of_them_pins_and_unpins)
{
    const weft_box shape = weft_shape(2 * (int64_t)MEGABYTE);
    const int32_t *const host = unaligned_ramp(volume(shape));
    const char *const options = formatted("device=%s,device_memory=1M,threads=2,pin=1", device);
    weft_context *const contexts[] = {weft_open(options), weft_open(options)};
    weft_buffer copies[2];
    for (int k = 0; k < 2; k++) {
        weft_queue *const queue = weft_queue_create(contexts[k], NULL, 0);
        const weft_buffer x =
            weft_buffer_wrap_const(contexts[k], "x", WEFT_TYPE(int32_t), shape, host, NULL);
        copies[k] = weft_buffer_create(contexts[k], "copy", WEFT_TYPE(int32_t), shape);
        for (int trip = 0; trip < 8; trip++)
            weft_copy(queue, copies[k], x);
    }
    for (int k = 0; k < 2; k++) {
        CHECK_ARRAY(copies[k], host, volume(shape));
        CHECK_OK(weft_close(contexts[k]));
    }
}

TEST_EVERYWHERE(allocated_memory_is_zeroed_and_aligned_and_outlives_its_context)
{
    int32_t *const host = weft_host_alloc(ctx, 4 * (size_t)MEGABYTE + 4);
    CHECK_EQ((uintptr_t)host % (size_t)sysconf(_SC_PAGESIZE), 0);
    for (int32_t round = 1; round <= 3; round++) {
        const weft_buffer x = wrap(host, weft_shape(MEGABYTE + 1));
        kernel_add(q, x, 1);
        there_and_back(x);
        there_and_back(x);
        CHECK_ALL(x, round);
        reopen("");
    }
    CHECK_OK(close_context());
    CHECK_EQ(host[MEGABYTE], 3);
    CHECK_OK(weft_host_free(host));
}

TEST_EVERYWHERE(bad_allocations_and_frees_are_refused)
{
    char *const empty = weft_host_alloc(ctx, 0);
    CHECK(empty != NULL);
    CHECK(!weft_host_alloc(NULL, 1));
    CHECK(!weft_host_alloc(ctx, SIZE_MAX));
    CHECK(!weft_host_alloc(ctx, SIZE_MAX / 2));
    CHECK_ERROR_SAYS("the host has no");
    CHECK_OK(weft_host_free(NULL));
    CHECK_INVALID(weft_host_free(scratch(8)));
    CHECK_INVALID(weft_host_free(empty + 1));
    CHECK_OK(weft_host_free(empty));
    CHECK_INVALID(weft_host_free(empty));
}

TEST_EVERYWHERE(allocated_memory_is_not_freed_while_a_part_of_it_is_wrapped)
{
    int32_t *const host = weft_host_alloc(ctx, 4 * (size_t)MEGABYTE);
    for (int kind = 0; kind < 3; kind++) {
        const weft_box shape = weft_shape(2, 3);
        int32_t *const start = host + MEGABYTE / 2;
        const weft_buffer x =
            kind == 0 ? weft_buffer_wrap(ctx, "held", WEFT_TYPE(int32_t), shape, start)
            : kind == 1
                ? weft_buffer_wrap_const(ctx, "held", WEFT_TYPE(int32_t), shape, start, NULL)
                : weft_buffer_wrap_pitched(ctx, "held", WEFT_TYPE(int32_t), shape, start,
                                           (int64_t[]){10, 1});
        CHECK_INVALID(weft_host_free(host));
        CHECK_ERROR_SAYS("still wrapped by buffer 'held'");
        CHECK_OK(weft_host_free(weft_host_alloc(ctx, 1)));
        CHECK_ALL(x, 0);
        CHECK_OK(weft_buffer_release(x));
    }
    CHECK_OK(weft_host_free(host));
}

static int32_t *inherited;

static int use_and_free(void)
{
    CHECK_EQ(inherited[0]++, 7);
    return weft_host_free(inherited) != WEFT_OK;
}

TEST_EVERYWHERE(a_forked_child_has_its_own_copy_of_allocated_memory)
{
    inherited = weft_host_alloc(ctx, 4 * (size_t)MEGABYTE);
    inherited[0] = 7;
    CHECK_EQ(run_in_child(use_and_free), 0);
    inherited[1] = 8;
    const weft_buffer x = wrap(inherited, weft_shape(MEGABYTE));
    kernel_add(q, x, 1);
    CHECK_INTS(part(x, 0, 3), 8, 9, 1);
    CHECK_OK(weft_buffer_release(x));
    CHECK_OK(weft_host_free(inherited));
}

TEST_EVERYWHERE(large_puts_and_gets_keep_to_the_rows_of_a_pitched_slice)
{
    enum { ROWS = 3, WIDTH = LARGE / ROWS, PITCH = WIDTH + 7, COUNT = ROWS * (WIDTH - 1) };
    int32_t *const host = scratch(sizeof(int32_t) * ROWS * PITCH);
    const weft_buffer all = weft_buffer_wrap_pitched(
        ctx, "all", WEFT_TYPE(int32_t), weft_shape(ROWS, WIDTH), host, (int64_t[]){PITCH, 1});
    const weft_buffer x = weft_slice(all, weft_span(0, ROWS, 1, WIDTH));
    const int32_t *const dense = ramp_memory(COUNT + 1);
    CHECK_OK(weft_put(x, dense));
    kernel_add(q, x, 1);
    CHECK_ARRAY(x, dense + 1, COUNT);
    CHECK_OK(weft_buffer_release(all));
    CHECK_EQ(host[PITCH + 1], WIDTH);
    for (int at = WIDTH; at <= PITCH; at++)
        CHECK_EQ(host[at], 0);
}

TEST_EVERYWHERE(a_large_get_fails_with_any_piece_and_leaves_nothing_held)
{
    const weft_buffer x = zeros(weft_shape(LARGE)), end = part(x, LARGE - 1, LARGE);
    weft_view view;
    fill(q, x, 1);
    CHECK_OK(weft_map(end, WEFT_WRITE, &view));
    CHECK_STATUS(read_status(x), WEFT_ERR_DEADLOCK);
    CHECK_STATUS(weft_put(x, ramp_memory(LARGE)), WEFT_ERR_DEADLOCK);
    CHECK_OK(weft_unmap(end));
    task_fail(q, "culprit", weft_write(end));
    CHECK_STATUS(read_status(x), WEFT_ERR_TASK);
    CHECK_ERROR_SAYS("culprit");
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
    fill(q, end, 1);
    kernel_add(q, x, 1);
    CHECK_ALL(x, 2);
}
