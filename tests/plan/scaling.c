/* Costs must grow no faster than the job. Each case blocks its work behind a gate, so that the
 * runtime cannot forget any of it, and then measures memory or counts events. No case measures
 * time. */
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "../support/fixtures.h"

static int do_nothing(const weft_frame *frame)
{
    (void)frame;
    return 0;
}

static const weft_task nothing = {.name = "nothing", .cpu = do_nothing};

static int64_t heap_bytes(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return (int64_t)(heap.uordblks + heap.hblkhd);
}

/* Each job submits about 2 * count tasks on a buffer of `count` elements. */
typedef void job(weft_buffer x, int64_t count);

static void write_each(weft_buffer x, int64_t count)
{
    for (int64_t k = 0; k < count; k++)
        weft_submit(q, &nothing, NULL, 0, weft_write(part(x, k, k + 1)));
}

static void read_all(weft_buffer x, int64_t count)
{
    for (int64_t k = 0; k < count; k++)
        weft_submit(q, &nothing, NULL, 0, weft_read(x));
}

static void writers_then_readers(weft_buffer x, int64_t count)
{
    write_each(x, count);
    read_all(x, count);
}

static void readers_then_writers(weft_buffer x, int64_t count)
{
    read_all(x, count);
    write_each(x, count);
}

static void prefixes(weft_buffer x, int64_t count)
{
    for (int round = 0; round < 2; round++)
        for (int64_t k = 1; k < count; k++)
            weft_submit(q, &nothing, NULL, 0, weft_read(part(x, 0, k)),
                        weft_write(part(x, k, k + 1)));
}

static void windows(weft_buffer x, int64_t count)
{
    for (int64_t k = 0; k < count; k++)
        weft_submit(q, &nothing, NULL, 0, weft_read(part(x, k / 2, k / 2 + count / 2)));
    write_each(x, count);
}

static void writers_between_readers(weft_buffer x, int64_t count)
{
    for (int64_t k = 0; k < count; k++) {
        weft_submit(q, &nothing, NULL, 0, weft_write(part(x, k, k + 1)));
        weft_submit(q, &nothing, NULL, 0, weft_read(x));
    }
}

/* A recorded job is replayed twice. */
static int64_t bytes_held_by(job *submit, int64_t count, bool is_recorded)
{
    reopen("threads=2");
    const weft_buffer x = zeros(weft_shape(count));
    gate *const held = gate_create();
    task_await(weft_queue_create(ctx, "cpu", 0), held, weft_write(x));
    const int64_t before = heap_bytes();
    if (is_recorded)
        CHECK_OK(weft_record_begin(q));
    submit(x, count);
    weft_graph *const graph = is_recorded ? weft_record_end(q) : NULL;
    for (int round = 0; graph && round < 2; round++)
        CHECK_OK(weft_replay(q, graph).status);
    const int64_t bytes = heap_bytes() - before;
    gate_open(held);
    CHECK_OK(weft_wait(q));
    return bytes;
}

/* An edge takes 8 bytes at each of its ends. With an edge for each pair of tasks, a task would hold
 * well over 10,000 bytes here. */
static void check_memory_of(job *submit, bool is_recorded)
{
    enum { COUNT = 3000, MOST_BYTES_OF_A_TASK = 4000 };
    const int64_t tasks = 2 * COUNT * (is_recorded ? 2 : 1);
    const int64_t bytes = bytes_held_by(submit, COUNT, is_recorded);
    note("%lld bytes for each task", (long long)(bytes / tasks));
    if (IS_SANITIZED)
        skip_case("a sanitizer's allocator does not tell the size of the heap");
    else
        CHECK(bytes < MOST_BYTES_OF_A_TASK * tasks);
}

TEST_ON(ON_CPU | ON_SIM, many_readers_of_many_writers_hold_little_memory)
{
    check_memory_of(writers_then_readers, false);
}

TEST_ON(ON_CPU | ON_SIM, many_writers_after_many_readers_hold_little_memory)
{
    check_memory_of(readers_then_writers, false);
}

TEST_ON(ON_CPU | ON_SIM, readers_of_ever_longer_prefixes_hold_little_memory)
{
    check_memory_of(prefixes, false);
}

