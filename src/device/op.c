#include "device/op.h"

#include <string.h>

#include "device/batch.h"
#include "device/patterns/patterns.h"
#include "util/error.h"

size_t wf_policy_size(const weft_policy *policy)
{
    return policy ? wf_align(sizeof *policy + (policy->label ? strlen(policy->label) + 1 : 0),
                             sizeof(int64_t))
                  : 0;
}

const weft_policy *wf_policy_keep(const weft_policy *policy, void *room)
{
    if (!policy)
        return NULL;
    weft_policy *const kept = memcpy(room, policy, sizeof *policy);
    kept->label = policy->label ? memcpy(kept + 1, policy->label, strlen(policy->label) + 1) : NULL;
    kept->after = NULL;
    kept->after_count = 0;
    return kept;
}

bool wf_has_cut_policy(const weft_policy *policy)
{
    bool has_one =
        policy && (policy->schedule || policy->threads || policy->columns || policy->min_blocks);
    for (int32_t d = 0; d < WEFT_MAX_RANK && policy; d++)
        has_one |= policy->tile[d] != 0;
    return has_one;
}

static bool is_descending(const int64_t *strides, int32_t count)
{
    for (int32_t d = 1; d < count; d++)
        if (strides[d] > strides[d - 1])
            return false;
    return true;
}

/* Sorts the dimensions into their order in `to`. It drops those of extent 1, whose strides say
 * nothing about the order. */
static void sort_dimensions(wf_move_op *move)
{
    const wf_move_op given = *move;
    const wf_order order = wf_order_of(given.to_stride, given.shape.rank);
    int32_t count = 0;
    for (int32_t place = 0; place < given.shape.rank; place++) {
        const int32_t d = wf_order_at(order, place);
        if (given.shape.dim[d].hi == 1)
            continue;
        move->shape.dim[count] = given.shape.dim[d];
        move->to_stride[count] = given.to_stride[d];
        move->from_stride[count++] = given.from_stride[d];
    }
    move->shape.rank = count;

    /* The contiguous dimension may have been dropped. If the others have the same order on both
     * sides, add it back, so that each element is a row of its own. */
    const int64_t size = move->element_size;
    if (count == WEFT_MAX_RANK ||
        (count && move->to_stride[count - 1] == size &&
         (move->from_stride[count - 1] <= size || !is_descending(move->from_stride, count))))
        return;
    move->shape.dim[count].hi = 1;
    move->to_stride[count] = move->from_stride[count] = size;
    move->shape.rank++;
}

void wf_move_keep_dimensions(wf_move_op *move, const weft_box *box, const int64_t *to_stride,
                             const int64_t *from_stride)
{
    move->shape = wf_box_shape(box);
    for (int32_t d = 0; d < box->rank; d++) {
        move->to_stride[d] = to_stride[d] * move->element_size;
        move->from_stride[d] = from_stride ? from_stride[d] * move->element_size : 0;
    }
}

void wf_move_lay_out(wf_move_op *move, const weft_box *box, const int64_t *to_stride,
                     const int64_t *from_stride)
{
    const int32_t last = box->rank - 1;
    wf_move_keep_dimensions(move, box, to_stride, from_stride);
    if (to_stride[last] != 1 || (from_stride && from_stride[last] != 1) ||
        !is_descending(move->to_stride, box->rank) || !is_descending(move->from_stride, box->rank))
        sort_dimensions(move);
    int32_t kept = 0;
    for (int32_t d = 1; d < move->shape.rank; d++) {
        const int64_t outer = move->shape.dim[kept].hi;
        const int64_t inner = move->shape.dim[d].hi;
        if (inner == 1 && d < move->shape.rank - 1)
            continue;
        if (outer == 1 || (move->to_stride[kept] == inner * move->to_stride[d] &&
                           move->from_stride[kept] == inner * move->from_stride[d]))
            move->shape.dim[kept].hi = outer * inner;
        else
            move->shape.dim[++kept].hi = inner;
        move->to_stride[kept] = move->to_stride[d];
        move->from_stride[kept] = move->from_stride[d];
    }
    move->shape.rank = kept + 1;
}

void wf_move_offsets(const wf_move_op *move, const int64_t *at, int64_t *to, int64_t *from)
{
    *to = 0;
    *from = 0;
    for (int32_t d = 0; d < move->shape.rank; d++) {
        *to += at[d] * move->to_stride[d];
        *from += at[d] * move->from_stride[d];
    }
}

