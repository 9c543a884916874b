#include "plan/pattern.h"

#include <inttypes.h>
#include <string.h>

#include "plan/diagnose/costs.h"

/* Nanoseconds on one core for each byte of each pass. This guess serves until the work is timed. */
#define GUESSED_COST_OF_A_BYTE 0.25

enum { MAX_USES = 3 };

const char *wf_pattern_name(const wf_pattern *pattern)
{
    static const char *const names[] = {[WF_INCLUSIVE_SCAN] = "weft_inclusive_scan",
                                        [WF_EXCLUSIVE_SCAN] = "weft_exclusive_scan",
                                        [WF_SORT] = "weft_sort",
                                        [WF_SORT_BY_KEY] = "weft_sort_by_key"};
    return names[pattern->kind];
}

static weft_status check_scan(const wf_pattern *pattern, const wf_slice *to, const wf_slice *from)
{
    const weft_type *const type = &from->buffer->type;
    if ((uint32_t)pattern->how > WEFT_MAXIMUM)
        return wf_invalid("%d is no weft_operator", (int)pattern->how);
    if (type->kind_ == WEFT_KIND_OTHER_ ||
        (type->size != sizeof(uint32_t) && type->size != sizeof(uint64_t)))
        return wf_invalid("buffer '%s' holds %s, and a scan takes float, double, or integers of 32 "
                          "or 64 bits",
                          from->buffer->name, type->name);
    const bool is_in_place = to->buffer == from->buffer && wf_box_equal(to->box, from->box);
    return is_in_place ? WEFT_OK : wf_copy_check(to, from);
}

static weft_status check_sort(const wf_slice *keys, const wf_slice *values)
{
    const weft_type *const type = &keys->buffer->type;
    if (type->kind_ == WEFT_KIND_OTHER_ || type->size > sizeof(uint64_t))
        return wf_invalid("buffer '%s' holds %s, and keys are float, double, or integers of up to "
                          "64 bits",
                          keys->buffer->name, type->name);
    if (!values)
        return WEFT_OK;
    if (wf_box_volume(keys->box) != wf_box_volume(values->box))
        return wf_invalid("there are %" PRId64 " keys in buffer '%s', but %" PRId64
                          " values in buffer '%s'",
                          wf_box_volume(keys->box), keys->buffer->name, wf_box_volume(values->box),
                          values->buffer->name);
    if (keys->buffer == values->buffer && wf_box_overlaps(keys->box, values->box))
        return wf_invalid("the keys %s and the values %s of buffer '%s' overlap",
                          wf_box_describe(keys->box).text, wf_box_describe(values->box).text,
                          keys->buffer->name);
    return WEFT_OK;
}

weft_status wf_pattern_check(const wf_submission *submission, const wf_slice *slices)
{
    const wf_pattern *const pattern = submission->args;
    for (size_t k = 0; k < submission->count; k++)
        if (slices[k].box->rank != 1)
            return wf_invalid("buffer '%s' has rank %d, and it takes only rank 1",
                              slices[k].buffer->name, slices[k].box->rank);
    return wf_pattern_sorts(pattern)
               ? check_sort(&slices[0], pattern->kind == WF_SORT_BY_KEY ? &slices[1] : NULL)
               : check_scan(pattern, &slices[0], &slices[1]);
}

static wf_pattern pattern_of(const wf_submission *submission, const wf_slice *slices)
{
    wf_pattern pattern = *(const wf_pattern *)submission->args;
    pattern.number_kind = slices[0].buffer->type.kind_;
    pattern.number_size = (uint32_t)slices[0].buffer->type.size;
    if (!wf_pattern_sorts(&pattern) && pattern.how <= WEFT_MULTIPLY &&
        pattern.number_kind == WEFT_KIND_SIGNED_)
        pattern.number_kind = WEFT_KIND_UNSIGNED_; /* It gives the same bits, and may overflow. */
    if (pattern.kind == WF_SORT_BY_KEY) {
        pattern.value_size = slices[1].buffer->type.size;
        pattern.value_alignment = slices[1].buffer->type.alignment;
    }
    return pattern;
}

weft_status wf_pattern_compile(const wf_attempt *attempt)
{
    wf_planner *const planner = attempt->queue->planner;
    const wf_pattern pattern = pattern_of(attempt->submission, planner->current.slices);
    wf_graph_unlock(&planner->graph);
    const weft_status status =
        wf_gpu_compile_pattern(wf_devices_gpu(&planner->devices, attempt->device), &pattern);
    wf_graph_lock(&planner->graph);
    return status;
}

static wf_work_size size_of(const wf_pattern_op *op)
{
    const wf_pattern *const pattern = &op->pattern;
    const int64_t bytes = op->count * (int64_t)(pattern->number_size + pattern->value_size);
    const double passes = wf_pattern_sorts(pattern) ? 2.0 * pattern->number_size : 1;
    const uint64_t variant = pattern->value_size << 16 | pattern->number_size << 8 |
                             pattern->number_kind << 4 | pattern->how << 2 | pattern->kind;
    return (wf_work_size){.code = (uintptr_t)wf_mix(variant),
                          .bytes = bytes,
                          .units = (double)op->count,
                          .guess = (double)bytes * passes * GUESSED_COST_OF_A_BYTE};
}

static bool find_code(wf_gpu *gpu, wf_pattern_op *op)
{
    if (!gpu)
        op->work_size = wf_pattern_host_work_size(op);
    return !gpu || wf_gpu_find_pattern(gpu, op);
}

/* The temporary buffer holds the work space, and then a sort's spare keys and values. */
typedef struct {
    int64_t keys_at, values_at, size;
} scratch_layout;

