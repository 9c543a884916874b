/* Usage: tsan-program CASE
 * tests/api/process/tsan.sh builds this with ThreadSanitizer, and links it with the uninstrumented
 * library. A case whose name starts with "race" has one race on `contested`. The others have none,
 * and check their results. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <weft.h>

enum { COUNT = 1 << 15, ROWS = 32, TILES = 8, ROUNDS = 6, THREADS = 3, MANY = 3000 };

#define REQUIRE(condition) require(condition, #condition, __LINE__)

static weft_context *ctx;
static weft_queue *q;
static int64_t contested;

static void require(bool holds, const char *text, int line)
{
    if (holds)
        return;
    fprintf(stderr, "line %d: %s does not hold; %s\n", line, text, weft_error());
    _exit(EXIT_FAILURE);
}

WEFT_KERNEL(number, (i), (WEFT_OUT(int64_t, x, i)), { x[i] = i; })
WEFT_KERNEL(add, (i), (WEFT_INOUT(int64_t, x, i), WEFT_VALUE(int64_t, more)), { x[i] += more; })
WEFT_KERNEL(mirror, (i), (WEFT_OUT(int64_t, y, i), WEFT_IN(int64_t, x, WEFT_ALL)),
            { y[i] = x[WEFT_EXTENT(x, 0) - 1 - i]; })
WEFT_KERNEL(total, (i), (WEFT_IN(int64_t, x, i), WEFT_SUM(int64_t, sum)), { *sum += x[i]; })
WEFT_TEAM_KERNEL(level, (i), (WEFT_INOUT(int64_t, x, i, WEFT_ALL)), {
    const int64_t n = WEFT_EXTENT(x, 1);
    WEFT_TEAM_SUM(int64_t, sum, j, 0, n, x[i][j]);
    WEFT_TEAM_FOR(j, 0, n)
    x[i][j] = sum;
})

static weft_buffer create(weft_box shape)
{
    return weft_buffer_create(ctx, "created", WEFT_TYPE(int64_t), shape);
}

static int64_t get_one(weft_buffer buffer, int64_t at)
{
    int64_t value = 0;
    REQUIRE(weft_get(weft_slice(buffer, weft_span(at, at + 1)), &value) == WEFT_OK);
    return value;
}

/* The counter is not in a buffer, so only the order of the tasks protects it. Some tasks take long,
 * so that the tasks move between workers. */
static int count_body(const weft_frame *frame)
{
    int64_t *const counter = *(int64_t *const *)frame->args;
    if (++*counter % 64 < 3)
        usleep(50);
    return 0;
}

static weft_event count(weft_queue *queue, int64_t *counter, weft_access access)
{
    static const weft_task task = {.name = "count", .cpu = count_body};
    return weft_submit(queue, &task, (void *)&counter, sizeof counter, access);
}

/* There are more tasks than nodes, so the nodes are reused. */
static void tasks(void)
{
    int64_t counters[TILES] = {0};
    const weft_buffer tiles = create(weft_shape(TILES));
    for (int64_t k = 0; k < MANY; k++) {
        const int64_t tile = k % TILES;
        count(q, &counters[tile], weft_update(weft_slice(tiles, weft_span(tile, tile + 1))));
    }
    count(q, &counters[0], weft_read(tiles));
    REQUIRE(weft_wait(q) == WEFT_OK && counters[0] == MANY / TILES + 1);
    REQUIRE(counters[TILES - 1] == MANY / TILES);
}

static void orders(void)
{
    int64_t counter = 0;
    const weft_buffer token = weft_token_create(ctx, "token");
    const weft_buffer shared = create(weft_shape(1));
    weft_queue *const in_order = weft_queue_create(ctx, NULL, WEFT_IN_ORDER);
    for (int64_t round = 0; round < ROUNDS; round++) {
        counter = 0;
        weft_event last = {0};
        for (int64_t k = 0; k < 70; k++)
            last = count(in_order, &counter, weft_read(token));
        if (round % 2)
            usleep(5000); /* The planner makes no edge to a task that has finished. */
        REQUIRE(weft_queue_after(q, last) == WEFT_OK);
        for (int64_t k = 0; k < 70; k++)
            count(q, &counter, weft_commute(shared));
        last = count(q, &counter, weft_read(shared));
        for (bool done = false; round % 3 == 0 && !done; usleep(100))
            REQUIRE(weft_event_query(last, &done) == WEFT_OK);
        REQUIRE(round % 3 != 1 || weft_event_wait(last) == WEFT_OK);
        REQUIRE(round % 3 != 2 || weft_wait_for(q, 600) == WEFT_OK);
        REQUIRE(counter == 141);
    }
}

