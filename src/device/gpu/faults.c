/* The records in which kernels report their faults. They are in host memory that the GPU can write,
 * so a launch without a fault costs no copy, and the host needs no call to read one.
 *
 * A kernel has its own record while it is in a stream. A batch has one for all its runs, because
 * the driver's graph keeps the address. So a fault also fails the other runs that are under way.
 * A run that starts once the fault can be seen gets a new record. */
#include <stdlib.h>
#include <string.h>

#include "device/gpu/state.h"
#include "kernel/fusion.h"
#include "util/error.h"

enum { RECORDS_PER_PAGE = 512 };

/* `next` is the next spare slot, or one that the batch used before and whose runs may still go on.
 */
typedef struct {
    wf_kernel_fault record;
    wf_kernel_fault *next;
} slot;

struct wf_fault_page {
    struct wf_fault_page *next;
    slot slots[RECORDS_PER_PAGE];
};

static wf_kernel_fault **next_of(wf_kernel_fault *record)
{
    return &((slot *)record)->next;
}

void wf_fault_record_give_back(wf_gpu *gpu, wf_kernel_fault *record)
{
    while (record) {
        wf_kernel_fault *const older = *next_of(record);
        record->kind = WF_NO_FAULT;
        *next_of(record) = gpu->spare_records;
        gpu->spare_records = record;
        record = older;
    }
}

static weft_status take(wf_gpu *gpu, wf_kernel_fault **record)
{
    if (!gpu->spare_records) {
        void *memory = NULL;
        WF_TRY(wf_gpu_check(
            gpu, gpu->backend->allocate_mapped(gpu->device, sizeof *gpu->fault_pages, &memory)));
        struct wf_fault_page *const page = memory;
        memset(page, 0, sizeof *page);
        page->next = gpu->fault_pages;
        gpu->fault_pages = page;
        for (size_t k = 0; k < RECORDS_PER_PAGE; k++)
            wf_fault_record_give_back(gpu, &page->slots[k].record);
    }
    *record = gpu->spare_records;
    gpu->spare_records = *next_of(*record);
    *next_of(*record) = NULL;
    return WEFT_OK;
}

static weft_status describe(const wf_kernel_op *launch, const wf_kernel_fault *record)
{
    const wf_fusion *const fusion = wf_fusion_of(launch->kernel);
    if (!fusion)
        return wf_describe_fault(launch->kernel, launch->args, record);
    const wf_member *const member = &fusion->recipe.members[record->member % WF_MAX_FUSED_KERNELS];
    return wf_describe_fault(member->kernel, (const char *)launch->args + member->args_at, record);
}

/* A run may be filling in the record. It writes the kind last. */
static bool has_fault(const wf_batch *batch)
{
    return batch->fault && __atomic_load_n(&batch->fault->kind, __ATOMIC_ACQUIRE);
}

static void fail_run(wf_batch_op *run)
{
    const wf_batch *const batch = run->batch;
    const wf_op *const culprit = &batch->items[batch->fault->member / WF_MAX_FUSED_KERNELS].step.op;
    run->calls->abandon(run, culprit, describe(culprit->payload, batch->fault));
}

static void fail_runs_under_way(const wf_gpu *gpu, const wf_batch *batch)
{
    for (const wf_stream *stream = gpu->streams; stream < gpu->streams + gpu->stream_count;
         stream++) {
        for (uint64_t position = stream->done + 1; position <= stream->issued; position++) {
            const wf_op *const op = stream->ring[position % WF_STREAM_DEPTH].op;
            if (op && op->kind == WF_OP_BATCH && ((wf_batch_op *)op->payload)->batch == batch)
                fail_run(op->payload);
        }
    }
}

static bool may_fault(const wf_item *item)
{
    return item->step.op.kind == WF_OP_KERNEL &&
           ((const wf_kernel_op *)item->step.op.payload)->kernel->may_fault;
}

/* A driver's graph takes the new address as it takes an amended value. */
static weft_status renew_record(wf_gpu *gpu, wf_batch *batch)
{
    wf_kernel_fault *record = NULL;
    WF_TRY(take(gpu, &record));
    const bool replaces = batch->fault != NULL;
    if (replaces)
        fail_runs_under_way(gpu, batch);
    *next_of(record) = batch->fault;
    batch->fault = record;
    batch->has_changed |= replaces;
    for (uint32_t k = 0; k < batch->count; k++) {
        if (!may_fault(&batch->items[k]))
            continue;
        wf_kernel_op *const launch = batch->items[k].step.op.payload;
        launch->faults.record = record;
        launch->faults.first_member = (int64_t)k * WF_MAX_FUSED_KERNELS;
        batch->items[k].has_changed |= replaces;
    }
    return WEFT_OK;
}

static weft_status take_for_batch(wf_gpu *gpu, wf_batch *batch)
{
    batch->unfinished_runs++;
    bool needs_record = has_fault(batch);
    for (uint32_t k = 0; k < batch->count && !batch->was_examined; k++)
        needs_record |= may_fault(&batch->items[k]);
    if (needs_record)
        WF_TRY(renew_record(gpu, batch));
    batch->was_examined = true;
    return WEFT_OK;
}

weft_status wf_fault_record_take(wf_gpu *gpu, wf_op *op)
{
    wf_kernel_op *const launch = op->payload;
    if (gpu->backend->call)
        return WEFT_OK;
    if (op->kind == WF_OP_BATCH)
        return take_for_batch(gpu, ((wf_batch_op *)op->payload)->batch);
    return op->kind == WF_OP_KERNEL && launch->kernel->may_fault ? take(gpu, &launch->faults.record)
                                                                 : WEFT_OK;
}

static void examine_batch(wf_gpu *gpu, wf_batch_op *run)
{
    wf_batch *const batch = run->batch;
    if (has_fault(batch))
        fail_run(run);
    if (--batch->unfinished_runs || !batch->fault)
        return;
    batch->fault->kind = WF_NO_FAULT;
    wf_fault_record_give_back(gpu, *next_of(batch->fault));
    *next_of(batch->fault) = NULL;
}

void wf_fault_record_examine(wf_gpu *gpu, wf_op *op)
{
    if (op->kind == WF_OP_BATCH && !gpu->backend->call)
        examine_batch(gpu, op->payload);
    const wf_kernel_op *const launch = op->payload;
    if (op->kind != WF_OP_KERNEL || !launch->faults.record)
        return;
    if (launch->faults.record->kind)
        wf_gpu_fail(gpu, op, describe(launch, launch->faults.record));
    wf_fault_record_give_back(gpu, launch->faults.record);
}

void wf_fault_records_free(wf_gpu *gpu)
{
    while (gpu->fault_pages) {
        struct wf_fault_page *const page = gpu->fault_pages;
        gpu->fault_pages = page->next;
        gpu->backend->release_mapped(gpu->device, page);
    }
}