bool wf_move_converts(const wf_move_op *move)
{
    return move->from && (move->from_stride[move->shape.rank - 1] != move->element_size ||
                          !is_descending(move->from_stride, move->shape.rank));
}

wf_move_op wf_move_part(const wf_move_op *whole, const weft_box *box)
{
    wf_move_op part = {.purpose = whole->purpose,
                       .element_size = whole->element_size,
                       .to = whole->to,
                       .from = whole->from,
                       .shape = wf_box_shape(box)};
    for (int32_t d = 0; d < box->rank; d++) {
        part.to += box->dim[d].lo * whole->to_stride[d];
        part.from += box->dim[d].lo * whole->from_stride[d];
        part.to_stride[d] = whole->to_stride[d];
        part.from_stride[d] = whole->from_stride[d];
    }
    return part;
}

bool wf_move_is_uniform(const wf_move_op *move)
{
    return memcmp(move->element, move->element + 1, (size_t)move->element_size - 1) == 0;
}

bool wf_op_describe(const wf_op *op, wf_span *span)
{
    static const char *const purposes[] = {
        [WF_FILL] = "fill",   [WF_COPY] = "copy",   [WF_ZERO] = "zero",     [WF_POISON] = "poison",
        [WF_LOCAL] = "local", [WF_UP] = "transfer", [WF_DOWN] = "transfer", [WF_PEER] = "transfer"};
    const wf_task_op *const task = op->payload;
    const wf_kernel_op *const launch = op->payload;
    const wf_merge_op *const merge = op->payload;
    const wf_move_op *const move = op->payload;
    *span = (wf_span){.name = "join", .category = "join", .node = op->id, .failed = op->failed};
    const wf_item *const item = (const wf_item *)(const void *)op;
    if (op->is_step) {
        span->step =
            (wf_trace_step){item->place.index, item->place.count, item->after, item->after_count};
        span->cost = item->cost;
    }
    switch (op->kind) {
    case WF_OP_TASK:
        span->name = wf_task_name(task);
        span->category = "task";
        break;
    case WF_OP_PIN:
        span->name = span->category = "pin";
        span->bytes = (int64_t)(*(wf_pin *const *)op->payload)->size;
        break;
    case WF_OP_KERNEL:
        span->chunk = launch->chunk.index;
        span->chunks = launch->chunk.count;
        span->name =
            launch->policy && launch->policy->label ? launch->policy->label : launch->kernel->name;
        span->category = "kernel";
        span->iterations = wf_box_volume(&launch->range);
        break;
    case WF_OP_MERGE:
        span->name = merge->label ? merge->label : merge->kernel->name;
        span->category = "merge";
        break;
    case WF_OP_PATTERN:
        span->name = ((const wf_pattern_op *)op->payload)->name;
        span->category = "kernel";
        span->iterations = ((const wf_pattern_op *)op->payload)->count;
        break;
    case WF_OP_BATCH:
        span->name = ((const wf_batch_op *)op->payload)->name;
        span->category = "replay";
        break;
    case WF_OP_TIME_TILING:
        span->name = ((const wf_time_tiling_op *)op->payload)->name;
        span->bytes = ((const wf_time_tiling_op *)op->payload)->bytes;
        span->category = "kernel";
        break;
    case WF_OP_MOVE:
    case WF_OP_TRANSFER:
        span->name = move->name;
        span->category = purposes[move->purpose];
        span->bytes = wf_move_bytes(move);
        span->chunk = move->chunk.index;
        span->chunks = move->chunk.count;
        break;
    default:
        return false;
    }
    return !op->skipped;
}

/* The kernels that Weft writes by itself, such as those that add derivatives, have no line. */
wf_traced_name wf_traced_kernel_name(const char *name, const wf_kernel *kernel)
{
    const weft_kernel_ *const written = kernel ? kernel->written : NULL;
    return written && written->line ? (wf_traced_name){name, written->file, written->line}
                                    : (wf_traced_name){name, NULL, 0};
}

void wf_op_prefix_message(const wf_op *op)
{
    wf_span span;
    wf_op_describe(op, &span);
    wf_set_message("%s '%s' failed: %s", span.category, span.name, wf_message());
}
