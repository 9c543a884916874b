#include "host/drain.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "device/batch.h"
#include "graph/deferral.h"
#include "graph/node.h"
#include "graph/scope.h"
#include "graph/snapshot.h"
#include "host/host.h"
#include "util/clock.h"
#include "util/error.h"

#define SHORTEST_SLEEP (50 * WF_MICROSECOND)
#define LONGEST_SLEEP (20 * WF_MILLISECOND)
enum { MAX_LINES = 20 };

/* Why a node cannot finish, however long the exit waits. */
typedef enum { NOT_BLOCKED, BY_WRAPPED_MEMORY, BY_A_MAP, BY_THE_EXITING_TASK } blockage;

/* The unfinished nodes, oldest first. It is valid while the graph's lock is held. */
typedef struct {
    const wf_planner *planner;
    wf_pending *nodes;
    size_t count;
    uint8_t *blockages; /* a `blockage` for each node, by its index */
} backlog;

static uint8_t *blockage_of(const backlog *all, wf_ref node)
{
    return &all->blockages[node & WF_INDEX_MASK];
}

static bool is_exiting_task(const wf_op *op)
{
    const wf_running_body *body = wf_running;
    while (body && body->cpu && body->outer)
        body = body->outer; /* A task that waits has run the others on its stack. */
    const wf_task_op *const running = body ? body->task : NULL;
    if (!wf_inside_task() || op->kind != WF_OP_BATCH)
        return op->kind == WF_OP_TASK && op->payload == running;
    const wf_batch *const batch = ((const wf_batch_op *)op->payload)->batch;
    for (uint32_t k = 0; batch && k < batch->count; k++)
        if (batch->items[k].step.op.payload == running)
            return true;
    return false;
}

/* The task that called exit never returns its thread. This tells whether `op` is that task, or can
 * run on no other thread. */
static bool needs_thread_of(const wf_planner *planner, const wf_op *op, const wf_op *exiting)
{
    if (op == exiting || op->device != exiting->device)
        return op == exiting;
    if (op->device != WF_HOST)
        return wf_device_is_real_gpu(&planner->devices.list[op->device]);
    return op->kind >= WF_OP_TASK && exiting->executor != WF_ON_SERIAL &&
           planner->options.threads == 1;
}

/* A node is blocked if one of its unfinished predecessors is. */
static blockage inherited(const backlog *all, wf_ref ref)
{
    const wf_graph *const graph = &all->planner->graph;
    const wf_node *const node = wf_node_at(graph, ref);
    for (uint32_t k = 0; k < node->pred_count; k++) {
        const wf_ref pred = wf_node_preds(node)[k];
        if (*wf_latest_at(graph, pred) == pred && *blockage_of(all, pred))
            return *blockage_of(all, pred);
    }
    return NOT_BLOCKED;
}

/* Gives all nodes of a replay the same blockage. Edges do not show this: the run has none to the
 * entries that let its input in, and its exits may have none to the run. But the entries and exits
 * are the nodes right after the run. */
static void block_with_run(const backlog *all, const wf_pending *run)
{
    const wf_graph *const graph = &all->planner->graph;
    uint8_t *const own = blockage_of(all, run->ref);
    const wf_pending *end = run + 1;
    for (; end < all->nodes + all->count; end++) {
        const bool is_entry = end->op->kind == WF_OP_BATCH && !end->is_run;
        if (!is_entry && (end->op->kind != WF_OP_JOIN || wf_node_at(graph, end->ref)->pred_count))
            break;
        if (is_entry && !*own)
            *own = (uint8_t)inherited(all, end->ref);
    }
    for (const wf_pending *part = run + 1; part < end; part++)
        *blockage_of(all, part->ref) = *own;
}

static void find_blockages(const backlog *all)
{
    const wf_planner *const planner = all->planner;
    const wf_pending *const end = all->nodes + all->count;
    const wf_op *exiting = NULL;
    for (const wf_pending *node = all->nodes; node < end; node++)
        exiting = is_exiting_task(node->op) ? node->op : exiting;
    for (const wf_mapping *mapping = planner->mappings; mapping; mapping = mapping->next)
        if (mapping->hold && mapping->is_open)
            *blockage_of(all, mapping->hold) = BY_A_MAP;
    for (const wf_pending *node = all->nodes; node < end; node++) {
        uint8_t *const own = blockage_of(all, node->ref);
        if (wf_graph_is_deferred(&planner->graph, node->ref))
            *own = BY_WRAPPED_MEMORY;
        else if ((exiting && needs_thread_of(planner, node->op, exiting)) ||
                 (wf_inside_task() && wf_is_waiting_task(&planner->graph, node->ref)))
            *own = BY_THE_EXITING_TASK;
        else if (!*own)
            *own = (uint8_t)inherited(all, node->ref);
        if (node->is_run)
            block_with_run(all, node);
    }
}

