#include "plan/pattern/pattern.h"

#include <string.h>

#include "plan/diagnose/costs.h"

/* Nanoseconds on one core for each byte of each pass. This guess serves until the work is timed. */
#define GUESSED_COST_OF_A_BYTE 0.25

enum { MAX_USES = WF_MAX_PATTERN_SLICES + 1 };

const char *wf_pattern_name(const wf_pattern *pattern)
{
    static const char *const names[] = {[WF_INCLUSIVE_SCAN] = "weft_inclusive_scan",
                                        [WF_EXCLUSIVE_SCAN] = "weft_exclusive_scan",
                                        [WF_SORT] = "weft_sort",
                                        [WF_SORT_BY_KEY] = "weft_sort_by_key",
                                        [WF_COMPACT] = "weft_compact",
                                        [WF_PARTITION] = "weft_partition"};
    return names[pattern->kind];
}

static wf_pattern pattern_of(const wf_submission *submission, const wf_slice *slices)
{
    wf_pattern pattern = *(const wf_pattern *)submission->args;
    pattern.number_kind = slices[0].buffer->type.kind_;
    pattern.number_size = (uint32_t)slices[0].buffer->type.size;
    if (wf_pattern_compacts(&pattern)) {
        pattern.number_kind = WEFT_KIND_UNSIGNED_;
        pattern.number_size = (uint32_t)slices[WF_COMPACT_FLAGS].buffer->type.size;
    }
    if (wf_pattern_scans(&pattern) && pattern.how <= WEFT_MULTIPLY &&
        pattern.number_kind == WEFT_KIND_SIGNED_)
        pattern.number_kind = WEFT_KIND_UNSIGNED_; /* It gives the same bits, and may overflow. */
    if (pattern.kind == WF_SORT_BY_KEY || wf_pattern_compacts(&pattern)) {
        pattern.value_size = slices[1].buffer->type.size;
        pattern.value_alignment = slices[1].buffer->type.alignment;
    }
    return pattern;
}

static wf_pattern_op op_of(const wf_submission *submission, const wf_slice *slices)
{
    wf_pattern_op op = {.pattern = pattern_of(submission, slices),
                        .count = wf_slice_shape(&slices[0]).dim[0].hi};
    if (submission->count > WF_COMPACT_TOTAL)
        op.selection.total_size = (int32_t)slices[WF_COMPACT_TOTAL].buffer->type.size;
    if (submission->count > WF_COMPACT_LIMIT) {
        const weft_type *const type = &slices[WF_COMPACT_LIMIT].buffer->type;
        op.selection.limit_kind = (type->kind_ == WEFT_KIND_SIGNED_ ? -1 : 1) * (int32_t)type->size;
    }
    return op;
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
    const uint64_t variant = pattern->value_size << 24 | pattern->number_size << 16 |
                             pattern->number_kind << 8 | pattern->how << 4 | pattern->kind;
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
    *op = op_of(submission, slices);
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
    size_t count = op->pattern.kind == WF_SORT ? 1 : 2;
    if (wf_pattern_compacts(&op->pattern)) {
        count = op->selection.limit_kind ? WF_MAX_PATTERN_SLICES : WF_COMPACT_LIMIT;
        op->selection.flags = addresses[WF_COMPACT_FLAGS];
        op->selection.total = addresses[WF_COMPACT_TOTAL];
        op->selection.limit = op->selection.limit_kind ? addresses[WF_COMPACT_LIMIT] : NULL;
    }
    char *const scratch = addresses[count];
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
    const wf_slice *const slices = planner->current.slices;
    wf_use uses[MAX_USES];
    size_t count = 0;
    for (size_t k = 0; k < submission->count; k++)
        if (!wf_box_empty(slices[k].box))
            uses[count++] =
                (wf_use){.buffer = slices[k].buffer,
                         .mode = wf_slice_mode(&slices[k], submission->accesses[k].mode),
                         .box = slices[k].box};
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
    const wf_use *use = uses;
    int64_t stride[WEFT_MAX_RANK];
    for (size_t k = 0; k < submission->count; k++)
        if (!wf_box_empty(slices[k].box))
            addresses[k] = wf_slice_locate(&slices[k], use++->allocation, stride);
    if (scratch)
        addresses[submission->count] = wf_allocation_address(scratch, use->allocation, use->box);
    wf_pattern_bind(kept, addresses);
    wf_trace_step_cost(attempt, op);
    wf_plan_commit(attempt, uses, count, op);
    return WEFT_OK;
}

weft_status wf_plan_pattern(wf_attempt *attempt)
{
    wf_planner *const planner = attempt->queue->planner;
    wf_pattern_op op = op_of(attempt->submission, planner->current.slices);
    if (!op.count && !wf_pattern_compacts(&op.pattern)) {
        WF_TRY(wf_plan_gather(attempt->queue, NULL, 0));
        return attempt->is_prepare_pass ? WEFT_OK : wf_plan_join(attempt, 0);
    }
    if (wf_has_a_choice(attempt) && op.count) {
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
