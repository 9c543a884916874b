/* Random programs: steps, host access, waits, releases and replays, checked as they go. */
#include "programs.h"

enum { QUEUES = 5, GRAPHS = 2, MOST_TIMES = 5 };

/* Only tasks that run have a flag that shows it. */
typedef struct {
    weft_queue *handle;
    bool has_unreported, is_in_order;
    const atomic_bool *followed; /* what the queue's next submission must follow */
} queue;

typedef struct {
    weft_event event;
    weft_status wanted;
    const atomic_bool *mark;
    uint8_t in_order_queue; /* the bit of its queue if that queue is in order, else 0 */
} outcome;

static _Thread_local struct program {
    const batch *of;
    int submitted;
    array *arrays[ARRAYS];
    queue queues[QUEUES];
    graph graphs[GRAPHS];
    step latest;
    outcome *outcomes;
} now;

static queue *random_queue(void)
{
    return &now.queues[random_between(0, QUEUES - 1)];
}

static uint8_t bit_of(const queue *which)
{
    return (uint8_t)(1U << (which - now.queues));
}

/* Each `any` asks the vendors' drivers for devices, which is slow when the devices are hidden. */
static const char *every_device(void)
{
    const char *list = text_of("cpu+%s", device);
    for (int k = 0; k < now.of->sims; k++)
        list = text_of("%s+sim:%d", list, k);
    return small ? list : "any";
}

/* Most queues are on the case's device. */
static void create_queue(queue *made)
{
    const char *on = device;
    if (now.of->sims && one_in(2))
        on = one_in(3) ? "cpu" : text_of("sim:%d", (int)random_between(0, now.of->sims - 1));
    if (now.of->sims && one_in(4))
        on = one_in(3) ? every_device() : text_of("%s+%s+sim:%d", on, device, now.of->sims - 1);
    *made = (queue){.is_in_order = one_in(4)};
    made->handle = weft_queue_create(ctx, on, made->is_in_order ? WEFT_IN_ORDER : 0);
    CHECK(made->handle != NULL);
    if (one_in(4))
        CHECK_OK(weft_queue_set_priority(made->handle, (int32_t)random_between(-2, 2)));
}

static void expect(queue *on, weft_event event, weft_status wanted, const atomic_bool *mark)
{
    CHECK_OK(event.status);
    now.outcomes[now.submitted++] =
        (outcome){event, wanted, mark, on->is_in_order ? bit_of(on) : 0};
    on->followed = on->is_in_order && mark ? mark : on->followed;
    on->has_unreported |= wanted != WEFT_OK;
}

static void wait_for_event(const outcome *of)
{
    LOG("wait for submission %d", (int)(of - now.outcomes));
    CHECK_STATUS(weft_event_wait(of->event), of->wanted);
    note_event_wait(now.arrays, (int)(of - now.outcomes), of->in_order_queue);
}

static step make_step(const queue *on)
{
    const bool extends_group = now.latest.kind == TASK_COMMUTE && !now.latest.to.of->released &&
                               !now.latest.from.of->released && !one_in(3);
    const step next = extends_group
                          ? random_member(&now.latest, now.arrays, ARRAYS, now.of->may_fail)
                          : random_step(now.arrays, ARRAYS, now.of->may_fail);
    now.latest = next;
    log_step(weft_queue_device(on->handle), &next);
    return next;
}

/* Returns mostly a recent outcome, whose work may still be in flight. There must be at least
 * one. */
static const outcome *earlier_outcome(void)
{
    const int last = now.submitted - 1;
    return &now.outcomes[random_between(one_in(4) || last < 3 ? 0 : last - 3, last)];
}

static weft_queue *with_a_policy(weft_queue *on, step *next, weft_event after[2])
{
    weft_policy policy = {.priority = (int32_t)random_between(-1, 1),
                          .schedule = (weft_schedule)random_between(0, WEFT_SCHEDULE_DYNAMIC),
                          .after = after,
                          .after_count = now.submitted ? (size_t)random_between(0, 2) : 0};
    for (size_t k = 0; k < policy.after_count; k++) {
        const outcome *const earlier = earlier_outcome();
        after[k] = earlier->event;
        next->after[1] = earlier->mark ? earlier->mark : next->after[1];
    }
    return weft_with(on, policy);
}

