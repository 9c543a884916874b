/* Lightweight tasks: see scope.h. Their slabs come after all the ordinary ones. */
#include <stdlib.h>
#include <string.h>

#include "graph/scope.h"

/* A worker without a free slot submits ordinary tasks, and looks for slots only now and then. */
enum { SLABS_PER_WORKER = 8, REFUSALS_PER_SEARCH = 256 };

/* Once the waiting tasks take this much of a stack, a recursion goes on in a spare thread. So every
 * task has nearly a whole stack for itself. */
enum { MOST_STACK_BYTES = 256 * 1024 };

/* Needs the lock. */
static void add_slab(wf_graph *graph, wf_worker_scopes *owner)
{
    const uint32_t number = WF_ORDINARY_SLABS + graph->scopes.slab_count;
    wf_node_slab *const slab =
        number < WF_ALL_SLABS ? aligned_alloc(WF_CACHE_LINE, sizeof *slab) : NULL;
    if (!slab)
        return;
    memset(slab, 0, sizeof *slab);
    for (uint32_t k = WF_SLAB_NODES; k--;) {
        wf_node *const node = &slab->nodes[k];
        node->op =
            (wf_op){.payload = node->storage, .id = number * WF_SLAB_NODES + k, .kind = WF_OP_TASK};
        atomic_init(&node->state, WF_FINISHED);
        slab->slots[k].is_submission = true;
        node->next_waiter = owner->free_slots;
        owner->free_slots = (uint32_t)node->op.id;
    }
    graph->slabs[number] = slab;
    graph->scopes.slab_count++;
    owner->slab_count++;
}

/* Other scopes may have adopted the orphans, so their slots are reused only under the lock. */
static __attribute__((noinline)) void find_slots(wf_graph *graph, wf_worker_scopes *owner)
{
    if (owner->refusals && owner->refusals++ < REFUSALS_PER_SEARCH)
        return;
    wf_graph_lock(graph);
    uint32_t found = 0;
    for (uint32_t *link = &owner->orphans; *link;) {
        const uint32_t index = *link;
        wf_node *const node = wf_node_at(graph, index);
        if (!wf_graph_finished(graph, node->op.id)) {
            link = &node->next_waiter;
            continue;
        }
        *link = node->next_waiter;
        node->next_waiter = owner->free_slots;
        owner->free_slots = index;
        found++;
    }
    if (found < WF_SLAB_NODES / 2 && owner->slab_count < SLABS_PER_WORKER)
        add_slab(graph, owner);
    wf_graph_unlock(graph);
    owner->refusals = found < WF_SLAB_NODES / 2 && owner->slab_count == SLABS_PER_WORKER;
}

wf_op *wf_lightweight_add(wf_scope *scope)
{
    wf_graph *const graph = scope->graph;
    wf_worker_scopes *const owner = scope->owner;
    if (WF_UNLIKELY(!owner->free_slots))
        wf_lightweights_retire_finished(scope);
    if (WF_UNLIKELY(!owner->free_slots))
        find_slots(graph, owner);
    const uint32_t index = owner->free_slots;
    if (!index)
        return NULL;
    wf_node_slab *const slab = wf_node_slab_of(graph, index);
    wf_node *const node = &slab->nodes[index % WF_SLAB_NODES];
    wf_slot *const slot = &slab->slots[index % WF_SLAB_NODES];
    wf_family *const family = &slab->families[index % WF_SLAB_NODES];
    const wf_slot *const parent = wf_slot_at(graph, scope->body->op->id);
    owner->free_slots = node->next_waiter;
    node->next_waiter = scope->lightweights;
    scope->lightweights = index;
    node->op.id += WF_GENERATION;
    node->op.skipped = node->op.failed = false;
    slot->serial = parent->serial;
    slot->report = parent->report;
    family->node = node->op.id;
    family->parent = scope;
    family->cancellations = atomic_load_explicit(scope->cancellations, memory_order_relaxed);
    family->queue_cancellations = scope->cancellations;
    /* Only this worker writes the count. */
    atomic_store_explicit(&owner->submissions,
                          atomic_load_explicit(&owner->submissions, memory_order_relaxed) + 1,
                          memory_order_relaxed);
    return &node->op;
}

void wf_lightweight_launch(wf_scope *scope, wf_op *op)
{
    atomic_store_explicit(&wf_node_of(op)->state, op->id & ~WF_INDEX_MASK, memory_order_release);
    wf_pool_push_child(scope->graph->devices->pool, scope->body->worker, &op->work, scope);
}

void wf_lightweight_run_here(wf_scope *scope, wf_node *child)
{
    const wf_devices *const devices = scope->graph->devices;
    if (wf_pool_stack_start() - (uintptr_t)__builtin_frame_address(0) < MOST_STACK_BYTES &&
        wf_pool_take_back(devices->pool, scope->body->worker, &child->op.work))
        wf_cpu_run_child(devices->cpu, &child->op, scope->body->worker);
}

void wf_lightweight_retire(wf_scope *scope)
{
    const uint32_t index = scope->lightweights;
    wf_node *const node = wf_node_at(scope->graph, index);
    scope->lightweights = node->next_waiter;
    node->next_waiter = scope->owner->free_slots;
    scope->owner->free_slots = index;
}

void wf_lightweights_retire_finished(wf_scope *scope)
{
    while (scope->lightweights &&
           !wf_graph_simplify(scope->graph, wf_node_at(scope->graph, scope->lightweights)->op.id))
        wf_lightweight_retire(scope);
}
