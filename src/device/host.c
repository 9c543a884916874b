#include "device/host.h"

#include <stdalign.h>
#include <string.h>

#include "device/patterns/patterns.h"
#include "device/reduce.h"

weft_loop_function_ *wf_host_loop(const weft_kernel_ *kernel)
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
    alignas(WF_CACHE_LINE) char storage[WEFT_LANES_ * WF_MOST_REDUCED_BYTES];
    char *room = storage;
    const weft_parameter_ *reductions[WF_MAX_PARAMETERS];
    void *lanes[WF_MAX_PARAMETERS] = {NULL};
    uint32_t count = 0;
    for (uint32_t k = 0; k < kernel->parameter_count; k++) {
        if (!wf_is_reduction(kernel->parameters[k].role))
            continue;
        reductions[count] = &kernel->parameters[k];
        lanes[count] = room;
        room += WEFT_LANES_ * reductions[count]->type.size;
        wf_reduce_start(reductions[count], lanes[count], WEFT_LANES_);
        count++;
    }

    wf_host_loop(kernel)(launch->args, box, lanes);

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
            wf_host_loop(launch->kernel)(launch->args, &box, NULL);
        first += count;
    }
}

weft_status wf_host_run(const wf_op *op)
{
    const wf_kernel_op *const launch = op->payload;
    const wf_merge_op *const merge = op->payload;
    switch (op->kind) {
    case WF_OP_CHECK:
        return ((const wf_check_op *)op->payload)->run(op->payload);
    case WF_OP_PIN:
        wf_pin_apply(*(wf_pin *const *)op->payload);
        break;
    case WF_OP_KERNEL:
        if (launch->reduces)
            wf_host_kernel(launch, 0, wf_cut_count(launch->cut, &launch->range));
        else
            wf_host_loop(launch->kernel)(launch->args, &launch->range, NULL);
        break;
    case WF_OP_MERGE:
        wf_reduce(merge->parameter, merge->partials, merge->count, merge->result);
        break;
    case WF_OP_PATTERN:
        wf_pattern_run(op->payload);
        break;
    case WF_OP_MOVE:
        wf_host_move(op->payload);
        break;
    default:
        break;
    }
    return WEFT_OK;
}