static void submit(bool may_block)
{
    queue *const on = random_queue();
    step next = make_step(on);
    const weft_status wanted = apply_step(&next);
    next.after[0] = on->followed;
    if (next.kind >= TASK_UPDATE && next.kind <= TASK_COMMUTE && wanted == WEFT_OK)
        next.has_run = arena_alloc(sizeof *next.has_run);
    weft_event after[2];
    weft_queue *const to = one_in(6) ? with_a_policy(on->handle, &next, after) : on->handle;
    const weft_event event = submit_step(to, &next);
    note_borrowing(&next, bit_of(on), now.submitted, false);
    expect(on, event, wanted, next.has_run);
    if (may_block && next.kind == FLUSH && next.to.of->host && !next.to.of->is_on_sim &&
        one_in(2)) {
        wait_for_event(&now.outcomes[now.submitted - 1]);
        if (wanted == WEFT_OK)
            check_host(next.to);
    }
}

static void submit_without_blocking(void)
{
    submit(false);
}

static array *new_array(void)
{
    array *const made = random_array(now.of->rank);
    CHECK_OK(made->handle.status);
    CHECK_OK(maybe_change_layout(made));
    return made;
}

static void renew_array(array **old)
{
    if ((*old)->is_band)
        return;
    release(*old);
    *old = new_array();
}

static weft_status unreported(const queue *of)
{
    return of->has_unreported ? WEFT_ERR_TASK : WEFT_OK;
}

static void wait_or_renew(queue *which)
{
    const weft_status wanted = unreported(which);
    LOG("wait on %s", weft_queue_device(which->handle));
    which->has_unreported = false;
    if (one_in(2)) {
        CHECK_STATUS(weft_wait(which->handle), wanted);
    } else {
        CHECK_STATUS(weft_queue_destroy(which->handle), wanted);
        create_queue(which);
    }
    note_queue_wait(now.arrays, bit_of(which));
}

static void use_event(void)
{
    if (now.submitted == 0)
        return;
    const outcome *const earlier = earlier_outcome();
    queue *const on = random_queue();
    if (one_in(3)) {
        wait_for_event(earlier);
    } else {
        CHECK_OK(weft_queue_after(on->handle, earlier->event));
        on->followed = earlier->mark ? earlier->mark : on->followed;
    }
}

/* Spoiling soon reaches every element, and then the test could not notice a replay that skips too
 * little. */
static void spoil_afresh(void)
{
    for (int k = 0; k < ARRAYS; k++) {
        const slice all = whole(now.arrays[k]);
        const slice one = {all.of, place_randomly(unit_like(all.box), all.box)};
        const step steps[] = {{.kind = FILL, .to = all, .from = all, .salt = random_word()},
                              {.kind = FAILING, .to = one, .from = one}};
        for (const step *next = steps; next <= steps + (k == 0); next++) {
            queue *const on = random_queue();
            note_borrowing(next, bit_of(on), now.submitted, false);
            expect(on, submit_step(on->handle, next), apply_step(next), NULL);
        }
    }
}

static void look_at_single_elements(void)
{
    for (int k = 0; k < 2 * ARRAYS; k++) {
        array *const of = now.arrays[k / 2];
        get((slice){of, place_randomly(unit_like(of->shape), of->shape)});
    }
}

static void replay(graph *which)
{
    const bool follows_spoiling = regular && now.of->may_fail && one_in(small ? 4 : 2);
    if (follows_spoiling)
        spoil_afresh();
    LOG("graph %p", (void *)which);
    if (!which->handle || one_in(regular ? 16 : 5))
        record_graph(which, random_queue()->handle, now.arrays, now.of->may_fail);
    else if (one_in(4))
        amend_graph(which, random_queue()->handle, now.arrays, now.of->may_fail);
    /* Until it is reported, a refusal would make the other threads' gets of the shared buffer
     * fail. */
    if (now.of->tally && names_released(which))
        record_graph(which, random_queue()->handle, now.arrays, now.of->may_fail);
    queue *const on = random_queue();
    const int64_t times = one_in(4) ? random_between(0, small ? MOST_TIMES - 2 : MOST_TIMES) : 1;
    LOG("replay %d times on %s", (int)times, weft_queue_device(on->handle));
    const weft_event event = times == 1 ? weft_replay(on->handle, which->handle)
                                        : weft_replay_times(on->handle, which->handle, times);
    if (names_released(which)) {
        CHECK_INVALID(event.status);
        CHECK_STATUS(weft_wait(on->handle), on->has_unreported ? WEFT_ERR_TASK : WEFT_ERR_INVALID);
        on->has_unreported = false;
        record_graph(which, random_queue()->handle, now.arrays, now.of->may_fail);
        return;
    }
    weft_status wanted = WEFT_OK;
    for (int64_t k = 0; k < times; k++)
        if (apply_graph(which) != WEFT_OK)
            wanted = WEFT_ERR_TASK;
    for (int k = 0; k < which->count; k++)
        note_borrowing(&which->steps[k], bit_of(on), now.submitted, true);
    expect(on, event, wanted, NULL);
    if (follows_spoiling)
        look_at_single_elements();
}

