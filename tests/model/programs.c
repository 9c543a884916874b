/* Random programs: steps, host access, waits, releases and replays, checked as they go. */
#include "model.h"

enum { QUEUES = 5, GRAPHS = 2, ACTIONS = 150, PROGRAMS = 100 };
enum { PATCHY_ACTIONS = 1000, PATCHY_PROGRAMS = 20, CHECKED_ONE_IN = 8 };

/* Each fusion is a compile on a real GPU. */
enum { REGULAR_PROGRAMS = 16, REGULAR_PROGRAMS_ON_A_GPU = 2, MOST_TIMES = 5 };

typedef struct {
    weft_queue *handle;
    bool has_unreported;
} queue;

typedef struct {
    weft_event event;
    weft_status wanted;
} outcome;

static struct program {
    int rank, sims, submitted;
    bool may_fail;
    array *arrays[ARRAYS];
    queue queues[QUEUES];
    graph graphs[GRAPHS];
    step latest;
    outcome outcomes[PATCHY_ACTIONS];
} now;

static weft_status status_of(slice which)
{
    return is_spoiled(which) ? WEFT_ERR_TASK : WEFT_OK;
}

static slice whole(array *of)
{
    return (slice){of, of->shape};
}

static queue *random_queue(void)
{
    return &now.queues[random_between(0, QUEUES - 1)];
}

/* Most queues are on the case's device. */
static void create_queue(queue *made)
{
    const char *on = device;
    if (now.sims && one_in(2))
        on = one_in(3) ? "cpu" : formatted("sim:%d", (int)random_between(0, now.sims - 1));
    if (now.sims && one_in(4))
        on = one_in(3) ? "any" : formatted("%s+%s+sim:%d", on, device, now.sims - 1);
    *made = (queue){weft_queue_create(ctx, on, one_in(4) ? WEFT_IN_ORDER : 0), false};
    CHECK(made->handle != NULL);
    if (one_in(4))
        CHECK_OK(weft_queue_set_priority(made->handle, (int32_t)random_between(-2, 2)));
}

static bool check_value(slice which, int64_t n, uint32_t got)
{
    if (CHECK_EQ(got, which.of->values[nth_cell(which, n)]))
        return true;
    note("at element %lld of %s", (long long)n, describe(which));
    return false;
}

static void check_host(slice which)
{
    for (int64_t n = 0, count = volume(which.box); n < count; n++) {
        const uint32_t got = which.of->host[host_offset(which.of, nth_point(which.box, n))];
        if (!which.of->spoiled[nth_cell(which, n)] && !check_value(which, n, got))
            return;
    }
}

static void check_written_back(array *wrapped)
{
    check_host(whole(wrapped));
    for (int64_t n = 0, count = volume(wrapped->shape); n < count; n++)
        wrapped->host[host_offset(wrapped, nth_point(wrapped->shape, n))] = PADDING;
    for (int64_t k = 0; k < wrapped->host_size; k++)
        CHECK_EQ(wrapped->host[k], PADDING);
}

static void expect(queue *on, weft_event event, weft_status wanted)
{
    CHECK_OK(event.status);
    now.outcomes[now.submitted++] = (outcome){event, wanted};
    on->has_unreported |= wanted != WEFT_OK;
}

static step make_step(const queue *on)
{
    const bool extends_group = now.latest.kind == TASK_COMMUTE && !now.latest.to.of->released &&
                               !now.latest.from.of->released && !one_in(3);
    const step next = extends_group ? random_member(&now.latest, now.arrays, ARRAYS, now.may_fail)
                                    : random_step(now.arrays, ARRAYS, now.may_fail);
    now.latest = next;
    log_step(weft_queue_device(on->handle), &next);
    return next;
}

static void submit(bool may_block)
{
    queue *const on = random_queue();
    const step next = make_step(on);
    const weft_event event = submit_step(on->handle, &next);
    const weft_status wanted = apply_step(&next);
    expect(on, event, wanted);
    if (may_block && next.kind == FLUSH && next.to.of->host && !next.to.of->is_on_sim &&
        one_in(2)) {
        CHECK_STATUS(weft_event_wait(event), wanted);
        if (wanted == WEFT_OK)
            check_host(next.to);
    }
}

static void get(slice which)
{
    LOG("get %s", describe(which));
    const int64_t count = volume(which.box);
    uint32_t *const dense = scratch((size_t)count * sizeof *dense);
    if (CHECK_STATUS(weft_get(handle_of(which), dense), status_of(which)) && !is_spoiled(which))
        for (int64_t n = 0; n < count && check_value(which, n, dense[n]);)
            n++;
}

/* Puts random values in the model, and returns them. */
static const uint32_t *overwrite(slice which)
{
    const int64_t count = volume(which.box);
    uint32_t *const dense = scratch((size_t)count * sizeof *dense);
    for (int64_t n = 0; n < count; n++) {
        which.of->values[nth_cell(which, n)] = dense[n] = random_word();
        which.of->spoiled[nth_cell(which, n)] = false;
    }
    return dense;
}

static void put(slice which)
{
    LOG("put %s", describe(which));
    CHECK_OK(weft_put(handle_of(which), overwrite(which)));
}

