#include "graph/scope.h"

#include <stdlib.h>

#include "util/clock.h"
#include "util/error.h"

void wf_scope_keep_failure(wf_scope *scope, const wf_cause *cause)
{
    if (!cause || (scope->failure && scope->failure->serial <= cause->serial))
        return;
    scope->failure = cause;
    atomic_store(&scope->has_others, true);
}

/* Under the lock. Drops the finished ones from `others`, and keeps their failures. */
static void prune(wf_scope *scope)
{
    wf_ref *const items = wf_refs_items(&scope->others);
    uint32_t kept = 0;
    for (uint32_t k = 0; k < scope->others.count; k++) {
        if (wf_graph_finished(scope->graph, items[k]))
            wf_scope_keep_failure(scope, wf_failure_of(&scope->graph->failures, items[k]));
        else
            items[kept++] = items[k];
    }
    scope->others.count = kept;
}

static weft_status make_room(wf_scope *scope)
{
    if (wf_refs_room(&scope->others))
        return WEFT_OK;
    prune(scope);
    return wf_refs_reserve(&scope->others, scope->others.count / 2 + 1);
}

weft_status wf_scope_reserve(wf_graph *graph, uint64_t queue_bit)
{
    wf_scope *const scope = wf_own_scope(graph);
    if (scope)
        scope->queues |= queue_bit;
    return scope || !wf_has_worker(graph) ? WEFT_OK : wf_no_memory();
}

/* If the list has no memory, the scope's wait reports that. */
static void add_child(wf_scope *scope, wf_ref child)
{
    wf_graph *const graph = scope->graph;
    const wf_cause *const failed_to_add =
        make_room(scope) == WEFT_OK ? NULL : wf_cause_make(&graph->failures, WEFT_ERR_NO_MEMORY, 0);
    wf_family *const family = wf_family_at(graph, child);
    wf_scope_keep_failure(scope, failed_to_add);
    atomic_store(&scope->has_others, true);
    if (!failed_to_add)
        wf_refs_put(&scope->others, child);
    if (wf_graph_finished(graph, child))
        return;
    family->node = child;
    family->parent = failed_to_add ? NULL : scope;
}

/* The event may be a join after the tasks of the submission, so those are listed as well. */
void wf_scope_add(wf_graph *graph, wf_ref event)
{
    wf_scope *const scope = event ? wf_own_scope(graph) : NULL;
    if (scope &&
        !(wf_family_at(graph, event)->node == event && wf_family_at(graph, event)->parent == scope))
        add_child(scope, event);
}

void wf_scope_note_refusal(wf_graph *graph, weft_status status)
{
    wf_scope *const scope = wf_own_scope(graph);
    if (!scope)
        return;
    wf_graph_lock(graph);
    wf_scope_keep_failure(scope, wf_cause_make(&graph->failures, status, graph->serial));
    wf_graph_unlock(graph);
}

/* Under the lock. From now on, a join stands for the orphans in their queue and in the graph.
 * Returns false if there is no memory for that. */
static bool publish_orphans(wf_scope *scope)
{
    wf_graph *const graph = scope->graph;
    wf_refs *const nested = scope->nested;
    wf_edges edges = {0};
    wf_op *join = NULL;
    weft_status status = wf_graph_make_room(graph, nested);
    for (uint32_t k = scope->lightweights; k && status == WEFT_OK;
         k = wf_node_at(graph, k)->next_waiter)
        status = wf_refs_add(&edges.order, wf_node_at(graph, k)->op.id);
    if (status == WEFT_OK)
        status = wf_graph_add(graph, &(wf_node_spec){.kind = WF_OP_JOIN}, &edges, &join);
    wf_edges_free(&edges);
    if (status != WEFT_OK)
        return false;
    wf_refs_put(nested, join->id);
    wf_graph_launch(graph, join);
    return true;
}

static void pass_on(wf_graph *graph, wf_scope *parent, wf_ref child)
{
    if (parent)
        add_child(parent, child);
    else if (!wf_graph_finished(graph, child))
        wf_family_at(graph, child)->parent = NULL;
}

/* Under the lock. Children that nobody waits for take their turn behind all other work. Otherwise a
 * task that submits itself again could keep that work from ever running. */
