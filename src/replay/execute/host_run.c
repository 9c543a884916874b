/* Executes a run on the host's workers. Its items are handled like nodes: they go through the
 * pool's submit ring in order, and each waits on the first unfinished item that it follows.
 *
 * graph/advance.c has the same method for nodes, but the two share only the pool. A node takes a
 * slot under the graph lock, and its state word holds a generation, a phase and a flag for sleeping
 * threads, because slots are reused and events name them. An item is reused in place by every run,
 * and its state is one 32-bit word. Making the items nodes would bring back the cost for each task
 * that a replay exists to save, and common code would put the nodes' cases on the items' path.
 *
 * The run may end, and its memory may be freed, as soon as the last item has been posted or handed
 * on. No code may use the run after that. */
#include "graph/tsan.h"
#include "replay/execute/run.h"

/* An item's state is DONE, or 1 plus the index of its newest waiter, or 0 if nothing waits for
 * it. */
#define DONE UINT32_MAX

/* Items are posted FED_AT_ONCE at a time, so that they are likely to be in the cache when they run.
 * A batch of at most FEW_ITEMS does not use the submit ring at all. */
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

/* Tells ThreadSanitizer the order of the items, as graph/tsan.h does for nodes. */
__attribute__((noinline)) static void acquire(void *self, const wf_op *op)
{
    const wf_run *const run = self;
    const wf_item *const item = (const wf_item *)(const void *)op;
    wf_tsan_acquire_node(run->graph, wf_node_of(run->node));
    wf_tsan_acquire(op);
    for (uint32_t k = 0; k < item->after_count; k++)
        wf_tsan_acquire(&run->op.batch->items[item->after[k]].step.op);
}

/* Finishes an item and its exits, and adds its waiters to `moving`. The last item ends the run. */
WF_INLINE void complete(wf_run *run, wf_item *item, wf_work_list *moving)
{
    if (wf_tsan_is_on()) {
        acquire(run, &item->step.op);
        wf_tsan_release(&item->step.op);
    }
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

/* Moves the item past its finished predecessors. Returns false if it now waits for one. It then
 * belongs to the thread that completes that predecessor. */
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

/* Gives the items that are ready to the workers. Joins and skipped items complete at once. */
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
            wf_graph_trace_not_run(run->graph, op);
        if (passes)
            complete(run, item, moving);
        else if (WF_UNLIKELY(op->priority))
            wf_pool_push_with_priority(run->graph->devices->pool, work, op->priority);
        else
            wf_pool_push(run->graph->devices->pool, work, true);
    }
}

WF_INLINE wf_work *prepare_next_item(wf_run *run)
{
    wf_item *const item = &run->op.batch->items[run->fed++];
    item->step.observer = &run->observer;
    item->step.op.id = run->node->id;
    item->step.op.priority =
        (int8_t)wf_clamp(run->priority + item->priority, -WEFT_MAX_PRIORITY, WEFT_MAX_PRIORITY);
    item->passed = 0;
    atomic_store_explicit(&item->state, 0,
                          memory_order_relaxed); /* posting the item publishes this */
    return &item->step.op.work;
}

/* Posts the next items, followed by the feeder if more remain. Items bypass the submit ring, and
 * are advanced here, if they are few, if the run has a raised priority, or if the ring is full. */
static void feed(wf_run *run)
{
    wf_graph *const graph = run->graph;
    const uint32_t count = run->op.batch->count;
    bool posts = count > FEW_ITEMS && run->node->priority <= 0;
    wf_work_list moving = {0};
    /* ThreadSanitizer does not see a raw lock, so it does not order the items after later
     * submissions. */
    wf_raw_lock_take(&graph->lock);
    for (uint32_t next = run->fed, pause = next + FED_AT_ONCE; next < count; next++) {
        posts = posts && wf_submit_ring_has_room(graph->submit_ring);
        if (posts && next == pause) {
            wf_submit_ring_add(graph->submit_ring, &run->feeder.op.work, 1);
            break;
        }
        if (posts)
            wf_submit_ring_add(graph->submit_ring, prepare_next_item(run), 1);
        else
            wf_work_push(&moving, prepare_next_item(run));
    }
    wf_submit_ring_publish(graph->submit_ring);
    graph->posted = count > FEW_ITEMS;
    wf_graph_unlock(graph);
    advance_all(run, &moving);
}

/* Prefetches the payload of an item that runs soon, and an item that the next `feed` will write. */
static void prefetch_ahead(const wf_batch *batch, uint32_t index)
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

/* Tiny items run in order on one worker. An item then need not look at its edges. */
static bool all_earlier_are_done(wf_run *run, const wf_item *items, uint32_t index)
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
    if (WF_UNLIKELY(op == &run->feeder.op)) {
        feed(run);
        return false;
    }
    wf_item *const items = run->op.batch->items;
    wf_item *const item = item_of(&op->work);
    const uint32_t index = (uint32_t)(item - items);
    prefetch_ahead(run->op.batch, index);
    /* A relaxed load is enough: a failure that matters was stored by something that the item
     * follows. */
    if (op->kind == WF_OP_TASK && !op->priority && all_earlier_are_done(run, items, index) &&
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
    if (op->kind == WF_OP_TIME_TILING && ((const wf_time_tiling_op *)op->payload)->has_started)
        return false;
    return wf_run_cancels(run, (uint32_t)(item_of(&op->work) - run->op.batch->items));
}

static void finished(void *self, wf_op *op)
{
    wf_work_list moving = {0};
    if (op->kind != WF_OP_TASK)
        wf_item_merge_on_host(item_of(&op->work));
    complete(self, item_of(&op->work), &moving);
    if (moving.first)
        advance_all(self, &moving);
}

/* Called by the start of the run and by the piece's entry node. The second call completes the join
 * that stands for the piece. */
static void open_piece(wf_run *run, uint32_t piece)
{
    if (!atomic_exchange(&run->has_one_arrival[piece], true))
        return;
    wf_work_list moving = {0};
    wf_run_check_piece(run, piece);
    complete(run, &run->op.batch->items[piece], &moving);
    advance_all(run, &moving);
}

void wf_run_start(wf_op *op)
{
    wf_run *const run = op->payload;
    const wf_segment *const segment = run->binding->segment;
    /* Workers call these without the graph lock. They need no other slot for an item. */
    run->observer = (wf_observer){.self = run,
                                  .admit = admit,
                                  .fail = fail,
                                  .finished = finished,
                                  .cancels = cancels,
                                  .acquire = acquire};
    run->feeder = (wf_step_op){{.kind = WF_OP_JOIN, .is_step = true}, &run->observer};
    run->fed = segment->first_work;
    atomic_init(&run->done_below, 0);
    if (segment->is_fine_grained)
        wf_run_reset(run);
    else
        wf_run_calls.begin(&run->op);
    for (uint32_t k = 0; k < segment->first_work; k++) {
        atomic_store_explicit(&run->op.batch->items[k].state, 0, memory_order_relaxed);
        open_piece(run, k);
    }
    feed(run);
}

static void enter(wf_op *op)
{
    const wf_entry_node *const entry = op->payload;
    const wf_observer observer = entry->run->graph->devices->observer;
    wf_tsan_acquire_node(entry->run->graph, wf_node_of(op));
    wf_tsan_release(&entry->run->op.batch->items[entry->piece].step.op);
    open_piece(entry->run, entry->piece);
    observer.finished(observer.self, op);
}

const wf_batch_calls wf_entry_calls = {.start = enter};