static void add_to_tally(tally *shared)
{
    const int32_t amount = (int32_t)random_between(1, 100);
    weft_queue *const on = one_in(2) ? shared->queue : random_queue()->handle;
    CHECK_OK((one_in(2) ? kernel_add : task_add)(on, shared->buffer, amount).status);
    atomic_fetch_add_explicit(&shared->total, amount, memory_order_relaxed);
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
        map(random_slice(now.arrays, ARRAYS), submit_without_blocking);
        break;
    case 4:
        renew_array(&now.arrays[random_between(0, ARRAYS - 1)]);
        break;
    case 5:
        wait_or_renew(random_queue());
        break;
    case 6:
        use_event();
        CHECK_OK(maybe_change_layout(now.arrays[random_between(0, ARRAYS - 1)]));
        break;
    case 7:
    case 8:
        replay(&now.graphs[random_between(0, GRAPHS - 1)]);
        break;
    default:
        if (now.of->tally && one_in(8))
            add_to_tally(now.of->tally);
        submit(true);
    }
}

static void leave_nothing(void)
{
    for (int k = 0; k < GRAPHS; k++)
        weft_graph_destroy(now.graphs[k].handle);
    for (int k = 0; k < ARRAYS; k++)
        if (!now.arrays[k]->is_band)
            release(now.arrays[k]);
    for (int k = 0; k < QUEUES; k++)
        CHECK_STATUS(weft_queue_destroy(now.queues[k].handle), unreported(&now.queues[k]));
}

static void leave_all_to_the_close(void)
{
    bool fails = false;
    for (int k = 0; k < ARRAYS; k++)
        fails |= now.arrays[k]->host && is_spoiled(whole(now.arrays[k]));
    for (int k = 0; k < QUEUES; k++)
        fails |= now.queues[k].has_unreported;
    CHECK_STATUS(close_context(), fails ? WEFT_ERR_TASK : WEFT_OK);
    for (int k = 0; k < ARRAYS; k++)
        if (now.arrays[k]->host)
            check_written_back(now.arrays[k]);
}

void run_program(const batch *of, uint64_t seed, array *band, bool closes)
{
    seed_random(seed);
    now = (struct program){
        .of = of, .outcomes = arena_alloc((size_t)of->actions * (ARRAYS + 2) * sizeof(outcome))};
    for (int k = 0; k < ARRAYS; k++)
        now.arrays[k] = band && !k ? band : new_array();
    for (int k = 0; k < QUEUES; k++)
        create_queue(&now.queues[k]);

    /* The higher this is, the less often the program blocks, and the more work it has in flight. */
    const int64_t calm = one_in(2) ? 20 : small ? 40 : 120;
    const int64_t most = (int64_t)setting("WEFT_TEST_ACTIONS", INT32_MAX);
    for (int k = 0; k < of->actions && k < most && !case_has_failed(); k++)
        act(calm);
    if (case_has_failed())
        return;
    const bool inspects = one_in(2);
    for (int k = 0; inspects && k < now.submitted; k++)
        CHECK_STATUS(weft_event_wait(now.outcomes[k].event), now.outcomes[k].wanted);
    CHECK(!capacity || weft_counter(ctx, "device_bytes_peak") <= capacity);
    for (int k = 0; k < ARRAYS; k++)
        if (!now.arrays[k]->host)
            get(whole(now.arrays[k]));
    (closes ? leave_all_to_the_close : leave_nothing)();
}
