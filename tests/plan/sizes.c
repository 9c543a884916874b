/* Extreme sizes and counts. Cases that take gigabytes or many seconds need WEFT_TEST_THOROUGH=1,
 * and otherwise use smaller counts. Times are printed, but not checked. */
#include <malloc.h>
#include <stdlib.h>
#include <time.h>

#include "../support/fixtures.h"

#define BEYOND_32_BITS ((INT64_C(1) << 32) + 12345)

/* clang-format off */
WEFT_KERNEL(count_indices, (i), (WEFT_SUM(uint64_t, total), WEFT_MAX(int64_t, last)),
{
    *total += (uint64_t)i;
    if (i > *last)
        *last = i;
})

WEFT_KERNEL(count_pairs, (i, j), (WEFT_SUM(uint64_t, total)), { *total += (uint64_t)(i + j); })

WEFT_KERNEL(mark_bytes, (i), (WEFT_OUT(uint8_t, x, i)), { x[i] = (uint8_t)(i >> 25); })

WEFT_KERNEL(add_bytes, (i), (WEFT_IN(uint8_t, x, i), WEFT_SUM(int64_t, total)), { *total += x[i]; })

WEFT_KERNEL(add_up, (i), (WEFT_IN(int32_t, x, i), WEFT_SUM(int32_t, total)), { *total += x[i]; })
/* clang-format on */

static bool is_thorough(void)
{
    const char *const setting = getenv("WEFT_TEST_THOROUGH");
    return setting && strcmp(setting, "1") == 0;
}

static bool is_left_out(void)
{
    if (!is_thorough())
        skip_case("it is long: run make check-sizes");
    return !is_thorough();
}

static int64_t random_below(int64_t limit)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)(state >> 16) % limit;
}

/* The calling thread's processor time, and the size of the heap. */
typedef struct {
    double seconds, bytes;
} cost;

static cost cost_so_far(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (cost){(double)now.tv_sec + (double)now.tv_nsec / 1e9, (double)mallinfo2().uordblks};
}

static cost show_cost(cost start, int64_t count, const char *what)
{
    const cost now = cost_so_far();
    const cost each = {(now.seconds - start.seconds) / (double)count,
                       (now.bytes - start.bytes) / (double)count};
    note("%lld %s: %.2f us each, and %.1f MiB in all", (long long)count, what, each.seconds * 1e6,
         (now.bytes - start.bytes) / (1 << 20));
    return each;
}

TEST_EVERYWHERE(empty_buffers_go_through_every_call)
{
    const weft_buffer x = zeros(weft_shape(0)), y = wrap(NULL, weft_shape(0));
    const weft_buffer flat = zeros(weft_shape(5, 0)), total = ramp(weft_shape(2));
    weft_view view;
    CHECK_OK(weft_record_begin(q));
    kernel_double(q, x, y);
    weft_graph *const graph = weft_record_end(q);
    const weft_event events[] = {kernel_double(q, x, y),
                                 kernel_add(q, flat, 1),
                                 task_add(q, y, 1),
                                 fill(q, flat, 1),
                                 weft_copy(q, x, y),
                                 weft_prefetch(q, x),
                                 weft_flush(q, flat),
                                 weft_sort(q, x),
                                 weft_inclusive_scan(q, x, y, WEFT_ADD),
                                 weft_replay(q, graph),
                                 add_up(q, weft_shape(0), x, part(total, 1, 2))};
    for (size_t k = 0; k < COUNT_OF(events); k++)
        CHECK_OK(weft_event_wait(events[k]));
    CHECK_INTS(total, 0, 0);
    CHECK_OK(weft_get(flat, NULL));
    CHECK_OK(weft_put(y, NULL));
    CHECK_OK(weft_map(flat, WEFT_UPDATE, &view));
    CHECK_EQ(view_volume(&view), 0);
    CHECK_OK(weft_unmap(flat));
    CHECK_OK(weft_buffer_release(y));
}

TEST_EVERYWHERE(indices_and_offsets_beyond_32_bits_are_kept)
{
    const int64_t first = BEYOND_32_BITS - 100;
    const weft_buffer x = weft_buffer_create(ctx, "x", WEFT_TYPE(uint8_t), weft_shape(first + 100));
    const weft_buffer total = weft_buffer_create(ctx, "total", WEFT_TYPE(int64_t), weft_shape(1));
    int64_t sum = 0;
    mark_bytes(q, weft_span(first, first + 90), x);
    add_bytes(q, weft_span(first - 10, first + 100), x, total);
    CHECK_OK(weft_get(total, &sum));
    CHECK_EQ(sum, 90 * 128);
}