/* Under the lock. The backlog must be freed even if this fails. */
static weft_status backlog_take(const wf_planner *planner, backlog *all)
{
    *all = (backlog){.planner = planner};
    WF_TRY(wf_graph_snapshot(&planner->graph, &all->nodes, &all->count));
    all->blockages = calloc(planner->graph.slab_count, WF_SLAB_NODES);
    if (!all->blockages)
        return wf_no_memory();
    find_blockages(all);
    return WEFT_OK;
}

static void backlog_free(backlog *all)
{
    free(all->nodes);
    free(all->blockages);
}

bool wf_drain_needs_driver(const wf_planner *planner)
{
    for (uint32_t k = 0; k < WF_MAX_DEVICES; k++)
        if (wf_devices_gpu(&planner->devices, k) &&
            wf_device_is_real_gpu(&planner->devices.list[k]))
            return true;
    return false;
}

/* The program may know from a stream of its own that a GPU has finished, while Weft has not polled
 * it yet. So the ends of a GPU's operations are deferred only after one poll. */
void wf_drain_begin(wf_planner *planner, wf_drain *drain)
{
    if (!drain->has_begun)
        drain->failures = atomic_load(&planner->graph.failures.real_count);
    drain->has_begun = true;
    wf_graph_defer(&planner->graph, !drain->has_polled && wf_drain_needs_driver(planner)
                                        ? WF_DEFER_ALL_BUT_DEVICE_ENDS
                                        : WF_DEFER_ALL);
}

void wf_drain_add_all(wf_planner *planner, wf_drain *drain)
{
    drain->last_awaited = planner->graph.serial;
}

bool wf_drain_add(wf_planner *planner, wf_drain *drain, wf_refs *nodes)
{
    const uint64_t before = drain->last_awaited;
    wf_graph_prune(&planner->graph, nodes);
    for (uint32_t k = 0; k < nodes->count; k++) {
        const uint64_t serial = wf_graph_serial(&planner->graph, wf_refs_items(nodes)[k]);
        drain->last_awaited = serial > drain->last_awaited ? serial : drain->last_awaited;
    }
    return drain->last_awaited != before;
}

/* A device that nobody asks never reports that it has finished. */
static void poll_devices(wf_planner *planner)
{
    static wf_progress progress; /* It is too large for the stack of some threads. */
    wf_graph_lock(&planner->graph);
    wf_graph_progress(&planner->graph, &progress);
    wf_graph_unlock(&planner->graph);
    for (uint32_t device = 1; device < WF_MAX_DEVICES; device++)
        for (uint32_t stream = 0; stream < WF_MAX_STREAMS; stream++)
            if (progress.newest[device][stream])
                wf_gpu_poll(wf_devices_gpu(&planner->devices, device),
                            progress.newest[device][stream]);
}

/* Counts the awaited nodes that can still finish. If there is no memory to find that out, the count
 * never changes, and so the wait runs out. */
static size_t count_awaited(wf_planner *planner, const wf_drain *drain)
{
    backlog all;
    wf_graph_lock(&planner->graph);
    size_t count = backlog_take(planner, &all) == WEFT_OK ? 0 : SIZE_MAX;
    for (size_t k = 0; count != SIZE_MAX && k < all.count; k++)
        count +=
            all.nodes[k].serial <= drain->last_awaited && !*blockage_of(&all, all.nodes[k].ref);
    wf_graph_unlock(&planner->graph);
    backlog_free(&all);
    return count;
}

/* The sleeps are added up instead of reading the clock, so a process that was suspended does not
 * count as stalled. */
bool wf_drain_wait(wf_planner *planner, wf_drain *drain, int64_t patience,
                   _Atomic uint64_t *heartbeat)
{
    wf_deferral *const deferral = &planner->graph.deferral;
    atomic_store(&deferral->last_awaited, drain->last_awaited);
    if (!drain->has_polled)
        poll_devices(planner);
    drain->has_polled = true;
    wf_graph_defer(&planner->graph, WF_DEFER_ALL);
    size_t last_count = 0;
    uint64_t last_steps = 0;
    for (int64_t interval = SHORTEST_SLEEP, stalled = 0;;
         interval = wf_min(interval + interval / 4, LONGEST_SLEEP)) {
        atomic_fetch_add(heartbeat, 1);
        const size_t count = count_awaited(planner, drain);
        const uint64_t steps = atomic_load(&deferral->steps);
        if (!count)
            return true;
        if (count != last_count || steps != last_steps)
            stalled = 0;
        if (stalled >= patience)
            return false;
        last_count = count;
        last_steps = steps;
        wf_pool_note_wait(planner->devices.pool);
        const struct timespec time = wf_timespec(interval);
        stalled += nanosleep(&time, NULL) == 0 ? interval : 0;
        poll_devices(planner);
    }
}