static void requeue_children(const wf_scope *scope)
{
    wf_graph *const graph = scope->graph;
    wf_work_list ready = wf_pool_take_all_back(graph->devices->pool, scope->body->worker, scope);
    for (wf_work *work; (work = wf_work_pop(&ready));) {
        if (wf_submit_ring_has_room(graph->submit_ring))
            wf_submit_ring_post(graph->submit_ring, work, sizeof(wf_op));
        else
            wf_pool_push(graph->devices->pool, work, false);
        graph->posted = true;
    }
}

/* Without memory for a join, the task waits for its lightweight children. */
static void give_up_children(wf_scope *scope)
{
    wf_graph *const graph = scope->graph;
    wf_graph_lock(graph);
    requeue_children(scope);
    while (scope->lightweights && !publish_orphans(scope)) {
        const wf_ref newest = wf_node_at(graph, scope->lightweights)->op.id;
        wf_graph_unlock(graph);
        if (wf_task_wait_for(graph, newest, WF_FOREVER) == WEFT_OK)
            wf_lightweight_retire(scope);
        wf_graph_lock(graph);
        wf_scope_keep_failure(scope, wf_failure_of(&graph->failures, newest));
    }
    const wf_ref own = scope->body->op->id;
    wf_scope *const parent =
        wf_family_at(graph, own)->node == own ? wf_family_at(graph, own)->parent : NULL;
    while (scope->lightweights) {
        wf_node *const orphan = wf_node_at(graph, scope->lightweights);
        const uint32_t next = orphan->next_waiter;
        pass_on(graph, parent, orphan->op.id);
        orphan->next_waiter = scope->owner->orphans;
        scope->owner->orphans = scope->lightweights;
        scope->lightweights = next;
    }
    prune(scope);
    for (uint32_t k = 0; k < scope->others.count; k++)
        pass_on(graph, parent, wf_refs_items(&scope->others)[k]);
    if (parent) {
        wf_scope_keep_failure(parent, scope->failure);
        parent->queues |= scope->queues;
        atomic_store(&parent->has_others, true);
    }
    scope->queues = 0;
    scope->others.count = 0;
    scope->failure = NULL;
    atomic_store(&scope->has_others, false);
    wf_graph_unlock(graph);
}

static void end_scope(wf_body_ending *ending)
{
    wf_scope *const scope = (wf_scope *)ending;
    wf_lightweights_retire_finished(scope);
    if (scope->lightweights || atomic_load(&scope->has_others))
        give_up_children(scope);
    scope->next_free = scope->owner->free_scopes;
    scope->owner->free_scopes = scope;
}

wf_scope *wf_scope_begin(wf_graph *graph, wf_running_body *body)
{
    wf_worker_scopes *const owner = &graph->scopes.of_workers[body->worker];
    wf_scope *const scope = owner->free_scopes ? owner->free_scopes : calloc(1, sizeof *scope);
    if (!scope)
        return NULL;
    owner->free_scopes = scope->next_free;
    scope->ending.end = end_scope;
    scope->graph = graph;
    scope->body = body;
    scope->owner = owner;
    body->ending = &scope->ending;
    return scope;
}

weft_status wf_scopes_open(wf_graph *graph, int32_t workers)
{
    const size_t size = (size_t)workers * sizeof(wf_worker_scopes);
    graph->scopes.of_workers = aligned_alloc(WF_CACHE_LINE, size);
    WF_TRY(wf_check_allocated(graph->scopes.of_workers));
    for (int32_t k = 0; k < workers; k++)
        graph->scopes.of_workers[k] = (wf_worker_scopes){.free_scopes = NULL};
    graph->scopes.worker_count = workers;
    return WEFT_OK;
}

void wf_scopes_free(wf_graph *graph)
{
    for (int32_t k = 0; k < graph->scopes.worker_count; k++) {
        for (wf_scope *scope = graph->scopes.of_workers[k].free_scopes, *next = NULL; scope;
             scope = next) {
            next = scope->next_free;
            wf_refs_free(&scope->others);
            free(scope);
        }
    }
    free(graph->scopes.of_workers);
    for (uint32_t k = 0; k < graph->scopes.slab_count; k++)
        free(graph->slabs[WF_ORDINARY_SLABS + k]);
}