static void map(slice which)
{
    const weft_mode mode = (weft_mode)random_between(WEFT_READ, WEFT_UPDATE);
    const weft_status wanted = mode == WEFT_WRITE ? WEFT_OK : status_of(which);
    const int64_t count = volume(which.box);
    weft_view view;
    LOG("map %s in mode %d", describe(which), mode);
    if (!CHECK_STATUS(weft_map(handle_of(which), mode, &view), wanted) || wanted != WEFT_OK)
        return;
    uint32_t *const shown = view.ptr;
    for (int64_t n = 0; mode != WEFT_WRITE && n < count; n++)
        if (!check_value(which, n, shown[view_offset(&view, n)]))
            break;

    /* What is submitted during the map comes after it, however late the map is written. */
    const uint32_t *const dense = mode == WEFT_READ ? NULL : overwrite(which);
    submit(false);
    for (int64_t n = 0; dense && n < count; n++)
        shown[view_offset(&view, n)] = dense[n];
    CHECK_OK(weft_unmap(handle_of(which)));
}

static void renew_array(array **old)
{
    LOG("release %s", describe(whole(*old)));
    CHECK_STATUS(weft_buffer_release((*old)->handle),
                 (*old)->host ? status_of(whole(*old)) : WEFT_OK);
    if ((*old)->host)
        check_written_back(*old);
    (*old)->released = true;
    *old = random_array(now.rank);
}

static void wait_or_renew(queue *which)
{
    const weft_status wanted = which->has_unreported ? WEFT_ERR_TASK : WEFT_OK;
    LOG("wait on %s", weft_queue_device(which->handle));
    which->has_unreported = false;
    if (one_in(2)) {
        CHECK_STATUS(weft_wait(which->handle), wanted);
    } else {
        CHECK_STATUS(weft_queue_destroy(which->handle), wanted);
        create_queue(which);
    }
}

static void use_event(void)
{
    if (now.submitted == 0)
        return;
    const outcome *const earlier = &now.outcomes[random_between(0, now.submitted - 1)];
    if (one_in(2))
        CHECK_STATUS(weft_event_wait(earlier->event), earlier->wanted);
    else
        CHECK_OK(weft_queue_after(random_queue()->handle, earlier->event));
}

static void replay(graph *which)
{
    LOG("graph %p", (void *)which);
    if (!which->handle || one_in(regular ? 16 : 5))
        record_graph(which, random_queue()->handle, now.arrays, now.may_fail);
    else if (one_in(4))
        amend_graph(which, random_queue()->handle, now.arrays, now.may_fail);
    queue *const on = random_queue();
    const int64_t times = one_in(4) ? random_between(0, MOST_TIMES) : 1;
    LOG("replay %d times on %s", (int)times, weft_queue_device(on->handle));
    const weft_event event = times == 1 ? weft_replay(on->handle, which->handle)
                                        : weft_replay_times(on->handle, which->handle, times);
    if (names_released(which)) {
        CHECK_INVALID(event.status);
        CHECK_STATUS(weft_wait(on->handle), on->has_unreported ? WEFT_ERR_TASK : WEFT_ERR_INVALID);
        on->has_unreported = false;
        record_graph(which, random_queue()->handle, now.arrays, now.may_fail);
        return;
    }
    weft_status wanted = WEFT_OK;
    for (int64_t k = 0; k < times; k++)
        if (apply_graph(which) != WEFT_OK)
            wanted = WEFT_ERR_TASK;
    expect(on, event, wanted);
}

static void act(int64_t calm)
{
    switch (regular && one_in(6) ? 7 : random_between(0, calm)) {
    case 0:
    case 1:
        get(random_slice(now.arrays, ARRAYS));
        break;
    case 2:
        put(random_slice(now.arrays, ARRAYS));
        break;
    case 3:
        map(random_slice(now.arrays, ARRAYS));
        break;
    case 4:
        renew_array(&now.arrays[random_between(0, ARRAYS - 1)]);
        break;
    case 5:
        wait_or_renew(random_queue());
        break;
    case 6:
        use_event();
        maybe_change_layout(now.arrays[random_between(0, ARRAYS - 1)]);
        break;
    case 7:
    case 8:
        replay(&now.graphs[random_between(0, GRAPHS - 1)]);
        break;
    default:
        submit(true);
    }
}

static void finish(void)
{
    const bool inspect = one_in(2);
    for (int k = 0; inspect && k < now.submitted; k++)
        CHECK_STATUS(weft_event_wait(now.outcomes[k].event), now.outcomes[k].wanted);
    CHECK(!capacity || weft_counter(ctx, "device_bytes_peak") <= capacity);
    bool fails = false;
    for (int k = 0; k < ARRAYS; k++) {
        if (now.arrays[k]->host)
            fails |= is_spoiled(whole(now.arrays[k]));
        else
            get(whole(now.arrays[k]));
    }
    for (int k = 0; k < QUEUES; k++)
        fails |= now.queues[k].has_unreported;
    CHECK_STATUS(close_context(), fails ? WEFT_ERR_TASK : WEFT_OK);
    for (int k = 0; k < ARRAYS; k++)
        if (now.arrays[k]->host)
            check_written_back(now.arrays[k]);
}

