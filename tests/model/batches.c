/* The model test's cases: which programs run, in what contexts, and on how many threads. */
#include <inttypes.h>
#include <pthread.h>

#include "../support/probe/probe.h"
#include "programs.h"

enum { ACTIONS = 150, SPARSE_ACTIONS = 1000, SMALL_ACTIONS = 12 };
enum { BATCH = 4, SMALL_BATCH = 64, MOST_SUBMITTERS = 3, BATCHES_TO_A_NOTE = 8 };
enum {
    PROGRAMS = 48,
    SPARSE_PROGRAMS = 8,
    REGULAR_PROGRAMS = 16,
    SMALL_PROGRAMS = 10 * SMALL_BATCH
};

/* There are few, because on a real GPU each fusion needs a compile. */
enum { REGULAR_PROGRAMS_ON_A_GPU = 2 };

typedef enum {
    MAY_FAIL = 1,
    TIGHT = 2,
    SPARSE = 4,
    REGULAR = 8,
    TILED = 16,
    THREADED = 32,
    CHECKED = 64,
    SMALL_PROGRAM = 128
} style;

typedef struct {
    const batch *of;
    uint64_t first, end, step;
    array *band;
    pthread_t thread;
} submitter;

static style random_style(void)
{
    const bool is_cpu = strcmp(device, "cpu") == 0;
    const int shape = one_in(12)                            ? SPARSE
                      : one_in(is_on_a_real_gpu() ? 60 : 7) ? REGULAR
                      : one_in(6)                           ? TILED
                                                            : 0;
    const int failures = one_in(2) ? MAY_FAIL : 0;
    const int memory = !is_cpu && one_in(3) ? TIGHT : 0;
    return (style)(SMALL_PROGRAM | shape | failures | memory | (one_in(5) ? THREADED : 0));
}

/* Opens the batch's context, sets the model's globals, and returns the context's options. */
static const char *open_batch(batch *made, style how)
{
    sparse = how & SPARSE;
    regular = how & REGULAR;
    tiled = how & TILED;
    small = how & SMALL_PROGRAM;
    *made = (batch){.may_fail = how & MAY_FAIL,
                    .actions = small    ? SMALL_ACTIONS
                               : sparse ? SPARSE_ACTIONS
                                        : ACTIONS};
    made->actions *= small && one_in(10) ? 3 : 1;
    made->rank = (int)random_between(1, !regular && one_in(4) ? WEFT_MAX_RANK : FULL_RANK);
    made->sims = strcmp(device, "cpu") == 0 || one_in(4) ? 0 : (int)random_between(1, 3);
    const int threads = (int)random_between(1, 4);
    const int chunk = regular || one_in(2) ? 0 : (int)random_between(small ? 15 : 5, 200);
    const char *const link =
        one_in(8) ? one_in(2) && !sparse && !regular && !small ? "10M" : "100M" : "0";
    capacity = how & TIGHT ? random_between(5, 12) : 0;
    capacity <<= random_between(8, small ? 10 : 12);
    regular_shape = random_shape(made->rank);
    if (regular && how & TIGHT) /* room for one to five buffers */
        capacity = 2048 + volume(regular_shape) * random_between(4, 20);
    splits = chunk || capacity || *link != '0' || made->sims;
    const int cache_block = 1 << random_between(4, 12);
    const bool fuses = !one_in(8), checks = how & CHECKED || one_in(small ? 40 : 16),
               traces = one_in(20);
    const char *const options =
        formatted("threads=%d,bind=0,sim=%d,chunk=%d,sim_bandwidth=%s,device_memory=%" PRId64
                  ",cache_block=%d,fuse=%d,check=%d,trace=%s",
                  threads, made->sims, chunk, link, capacity, cache_block, fuses, checks,
                  traces ? "/dev/null" : "off");
    reopen(options);
    return options;
}

/* Work that a failed program left in flight still uses that program's memory. */
static void *submit_programs(void *self)
{
    const submitter *const me = self;
    for (uint64_t seed = me->first; seed < me->end && !case_has_failed(); seed += me->step) {
        run_program(me->of, seed, me->band, !me->band && seed + 1 == me->end);
        if (case_has_failed())
            note("a check failed during the program of seed %" PRIu64, seed);
        else
            arena_free();
    }
    return NULL;
}

/* The threads' programs share the tally, and a buffer in which each has its own rows. */
static void submit_together(batch *of, uint64_t first, uint64_t end)
{
    const int64_t count = random_between(2, MOST_SUBMITTERS), rows = regular_shape.dim[0].hi;
    weft_box box = regular_shape;
    box.dim[0].hi *= count;
    const weft_buffer common = weft_buffer_create(ctx, "common", WEFT_TYPE(uint32_t), box);
    tally shared = {q, zeros(weft_shape(3)), 0};
    of->tally = &shared;
    submitter submitters[MOST_SUBMITTERS];
    for (int64_t k = 0; k < count; k++) {
        array *const band = blank_array(regular_shape);
        box.dim[0] = (struct weft_interval){k * rows, (k + 1) * rows};
        band->handle = weft_slice(common, box);
        band->is_band = true;
        submitter *const one = &submitters[k];
        *one = (submitter){of, first + (uint64_t)k, end, (uint64_t)count, band, 0};
        if (!CHECK_EQ(pthread_create(&one->thread, NULL, submit_programs, one), 0))
            abort();
    }
    for (int64_t k = 0; k < count; k++)
        pthread_join(submitters[k].thread, NULL);
    of->tally = NULL;
    if (case_has_failed())
        return;
    CHECK_ALL(shared.buffer, shared.total);
    CHECK_OK(close_context());
    arena_free();
}

