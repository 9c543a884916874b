/* Chooses the nodes that go into the graph's backlog, where they may be tiled together. */
#include "graph/backlog.h"

#include <stdlib.h>

#include "device/host/launch.h"
#include "plan/launch.h"

/* A launch that is large enough to lead may have its data in this many buffers. */
enum { FEW_ARRAYS = 4 };

/* Other ranks wait for the results of a distributed launch, so it must not be delayed. Under
 * ThreadSanitizer, taking turns on one thread would hide the program's races between launches. */
static bool suits_the_backlog(const wf_planner *planner, const wf_op *op)
{
    return planner->options.fuse && !planner->options.check && !planner->extension.self &&
           op->device == WF_HOST && op->executor == WF_ON_WORKERS && !op->priority &&
           !wf_slot_at(&planner->graph, op->id)->has_note && !wf_tsan_is_on();
}

/* The kernel must have no effects outside its buffers, and any box of its range must be able to run
 * by itself. A reduction of one block writes its result at once, and not by a merge. */
static bool can_take_turns(const wf_launch *launch, const wf_kernel_op *op)
{
    const wf_kernel *const kernel = op->kernel;
    return !kernel->is_team && !kernel->is_host_only && !kernel->summary->program->has_printf &&
           !kernel->summary->program->has_untracked_pointer && !wf_needs_host_launch(kernel) &&
           !op->strided && !wf_has_cut_policy(op->policy) && launch->block_count != 1;
}

/* A small launch on a large buffer counts too, since it may be a source or a wall. */
static bool uses_large_host_buffers(const wf_planner *planner, const wf_launch *launch)
{
    int64_t bytes = 0;
    for (uint32_t k = 0; k < launch->count; k++) {
        const wf_buffer *const buffer = launch->operands[k].buffer;
        if (buffer->allocations)
            return false;
        bytes = wf_max(bytes, wf_buffer_bytes(buffer, wf_buffer_shape(buffer)));
    }
    return bytes >= planner->graph.backlog.caches.least_bytes / FEW_ARRAYS;
}

static bool stays_in_place(const wf_subscript *subscripts, uint32_t rank)
{
    for (uint32_t e = 0; e < rank; e++)
        if (subscripts[e].form != WF_ALL)
            return false;
    return true;
}

/* The bytes that tiles could keep in the cache. A short launch that looks into a large table, or
 * goes down a column, has a large footprint. But it must not lead, since waiting for members and
 * examining them would take far longer than the launch itself. */
static int64_t bytes_in_tiles(const wf_launch *launch, const wf_op *op)
{
    if (!launch->kernel)
        return wf_launch_bytes(launch);
    const wf_kernel_op *const own = op->payload;
    const wf_kernel *const kernel = own->kernel;
    const double accesses = (double)wf_box_volume(&own->range) * kernel->summary->access_count;
    int64_t bytes = 0;
    for (uint32_t k = 0, s = 0; k < launch->count; s += kernel->buffers[k++]->rank) {
        if (stays_in_place(&kernel->subscripts[s], kernel->buffers[k]->rank))
            continue;
        const wf_buffer *const buffer = launch->operands[k].buffer;
        const int64_t all = wf_buffer_bytes(buffer, &launch->footprints[k].box);
        const double most = accesses * (double)buffer->type.size;
        bytes += kernel->summary->has_loop || (double)all <= most ? all : (int64_t)most;
    }
    return bytes;
}

static const char *why_it_does_not_suit(const wf_planner *planner, const wf_op *op)
{
    if (!planner->options.fuse)
        return WF_WHY_FUSE_IS_OFF;
    if (planner->options.check || wf_tsan_is_on())
        return "the option check or ThreadSanitizer is on";
    if (planner->extension.self)
        return "live launches of an MPI context are not tiled, so record the loop";
    return op->priority ? "a live launch with a priority is not tiled"
                        : "the launch is cut into chunks, or its queue's device is not just cpu";
}

static const char *why_it_cannot_take_turns(const wf_kernel_op *op)
{
    if (op->kernel->is_team || wf_needs_host_launch(op->kernel))
        return "a team kernel, or a sum with private copies, is cut in another way";
    if (wf_has_cut_policy(op->policy))
        return "its policy says how to cut the range";
    if (op->strided)
        return "a live launch on a buffer with a layout is not tiled";
    return op->reduces && wf_cut_count(op->cut, &op->range) == 1
               ? "its reduction has only one block"
               : "it is host-only, or has printf or an untracked pointer";
}

const char *wf_why_not_a_leader(const wf_planner *planner, const wf_launch *launch, const wf_op *op)
{
    if (planner->options.fuse &&
        bytes_in_tiles(launch, op) < planner->graph.backlog.caches.least_bytes)
        return WF_WHY_IN_CACHE;
    if (op->is_in_backlog)
        return NULL;
    if (!suits_the_backlog(planner, op))
        return why_it_does_not_suit(planner, op);
    return can_take_turns(launch, op->payload) ? "another device has a copy of one of its buffers"
                                               : why_it_cannot_take_turns(op->payload);
}

void wf_offer_to_backlog(wf_planner *planner, const wf_launch *launch, wf_op *op)
{
    if (!suits_the_backlog(planner, op) || launch->has_sections ||
        !uses_large_host_buffers(planner, launch) ||
        (launch->kernel && !can_take_turns(launch, op->payload)))
        return;
    wf_backlog_entry *const entry =
        malloc(sizeof *entry + launch->count * sizeof(wf_tiled_operand));
    if (!entry)
        return;
    *entry = (wf_backlog_entry){.bytes = bytes_in_tiles(launch, op), .count = launch->count};
    for (uint32_t k = 0; k < launch->count; k++) {
        const wf_buffer *const buffer = launch->operands[k].buffer;
        /* Only a merge writes the result of a reduction, and that is a node of its own. */
        entry->operands[k] = (wf_tiled_operand){
            launch->footprints[k], *wf_buffer_shape(buffer),
            launch->kernel && wf_launch_reduces(launch, k) ? 0 : (int64_t)buffer->type.size};
        /* A buffer's index may be reused while this node waits, but its memory is not. */
        entry->operands[k].footprint.buffer = (uintptr_t)buffer->host.data;
    }
    if (!launch->kernel) {
        entry->move = *(const wf_move_op *)op->payload;
        wf_move_keep_dimensions(&entry->move, &launch->op.range,
                                launch->operands[0].buffer->host.stride,
                                entry->move.from ? launch->operands[1].buffer->host.stride : NULL);
    }
    wf_backlog_add(&planner->graph, op, entry);
}
