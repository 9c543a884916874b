/* The scratch space of tasks. On a device it is a buffer, which is kept for a while after its task.
 * If it were released at once, the heap would give the same block to the very next task, and that
 * task would have to wait for this one. */
#include <string.h>

#include "memory/fragment.h"
#include "plan/extended_modes.h"

static int64_t scratch_bytes(const wf_attempt *attempt, size_t k)
{
    const weft_access *const access = &attempt->submission->accesses[k];
    return access->mode == WEFT_SCRATCH_ ? (int64_t)access->buffer.hi_ : 0;
}

static wf_buffer *take_out(wf_scratch_list *list, size_t k)
{
    wf_buffer *const buffer = list->kept[k];
    memmove(&list->kept[k], &list->kept[k + 1], (--list->count - k) * sizeof(wf_buffer *));
    return buffer;
}

/* A scratch buffer has no host memory, so its release cannot fail. */
static void release(wf_planner *planner, wf_buffer *buffer)
{
    (void)wf_memory_release(&planner->memory, buffer);
}

/* Whether the task is sure to start after the node anyway, so that reusing the node's scratch
 * buffer delays nothing. This is a cheap test, and may miss such a dependence. */
static bool follows(const wf_attempt *attempt, wf_ref node)
{
    const wf_planner *const planner = attempt->queue->planner;
    if (node == attempt->queue->barrier || wf_graph_finished(&planner->graph, node))
        return true;
    for (size_t k = 0; k < attempt->submission->count; k++) {
        const wf_slice *const slice = &planner->current.slices[k];
        if (!wf_box_empty(slice->box) &&
            wf_fragment_first(slice->buffer, slice->box)->writer == node)
            return true;
    }
    return false;
}

/* Releases the kept buffers whose tasks have finished. Then releases the oldest ones while the list
 * is full or the heap is short of `bytes`. */
static void make_room(wf_planner *planner, uint8_t device, int64_t bytes)
{
    wf_scratch_list *const list = &planner->scratch[device];
    const wf_heap *const heap = &planner->memory.heaps[device];
    for (size_t k = list->count; k-- > 0;)
        if (wf_graph_finished(&planner->graph, list->kept[k]->last_user))
            release(planner, take_out(list, k));
    while (list->count == WF_COUNT(list->kept) ||
           (list->count && heap->tight && heap->held - heap->used < bytes))
        release(planner, take_out(list, 0));
}

static weft_status find_buffer(const wf_attempt *attempt, int64_t bytes, wf_buffer **found)
{
    wf_planner *const planner = attempt->queue->planner;
    wf_scratch_list *const list = &planner->scratch[attempt->device];
    for (size_t k = 0; k < list->count; k++) {
        const wf_buffer *const kept = list->kept[k];
        if (wf_buffer_shape(kept)->dim[0].hi == bytes && follows(attempt, kept->last_user)) {
            *found = take_out(list, k);
            return WEFT_OK;
        }
    }
    make_room(planner, attempt->device, bytes);
    const weft_box shape = weft_shape(bytes);
    const wf_buffer_spec spec = {.name = "scratch", .type = WEFT_TYPE(uint8_t), .shape = &shape};
    WF_TRY(wf_buffer_new(&spec, found));
    return wf_memory_add(&planner->memory, *found);
}

weft_status wf_scratch_lend(wf_attempt *attempt)
{
    for (size_t k = 0; k < attempt->submission->count; k++) {
        if (!scratch_bytes(attempt, k))
            continue;
        wf_slice *const slice = &attempt->queue->planner->current.slices[k];
        wf_buffer *buffer = NULL;
        WF_TRY(find_buffer(attempt, scratch_bytes(attempt, k), &buffer));
        slice->buffer = buffer;
        slice->box = wf_buffer_shape(buffer);
    }
    return WEFT_OK;
}

void wf_scratch_take_back(wf_attempt *attempt)
{
    wf_planner *const planner = attempt->queue->planner;
    wf_scratch_list *const list = &planner->scratch[attempt->device];
    for (size_t k = 0; k < attempt->submission->count; k++) {
        wf_slice *const slice = &planner->current.slices[k];
        wf_buffer *const buffer = slice->buffer;
        if (!scratch_bytes(attempt, k) || buffer == &planner->no_buffer)
            continue;
        *slice = (wf_slice){&planner->no_buffer, &slice->storage, {.rank = 1}, {0}};
        if (!buffer->allocations) {
            release(planner, buffer);
            continue;
        }
        if (list->count == WF_COUNT(list->kept))
            release(planner, take_out(list, 0));
        buffer->whole->is_zero = true; /* so that an eviction writes nothing back */
        list->kept[list->count++] = buffer;
    }
}

void wf_scratch_defer(const wf_attempt *attempt, wf_task_op *task)
{
    int64_t *words = task->views;
    for (size_t k = 0; k < attempt->submission->count; k++) {
        if (scratch_bytes(attempt, k))
            words[1] = wf_view_head(0, scratch_bytes(attempt, k));
        words += wf_view_words(attempt->queue->planner->current.slices[k].box->rank);
    }
}