TEST_ON(ON_CPU | ON_SIM, readers_of_a_wide_sliding_window_hold_little_memory)
{
    check_memory_of(windows, false);
}

TEST_ON(ON_CPU | ON_SIM, writers_between_readers_of_everything_hold_little_memory)
{
    check_memory_of(writers_between_readers, false);
}

TEST_ON(ON_CPU | ON_SIM, replays_of_many_readers_of_many_writers_hold_little_memory)
{
    check_memory_of(writers_then_readers, true);
}

/* ---- Many threads */

enum { THREADS = 200, TASKS_OF_A_THREAD = 20 };

typedef struct {
    pthread_t thread;
    weft_event awaited;
    _Atomic int *waiting;
    int64_t sleeps;
} waiter;

static int64_t sleeps_so_far(void)
{
    struct rusage usage;
    CHECK_EQ(getrusage(RUSAGE_THREAD, &usage), 0);
    return usage.ru_nvcsw;
}

static void *wait_for_event(void *self)
{
    waiter *const own = self;
    const int64_t before = sleeps_so_far();
    ++*own->waiting;
    CHECK_OK(weft_event_wait(own->awaited));
    own->sleeps = sleeps_so_far() - before;
    return NULL;
}

static int compare_sleeps(const void *first, const void *second)
{
    const waiter *const a = first, *const b = second;
    return (a->sleeps > b->sleeps) - (a->sleeps < b->sleeps);
}

/* The tasks end one by one. If each end woke all waiters, or if all waiters polled, a typical
 * thread would go to sleep about a hundred times. */
TEST_ON(ON_CPU | ON_SIM, a_waiting_thread_is_not_woken_for_the_work_of_others)
{
    waiter *const all = scratch(THREADS * sizeof *all);
    gate *gates[THREADS];
    const weft_buffer x = zeros(weft_shape(1));
    _Atomic int waiting = 0;
    for (int k = 0; k < THREADS; k++) {
        gates[k] = gate_create();
        all[k].awaited = task_await(q, gates[k], weft_update(x));
        all[k].waiting = &waiting;
    }
    for (int k = 0; k < THREADS; k++)
        CHECK_EQ(pthread_create(&all[k].thread, NULL, wait_for_event, &all[k]), 0);
    while (waiting < THREADS)
        linger();
    for (int k = 0; k < THREADS; k++) {
        gate_open(gates[k]);
        CHECK_EQ(pthread_join(all[k].thread, NULL), 0);
    }
    qsort(all, THREADS, sizeof *all, compare_sleeps);
    note("the median thread slept %lld times", (long long)all[THREADS / 2].sleeps);
    CHECK(all[THREADS / 2].sleeps < THREADS / 8);
}

static void *submit_and_wait(void *queue)
{
    int32_t got = 0;
    const weft_buffer x = zeros(weft_shape(1));
    weft_event last = {0};
    for (int k = 0; k < TASKS_OF_A_THREAD; k++)
        last = task_add(queue, x, 1);
    CHECK_OK(weft_wait(queue));
    bool is_done = false;
    CHECK_OK(weft_event_query(last, &is_done));
    CHECK(is_done);
    CHECK_OK(weft_get(x, &got));
    CHECK_EQ(got, TASKS_OF_A_THREAD);
    CHECK_OK(weft_buffer_release(x));
    return NULL;
}

/* The queue is blocked at first, so that the threads' waits accumulate. */
static void crowd_into(weft_queue *queue)
{
    pthread_t threads[THREADS];
    gate *const held = gate_create();
    CHECK_OK(
        weft_queue_after(queue, task_await(weft_queue_create(ctx, "cpu", 0), held, unrelated())));
    for (int k = 0; k < THREADS; k++)
        CHECK_EQ(pthread_create(&threads[k], NULL, submit_and_wait, queue), 0);
    linger();
    gate_open(held);
    for (int k = 0; k < THREADS; k++)
        CHECK_EQ(pthread_join(threads[k], NULL), 0);
}

TEST_EVERYWHERE(each_of_many_threads_on_one_queue_waits_for_its_own_work)
{
    crowd_into(q);
}

TEST(each_of_many_threads_on_a_serial_queue_waits_for_its_own_work)
{
    crowd_into(weft_queue_create(ctx, "serial", 0));
}
