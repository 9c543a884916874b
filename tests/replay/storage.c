/* What a replay keeps in memory: temporaries that share it, and stores that are dropped. */
#include "../support/numbers.h"
#include "../support/recording.h"

enum { N = 5000 };

/* clang-format off */
WEFT_KERNEL(bent, (i), (WEFT_OUT(int32_t, y, i), WEFT_IN(int32_t, x, i)), { y[i] = x[i] + 100; })
WEFT_KERNEL(add_to, (i), (WEFT_INOUT(int32_t, y, i), WEFT_IN(int32_t, x, i)), { y[i] = (y[i] + x[i]) % 100003; })
WEFT_KERNEL(behind, (i), (WEFT_OUT(int32_t, y, i), WEFT_IN(int32_t, x, WEFT_NEAR(i, 1))),
{
    y[i] = i ? x[i - 1] : -1;
})
/* clang-format on */

/* Each temporary feeds a stencil, so it needs memory. Two of them are alive at a time. */
TEST_EVERYWHERE(temporaries_whose_lives_do_not_overlap_share_memory)
{
    enum { COUNT = 1 << 16, STEPS = 20 };
    const weft_box all = weft_shape(COUNT);
    for (int times = 1; times <= 4; times += 3) {
        reopen("cache_block=16K");
        const weft_buffer x = ramp(all);
        CHECK_OK(weft_record_begin(q));
        weft_buffer last = x;
        for (int step = 0; step < STEPS; step++) {
            const weft_buffer next = zeros(all);
            behind(q, all, next, last);
            CHECK(!step || weft_buffer_release(last) == WEFT_OK);
            last = next;
        }
        behind(q, all, x, last);
        CHECK_OK(weft_buffer_release(last));
        weft_replay_times(q, end_recording(), times);
        const int32_t shift = times * (STEPS + 1);
        CHECK_ALL(part(x, 0, shift), -1);
        CHECK_ARRAY(part(x, shift, COUNT), ramp_memory(COUNT), COUNT - shift);
        CHECK(weft_counter(ctx, "device_bytes_peak") <= 3 * 4 * COUNT);
    }
}

/* The first temporary dies in the fusion in which the second is born. */
TEST_EVERYWHERE(temporaries_that_one_fusion_uses_do_not_share)
{
    enum { COUNT = 1 << 16 };
    const weft_box all = weft_shape(COUNT);
    const weft_buffer x = ramp(all), y = zeros(all);
    CHECK_OK(weft_record_begin(q));
    const weft_buffer first = zeros(all), second = zeros(all);
    bent(q, all, first, x);
    behind(q, all, y, first);
    bent(q, all, second, y);
    behind(q, all, x, second);
    CHECK_OK(weft_buffer_release(first));
    CHECK_OK(weft_buffer_release(second));
    weft_replay(q, end_recording());
    CHECK_ARRAY(part(x, 2, COUNT), ramp_memory(COUNT + 200) + 200, COUNT - 2);
}

/* The fusion's store to `t` is dead only if all of `t` is overwritten before any of it is read. */
TEST_EVERYWHERE(a_store_is_dropped_only_if_nothing_can_see_it)
{
    enum { OVERWRITTEN, READ_FIRST, PARTLY_OVERWRITTEN, CASES };
    const weft_box all = weft_shape(N);
    for (int how = 0; how < CASES; how++) {
        const weft_buffer x = ramp(all), y = zeros(all), t = zeros(all), seen = zeros(all);
        CHECK_OK(weft_record_begin(q));
        bent(q, all, t, x);
        add_to(q, all, y, t);
        if (how == READ_FIRST)
            behind(q, all, seen, t);
        fill(q, part(t, 0, N - (how == PARTLY_OVERWRITTEN)), 7);
        weft_replay(q, end_recording());
        CHECK_ARRAY(y, ramp_memory(N + 100) + 100, N);
        CHECK_INTS(part(t, N - 2, N), 7, how == PARTLY_OVERWRITTEN ? N + 99 : 7);
        CHECK_INTS(part(seen, 1, 2), how == READ_FIRST ? 100 : 0);
    }
}

enum { LENGTH = 1 << 14, KEPT = 2, SLOTS = 5, RANDOM_STEPS = 24 };

