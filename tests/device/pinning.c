/* Which memory Weft pins, and copies that run while their memory is being pinned or unpinned. */
#include <stdlib.h>
#include <unistd.h>

#include "../support/fixtures.h"

enum { MEGABYTE = 1 << 18, COUNT = 2 * MEGABYTE, ENOUGH_TRIPS = 4 };

/* Returns zeroed memory that shares its first and last pages with other data. */
static int32_t *unaligned_memory(int64_t count)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *const memory = scratch(sizeof(int32_t) * (size_t)count + 2 * page);
    return (int32_t *)(void *)(memory + -(uintptr_t)memory % page + 16);
}

static weft_buffer wrapped_zeros(void)
{
    return wrap(unaligned_memory(COUNT), weft_shape(COUNT));
}

static weft_buffer created_zeros(void)
{
    return zeros(weft_shape(COUNT));
}

/* Adds 2 to each element, with one upload and one download. */
static void there_and_back(weft_buffer x)
{
    kernel_add(q, x, 1);
    task_add(weft_queue_create(ctx, "cpu", 0), x, 1);
}

/* The fourth transfer of the whole buffer starts its pinning. Short transfers follow at once, so
 * that many copies start while the pinning is in progress. */
static void copy_during_pinning(weft_buffer x, int64_t length)
{
    enum { SHORT_TRIPS = 6 };
    const weft_buffer end = part(x, COUNT - length, COUNT);
    task_add(weft_queue_create(ctx, "cpu", 0), x, 1);
    there_and_back(x);
    kernel_add(q, x, 1);
    CHECK_OK(weft_wait(q));
    for (int trip = 0; trip < SHORT_TRIPS; trip++)
        there_and_back(end);
    CHECK_OK(weft_wait(q));
    CHECK_ALL(part(x, 0, COUNT - length), 4);
    CHECK_ALL(end, 4 + 2 * SHORT_TRIPS);
    CHECK_OK(weft_buffer_release(x));
}

static void check_copies_during_pinning(const char *options, weft_buffer (*make)(void))
{
    static const int64_t lengths[] = {3, 4000, 20000, MEGABYTE + 20000};
    for (size_t round = 0; round < 3 * COUNT_OF(lengths) && !case_has_failed(); round++) {
        reopen(options);
        copy_during_pinning(make(), lengths[round % COUNT_OF(lengths)]);
    }
}

TEST_OFF_CPU(a_wrapped_buffer_is_transferred_while_it_is_being_pinned)
{
    check_copies_during_pinning("pin=1,threads=2", wrapped_zeros);
}

TEST_OFF_CPU(a_created_buffer_is_transferred_while_it_is_being_pinned)
{
    check_copies_during_pinning("pin=auto,threads=2", created_zeros);
}

/* The reader's copies are small enough to go to the driver without staging. On sim the link is
 * slow, so that the copies are still running when the other context unpins. */
TEST_OFF_CPU(a_context_copies_memory_that_another_pins_and_unpins)
{
    enum { SMALL = 4000, COPIES = 16 };
    reopen("pin=1,device_memory=1M,threads=2");
    const weft_box shape = weft_shape(COUNT);
    const int32_t *const host = ramp_memory(COUNT);
    weft_context *const other = weft_open(formatted("device=%s,sim_bandwidth=20M", device));
    weft_queue *const reader = weft_queue_create(other, NULL, 0);
    for (int round = 0; round < 4 && !case_has_failed(); round++) {
        const weft_buffer x =
            weft_buffer_wrap_const(ctx, "x", WEFT_TYPE(int32_t), shape, host, NULL);
        const weft_buffer y = created_zeros();
        for (int trip = 0; trip < ENOUGH_TRIPS; trip++)
            weft_copy(q, y, x);
        if (round % 2)
            CHECK_OK(weft_wait(q));
        const weft_buffer same =
            weft_buffer_wrap_const(other, "same", WEFT_TYPE(int32_t), shape, host, NULL);
        const weft_buffer copy = weft_buffer_create(other, "copy", WEFT_TYPE(int32_t), shape);
        for (int64_t k = 1; k <= COPIES; k++)
            weft_copy(reader, part(copy, k * SMALL, (k + 1) * SMALL),
                      part(same, k * SMALL, (k + 1) * SMALL));
        CHECK_OK(weft_buffer_release(x));
        CHECK_OK(weft_wait(reader));
        CHECK_ARRAY(part(copy, SMALL, (COPIES + 1) * SMALL), host + SMALL, COPIES * SMALL);
        CHECK_ARRAY(y, host, COUNT);
        CHECK_OK(weft_buffer_release(same));
        CHECK_OK(weft_buffer_release(copy));
        CHECK_OK(weft_buffer_release(y));
    }
    CHECK_OK(weft_close(other));
}

