/* The calls that become a sequence of submissions (sequence/sequence.h). */
#include "api/handles.h"
#include "kernel/text.h"
#include "plan/launch.h"
#include "plan/pattern/pattern.h"
#include "sequence/sequence.h"

typedef enum { INCLUSIVE, EXCLUSIVE, REDUCE, SORT } call_kind;

typedef struct {
    const char *function;
    call_kind kind;
    weft_access accesses[3]; /* the result, the elements, and the heads or offsets */
    size_t count;
    bool is_users; /* it has `text` in place of `how` */
    const weft_function_text_ *text;
    weft_operator how;

    /* The check finds these. */
    wf_binary_function found;
    int64_t lengths[3];
    wf_integer_slice segments;
    bool is_in_place, is_recorded;
} call;

/* Makes `recording` with `build`, and then records or runs it. The policy's events are given to the
 * whole, and its other members to each step. */
static weft_status submit_sequence(weft_queue *queue, const weft_policy *policy,
                                   void (*build)(wf_sequence *, const void *), const void *self,
                                   wf_ref *event)
{
    wf_planner *const planner = queue->core.planner;
    const bool is_recording = atomic_load(&queue->is_recording);
    weft_policy each = policy ? *policy : (weft_policy){0};
    const weft_policy whole = {.after = each.after, .after_count = each.after_count};
    each.after_count = is_recording ? each.after_count : 0;
    wf_recording recording = {0};
    wf_sequence sequence = {planner, &recording, policy ? &each : NULL, WEFT_OK};
    build(&sequence, self);
    if (is_recording) {
        WF_TRY(wf_queue_record(queue, &recording, sequence.status, event));
        *event = WF_RECORDED_EVENT; /* It names no single submission, so it cannot be amended. */
        return WEFT_OK;
    }
    for (uint32_t k = 0; k < recording.count && sequence.status == WEFT_OK; k++)
        sequence.status = wf_check_against_recordings(planner, &recording.entries[k]->submission);
    if (sequence.status == WEFT_OK)
        return wf_run_once(&recording, &wf_context_with_id(queue->context_id)->replays,
                           &queue->core, &whole, event);
    wf_recording_free(&recording, planner);
    return sequence.status;
}

static void stage(wf_sequence *sequence, const void *submission)
{
    wf_sequence_stage(sequence, submission);
}

weft_status wf_submit_staged(weft_queue *queue, const wf_submission *submission, wf_ref *event)
{
    return submit_sequence(queue, submission->policy, stage, submission, event);
}

static weft_status find_function(call *c, const wf_slice *elements)
{
    const weft_function_text_ *const text = c->text;
    if (!c->is_users) {
        WF_TRY(wf_check_operator(c->how, elements));
        c->found = wf_builtin_operator(c->how, &elements->buffer->type);
        return WEFT_OK;
    }
    if (!text)
        return wf_invalid("the %s is NULL", c->kind == SORT ? "comparison" : "combiner");
    if (!wf_types_match(&text->type, &elements->buffer->type))
        return wf_invalid("'%s' takes %s, but buffer '%s' holds %s", text->name, text->type.name,
                          elements->buffer->name, elements->buffer->type.name);
    c->found =
        (wf_binary_function){text->name, text->file,  NULL,        text->identity, text->expression,
                             text->type, text->basic, text->flags, text->line};
    return WEFT_OK;
}

static weft_status check_segments(call *c, const wf_slice *slices)
{
    const char *const role = c->kind == REDUCE ? "offsets" : "heads";
    const int64_t wanted = c->lengths[0] + (c->kind == REDUCE);
    WF_TRY(wf_check_integers(&slices[2], role));
    if (c->lengths[2] != wanted)
        return wf_invalid("there must be %" PRId64 " %s, but there are %" PRId64 " in buffer '%s'",
                          wanted, role, c->lengths[2], slices[2].buffer->name);
    if (wf_slices_overlap(&slices[0], &slices[2]))
        return wf_invalid("the result and the %s overlap in buffer '%s'", role,
                          slices[0].buffer->name);
    c->segments =
        (wf_integer_slice){c->accesses[2].buffer, wf_type_of_number(&slices[2].buffer->type)};
    return WEFT_OK;
}

/* Needs the graph lock. */
static weft_status check(wf_planner *planner, call *c)
{
    WF_TRY(wf_plan_resolve(
        planner,
        &(wf_submission){.kind = WF_SUBMIT_PATTERN, .accesses = c->accesses, .count = c->count}));
    const wf_slice *const slices = planner->current.slices;
    for (size_t k = 0; k < c->count; k++) {
        WF_TRY(wf_check_vector(&slices[k]));
        if (slices[k].buffer->distributed)
            return wf_invalid("buffer '%s' is distributed", slices[k].buffer->name);
        c->lengths[k] = wf_slice_shape(&slices[k]).dim[0].hi;
    }
    WF_TRY(find_function(c, &slices[c->count > 1]));
    if (c->kind == SORT)
        return WEFT_OK;
    c->is_in_place = c->kind != REDUCE && wf_slices_are_same(&slices[0], &slices[1]);
    if (c->kind != REDUCE && !c->is_in_place)
        WF_TRY(wf_copy_check(&slices[0], &slices[1]));
    if (!wf_types_match(&slices[0].buffer->type, &c->found.type))
        return wf_invalid("buffer '%s' holds %s, but the result is %s", slices[0].buffer->name,
                          slices[0].buffer->type.name, c->found.type.name);
    if (!c->is_in_place && wf_slices_overlap(&slices[0], &slices[1]))
        return wf_invalid("the result and the elements overlap in buffer '%s'",
                          slices[0].buffer->name);
    return c->count > 2 ? check_segments(c, slices) : WEFT_OK;
}