/* Every random choice for the batch depends only on the batch's number, so any part of it can be
 * run again. */
static void run_batch(style how, uint64_t number, uint64_t first, uint64_t end)
{
    name_progress("WEFT_TEST_SEED", first);
    seed_random(~(number * 256 + how));
    how = how == SMALL_PROGRAM ? random_style() : how;
    delay_at_random(one_in(4) ? 0 : first + 1);
    batch made;
    const char *const options = open_batch(&made, how);
    LOG("a batch of style %d and rank %d, with %s", how, made.rank, options);
    if (how & THREADED)
        submit_together(&made, first, end);
    else
        submit_programs(&(submitter){&made, first, end, 1, NULL, 0});
    if (case_has_failed())
        note("to repeat it: WEFT_TEST_SEED=%" PRIu64 " WEFT_TEST_PROGRAMS=%" PRIu64
             " (style %d, rank %d, %s)",
             first, end - first, how, made.rank, options);
    else
        free_scratch();
}

static uint64_t usual_count(style how)
{
    if (how == SMALL_PROGRAM)
        return SMALL_PROGRAMS;
    if (how & CHECKED)
        return BATCH;
    if (how & REGULAR && is_on_a_real_gpu())
        return REGULAR_PROGRAMS_ON_A_GPU;
    const int count = how & SPARSE ? SPARSE_PROGRAMS : how & REGULAR ? REGULAR_PROGRAMS : PROGRAMS;
    return (uint64_t)(how & (TIGHT | TILED | THREADED) ? count / 2 : count);
}

static void run_programs(style how)
{
    is_verbose = getenv("WEFT_TEST_VERBOSE");
    const uint64_t size = how == SMALL_PROGRAM ? SMALL_BATCH : BATCH;
    const uint64_t first = setting("WEFT_TEST_SEED", 0);
    const uint64_t end =
        first + setting("WEFT_TEST_PROGRAMS", (uint64_t)rounds_of((int64_t)usual_count(how)));
    weft_context *const idle = ctx; /* keeps the driver from restarting for each batch */
    ctx = NULL;
    for (uint64_t seed = first, next; seed < end && !case_has_failed(); seed = next) {
        if (seed > first && how == SMALL_PROGRAM && seed / size % BATCHES_TO_A_NOTE == 0)
            note("%" PRIu64 " programs passed", seed - first);
        next = (seed / size + 1) * size;
        run_batch(how, seed / size, seed, next < end ? next : end);
    }
    delay_at_random(0);
    CHECK_OK(weft_close(idle));
    if (!case_has_failed())
        note("%" PRIu64 " programs passed", end - first);
}

TEST_EVERYWHERE(small_programs_of_every_style_match_plain_loops)
{
    run_programs(SMALL_PROGRAM);
}

TEST_EVERYWHERE(random_programs_match_plain_loops)
{
    run_programs(0);
}

TEST_EVERYWHERE(random_programs_with_failing_tasks_spoil_and_heal_exactly)
{
    run_programs(MAY_FAIL);
}

TEST_EVERYWHERE(patches_of_large_buffers_match_plain_loops)
{
    run_programs(SPARSE);
}

TEST_EVERYWHERE(patches_of_large_buffers_spoil_and_heal_exactly)
{
    run_programs(SPARSE | MAY_FAIL);
}

TEST_EVERYWHERE(tasks_on_tiles_spoil_and_heal_exactly)
{
    run_programs(TILED | MAY_FAIL);
}

TEST_OFF_CPU(checked_programs_match_plain_loops)
{
    run_programs(CHECKED);
}

TEST_OFF_CPU(programs_in_tight_memory_match_plain_loops)
{
    run_programs(TIGHT);
}

TEST_OFF_CPU(programs_in_tight_memory_spoil_and_heal_exactly)
{
    run_programs(TIGHT | MAY_FAIL);
}

TEST_OFF_CPU(patches_in_tight_memory_spoil_and_heal_exactly)
{
    run_programs(SPARSE | TIGHT | MAY_FAIL);
}

TEST_EVERYWHERE(recordings_that_fuse_and_tile_match_plain_loops)
{
    run_programs(REGULAR);
}

TEST_EVERYWHERE(recordings_that_fuse_and_tile_spoil_and_heal_exactly)
{
    run_programs(REGULAR | MAY_FAIL);
}

TEST_OFF_CPU(recordings_in_tight_memory_match_plain_loops)
{
    run_programs(REGULAR | TIGHT);
}

TEST_OFF_CPU(recordings_in_tight_memory_spoil_and_heal_exactly)
{
    run_programs(REGULAR | TIGHT | MAY_FAIL);
}

TEST_EVERYWHERE(programs_on_several_threads_share_a_context)
{
    run_programs(THREADED | MAY_FAIL);
}

TEST_OFF_CPU(programs_on_several_threads_share_tight_memory)
{
    run_programs(THREADED | TIGHT);
}