static void kernels(void)
{
    int64_t *const data = calloc(COUNT, sizeof *data);
    const weft_box all = weft_shape(COUNT);
    const weft_buffer x = weft_buffer_wrap(ctx, "x", WEFT_TYPE(int64_t), all, data);
    for (int64_t round = 0; round < ROUNDS; round++) {
        const weft_buffer y = create(all), sum = create(weft_shape(1));
        number(q, all, y);
        add(q, all, y, round);
        mirror(q, all, x, y);
        total(q, all, x, sum);
        REQUIRE(weft_buffer_release(y) == WEFT_OK);
        REQUIRE(get_one(sum, 0) == (int64_t)COUNT * (COUNT - 1) / 2 + round * COUNT);
        REQUIRE(weft_event_wait(weft_flush(q, x)) == WEFT_OK && data[COUNT - 1] == round);
    }
    REQUIRE(weft_buffer_release(x) == WEFT_OK);
    free(data);
}

static void teams(void)
{
    const int64_t one = 1;
    const weft_buffer x = create(weft_shape(ROWS, ROWS));
    weft_fill(q, x, &one);
    for (int64_t round = 0; round < 3; round++)
        level(q, weft_shape(ROWS), x);
    int64_t values[ROWS * ROWS];
    REQUIRE(weft_get(x, values) == WEFT_OK && values[ROWS + 1] == (int64_t)ROWS * ROWS * ROWS);

    int64_t counter = 0;
    for (int64_t k = 0; k < 20; k++)
        count(weft_with(q, (weft_policy){.cores = k % 2 ? WEFT_ALL_CORES : 1}), &counter,
              weft_update(x));
    REQUIRE(weft_wait(q) == WEFT_OK && counter == 20);
}

static void maps(void)
{
    const weft_box all = weft_shape(COUNT);
    const weft_buffer x = create(all), y = create(all);
    int64_t *const values = calloc(COUNT, sizeof *values);
    for (int64_t round = 0; round < ROUNDS; round++) {
        values[1] = round;
        REQUIRE(weft_put(x, values) == WEFT_OK);
        add(q, all, x, 1);
        weft_view view;
        REQUIRE(weft_map(x, WEFT_UPDATE, &view) == WEFT_OK);
        weft_copy(q, y, x);
        ((int64_t *)view.ptr)[1] += 10;
        REQUIRE(weft_unmap(x) == WEFT_OK);
        REQUIRE(get_one(y, 1) == round + 11);
    }
    free(values);
}

static void replays(void)
{
    const weft_box all = weft_shape(COUNT);
    const weft_buffer x = create(all), y = create(all), sum = create(weft_shape(1));
    const weft_buffer token = weft_token_create(ctx, "token");
    int64_t counter = 0;
    REQUIRE(weft_record_begin(q) == WEFT_OK);
    const weft_event step = add(q, all, x, 1);
    mirror(q, all, y, x);
    total(q, all, y, sum);
    for (int64_t k = 0; k < 50; k++)
        count(q, &counter, weft_update(token));
    weft_graph *const graph = weft_record_end(q);
    for (int64_t round = 0; round < ROUNDS; round++) {
        add(weft_amend(q, graph, step), all, x, round);
        count(q, &counter, weft_update(token));
        weft_replay_times(q, graph, 2);
        weft_replay(q, graph);
    }
    REQUIRE(get_one(sum, 0) == 3 * (int64_t)COUNT * ROUNDS * (ROUNDS - 1) / 2);
    REQUIRE(weft_wait(q) == WEFT_OK && counter == (int64_t)ROUNDS * 151);
}

static void patterns(void)
{
    const int64_t length = 8 * (int64_t)COUNT;
    const weft_box all = weft_shape(length);
    const weft_buffer x = create(all), y = create(all);
    number(q, all, x);
    mirror(q, all, y, x);
    weft_sort_by_key(q, y, x);
    weft_inclusive_scan(q, y, y, WEFT_ADD);
    add(q, all, y, 1);
    REQUIRE(get_one(y, length - 1) == length * (length - 1) / 2 + 1 && get_one(x, 0) == length - 1);
}

typedef struct {
    weft_buffer token;
    int64_t *counter;
} common;

static int submit_more(const weft_frame *frame)
{
    const common *const all = frame->args;
    return count(q, all->counter, weft_update(all->token)).status != WEFT_OK;
}

static int fail(const weft_frame *frame)
{
    return (int)frame->view_count;
}

