/* Plans the copies that Weft inserts between allocations. A copy adds a replica and changes no
 * contents, so it can stay in the graph even if the plan that asked for it fails. */
#include <string.h>

#include "graph/deferral.h"
#include "memory/internal.h"

enum { POISON = 0xff }; /* NaN as a float, -1 as an integer */

weft_status wf_memory_add_move(wf_memory *memory, wf_node_spec spec, wf_edges *edges,
                               wf_move_purpose purpose, const wf_use *to, const wf_use *from,
                               const void *element, wf_op **op)
{
    const size_t size = to->buffer->type.size;
    spec.name = spec.name ? spec.name : to->buffer->name;
    const size_t name_size = strlen(spec.name) + 1;
    spec.payload_size = sizeof(wf_move_op) + name_size + (from ? 0 : size);
    WF_TRY(wf_graph_add(memory->graph, &spec, edges, op));

    if (to->allocation == to->buffer->home || (from && from->allocation == from->buffer->home))
        wf_graph_needs_wrapped(memory->graph, (*op)->id);
    wf_move_op *const move = (*op)->payload;
    char *const name = memcpy(move + 1, spec.name, name_size);
    *move = (wf_move_op){.purpose = purpose, .element_size = (int64_t)size, .name = name};
    move->to = wf_allocation_address(to->buffer, to->allocation, to->box);
    if (from)
        move->from = wf_allocation_address(from->buffer, from->allocation, from->box);
    else if (element)
        move->element = memcpy(name + name_size, element, size);
    else
        move->element = memset(name + name_size, purpose == WF_POISON ? POISON : 0, size);
    wf_move_lay_out(move, to->box, to->allocation->stride, from ? from->allocation->stride : NULL);
    return WEFT_OK;
}

static weft_status follow_last_users(wf_edges *edges, const wf_allocation *allocation)
{
    wf_edges_clear(edges);
    return allocation->block ? wf_refs_add_all(&edges->order, &allocation->block->last_users)
                             : WEFT_OK;
}

weft_status wf_poison(wf_memory *memory, wf_allocation *allocation)
{
    WF_TRY(follow_last_users(&memory->scratch, allocation));
    const wf_node_spec spec = {.kind = WF_OP_MOVE, .device = allocation->device};
    const wf_use to = {
        .buffer = allocation->buffer, .box = &allocation->box, .allocation = allocation};
    wf_op *op = NULL;
    WF_TRY(wf_memory_add_move(memory, spec, &memory->scratch, WF_POISON, &to, NULL, NULL, &op));
    allocation->block->last_users.count = 0;
    wf_refs_put(&allocation->block->last_users, op->id);
    wf_graph_launch(memory->graph, op);
    return WEFT_OK;
}

/* Neighbouring fragments that one copy can bring. If the source has no allocation, they hold
 * zeros. */
typedef struct {
    wf_replica source;
    weft_box box;
} run;

static wf_move_purpose purpose_of(const wf_allocation *to, const wf_allocation *from)
{
    if (!from)
        return WF_ZERO;
    if (from->device == to->device)
        return WF_LOCAL;
    if (to->device == WF_HOST)
        return WF_DOWN;
    return from->device == WF_HOST ? WF_UP : WF_PEER;
}

static bool is_linked(const wf_devices *devices, uint8_t to, uint8_t from)
{
    return to == WF_HOST || from == WF_HOST || to == from ||
           (atomic_load(&devices->list[to].reads[from]) &&
            !wf_gpu_fault(wf_devices_gpu(devices, from)));
}