void wf_drain_print(const wf_planner *planner, const char *format, ...)
{
    char text[WF_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (planner && planner->devices.processes > 1)
        (void)dprintf(STDERR_FILENO, "weft: rank %" PRId32 ": %s\n", planner->devices.process,
                      text);
    else
        (void)dprintf(STDERR_FILENO, "weft: %s\n", text);
}

/* Sets the thread's message to the name of the node's work, with the user's text escaped. Returns
 * false for a node that is Weft's own, or that only stands for others which are named. */
static bool name_work(const backlog *all, const wf_pending *node)
{
    const wf_graph *const graph = &all->planner->graph;
    const wf_op op = {.kind = node->op->kind, .payload = node->op->payload};
    wf_span span;
    if (op.kind == WF_OP_HOLD && node->op->executor == WF_ON_EXTERNAL) {
        wf_set_message("an MPI operation");
        return true;
    }
    const wf_slot *const slot = wf_slot_at(graph, node->ref);
    if (!slot->report || atomic_load(&slot->is_cancelled) || is_exiting_task(&op))
        return false;
    if (op.kind == WF_OP_BATCH) {
        wf_set_message("a replay");
    } else if (wf_op_describe(&op, &span)) {
        wf_set_message("%s '%s'", span.category, span.name);
    } else {
        wf_set_message("a flush or a prefetch");
        return node->blocker && !wf_slot_at(graph, node->blocker->ref)->report &&
               node->blocker->op->executor != WF_ON_EXTERNAL;
    }
    return true;
}

static void add_reason(const backlog *all, const wf_pending *node)
{
    static const char *const reasons[] = {
        [BY_WRAPPED_MEMORY] = "it depends on wrapped memory, which may be gone",
        [BY_A_MAP] = "it waits for a map that is still open",
        [BY_THE_EXITING_TASK] = "it waits for the task that called exit"};
    const uint8_t why = *blockage_of(all, node->ref);
    if (why)
        wf_set_message("%s is lost at exit: %s", wf_message(), reasons[why]);
    else
        wf_set_message("%s is lost at exit: nothing made progress for %s s (the option exit_wait)",
                       wf_message(), wf_options_get(&all->planner->options, "exit_wait"));
}

/* Equal lines are printed once, so that a loop of thousands of launches stays readable. */
typedef struct {
    struct {
        char *text;
        size_t count;
    } lines[MAX_LINES];
    size_t line_count, unlisted;
} summary;

static void summary_add(summary *lost, const char *text)
{
    size_t k = 0;
    while (k < lost->line_count && strcmp(lost->lines[k].text, text) != 0)
        k++;
    if (k == lost->line_count && k < MAX_LINES && (lost->lines[k].text = strdup(text)))
        lost->line_count++;
    if (k < lost->line_count)
        lost->lines[k].count++;
    else
        lost->unlisted++;
}

bool wf_drain_report(wf_planner *planner, const wf_drain *drain)
{
    backlog all;
    summary lost = {0};
    wf_graph_lock(&planner->graph);
    const weft_status status = backlog_take(planner, &all);
    for (size_t k = 0; status == WEFT_OK && k < all.count; k++) {
        if (all.nodes[k].serial > drain->last_awaited || !name_work(&all, &all.nodes[k]))
            continue;
        add_reason(&all, &all.nodes[k]);
        summary_add(&lost, wf_message());
    }
    wf_graph_unlock(&planner->graph);
    backlog_free(&all);

    for (size_t k = 0; k < lost.line_count; k++) {
        if (lost.lines[k].count == 1)
            wf_drain_print(planner, "%s", lost.lines[k].text);
        else
            wf_drain_print(planner, "%s (%zu times)", lost.lines[k].text, lost.lines[k].count);
        free(lost.lines[k].text);
    }
    if (lost.unlisted)
        wf_drain_print(planner, "%zu more operations are lost at exit", lost.unlisted);
    if (status != WEFT_OK)
        wf_drain_print(planner, "there is no memory to find out which work is lost at exit");
    return lost.line_count || lost.unlisted || status != WEFT_OK;
}
