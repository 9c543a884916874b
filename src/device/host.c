#include "device/host.h"

#include <stdalign.h>
#include <string.h>

#include "device/reduce.h"

enum { FILL_SOURCE_BYTES = 4096 }; /* a row is filled from this much of its start, kept in cache */

static weft_loop_function_ *best_loop(const weft_kernel_ *kernel)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        const bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                          __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
        return kernel->loop[wide ? WEFT_ISA_AVX512_ : WEFT_ISA_AVX2_];
    }
#endif
    return kernel->loop[WEFT_ISA_BASE_];
}

static void reduce_block(const wf_kernel_op *launch, const weft_box *box, int64_t block)
{
    const weft_kernel_ *const kernel = launch->kernel;
    alignas(WF_CACHE_LINE) char storage[WF_MAX_PARAMETERS][WEFT_LANES_ * sizeof(int64_t)];
    const weft_parameter_ *reductions[WF_MAX_PARAMETERS];
    void *lanes[WF_MAX_PARAMETERS];
    uint32_t count = 0;
    for (uint32_t k = 0; k < kernel->parameter_count; k++) {
        if (!wf_is_reduction(kernel->parameters[k].role))
            continue;
        reductions[count] = &kernel->parameters[k];
        lanes[count] = storage[count];
        wf_reduce_start(reductions[count], lanes[count], WEFT_LANES_);
        count++;
    }

    best_loop(kernel)(launch->args, box, lanes);

    const int64_t used = wf_min(WEFT_LANES_, wf_box_extent(box, box->rank - 1));
    for (uint32_t k = 0; k < count; k++) {
        char *partials = NULL;
        memcpy(&partials, (const char *)launch->args + reductions[k]->offset, sizeof partials);
        wf_reduce(reductions[k], lanes[k], used,
                  partials + (uint64_t)block * reductions[k]->type.size);
    }
}

void wf_host_kernel(const wf_kernel_op *launch, int64_t first, int64_t end)
{
    while (first < end) {
        weft_box box;
        const int64_t count =
            wf_cut_run(launch->cut, &launch->range, first, launch->reduces ? 1 : end - first, &box);
        if (launch->reduces)
            reduce_block(launch, &box, first);
        else
            best_loop(launch->kernel)(launch->args, &box, NULL);
        first += count;
    }
}

static void fill_row(char *row, size_t bytes, const char *element, size_t element_size)
{
    memcpy(row, element, element_size);
    for (size_t done = element_size, source = element_size; done < bytes;) {
        const size_t count = source < bytes - done ? source : bytes - done;
        memcpy(row + done, row, count);
        done += count;
        if (source < FILL_SOURCE_BYTES)
            source = done;
    }
}

static void move_box(const wf_move_op *move, const weft_box *box)
{
    const size_t bytes = (size_t)(wf_box_extent(box, box->rank - 1) * move->element_size);
    const bool uniform = !move->from && wf_move_is_uniform(move);
    int64_t at[WEFT_MAX_RANK] = {0};
    for (int32_t d = 0; d < box->rank; d++)
        at[d] = box->dim[d].lo;
    do {
        int64_t to = 0;
        int64_t from = 0;
        wf_move_offsets(move, at, &to, &from);
        if (move->from)
            memmove(move->to + to, move->from + from, bytes); /* weft_get may be given the home */
        else if (uniform)
            memset(move->to + to, move->element[0], bytes);
        else
            fill_row(move->to + to, bytes, move->element, (size_t)move->element_size);
    } while (weft_next_row_(at, box, box->rank));
}

void wf_host_move_block(const wf_move_op *move, int64_t block)
{
    weft_box box;
    wf_cut_run(move->cut, &move->shape, block, 1, &box);
    move_box(move, &box);
}

void wf_host_move(const wf_move_op *move)
{
    move_box(move, &move->shape);
}

weft_status wf_host_run(const wf_op *op)
{
    const wf_kernel_op *const launch = op->payload;
    const wf_merge_op *const merge = op->payload;
    switch (op->kind) {
    case WF_OP_TASK:
        return wf_task_call(op->payload, NULL);
    case WF_OP_PIN:
        wf_pin_apply(*(wf_pin *const *)op->payload);
        break;
    case WF_OP_KERNEL:
        if (launch->reduces)
            wf_host_kernel(launch, 0, wf_cut_count(launch->cut, &launch->range));
        else
            best_loop(launch->kernel)(launch->args, &launch->range, NULL);
        break;
    case WF_OP_MERGE:
        wf_reduce(merge->parameter, merge->partials, merge->count, merge->result);
        break;
    case WF_OP_MOVE:
        wf_host_move(op->payload);
        break;
    default:
        break;
    }
    return WEFT_OK;
}
