/* A run on the host's workers. Its items go the way of nodes: through the pool's inbox in order, to
 * hang on the first unfinished one that they follow.
 *
 * The run may end, and its memory go, once the last item is posted or has been handed on. */
#include "replay/run.h"

/* An item's state: this, or its newest waiter, counted from 1. */
#define DONE UINT32_MAX

/* Items are posted while they are likely to be in the cache when they run. A few go without. */
enum { FED_AT_ONCE = 256, FEW_ITEMS = 32, FETCHED_AHEAD = 12 };

static wf_item *item_of(wf_work *work)
{
    return (wf_item *)(void *)work;
}

static void finish_node(const wf_run *run, wf_op *op)
{
    const wf_observer *const observer = &run->graph->devices->observer;
    observer->finished(observer->self, op);
}

WF_INLINE void complete(wf_run *run, wf_item *item, wf_work_list *moving)
{
    const wf_segment *const segment = run->binding->segment;
    wf_item *const items = run->op.batch->items;
    if (item == &items[segment->unit_count - 1]) {
        wf_run_calls.end(&run->op);
        finish_node(run, run->node);
        return;
    }
    for (uint32_t k = 0; k < item->exit_count; k++)
        finish_node(run, run->exits[segment->units[item - items].first_exit + k]);
    for (uint32_t next = atomic_exchange(&item->state, DONE); next;) {
        wf_item *const waiter = &items[next - 1];
        next = waiter->next_waiter;
        wf_work_list one = {&waiter->step.op.work, &waiter->step.op.work};
        wf_work_prepend(moving, &one);
    }
}

/* Returns false when the item now waits, and so belongs to whoever completes that. */
WF_INLINE bool pass_all(wf_item *items, wf_item *item)
{
    while (item->passed < item->after_count) {
        _Atomic uint32_t *const theirs = &items[item->after[item->passed]].state;
        uint32_t state = atomic_load(theirs);
        if (state == DONE) {
            item->passed++;
            continue;
        }
        item->next_waiter = state;
        if (atomic_compare_exchange_weak(theirs, &state, (uint32_t)(item - items) + 1))
            return false;
    }
    return true;
}

static void advance_all(wf_run *run, wf_work_list *moving)
{
    for (wf_work *work; (work = wf_work_pop(moving));) {
        wf_item *const items = run->op.batch->items;
        wf_item *const item = item_of(work);
        const wf_op *const op = &item->step.op;
        if (!pass_all(items, item))
            continue;
        const bool passes =
            op->kind == WF_OP_JOIN || !wf_run_calls.admits(&run->op, (uint32_t)(item - items));
        if (passes && run->graph->trace)
            wf_graph_trace_passing(run->graph, op);
        if (passes)
            complete(run, item, moving);
        else if (WF_RARELY(op->priority))
            wf_pool_push_ranked(run->graph->devices->pool, work, op->priority);
        else
            wf_pool_push(run->graph->devices->pool, work, true);
    }
}

WF_INLINE wf_work *ready_next(wf_run *run)
{
    wf_item *const item = &run->op.batch->items[run->fed++];
    item->step.observer = &run->observer;
    item->step.op.id = run->node->id;
    item->step.op.priority =
        (int8_t)wf_clamp(run->priority + item->priority, -WEFT_MAX_PRIORITY, WEFT_MAX_PRIORITY);
    item->passed = 0;
    atomic_store_explicit(&item->state, 0, memory_order_relaxed); /* posting publishes it */
    return &item->step.op.work;
}

/* What the inbox has no room for is admitted here, as is what has a priority. */
static void feed(wf_run *run)
{
    wf_graph *const graph = run->graph;
    const uint32_t count = run->op.batch->count;
    bool posts = count > FEW_ITEMS && run->node->priority <= 0;
    wf_work_list moving = {0};
    wf_graph_lock(graph);
    for (uint32_t next = run->fed, pause = next + FED_AT_ONCE; next < count; next++) {
        posts = posts && wf_inbox_has_room(graph->inbox);
        if (posts && next == pause) {
            wf_inbox_add(graph->inbox, &run->feeder.op.work, 1);
            break;
        }
        if (posts)
            wf_inbox_add(graph->inbox, ready_next(run), 1);
        else
            wf_work_push(&moving, ready_next(run));
    }
    wf_inbox_publish(graph->inbox);
    graph->posted = count > FEW_ITEMS;
    wf_graph_unlock(graph);
    advance_all(run, &moving);
}

