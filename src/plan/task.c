/* Submissions that are one node on the boxes that they name: tasks, fills, copies and flushes. */
#include <string.h>

#include "plan/steps.h"

static weft_body *body_for(const weft_task *task, wf_device_kind kind)
{
    return kind == WF_CUDA ? task->cuda : kind == WF_HIP ? task->hip : task->cpu;
}

weft_status wf_task_place(const wf_lane *lane, const weft_task *task, uint8_t *device)
{
    const wf_device *const own = &lane->planner->devices.list[lane->device];
    *device = body_for(task, own->kind) ? lane->device : WF_HOST;
    if (*device == WF_HOST && !task->cpu)
        return wf_invalid("it has no body for %s%s", own->name,
                          own->kind == WF_CUDA || own->kind == WF_HIP ? ", and none for the CPU"
                                                                      : ": that needs .cpu");
    return WEFT_OK;
}

weft_status wf_plan_uses(wf_attempt *attempt, size_t *count)
{
    wf_planner *const planner = attempt->lane->planner;
    const wf_submission *const submission = attempt->submission;
    *count = 0;
    for (size_t k = 0; k < submission->count; k++) {
        const wf_slice *const slice = &planner->slices[k];
        if (!wf_box_empty(slice->box))
            planner->uses[(*count)++] = (wf_use){
                .buffer = slice->buffer, .mode = submission->accesses[k].mode, .box = slice->box};
    }
    WF_TRY(wf_memory_place(&planner->memory, attempt->device, planner->uses, *count,
                           &attempt->demand));
    return attempt->is_rehearsal ? WEFT_OK : wf_plan_gather(attempt->lane, planner->uses, *count);
}

/* `use` is NULL for an empty slice. */
static int64_t *pack_view(int64_t *words, const wf_slice *slice, const wf_use *use)
{
    const wf_window *const window = use ? use->window : &slice->buffer->host;
    const void *const address = use ? wf_window_address(slice->buffer, window, slice->box) : NULL;
    memcpy(words++, &address, sizeof address);
    *words++ = slice->box->rank;
    *words++ = slice->buffer->origin == WF_TOKEN ? 0 : wf_box_extent(slice->box, 0);
    for (int32_t d = 1; d < slice->box->rank; d++) {
        *words++ = wf_box_extent(slice->box, d);
        *words++ = window->stride[d - 1];
    }
    return words;
}

weft_status wf_plan_task(wf_attempt *attempt, size_t use_count)
{
    wf_planner *const planner = attempt->lane->planner;
    const wf_submission *const submission = attempt->submission;
    size_t words = 0;
    for (size_t k = 0; k < submission->count; k++)
        words += wf_view_words(planner->slices[k].box->rank);
    /* A type's alignment divides its size. */
    const size_t size = submission->size;
    const size_t alignment =
        (size_t)wf_clamp((int64_t)(size & -size), alignof(max_align_t), WF_CACHE_LINE);
    const size_t args_at = wf_align(sizeof(wf_task_op) + words * sizeof(int64_t), alignment);
    const char *const name = submission->task->name ? submission->task->name : "unnamed";
    const size_t name_size = strlen(name) + 1;

    wf_node_spec spec = wf_plan_spec(attempt, WF_OP_TASK, true);
    spec.payload_size = args_at + size + name_size;
    spec.payload_alignment = alignment;
    wf_op *op = NULL;
    WF_TRY(wf_graph_add(&planner->graph, &spec, &planner->edges, &op));

    wf_task_op *const task = op->payload;
    task->body = body_for(submission->task, planner->devices.list[attempt->device].kind);
    task->view_count = submission->count;
    task->args_at = size ? args_at : 0;
    task->name_at = args_at + size;
    int64_t *view = task->views;
    const wf_use *use = planner->uses;
    for (const wf_slice *slice = planner->slices; slice < planner->slices + submission->count;
         slice++)
        view = pack_view(view, slice, wf_box_empty(slice->box) ? NULL : use++);
    if (size)
        memcpy((char *)task + args_at, submission->args, size);
    memcpy((char *)task + task->name_at, name, name_size);
    wf_plan_commit(attempt, planner->uses, use_count, op);
    return WEFT_OK;
}

weft_status wf_plan_join(wf_attempt *attempt, size_t use_count)
{
    wf_planner *const planner = attempt->lane->planner;
    const wf_node_spec spec = wf_plan_spec(attempt, WF_OP_JOIN, true);
    wf_op *op = NULL;
    WF_TRY(wf_graph_add(&planner->graph, &spec, &planner->edges, &op));
    wf_plan_commit(attempt, planner->uses, use_count, op);
    return WEFT_OK;
}

weft_status wf_copy_check(const wf_slice *to, const wf_slice *from)
{
    if (!wf_types_match(&to->buffer->type, &from->buffer->type))
        return wf_invalid("buffer '%s' holds %s, but buffer '%s' holds %s", to->buffer->name,
                          to->buffer->type.name, from->buffer->name, from->buffer->type.name);
    bool equal = to->box->rank == from->box->rank;
    for (int32_t d = 0; d < to->box->rank && equal; d++)
        equal = wf_box_extent(to->box, d) == wf_box_extent(from->box, d);
    if (!equal)
        return wf_invalid("%s of buffer '%s' and %s of buffer '%s' differ in shape",
                          wf_box_describe(to->box).text, to->buffer->name,
                          wf_box_describe(from->box).text, from->buffer->name);
    if (to->buffer == from->buffer && wf_box_overlaps(to->box, from->box))
        return wf_invalid("%s and %s of buffer '%s' overlap", wf_box_describe(to->box).text,
                          wf_box_describe(from->box).text, to->buffer->name);
    return WEFT_OK;
}

weft_status wf_plan_move(wf_attempt *attempt, size_t use_count)
{
    wf_planner *const planner = attempt->lane->planner;
    const bool copies = attempt->submission->kind == WF_SUBMIT_COPY;
    if (!use_count)
        return wf_plan_join(attempt, 0);

    wf_op *op = NULL;
    const wf_use *const uses = planner->uses;
    WF_TRY(wf_memory_add_move(&planner->memory, wf_plan_spec(attempt, WF_OP_MOVE, true),
                              &planner->edges, copies ? WF_COPY : WF_FILL, &uses[0],
                              copies ? &uses[1] : NULL, attempt->submission->args, &op));
    wf_plan_commit(attempt, uses, use_count, op);
    return WEFT_OK;
}
