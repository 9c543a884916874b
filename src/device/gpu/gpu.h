/* A device with streams and a memory of its own: all that CUDA, HIP and sim share.
 *
 * An operation is submitted once each predecessor has finished or, as wf_gpu_can_follow says, has
 * been issued to this device; stream order and events do the rest. Nothing looks at the device
 * until someone asks. Call nothing here under the graph's lock, except what says so. */
#ifndef WF_DEVICE_GPU_H
#define WF_DEVICE_GPU_H

#include "codegen/source.h"
#include "device/backend.h"
#include "device/batch.h"
#include "device/op.h"
#include "device/patterns/patterns.h"

typedef struct wf_gpu wf_gpu;

/* Large transfers have a stream for each direction, and small ones another, in which they overtake.
 * Paced operations share one. These four never wait for an event, and are fed a little at a time,
 * so what becomes ready later can still go first. */
enum { WF_STREAM_UP, WF_STREAM_DOWN, WF_STREAM_PACED, WF_STREAM_SMALL, WF_FIRST_COMPUTE };

/* Whether the operation may be submitted while a predecessor that has this mark is unfinished. */
static inline bool wf_gpu_can_follow(const wf_op *op, wf_mark mark)
{
    return wf_mark_device(mark) == op->device && op->kind != WF_OP_TRANSFER &&
           (!op->is_paced || wf_mark_stream(mark) == WF_STREAM_PACED);
}

typedef enum { WF_LAUNCHES, WF_BYTES_UP, WF_BYTES_DOWN, WF_BYTES_PEER, WF_TALLY_COUNT } wf_tally;

typedef struct {
    const wf_backend *backend;
    const wf_options *options;
    const wf_observer *observer;
    wf_trace *trace;
    const char *name;
    int32_t ordinal;
    uint8_t index;
} wf_gpu_config;

/* What `config` points to must outlive the device. */
weft_status wf_gpu_open(const wf_gpu_config *config, wf_gpu **opened);

/* All work must have finished. Stop every device before freeing any, since one device's threads
 * may still be returning from a call on another. */
void wf_gpu_stop(wf_gpu *gpu);
void wf_gpu_free(wf_gpu *gpu);

/* These five may be called under any lock. The fault is NULL while the device is sound. */
const wf_card_info *wf_gpu_info(const wf_gpu *gpu);
const char *wf_gpu_fault(const wf_gpu *gpu);
int64_t wf_gpu_tally(const wf_gpu *gpu, wf_tally which);

/* Nanoseconds for each byte, as lately measured. */
double wf_gpu_link_cost(const wf_gpu *gpu, bool down);

/* Sets what a GPU needs in the launch, and the variant's `unroll` and `packed`. Returns false if
 * that needs wf_gpu_compile first; else *status says whether the kernel compiled. */
bool wf_gpu_find_program(wf_gpu *gpu, wf_kernel_op *launch, wf_variant *variant,
                         weft_status *status);

weft_status wf_gpu_compile(wf_gpu *gpu, const weft_kernel_ *kernel, const wf_variant *variant);

/* Under any lock. Sets `program` and `work_size`, or returns false if it must be compiled. */
bool wf_gpu_find_pattern(wf_gpu *gpu, wf_pattern_op *op);
weft_status wf_gpu_compile_pattern(wf_gpu *gpu, const wf_pattern *pattern);

/* Whether `gpu` can now copy straight from `peer`, which has the same back end. */
bool wf_gpu_link(wf_gpu *gpu, wf_gpu *peer);

bool wf_gpu_owns(wf_gpu *gpu, const void *address);
int64_t wf_gpu_available(wf_gpu *gpu);
weft_status wf_gpu_allocate(wf_gpu *gpu, size_t size, void **memory);
void wf_gpu_release(wf_gpu *gpu, void *memory, size_t size);

void wf_gpu_submit(wf_gpu *gpu, wf_op *op);

/* Frees what the device keeps for a batch whose runs have finished. */
void wf_gpu_free_batch(wf_gpu *gpu, wf_batch *batch);

/* Has the device's own thread poll until the mark is reached. */
void wf_gpu_want(wf_gpu *gpu, wf_mark mark);

/* Finishes what has completed. Repeated, it gets to `mark`, which may be 0 for none. */
void wf_gpu_poll(wf_gpu *gpu, wf_mark mark);

/* ---- foreign.c. Streams of the user's, on a real GPU. */

typedef struct {
    wf_gpu *gpu;
    wf_card_event *event;
} wf_foreign_mark;

/* Marks the end of the work now in the stream. Exactly one of the next two must follow. */
weft_status wf_gpu_mark_foreign(wf_gpu *gpu, void *stream, wf_foreign_mark *mark);
void wf_foreign_mark_drop(const wf_foreign_mark *mark);

/* A task's body, with a mark or nothing for its arguments: its stream waits until the mark is
 * reached. Such a task is never cancelled. */
int wf_foreign_mark_await(const weft_frame *frame);

/* Calls `run` with the device current. */
void wf_gpu_run_current(wf_gpu *gpu, void (*run)(void *), void *argument);

/* Work added to the stream later starts once the mark is reached. */
weft_status wf_gpu_hold_foreign(wf_gpu *gpu, void *stream, wf_mark mark);

#endif