/* Fetches what a later item, and a later feeding, will need. */
static void look_ahead(const wf_batch *batch, uint32_t index)
{
    if (batch->count - index <= FED_AT_ONCE)
        return;
    const char *const payload = batch->items[index + FETCHED_AHEAD].step.op.payload;
    const char *const item = (const char *)&batch->items[index + FED_AT_ONCE];
    for (size_t line = 0; line < 2; line++) {
        __builtin_prefetch((const void *)((uintptr_t)payload + line * WF_CACHE_LINE));
        wf_prefetch_to_write(item + line * WF_CACHE_LINE);
    }
}

/* Brief items run in order, and then need not look at their edges. */
static bool follows_only_the_done(wf_run *run, const wf_item *items, uint32_t index)
{
    uint32_t done = atomic_load_explicit(&run->done_below, memory_order_acquire);
    while (done < index && atomic_load(&items[done].state) == DONE)
        done++;
    atomic_store_explicit(&run->done_below, done, memory_order_release);
    return done == index;
}

static bool admit(void *self, wf_op *op)
{
    wf_run *const run = self;
    if (WF_RARELY(op == &run->feeder.op)) {
        feed(run);
        return false;
    }
    wf_item *const items = run->op.batch->items;
    wf_item *const item = item_of(&op->work);
    const uint32_t index = (uint32_t)(item - items);
    look_ahead(run->op.batch, index);
    /* Relaxed: what the item follows has set it, if it matters. */
    if (op->kind == WF_OP_TASK && !op->priority && follows_only_the_done(run, items, index) &&
        !atomic_load_explicit(&run->binding->has_causes, memory_order_relaxed)) {
        item->skipped = 0;
        return true;
    }
    wf_work_list moving = {0};
    wf_work_push(&moving, &op->work);
    advance_all(run, &moving);
    return false;
}

static void fail(void *self, wf_op *op, weft_status status)
{
    wf_run *const run = self;
    wf_run_calls.fail(&run->op, (uint32_t)(item_of(&op->work) - run->op.batch->items), status);
}

static bool cancels(void *self, wf_op *op)
{
    wf_run *const run = self;
    return wf_run_cancels(run, (uint32_t)(item_of(&op->work) - run->op.batch->items));
}

static void finished(void *self, wf_op *op)
{
    wf_work_list moving = {0};
    if (op->kind == WF_OP_KERNEL)
        wf_item_merge_on_host(item_of(&op->work));
    complete(self, item_of(&op->work), &moving);
    if (moving.first)
        advance_all(self, &moving);
}

static void open_piece(wf_run *run, uint32_t piece)
{
    if (!atomic_exchange(&run->is_half_open[piece], true))
        return;
    wf_work_list moving = {0};
    wf_run_judge_piece(run, piece);
    complete(run, &run->op.batch->items[piece], &moving);
    advance_all(run, &moving);
}

void wf_run_start(wf_op *op)
{
    wf_run *const run = op->payload;
    const wf_segment *const segment = run->binding->segment;
    run->observer = (wf_observer){
        .self = run, .admit = admit, .fail = fail, .finished = finished, .cancels = cancels};
    run->feeder = (wf_step_op){{.kind = WF_OP_JOIN, .is_step = true}, &run->observer};
    run->fed = segment->first_real;
    atomic_init(&run->done_below, 0);
    if (segment->is_loose)
        wf_run_reset(run);
    else
        wf_run_calls.begin(&run->op);
    for (uint32_t k = 0; k < segment->first_real; k++) {
        atomic_store_explicit(&run->op.batch->items[k].state, 0, memory_order_relaxed);
        open_piece(run, k);
    }
    feed(run);
}

static void enter(wf_op *op)
{
    const wf_entry *const entry = op->payload;
    const wf_observer observer = entry->run->graph->devices->observer;
    open_piece(entry->run, entry->piece);
    observer.finished(observer.self, op);
}

const wf_batch_calls wf_entry_calls = {.start = enter};