static void run_program(uint64_t seed, bool may_fail, bool is_tight)
{
    seed_random(seed);
    now = (struct program){.may_fail = may_fail};
    now.rank = (int)random_between(1, !regular && one_in(4) ? WEFT_MAX_RANK : FULL_RANK);
    now.sims = strcmp(device, "cpu") == 0 || one_in(4) ? 0 : (int)random_between(1, 3);
    const int threads = (int)random_between(1, 4);
    const int chunk = regular || one_in(2) ? 0 : (int)random_between(5, 200);
    const char *const link = one_in(8) ? one_in(2) && !patchy && !regular ? "10M" : "100M" : "0";
    capacity = is_tight ? random_between(5, 12) << random_between(8, 12) : 0;
    regular_shape = random_shape(now.rank);
    if (regular && is_tight) /* from one buffer to five */
        capacity = 2048 + volume(regular_shape) * random_between(4, 20);
    splits = chunk || capacity || *link != '0' || now.sims;
    const char *const options = formatted(
        "threads=%d,sim=%d,chunk=%d,sim_bandwidth=%s,device_memory=%lld,cache_block=%d,fuse=%d%s",
        threads, now.sims, chunk, link, (long long)capacity, 1 << random_between(4, 12), !one_in(8),
        seed % CHECKED_ONE_IN ? "" : ",check=1");
    reopen(options);
    for (int k = 0; k < ARRAYS; k++)
        now.arrays[k] = random_array(now.rank);
    for (int k = 0; k < QUEUES; k++)
        create_queue(&now.queues[k]);

    /* Calm programs seldom block, and so have much in flight. */
    const int64_t calm = one_in(2) ? 20 : 120;
    for (int k = 0; k < (patchy ? PATCHY_ACTIONS : ACTIONS) && !case_has_failed(); k++)
        act(calm);
    if (!case_has_failed())
        finish();
    if (case_has_failed())
        note("failing program: WEFT_TEST_SEED=%llu WEFT_TEST_PROGRAMS=1 (rank %d, %s)",
             (unsigned long long)seed, now.rank, options);
}

static uint64_t setting(const char *variable, uint64_t otherwise)
{
    const char *const text = getenv(variable);
    if (!text)
        return otherwise;
    char *end;
    const uint64_t value = strtoull(text, &end, 10);
    check_true(SITE(formatted("%s being a number", variable)), end != text && !*end);
    return value;
}

typedef enum { IRREGULAR, PATCHY, REGULAR } style;

static void run_programs(bool may_fail, style which, bool is_tight)
{
    patchy = which == PATCHY;
    regular = which == REGULAR;
    const bool is_real = strcmp(device, "cpu") != 0 && strncmp(device, "sim", 3) != 0;
    const int usual = patchy     ? PATCHY_PROGRAMS
                      : !regular ? PROGRAMS
                      : is_real  ? REGULAR_PROGRAMS_ON_A_GPU
                                 : REGULAR_PROGRAMS;
    const uint64_t first = setting("WEFT_TEST_SEED", 1);
    const uint64_t count = setting("WEFT_TEST_PROGRAMS", usual / (is_tight ? 2 : 1));
    for (uint64_t k = 0; k < count && !case_has_failed(); k++) {
        name_progress("WEFT_TEST_SEED", first + k);
        run_program(first + k, may_fail, is_tight);
        if (!ctx)
            free_scratch();
    }
}

TEST_EVERYWHERE(random_programs_match_plain_loops)
{
    run_programs(false, IRREGULAR, false);
}

TEST_EVERYWHERE(random_programs_with_failing_tasks_spoil_and_heal_exactly)
{
    run_programs(true, IRREGULAR, false);
}

TEST_EVERYWHERE(patches_of_large_buffers_match_plain_loops)
{
    run_programs(false, PATCHY, false);
}

TEST_EVERYWHERE(patches_of_large_buffers_spoil_and_heal_exactly)
{
    run_programs(true, PATCHY, false);
}

TEST_OFF_CPU(programs_in_tight_memory_match_plain_loops)
{
    run_programs(false, IRREGULAR, true);
}

TEST_OFF_CPU(programs_in_tight_memory_spoil_and_heal_exactly)
{
    run_programs(true, IRREGULAR, true);
}

TEST_OFF_CPU(patches_in_tight_memory_spoil_and_heal_exactly)
{
    run_programs(true, PATCHY, true);
}

TEST_EVERYWHERE(recordings_that_fuse_and_tile_match_plain_loops)
{
    run_programs(false, REGULAR, false);
}

TEST_EVERYWHERE(recordings_that_fuse_and_tile_spoil_and_heal_exactly)
{
    run_programs(true, REGULAR, false);
}

TEST_OFF_CPU(recordings_in_tight_memory_match_plain_loops)
{
    run_programs(false, REGULAR, true);
}

TEST_OFF_CPU(recordings_in_tight_memory_spoil_and_heal_exactly)
{
    run_programs(true, REGULAR, true);
}