static weft_status add_copy(wf_memory *memory, wf_buffer *buffer, wf_allocation *allocation,
                            const run *what, wf_ref *producer)
{
    wf_allocation *const source = what->source.allocation;
    const wf_move_purpose purpose = purpose_of(allocation, source);
    const uint8_t device = purpose == WF_DOWN && source ? source->device : allocation->device;
    WF_TRY(wf_allocation_make_room(memory, allocation));
    if (source)
        WF_TRY(wf_allocation_make_room(memory, source));
    WF_TRY(follow_last_users(&memory->scratch, allocation));
    WF_TRY(wf_refs_add(&memory->scratch.data, what->source.producer));
    if (!source)
        WF_FOR_FRAGMENTS (fragment, buffer, &what->box)
            WF_TRY(fragment->was_discarded ? wf_fragment_add_users(fragment, &memory->scratch.order)
                                           : WEFT_OK);
    const wf_node_spec spec = {.kind = purpose >= WF_UP ? WF_OP_TRANSFER : WF_OP_MOVE,
                               .device = device};
    const wf_use to = {.buffer = buffer, .box = &what->box, .allocation = allocation};
    const wf_use from = {.buffer = buffer, .box = &what->box, .allocation = source};
    wf_op *op = NULL;
    WF_TRY(wf_memory_add_move(memory, spec, &memory->scratch, purpose, &to, source ? &from : NULL,
                              NULL, &op));
    *producer = op->id;
    if (memory->row)
        wf_memory_trace_copy(memory, &to, source, op->id);
    wf_graph_launch(memory->graph, op);

    wf_allocation_add_user(allocation, *producer);
    if (source) {
        wf_allocation_add_user(source, *producer);
        wf_allocation_may_be_clean(memory, source);
    }
    if (purpose == WF_UP || purpose == WF_DOWN)
        wf_host_allocation_note_transfer(memory, buffer, device,
                                         wf_buffer_bytes(buffer, &what->box));
    return WEFT_OK;
}

static weft_status copy_run(wf_memory *memory, wf_buffer *buffer, wf_allocation *allocation,
                            run what)
{
    const wf_devices *const devices = memory->graph->devices;
    const wf_allocation *const source = what.source.allocation;
    if (source &&
        (!is_linked(devices, allocation->device, source->device) ||
         (purpose_of(allocation, source) == WF_PEER && source->order != allocation->order))) {
        WF_TRY(wf_backing_ensure(buffer, &what.box));
        WF_TRY(wf_fetch(memory, buffer, &what.box, wf_buffer_backing(buffer), NULL));
        return wf_fetch(memory, buffer, &what.box, allocation, NULL);
    }
    WF_FOR_FRAGMENTS (fragment, buffer, &what.box) {
        WF_TRY(wf_replica_make_room(fragment));
        WF_TRY(wf_graph_make_room(memory->graph, &fragment->readers));
    }
    wf_ref producer = 0;
    if (what.source.allocation ||
        allocation->device != WF_HOST) /* new host memory is already zeroed */
        WF_TRY(add_copy(memory, buffer, allocation, &what, &producer));
    WF_FOR_FRAGMENTS (fragment, buffer, &what.box) {
        fragment->replicas[fragment->replica_count++] = (wf_replica){allocation, producer};
        /* A later writer follows only the readers, so these must stand for the last writer. */
        const bool hides_writer = !producer && !fragment->readers.count && fragment->was_discarded;
        wf_refs_put(&fragment->readers, hides_writer ? fragment->writer : producer);
    }
    return WEFT_OK;
}

static bool is_failed_copy(wf_graph *graph, const wf_fragment *fragment, const wf_replica *replica)
{
    return wf_failures_any(&graph->failures) && replica->producer != fragment->writer &&
           wf_graph_finished(graph, replica->producer) &&
           wf_failure_of(&graph->failures, replica->producer) &&
           !wf_failure_of(&graph->failures, fragment->writer);
}

bool wf_replica_is_usable(wf_graph *graph, const wf_fragment *fragment, const wf_replica *replica)
{
    const uint8_t device = replica->allocation->device;
    return !is_failed_copy(graph, fragment, replica) &&
           (device == WF_HOST || !wf_gpu_fault(wf_devices_gpu(graph->devices, device)));
}

const wf_cause *wf_memory_failed_write_back(wf_memory *memory, wf_buffer *buffer)
{
    wf_graph *const graph = memory->graph;
    if (!wf_failures_any(&graph->failures) || wf_box_empty(wf_buffer_shape(buffer)))
        return NULL;
    WF_FOR_FRAGMENTS (fragment, buffer, wf_buffer_shape(buffer)) {
        const wf_replica *const replica = wf_replica_in(fragment, buffer->home);
        if (replica && is_failed_copy(graph, fragment, replica))
            return wf_failure_of(&graph->failures, replica->producer);
    }
    return NULL;
}

/* Returns whether the fragment has a replica in the allocation, after dropping one whose copy has
 * failed. A failed copy spoils only its own replica, so the next reader there gets a new copy.
 * Failed replicas in other allocations are kept, because an earlier use by the same node may rely
 * on them. */
