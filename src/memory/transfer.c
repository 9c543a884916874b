/* The copies that the runtime inserts. Each is a step of its own that changes no contents. */
#include <string.h>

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

    wf_move_op *const move = (*op)->payload;
    char *const name = memcpy(move + 1, spec.name, name_size);
    *move = (wf_move_op){.purpose = purpose, .element_size = (int64_t)size, .name = name};
    move->to = wf_window_address(to->buffer, to->window, to->box);
    if (from)
        move->from = wf_window_address(from->buffer, from->window, from->box);
    else if (element)
        move->element = memcpy(name + name_size, element, size);
    else
        move->element = memset(name + name_size, purpose == WF_POISON ? POISON : 0, size);
    wf_move_lay_out(move, to->box, to->window->stride, from ? from->window->stride : NULL);
    return WEFT_OK;
}

static weft_status follow_last_users(wf_edges *edges, const wf_window *window)
{
    wf_edges_clear(edges);
    return window->block ? wf_refs_add_all(&edges->order, &window->block->last_users) : WEFT_OK;
}

weft_status wf_poison(wf_memory *memory, wf_window *window)
{
    WF_TRY(follow_last_users(&memory->scratch, window));
    const wf_node_spec spec = {.kind = WF_OP_MOVE, .device = window->device};
    const wf_use to = {.buffer = window->buffer, .box = &window->box, .window = window};
    wf_op *op = NULL;
    WF_TRY(wf_memory_add_move(memory, spec, &memory->scratch, WF_POISON, &to, NULL, NULL, &op));
    window->block->last_users.count = 0;
    wf_refs_put(&window->block->last_users, op->id);
    wf_graph_launch(memory->graph, op);
    return WEFT_OK;
}

/* Neighbouring fragments that one copy brings. Without a window they are zeros. */
typedef struct {
    wf_replica source;
    weft_box box;
} run;

static wf_move_purpose purpose_of(const wf_window *to, const wf_window *from)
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

static weft_status add_copy(wf_memory *memory, wf_buffer *buffer, wf_window *window,
                            const run *what, wf_ref *producer)
{
    wf_window *const source = what->source.window;
    const wf_move_purpose purpose = purpose_of(window, source);
    const uint8_t device = purpose == WF_DOWN && source ? source->device : window->device;
    WF_TRY(wf_window_make_room(memory, window));
    if (source)
        WF_TRY(wf_window_make_room(memory, source));
    WF_TRY(follow_last_users(&memory->scratch, window));
    WF_TRY(wf_refs_add(&memory->scratch.data, what->source.producer));
    const wf_node_spec spec = {.kind = purpose >= WF_UP ? WF_OP_TRANSFER : WF_OP_MOVE,
                               .device = device};
    const wf_use to = {.buffer = buffer, .box = &what->box, .window = window};
    const wf_use from = {.buffer = buffer, .box = &what->box, .window = source};
    wf_op *op = NULL;
    WF_TRY(wf_memory_add_move(memory, spec, &memory->scratch, purpose, &to, source ? &from : NULL,
                              NULL, &op));
    *producer = op->id;
    if (memory->row)
        wf_memory_trace_copy(memory, &to, source, op->id);
    wf_graph_launch(memory->graph, op);

    wf_window_add_user(window, *producer);
    if (source) {
        wf_window_add_user(source, *producer);
        wf_window_may_be_clean(memory, source);
    }
    if (purpose == WF_UP || purpose == WF_DOWN)
        wf_host_window_note_travel(memory, buffer, device, wf_buffer_bytes(buffer, &what->box));
    return WEFT_OK;
}

