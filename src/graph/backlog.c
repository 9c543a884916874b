/* Lists the nodes of the backlog, and decides what happens when one comes to a worker. */
#include "graph/backlog.h"

#include <stdlib.h>

#include "graph/deferral.h"
#include "util/clock.h"

/* A leader waits for more members for at most this long after the latest arrived. In all it waits
 * about 2% of the time that its own data takes to come from memory. */
#define LONGEST_GAP (100 * WF_MICROSECOND)
#define LONGEST_WAIT (500 * WF_MICROSECOND)
enum { BYTES_PER_NANOSECOND_OF_WAIT = 512, FIRST_CAPACITY = 256 };

/* Drops the nodes that have finished, and grows the list unless that has freed half of it. */
static bool make_room(wf_graph *graph)
{
    wf_backlog *const backlog = &graph->backlog;
    uint32_t kept = 0;
    for (uint32_t k = 0; k < backlog->count; k++)
        if (!wf_node_has_ended(graph, backlog->list[k].node))
            backlog->list[kept++] = backlog->list[k];
    backlog->count = kept;
    if (kept < backlog->capacity / 2)
        return true;
    const uint32_t capacity = backlog->capacity ? 2 * backlog->capacity : FIRST_CAPACITY;
    wf_listed_node *const list = realloc(backlog->list, capacity * sizeof *list);
    if (list) {
        backlog->list = list;
        backlog->capacity = capacity;
    }
    return kept < backlog->capacity;
}

void wf_backlog_add(wf_graph *graph, wf_op *op, wf_backlog_entry *entry)
{
    wf_backlog *const backlog = &graph->backlog;
    if (backlog->count == backlog->capacity && !make_room(graph)) {
        free(entry);
        return;
    }
    const uint64_t number = atomic_load_explicit(&backlog->added, memory_order_relaxed);
    wf_backlog_slot *const slot = wf_backlog_slot_at(graph, op->id);
    slot->entry = entry;
    slot->number = number;
    atomic_store_explicit(&slot->state, WF_WAITING, memory_order_relaxed);
    op->is_in_backlog = true;
    backlog->list[backlog->count++] = (wf_listed_node){op->id, number};
    atomic_store_explicit(&backlog->added, number + 1, memory_order_relaxed);
    atomic_store_explicit(&backlog->may_grow, true, memory_order_relaxed);
}

void wf_backlog_free(wf_backlog *backlog)
{
    free(backlog->list);
    free(backlog->tiler);
}

/* The first launch of a loop would otherwise run alone, since the program submits the others only a
 * few microseconds later. */
static void wait_for_members(const wf_backlog *backlog, const wf_backlog_slot *leader)
{
    const int64_t start = wf_now();
    const int64_t end = start + wf_min(leader->entry->bytes / backlog->caches.threads /
                                           BYTES_PER_NANOSECOND_OF_WAIT,
                                       LONGEST_WAIT);
    uint64_t seen = leader->number;
    for (int64_t now = start, latest = start; now < wf_min(end, latest + LONGEST_GAP);
         now = wf_now()) {
        const uint64_t added = atomic_load_explicit(&backlog->added, memory_order_relaxed);
        if (added - leader->number >= WF_MAX_STAGES ||
            !atomic_load_explicit(&backlog->may_grow, memory_order_relaxed))
            return;
        latest = added == seen ? latest : now;
        seen = added;
        wf_pause();
    }
}

/* Returns the state in which the node is left. A state that is not WF_WAITING may be a claim that
 * another leader is about to give up, so only the lock gives a final answer. */
static uint32_t start_or_park(wf_graph *graph, wf_op *op, bool may_lead)
{
    wf_backlog_slot *const slot = wf_backlog_slot_at(graph, op->id);
    wf_raw_lock_take(&graph->lock);
    wf_op *const tiling =
        may_lead && atomic_load(&slot->state) == WF_WAITING ? wf_live_tiling_form(graph, op) : NULL;
    if (atomic_load(&slot->state) == WF_WAITING)
        atomic_store(&slot->state, WF_STARTED);
    const uint32_t state = atomic_load(&slot->state);
    slot->entry->is_parked = state == WF_CLAIMED;
    wf_raw_lock_drop(&graph->lock);
    if (tiling)
        wf_pool_push(graph->devices->pool, &tiling->work, true);
    return state;
}

static uint32_t advance_state(wf_graph *graph, wf_op *op)
{
    wf_backlog_slot *const slot = wf_backlog_slot_at(graph, op->id);
    uint32_t state = atomic_load(&slot->state);
    if (state == WF_HAS_RUN)
        return state;
    const bool may_lead =
        state == WF_WAITING && slot->entry->bytes >= graph->backlog.caches.least_bytes;
    if (may_lead)
        wait_for_members(&graph->backlog, slot);
    else if (state == WF_WAITING &&
             atomic_compare_exchange_strong(&slot->state, &state, WF_STARTED))
        return WF_STARTED;
    return start_or_park(graph, op, may_lead);
}

wf_start wf_backlog_start(void *self, wf_op *op)
{
    wf_graph *const graph = self;
    const wf_observer *const observer = &graph->devices->observer;
    wf_backlog_slot *const slot = wf_backlog_slot_at(graph, op->id);
    if (atomic_load(&slot->state) == WF_STARTED) /* An exit has deferred it since it started. */
        return WF_RUN_IT;
    if (wf_defers(graph, op, WF_ON_A_WORKER))
        return WF_LEAVE_IT;
    const uint32_t state = advance_state(graph, op);
    if (state == WF_CLAIMED)
        return WF_LEAVE_IT;

    const bool is_leader = slot->entry->is_leader;
    const wf_cause *const cause = slot->entry->cause;
    free(slot->entry);
    if (!is_leader && observer->skips(graph, op)) {
        observer->finished(graph, op);
        return WF_LEAVE_IT;
    }
    if (cause)
        wf_graph_fail_for(graph, op, cause);
    return state == WF_HAS_RUN ? WF_FINISH_IT : WF_RUN_IT;
}