static bool keeps_replica_in(wf_graph *graph, wf_fragment *fragment,
                             const wf_allocation *allocation)
{
    wf_replica *const replica = wf_replica_in(fragment, allocation);
    if (!replica || !is_failed_copy(graph, fragment, replica) ||
        (fragment->replica_count == 1 && !fragment->is_zero))
        return replica != NULL;
    wf_replica_drop(fragment, replica);
    return false;
}

/* Prefers a replica in the same memory, then one on the host, then one on a device that has not
 * faulted. Among equals it prefers one that has the same layout. */
static wf_replica best_source(wf_graph *graph, const wf_fragment *fragment, const wf_allocation *to)
{
    wf_replica best = {0};
    int32_t best_score = INT32_MIN;
    for (uint32_t k = 0; k < fragment->replica_count && !fragment->is_zero; k++) {
        const uint8_t device = fragment->replicas[k].allocation->device;
        int32_t score = device == to->device ? 3
                        : device == WF_HOST  ? 2
                                            : !wf_gpu_fault(wf_devices_gpu(graph->devices, device));
        score = 2 * score + (fragment->replicas[k].allocation->order == to->order);
        if (is_failed_copy(graph, fragment, &fragment->replicas[k]))
            score = -1;
        if (score > best_score) {
            best = fragment->replicas[k];
            best_score = score;
        }
    }
    best.producer = wf_graph_simplify(graph, best.producer);
    return best;
}

/* Only fragments with the same producer share a copy. Otherwise the failure of one producer would
 * spoil the other fragments too. */
static bool extend(run *longer, const run *more)
{
    if (longer->source.allocation != more->source.allocation ||
        longer->source.producer != more->source.producer ||
        !wf_box_adjoins(&longer->box, &more->box))
        return false;
    wf_box_enclose(&longer->box, &more->box);
    return true;
}

weft_status wf_fetch(wf_memory *memory, wf_buffer *buffer, const weft_box *box,
                     wf_allocation *allocation, const wf_allocation *only)
{
    /* The runs form a stack, so that tiles combine into a row, and then rows into a block. */
    run runs[WEFT_MAX_RANK + 1];
    size_t count = 0;
    WF_FOR_FRAGMENTS (fragment, buffer, box) {
        if (keeps_replica_in(memory->graph, fragment, allocation) ||
            (only && !keeps_replica_in(memory->graph, fragment, only)))
            continue;
        if (count == WF_COUNT(runs)) {
            WF_TRY(copy_run(memory, buffer, allocation, runs[0]));
            memmove(runs, runs + 1, --count * sizeof *runs);
        }
        runs[count++] = (run){best_source(memory->graph, fragment, allocation), fragment->cell.box};
        while (count > 1 && extend(&runs[count - 2], &runs[count - 1]))
            count--;
    }
    for (size_t k = 0; k < count; k++)
        WF_TRY(copy_run(memory, buffer, allocation, runs[k]));
    return WEFT_OK;
}

static double link_cost(const wf_devices *devices, uint8_t to, uint8_t from)
{
    const double up = to == WF_HOST ? 0 : wf_gpu_link_cost(wf_devices_gpu(devices, to), false);
    if (from == WF_HOST || (to != WF_HOST && is_linked(devices, to, from)))
        return up;
    return up + wf_gpu_link_cost(wf_devices_gpu(devices, from), true);
}

double wf_memory_transfer_time(const wf_memory *memory, wf_buffer *buffer, const weft_box *box,
                               uint8_t device)
{
    double time = 0;
    WF_FOR_FRAGMENTS (fragment, buffer, box) {
        bool is_there = fragment->is_zero || !fragment->replica_count;
        uint8_t source = UINT8_MAX;
        for (uint32_t k = 0; k < fragment->replica_count; k++) {
            is_there |= fragment->replicas[k].allocation->device == device;
            source = (uint8_t)wf_min(source, fragment->replicas[k].allocation->device);
        }
        if (is_there || buffer->origin == WF_TOKEN)
            continue;
        weft_box part = fragment->cell.box;
        wf_box_intersect(&part, box);
        time += (double)wf_buffer_bytes(buffer, &part) *
                link_cost(memory->graph->devices, device, source);
    }
    return time;
}