/* Slots from KEPT on hold temporaries. RENEW replaces one by a new temporary. */
typedef struct {
    enum { BENT, BEHIND, ADD, FILL, TASK, RENEW } kind;
    int to, from;
} step;

static void run_plainly(step one, int32_t (*slots)[LENGTH])
{
    int32_t *const to = slots[one.to], *const from = slots[one.from];
    for (int i = 0; i < LENGTH; i++)
        to[i] = one.kind == BENT     ? from[i] + 100
                : one.kind == BEHIND ? (i ? from[i - 1] : -1)
                : one.kind == ADD    ? (to[i] + from[i]) % 100003
                : one.kind == TASK   ? to[i] + 1
                                     : 7 * (one.kind == FILL);
}

static void record(step one, weft_buffer *slots)
{
    const weft_box all = weft_shape(LENGTH);
    if (one.kind == RENEW) {
        CHECK_OK(weft_buffer_release(slots[one.to]));
        slots[one.to] = zeros(all);
    } else if (one.kind == FILL) {
        fill(q, slots[one.to], 7);
    } else if (one.kind == TASK) {
        task_add(q, slots[one.to], 1);
    } else {
        (one.kind == BENT  ? bent
         : one.kind == ADD ? add_to
                           : behind)(q, all, slots[one.to], slots[one.from]);
    }
}

/* A new temporary is usually written before it is read, since only then may it share. */
static step next_step(uint64_t *random, step before)
{
    static const int kinds[] = {BENT, BENT, BEHIND, BEHIND, BEHIND, ADD, ADD, RENEW, RENEW, RENEW};
    const bool follows_renewal = before.kind == RENEW && next_random(random) % 16;
    const uint64_t dice = next_random(random) % (follows_renewal ? 5 : 42);
    step next = {dice < 40 ? kinds[dice % 10] : dice == 40 ? FILL : TASK, before.to, 0};
    if (next.kind == RENEW)
        next.to = KEPT + (int)(next_random(random) % (SLOTS - KEPT));
    else if (!follows_renewal)
        next.to = (int)(next_random(random) % SLOTS);
    next.from = (next.to + 1 + (int)(next_random(random) % (SLOTS - 1))) % SLOTS;
    return next;
}

TEST_EVERYWHERE(random_recordings_with_many_temporaries_match_plain_loops)
{
    reopen("cache_block=4K");
    int32_t(*const wanted)[LENGTH] = scratch(sizeof(int32_t[SLOTS][LENGTH]));
    weft_buffer slots[SLOTS] = {ramp(weft_shape(LENGTH)), zeros(weft_shape(LENGTH))};
    memcpy(wanted[0], ramp_memory(LENGTH), sizeof wanted[0]);
    /* Each new fusion costs a compilation on a GPU. */
    const int64_t seeds = rounds_of(!strcmp(device, "cpu") || !strcmp(device, "sim") ? 150 : 6);
    for (int64_t seed = 0; seed < seeds && !case_has_failed(); seed++) {
        uint64_t random = (uint64_t)seed;
        step steps[RANDOM_STEPS];
        name_progress("seed", random);
        CHECK_OK(weft_record_begin(q));
        for (int k = 0; k < RANDOM_STEPS; k++) {
            const int first = KEPT + k / 2;
            steps[k] = first < SLOTS ? (step){k % 2 ? BEHIND : RENEW, first, first % KEPT}
                                     : next_step(&random, steps[k - 1]);
            if (first < SLOTS && k % 2 == 0)
                slots[first] = zeros(weft_shape(LENGTH));
            else
                record(steps[k], slots);
        }
        for (int k = KEPT; k < SLOTS; k++)
            CHECK_OK(weft_buffer_release(slots[k]));
        weft_graph *const graph = end_recording();
        const int64_t times = 1 + seed % 4;
        weft_replay_times(q, graph, times);
        weft_graph_destroy(graph);
        for (int64_t k = 0; k < times * RANDOM_STEPS; k++)
            run_plainly(steps[k % RANDOM_STEPS], wanted);
        for (int k = 0; k < KEPT; k++)
            if (!CHECK_ARRAY(slots[k], wanted[k], LENGTH))
                note("the seed is %d", (int)seed);
    }
}