static weft_status copy_run(wf_memory *memory, wf_buffer *buffer, wf_window *window, run what)
{
    const wf_devices *const devices = memory->graph->devices;
    const wf_window *const source = what.source.window;
    if (source && (!is_linked(devices, window->device, source->device) ||
                   (purpose_of(window, source) == WF_PEER && source->order != window->order))) {
        WF_TRY(wf_backing_ensure(buffer, &what.box));
        WF_TRY(wf_fetch(memory, buffer, &what.box, wf_buffer_backing(buffer), NULL));
        return wf_fetch(memory, buffer, &what.box, window, NULL);
    }
    WF_FOR_FRAGMENTS (fragment, buffer, &what.box) {
        WF_TRY(wf_replica_make_room(fragment));
        WF_TRY(wf_graph_make_room(memory->graph, &fragment->readers));
    }
    wf_ref producer = 0;
    if (what.source.window || window->device != WF_HOST) /* fresh host memory is zeros already */
        WF_TRY(add_copy(memory, buffer, window, &what, &producer));
    WF_FOR_FRAGMENTS (fragment, buffer, &what.box) {
        fragment->replicas[fragment->replica_count++] = (wf_replica){window, producer};
        wf_refs_put(&fragment->readers, producer);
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

bool wf_replica_is_sound(wf_graph *graph, const wf_fragment *fragment, const wf_replica *replica)
{
    const uint8_t device = replica->window->device;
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

/* A copy that failed spoiled only its own replica, so the next reader there gets a new one. Those
 * in other windows stay, since an earlier use by the same node may count on them. */
static bool keeps_replica_in(wf_graph *graph, wf_fragment *fragment, const wf_window *window)
{
    wf_replica *const replica = wf_replica_in(fragment, window);
    if (!replica || !is_failed_copy(graph, fragment, replica) ||
        (fragment->replica_count == 1 && !fragment->is_zero))
        return replica != NULL;
    wf_replica_drop(fragment, replica);
    return false;
}

/* The same memory is best, then the host, then a device that has not faulted; and among
 * equals, what needs no converting. */
static wf_replica best_source(wf_graph *graph, const wf_fragment *fragment, const wf_window *to)
{
    wf_replica best = {0};
    int32_t best_score = INT32_MIN;
    for (uint32_t k = 0; k < fragment->replica_count && !fragment->is_zero; k++) {
        const uint8_t device = fragment->replicas[k].window->device;
        int32_t score = device == to->device ? 3
                        : device == WF_HOST  ? 2
                                            : !wf_gpu_fault(wf_devices_gpu(graph->devices, device));
        score = 2 * score + (fragment->replicas[k].window->order == to->order);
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

/* Only fragments with one producer share a copy, or a failure of one would spoil the others. */
static bool extend(run *longer, const run *more)
{
    if (longer->source.window != more->source.window ||
        longer->source.producer != more->source.producer ||
        !wf_box_adjoins(&longer->box, &more->box))
        return false;
    wf_box_enclose(&longer->box, &more->box);
    return true;
}

weft_status wf_fetch(wf_memory *memory, wf_buffer *buffer, const weft_box *box, wf_window *window,
                     const wf_window *only)
{
    /* A stack, so that tiles join into a row and then rows into a block. */
    run runs[WEFT_MAX_RANK + 1];
    size_t count = 0;
    WF_FOR_FRAGMENTS (fragment, buffer, box) {
        if (keeps_replica_in(memory->graph, fragment, window) ||
            (only && !keeps_replica_in(memory->graph, fragment, only)))
            continue;
        if (count == WF_COUNT(runs)) {
            WF_TRY(copy_run(memory, buffer, window, runs[0]));
            memmove(runs, runs + 1, --count * sizeof *runs);
        }
        runs[count++] = (run){best_source(memory->graph, fragment, window), fragment->cell.box};
        while (count > 1 && extend(&runs[count - 2], &runs[count - 1]))
            count--;
    }
    for (size_t k = 0; k < count; k++)
        WF_TRY(copy_run(memory, buffer, window, runs[k]));
    return WEFT_OK;
}

static double link_cost(const wf_devices *devices, uint8_t to, uint8_t from)
{
    const double up = to == WF_HOST ? 0 : wf_gpu_link_cost(wf_devices_gpu(devices, to), false);
    if (from == WF_HOST || (to != WF_HOST && is_linked(devices, to, from)))
        return up;
    return up + wf_gpu_link_cost(wf_devices_gpu(devices, from), true);
}

double wf_memory_travel_time(const wf_memory *memory, wf_buffer *buffer, const weft_box *box,
                             uint8_t device)
{
    double time = 0;
    WF_FOR_FRAGMENTS (fragment, buffer, box) {
        bool is_there = fragment->is_zero || !fragment->replica_count;
        uint8_t source = UINT8_MAX;
        for (uint32_t k = 0; k < fragment->replica_count; k++) {
            is_there |= fragment->replicas[k].window->device == device;
            source = (uint8_t)wf_min(source, fragment->replicas[k].window->device);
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