TEST_EVERYWHERE(more_than_2_to_the_32_indices_each_run_once)
{
    if (is_left_out())
        return;
    const weft_buffer total = weft_buffer_create(ctx, "total", WEFT_TYPE(uint64_t), weft_shape(1));
    const weft_buffer last = weft_buffer_create(ctx, "last", WEFT_TYPE(int64_t), weft_shape(1));
    const uint64_t count = BEYOND_32_BITS, rows = 70001, columns = 65537;
    uint64_t got = 0;
    count_indices(q, weft_shape(count), total, last);
    CHECK_OK(weft_get(total, &got));
    CHECK_EQ(got, (count - 1) / 2 * count);
    CHECK_OK(weft_get(last, &got));
    CHECK_EQ(got, count - 1);
    count_pairs(q, weft_shape(rows, columns), total);
    CHECK_OK(weft_get(total, &got));
    CHECK_EQ(got, rows * columns * ((rows + columns) / 2 - 1));
}

TEST_EVERYWHERE(a_buffer_over_4_gib_is_written_moved_and_read)
{
    if (is_left_out())
        return;
    const weft_box all = weft_shape(BEYOND_32_BITS);
    const weft_buffer x = weft_buffer_create(ctx, "x", WEFT_TYPE(uint8_t), all);
    const weft_buffer total = weft_buffer_create(ctx, "total", WEFT_TYPE(int64_t), weft_shape(1));
    const int64_t marked = (INT64_C(127) * 128 / 2 << 25) + 12345 * 128;
    int64_t sum = 0;
    weft_view view;
    mark_bytes(q, all, x);
    if (!CHECK_OK(weft_map(x, WEFT_UPDATE, &view)))
        return;
    uint8_t *const bytes = view.ptr;
    for (int64_t i = 0; i < BEYOND_32_BITS; i += 4099)
        sum += bytes[i] != (uint8_t)(i >> 25);
    CHECK_EQ(sum, 0);
    bytes[BEYOND_32_BITS - 1]++;
    CHECK_OK(weft_unmap(x));
    add_bytes(q, all, x, total);
    CHECK_OK(weft_get(total, &sum));
    CHECK_EQ(sum, marked + 1);
    weft_fill(q, x, &(uint8_t){3});
    add_bytes(q, all, x, total);
    CHECK_OK(weft_get(total, &sum));
    CHECK_EQ(sum, 3 * BEYOND_32_BITS);
}

static int add_place(const weft_frame *frame)
{
    for (size_t k = 0; k < frame->view_count; k++)
        *(int32_t *)frame->view[k].ptr += (int32_t)k;
    return 0;
}

TEST_EVERYWHERE(a_task_has_10000_accesses_of_one_buffer_or_of_as_many)
{
    enum { COUNT = 10000 };
    static const weft_task task = {.name = "add_place", .cpu = add_place};
    weft_access *const accesses = scratch(COUNT * sizeof *accesses);
    const weft_buffer x = zeros(weft_shape(COUNT));
    for (int apart = 0; apart < 2; apart++) {
        for (int k = 0; k < COUNT; k++)
            accesses[k] = weft_update(apart ? zeros(weft_shape(1)) : part(x, k, k + 1));
        const cost start = cost_so_far();
        for (int round = 0; round < 2; round++)
            CHECK_OK(weft_submit_list(q, &task, NULL, 0, accesses, COUNT).status);
        show_cost(start, 2 * COUNT, apart ? "accesses of buffers" : "accesses of slices");
        for (int k = 0; k < COUNT; k += 99)
            CHECK_INTS(accesses[k].buffer, 2 * k);
    }
}

/* A third of the buffers are created, a third are wrapped, and a third are wrapped with a pitch. */
TEST_EVERYWHERE(many_buffers_are_used_refused_and_released)
{
    const int count = is_thorough() ? 100000 : 3000;
    weft_buffer *const all = scratch((size_t)count * sizeof *all);
    int32_t(*const host)[4] = scratch((size_t)count * sizeof *host);
    const weft_box shape = weft_shape(2, 1);
    const cost start = cost_so_far();
    for (int k = 0; k < count; k++) {
        all[k] = k % 3 ? weft_buffer_wrap_pitched(ctx, "wrapped", WEFT_TYPE(int32_t), shape,
                                                  host[k], (const int64_t[]){k % 3, 1})
                       : zeros(shape);
        kernel_add(q, all[k], k);
    }
    for (int k = 0; k < count; k++)
        CHECK_INVALID(kernel_double(q, all[k], all[k]).status);
    CHECK_INVALID(weft_wait(q));
    CHECK_ALL(all[count - 1], count - 1);
    for (int k = 0; k < count; k += 2)
        CHECK_OK(weft_buffer_release(all[k]));
    show_cost(start, count, "buffers");
    CHECK_OK(close_context());
    for (int k = 0; k < count; k++)
        CHECK(k % 3 == 0 || (host[k][0] == k && host[k][k % 3] == k && host[k][3] == 0));
}

TEST_EVERYWHERE(many_blocks_of_host_memory_are_taken_and_freed)
{
    const int count = is_thorough() ? 20000 : 500;
    void **const blocks = scratch((size_t)count * sizeof *blocks);
    const cost start = cost_so_far();
    for (int k = 0; k < count; k++)
        CHECK((blocks[k] = weft_host_alloc(ctx, 1)) != NULL);
    for (int k = 0; k < count; k++)
        CHECK_OK(weft_host_free(blocks[k]));
    show_cost(start, count, "blocks");
}