static void *submit_from_thread(void *argument)
{
    static const weft_task nesting = {.name = "nesting", .cpu = submit_more};
    static const weft_task failing = {.name = "failing", .cpu = fail};
    const common *const all = argument;
    weft_queue *const own = weft_queue_create(ctx, NULL, 0);
    for (int64_t round = 0; round < ROUNDS; round++) {
        REQUIRE(weft_trace_begin(ctx, "a round") == WEFT_OK);
        const weft_buffer x = create(weft_shape(ROWS));
        for (int64_t k = 0; k < 100; k++)
            count(own, all->counter, weft_update(all->token));
        weft_submit(own, &nesting, all, sizeof *all);
        number(own, weft_shape(ROWS), x);
        REQUIRE(get_one(x, 7) == 7);
        weft_submit(own, &failing, NULL, 0, weft_update(x));
        REQUIRE(weft_wait(own) == WEFT_ERR_TASK && weft_buffer_release(x) == WEFT_OK);
        REQUIRE(weft_trace_end(ctx) == WEFT_OK);
    }
    REQUIRE(weft_queue_destroy(own) == WEFT_OK);
    return NULL;
}

static void run_threads(void *(*run)(void *), void *argument)
{
    pthread_t started[THREADS];
    for (int64_t k = 0; k < THREADS; k++)
        REQUIRE(pthread_create(&started[k], NULL, run, argument) == 0);
    for (int64_t k = 0; k < THREADS; k++)
        REQUIRE(pthread_join(started[k], NULL) == 0);
}

static void threads(void)
{
    int64_t counter = 0;
    common all = {weft_token_create(ctx, "token"), &counter};
    run_threads(submit_from_thread, &all);
    REQUIRE(weft_wait(q) == WEFT_OK && counter == (int64_t)THREADS * ROUNDS * 101);
}

static void *use_own_context(void *unused)
{
    for (int64_t round = 0; round < 3; round++) {
        weft_context *const own = weft_open(NULL);
        const weft_buffer x = weft_buffer_create(own, "x", WEFT_TYPE(int64_t), weft_shape(ROWS));
        number(weft_queue_create(own, NULL, 0), weft_shape(ROWS), x);
        REQUIRE(get_one(x, 7) == 7 && weft_close(own) == WEFT_OK);
    }
    return unused;
}

static void contexts(void)
{
    run_threads(use_own_context, NULL);
}

/* Two parties access `contested` on different threads, one after the other. They take turns through
 * relaxed atomics, which create no ordering that the sanitizer accepts. */
static _Atomic int32_t turn;

static void await_turn(int32_t wanted)
{
    while (atomic_load_explicit(&turn, memory_order_relaxed) < wanted)
        usleep(100);
}

static void contest(void)
{
    const int32_t own = atomic_fetch_add_explicit(&turn, 1, memory_order_relaxed);
    await_turn(2 + own);
    contested++;
    atomic_fetch_add_explicit(&turn, 1, memory_order_relaxed);
    await_turn(4);
}

static int contest_body(const weft_frame *frame)
{
    contest();
    return (int)frame->view_count;
}

static const weft_task contestant = {.name = "contestant", .cpu = contest_body};

static void race_of_tasks(void)
{
    weft_submit(q, &contestant, NULL, 0);
    weft_submit(q, &contestant, NULL, 0);
}

static void race_with_main(void)
{
    weft_submit(q, &contestant, NULL, 0);
    contest();
}

static void race_in_a_replay(void)
{
    REQUIRE(weft_record_begin(q) == WEFT_OK);
    race_of_tasks();
    weft_replay(q, weft_record_end(q));
}

WEFT_HOST_KERNEL(contest_first, (i), (WEFT_OUT(int64_t, x, i)), {
    contest();
    x[i] = i;
})

static void race_with_a_kernel(void)
{
    contest_first(q, weft_shape(1), create(weft_shape(1)));
    contest();
}

/* The task has long finished when main reads, but main has not waited for it. */
static void race_without_a_wait(void)
{
    const weft_buffer token = weft_token_create(ctx, "token");
    count(q, &contested, weft_update(token));
    while (!*(volatile int64_t *)&contested)
        usleep(20000);
}

int main(int argc, char **argv)
{
#define CASE(name)                                                                                 \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {CASE(tasks),
                 CASE(orders),
                 CASE(kernels),
                 CASE(teams),
                 CASE(maps),
                 CASE(replays),
                 CASE(patterns),
                 CASE(threads),
                 CASE(contexts),
                 CASE(race_of_tasks),
                 CASE(race_with_main),
                 CASE(race_in_a_replay),
                 CASE(race_with_a_kernel),
                 CASE(race_without_a_wait)};
    REQUIRE(argc == 2);
    int32_t matches = 0;
    for (size_t k = 0; k < sizeof cases / sizeof cases[0]; k++) {
        const bool is_correct = strncmp(cases[k].name, "race", 4) != 0;
        if (strcmp(argv[1], cases[k].name) != 0 && !(is_correct && strcmp(argv[1], "correct") == 0))
            continue;
        ctx = weft_open(NULL);
        q = weft_queue_create(ctx, NULL, 0);
        cases[k].run();
        REQUIRE(weft_close(ctx) == WEFT_OK);
        matches++;
    }
    REQUIRE(matches > 0);
    return 0;
}