/* The two buffers of each round share a page, and overlap the pins of the round before. */
TEST_OFF_CPU(neighbours_are_pinned_and_their_memory_is_then_divided_differently)
{
    enum { ALL = 2 * COUNT, ROUNDS = 4 };
    reopen("pin=1,threads=2");
    int32_t *const host = unaligned_memory(ALL);
    for (int64_t round = 0; round < ROUNDS; round++) {
        const int64_t border = COUNT + (round % 2 ? 100001 : -100001);
        const weft_buffer left = wrap(host, weft_shape(border));
        const weft_buffer right = wrap(host + border, weft_shape(ALL - border));
        for (int trip = 0; trip < ENOUGH_TRIPS; trip++) {
            there_and_back(left);
            there_and_back(right);
        }
        CHECK_OK(weft_buffer_release(left));
        CHECK_OK(weft_buffer_release(right));
    }
    CHECK_ALL(wrap(host, weft_shape(ALL)), 2 * ENOUGH_TRIPS * ROUNDS);
}

/* Returns how many bytes the trace says were pinned for a buffer that is transferred often. */
static int64_t bytes_pinned(const char *options, weft_buffer (*make)(void))
{
    char path[] = "/tmp/weft-pinning-XXXXXX";
    FILE *const created = fdopen(mkstemp(path), "w");
    if (!CHECK(created && fclose(created) == 0))
        return -1;
    reopen(formatted("%s,trace=%s", options, path));
    const weft_buffer x = make();
    for (int trip = 0; trip < ENOUGH_TRIPS; trip++)
        there_and_back(x);
    CHECK_ALL(x, 2 * ENOUGH_TRIPS);
    CHECK_OK(close_context());

    FILE *const trace = fopen(path, "r");
    CHECK_EQ(unlink(path), 0);
    if (!CHECK(trace != NULL))
        return -1;
    int64_t bytes = 0;
    for (char line[4096]; fgets(line, sizeof line, trace);) {
        static const char key[] = "\"bytes\":";
        const char *const field = strstr(line, "\"cat\":\"pin\"") ? strstr(line, key) : NULL;
        bytes += field ? strtoll(field + strlen(key), NULL, 10) : 0;
    }
    CHECK_EQ(fclose(trace), 0);
    return bytes;
}

TEST_OFF_CPU(wrapped_memory_is_pinned_only_on_request)
{
    const int64_t page = sysconf(_SC_PAGESIZE);
    CHECK_EQ(bytes_pinned("threads=2", wrapped_zeros), 0);
    CHECK_EQ(bytes_pinned("pin=0", wrapped_zeros), 0);
    CHECK_EQ(bytes_pinned("pin=1", wrapped_zeros), COUNT * (int64_t)sizeof(int32_t) - page);
}

TEST_OFF_CPU(a_created_buffer_is_pinned_whole_unless_pinning_is_off)
{
    const int64_t bytes = COUNT * (int64_t)sizeof(int32_t);
    CHECK(bytes_pinned("threads=2", created_zeros) >= bytes);
    CHECK(bytes_pinned("pin=1", created_zeros) >= bytes);
    CHECK_EQ(bytes_pinned("pin=0", created_zeros), 0);
}