/* Adds 1 to each of many boxes of up to 16 elements in each dimension, and does the same to a plain
 * array. */
static void add_to_boxes(weft_box shape, bool slides, int64_t count)
{
    const int64_t width = shape.dim[shape.rank - 1].hi;
    int32_t *const wanted = scratch((size_t)volume(shape) * sizeof *wanted);
    const weft_buffer x = zeros(shape);
    const cost start = cost_so_far();
    for (int64_t done = 1; done <= count; done++) {
        weft_box box = shape;
        for (int64_t d = shape.rank - 1, place = done; d >= 0; place /= shape.dim[d--].hi - 15) {
            const int64_t places = shape.dim[d].hi - 15;
            box.dim[d].lo = slides ? place % places : random_below(places);
            box.dim[d].hi = box.dim[d].lo + (slides ? 16 : 1 + random_below(16));
        }
        const struct weft_interval rows = shape.rank == 2 ? box.dim[0] : weft_shape(1).dim[0];
        for (int64_t i = rows.lo; i < rows.hi; i++)
            for (int64_t j = box.dim[shape.rank - 1].lo; j < box.dim[shape.rank - 1].hi; j++)
                wanted[i * width + j]++;
        kernel_add(q, weft_slice(x, box), 1);
        if (done % 10000 == 0)
            name_progress("boxes", (uint64_t)done);
        if (done != count / 4 && done != count)
            continue;
        const cost each = show_cost(start, done, formatted("boxes of rank %d", shape.rank));
        const double in_flight = 64 << 20; /* does not grow with the count */
        CHECK(!is_thorough() || each.bytes < 2000 + in_flight / (double)done);
    }
    CHECK_ARRAY(x, wanted, volume(shape));
    CHECK_OK(weft_buffer_release(x));
}

static int64_t box_count(void)
{
    return is_thorough() ? 1000000 : 4000;
}

TEST_EVERYWHERE(a_box_slides_a_long_way)
{
    add_to_boxes(weft_shape(box_count() + 16), true, box_count());
    add_to_boxes(is_thorough() ? weft_shape(1024, 1024) : weft_shape(80, 80), true, box_count());
}

TEST_EVERYWHERE(many_random_boxes_add_up)
{
    add_to_boxes(weft_shape(16 * box_count()), false, box_count());
    add_to_boxes(is_thorough() ? weft_shape(4096, 4096) : weft_shape(256, 256), false, box_count());
}

/* The buffer is too large for one allocation, so each box has its own. */
TEST_OFF_CPU(many_random_boxes_add_up_in_allocations_of_their_own)
{
    reopen(is_thorough() ? "device_memory=48M" : "device_memory=512K");
    const weft_box shape = is_thorough() ? weft_shape(4096, 4096) : weft_shape(512, 512);
    add_to_boxes(shape, false, box_count() / 4);
}

TEST_EVERYWHERE(what_is_past_a_limit_is_refused_with_that_limit)
{
    static const weft_task task = {.name = "add_place", .cpu = add_place};
    const weft_buffer total = weft_buffer_create(ctx, "total", WEFT_TYPE(uint64_t), weft_shape(1));
    CHECK_INVALID(zeros(weft_shape(INT64_C(1) << 27, (INT64_C(1) << 27) + 1)).status);
    CHECK_ERROR_SAYS("the limit is 2^56 bytes");
    CHECK_INVALID(zeros(weft_shape(1, 1, 1, 1, 1, 1, 1)).status);
    CHECK_ERROR_SAYS("must have 1 to 6");
    CHECK_REFUSED(count_pairs(q, weft_shape(INT64_C(1) << 31, INT64_C(1) << 31), total));
    CHECK_ERROR_SAYS("the limit is 2^61");
    CHECK_REFUSED(weft_submit(q, &task, &task, ((size_t)1 << 40) + 1));
    CHECK_ERROR_SAYS("the limit is 2^40");
    const weft_access one = weft_read(total);
    CHECK_REFUSED(weft_submit_list(q, &task, NULL, 0, &one, SIZE_MAX));
    CHECK_ERROR_SAYS("the limit is 2^32 - 1");
    CHECK_REFUSED(weft_submit(q, &task, NULL, 0, weft_scratch(((size_t)1 << 56) + 1)));
    CHECK_ERROR_SAYS("the limit is 2^56");

    /* This size is within Weft's limit, but is more memory than any machine has. */
    const weft_buffer vast = zeros(weft_shape(INT64_C(1) << 50));
    CHECK_OK(vast.status);
    CHECK_REFUSED_WITH(kernel_add(q, vast, 1), WEFT_ERR_NO_MEMORY);
    CHECK_REFUSED_WITH(task_add(q, vast, 1), WEFT_ERR_NO_MEMORY);
    CHECK_REFUSED_WITH(weft_sort(q, vast), WEFT_ERR_NO_MEMORY);
}