static scratch_layout lay_out_scratch(const wf_pattern_op *op)
{
    if (!wf_pattern_sorts(&op->pattern))
        return (scratch_layout){.size = op->work_size};
    const size_t count = (size_t)op->count;
    const size_t keys_at = wf_align((size_t)op->work_size, WF_HEAP_ALIGNMENT);
    const size_t values_at = wf_align(keys_at + count * op->pattern.number_size, WF_HEAP_ALIGNMENT);
    return (scratch_layout){(int64_t)keys_at, (int64_t)values_at,
                            (int64_t)(values_at + count * op->pattern.value_size)};
}

weft_status wf_pattern_prepare(wf_gpu *gpu, const wf_submission *submission, const wf_slice *slices,
                               wf_pattern_op *op, int64_t *scratch_size)
{
    *op = (wf_pattern_op){.pattern = pattern_of(submission, slices),
                          .count = wf_box_volume(slices[0].box)};
    while (!find_code(gpu, op))
        WF_TRY(wf_gpu_compile_pattern(gpu, &op->pattern));
    *scratch_size = lay_out_scratch(op).size;
    return WEFT_OK;
}

static weft_status make_scratch(wf_planner *planner, int64_t size, wf_buffer **made)
{
    const weft_box shape = {1, {{0, size}}};
    const wf_buffer_spec spec = {.name = "scratch", .type = WEFT_TYPE(char), .shape = &shape};
    wf_buffer *buffer = NULL;
    if (wf_buffer_new(&spec, &buffer) != WEFT_OK)
        return WEFT_ERR_NO_MEMORY; /* also when no buffer can be that large */
    WF_TRY(wf_memory_add(&planner->memory, buffer));
    *made = buffer;
    return WEFT_OK;
}

void wf_pattern_bind(wf_pattern_op *op, char *const *addresses)
{
    char *const scratch = addresses[op->pattern.kind == WF_SORT ? 1 : 2];
    op->work = scratch;
    if (!wf_pattern_sorts(&op->pattern)) {
        op->to = addresses[0];
        op->from = addresses[1];
        return;
    }
    const scratch_layout layout = lay_out_scratch(op);
    op->sides[0] = (wf_sort_side){addresses[0], op->pattern.value_size ? addresses[1] : NULL};
    op->sides[1] = (wf_sort_side){scratch + layout.keys_at, scratch + layout.values_at};
}

static weft_status add_node(wf_attempt *attempt, const wf_pattern_op *pattern, wf_buffer *scratch)
{
    wf_planner *const planner = attempt->queue->planner;
    const wf_submission *const submission = attempt->submission;
    wf_use uses[MAX_USES];
    size_t count = 0;
    for (; count < submission->count; count++)
        uses[count] = (wf_use){.buffer = planner->current.slices[count].buffer,
                               .mode = submission->accesses[count].mode,
                               .box = planner->current.slices[count].box};
    if (scratch)
        uses[count++] =
            (wf_use){.buffer = scratch, .mode = WEFT_WRITE, .box = wf_buffer_shape(scratch)};
    WF_TRY(wf_memory_place(&planner->memory, attempt->device, uses, count, &attempt->demand));
    if (attempt->is_prepare_pass)
        return WEFT_OK;
    WF_TRY(wf_plan_gather(attempt->queue, uses, count));

    const char *const name = wf_submission_name(submission);
    const size_t name_size = strlen(name) + 1;
    wf_node_spec spec = wf_plan_spec(attempt, WF_OP_PATTERN, true);
    spec.payload_size = sizeof *pattern + name_size;
    wf_note note = {.units = (double)pattern->count};
    if (attempt->assignment_count) {
        note.expected_end = attempt->assignments[0].expected_end;
        note.speed = attempt->assignments[0].speed;
        spec.note = &note;
    }
    wf_op *op = NULL;
    WF_TRY(wf_graph_add(&planner->graph, &spec, &planner->current.edges, &op));
    wf_pattern_op *const kept = op->payload;
    *kept = *pattern;
    kept->name = memcpy(kept + 1, name, name_size);
    char *addresses[MAX_USES] = {0};
    for (size_t k = 0; k < count; k++)
        addresses[k] = wf_allocation_address(uses[k].buffer, uses[k].allocation, uses[k].box);
    wf_pattern_bind(kept, addresses);
    wf_trace_step_cost(attempt, op);
    wf_plan_commit(attempt, uses, count, op);
    return WEFT_OK;
}

weft_status wf_plan_pattern(wf_attempt *attempt)
{
    wf_planner *const planner = attempt->queue->planner;
    wf_pattern_op op = {.pattern = pattern_of(attempt->submission, planner->current.slices),
                        .count = wf_box_volume(planner->current.slices[0].box)};
    if (!op.count) {
        WF_TRY(wf_plan_gather(attempt->queue, NULL, 0));
        return attempt->is_prepare_pass ? WEFT_OK : wf_plan_join(attempt, 0);
    }
    if (wf_has_a_choice(attempt)) {
        attempt->size = size_of(&op);
        WF_TRY(wf_choose_devices(attempt, NULL));
    }
    if (!find_code(wf_devices_gpu(&planner->devices, attempt->device), &op)) {
        attempt->retry_action = WF_COMPILE_PATTERN;
        return WEFT_ERR_COMPILE;
    }

    const int64_t scratch_size = lay_out_scratch(&op).size;
    wf_buffer *scratch = NULL;
    if (scratch_size)
        WF_TRY(make_scratch(planner, scratch_size, &scratch));
    const weft_status status = add_node(attempt, &op, scratch);
    if (scratch) /* If the release fails, the close of the context frees the buffer. */
        (void)wf_memory_release(&planner->memory, scratch);
    return status;
}