static void add_steps(wf_sequence *sequence, const void *self)
{
    const call *const c = self;
    const weft_buffer to = c->accesses[0].buffer;
    const weft_buffer from = c->accesses[1].buffer;
    wf_binary_function function = c->found;
    wf_text common = {0};
    if (c->is_users) {
        wf_add_common_text(&common, *c->text->common);
        function.common = common.data;
        sequence->status = common.failed ? wf_no_memory() : WEFT_OK;
    }
    if (c->kind == SORT)
        wf_sequence_sort(sequence, &function, to, c->lengths[0], c->is_recorded);
    else if (c->kind == REDUCE)
        wf_sequence_reduce_segments(sequence, &function, to, c->lengths[0], from, c->lengths[1],
                                    &c->segments);
    else
        wf_sequence_scan(sequence, &function,
                         (wf_scan_operands){to, from, c->lengths[0], c->kind == INCLUSIVE,
                                            c->is_in_place, c->count > 2 ? &c->segments : NULL});
    wf_text_free(&common);
}

static weft_status try_call(weft_queue *queue, call *c, wf_ref *event)
{
    WF_TRY(wf_queue_check(queue));
    const bool amends = wf_amendment_take(queue);
    const weft_policy *policy = NULL;
    WF_TRY(wf_policy_take(queue, &policy));
    if (amends)
        return wf_invalid("it is several submissions, so it cannot amend a graph");
    wf_planner *const planner = queue->core.planner;
    wf_graph_lock(&planner->graph);
    const weft_status status = check(planner, c);
    wf_graph_unlock(&planner->graph);
    WF_TRY(status);
    c->is_recorded = atomic_load(&queue->is_recording);
    return submit_sequence(queue, policy, add_steps, c, event);
}

static weft_event make_call(weft_queue *queue, call c)
{
    wf_ref event = 0;
    const weft_status status = try_call(queue, &c, &event);
    if (status == WEFT_OK)
        return (weft_event){WEFT_OK, queue->context_id, event};
    wf_set_message("%s was refused: %s", c.function, wf_message());
    wf_note_refusal(queue, status, c.accesses, c.count, 0);
    return (weft_event){status, 0, wf_message_save()};
}

static call call_on(const char *function, call_kind kind, weft_buffer to, weft_buffer from,
                    const weft_buffer *segments)
{
    return (call){function,
                  kind,
                  {weft_write(to), weft_read(from), weft_read(segments ? *segments : from)},
                  .count = segments ? 3 : 2};
}

static weft_event with_operator(weft_queue *queue, call c, weft_operator how)
{
    c.how = how;
    return make_call(queue, c);
}

static weft_event with_combiner(weft_queue *queue, call c, const weft_combiner *how)
{
    c.is_users = true;
    c.text = how ? &how->text_ : NULL;
    return make_call(queue, c);
}

weft_event weft_segmented_inclusive_scan(weft_queue *queue, weft_buffer to, weft_buffer from,
                                         weft_buffer heads, weft_operator how)
{
    return with_operator(queue, call_on(__func__, INCLUSIVE, to, from, &heads), how);
}

weft_event weft_segmented_exclusive_scan(weft_queue *queue, weft_buffer to, weft_buffer from,
                                         weft_buffer heads, weft_operator how)
{
    return with_operator(queue, call_on(__func__, EXCLUSIVE, to, from, &heads), how);
}

weft_event weft_segmented_reduce(weft_queue *queue, weft_buffer to, weft_buffer from,
                                 weft_buffer offsets, weft_operator how)
{
    return with_operator(queue, call_on(__func__, REDUCE, to, from, &offsets), how);
}

weft_event weft_inclusive_scan_with(weft_queue *queue, weft_buffer to, weft_buffer from,
                                    const weft_combiner *how)
{
    return with_combiner(queue, call_on(__func__, INCLUSIVE, to, from, NULL), how);
}

weft_event weft_exclusive_scan_with(weft_queue *queue, weft_buffer to, weft_buffer from,
                                    const weft_combiner *how)
{
    return with_combiner(queue, call_on(__func__, EXCLUSIVE, to, from, NULL), how);
}

weft_event weft_segmented_inclusive_scan_with(weft_queue *queue, weft_buffer to, weft_buffer from,
                                              weft_buffer heads, const weft_combiner *how)
{
    return with_combiner(queue, call_on(__func__, INCLUSIVE, to, from, &heads), how);
}

weft_event weft_segmented_exclusive_scan_with(weft_queue *queue, weft_buffer to, weft_buffer from,
                                              weft_buffer heads, const weft_combiner *how)
{
    return with_combiner(queue, call_on(__func__, EXCLUSIVE, to, from, &heads), how);
}

weft_event weft_segmented_reduce_with(weft_queue *queue, weft_buffer to, weft_buffer from,
                                      weft_buffer offsets, const weft_combiner *how)
{
    return with_combiner(queue, call_on(__func__, REDUCE, to, from, &offsets), how);
}

weft_event weft_sort_with(weft_queue *queue, weft_buffer keys, const weft_comparison *order)
{
    return make_call(
        queue,
        (call){__func__, SORT, {weft_update(keys)}, 1, true, .text = order ? &order->text_ : NULL});
}
