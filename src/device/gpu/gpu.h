/* device/gpu/ drives a device that has streams and its own memory. It holds all that CUDA, HIP and
 * `sim` share, and reaches the vendor only through backend.h. It may also call the rest of device/,
 * and the layers below.
 *
 * An operation is submitted once each predecessor has finished, or has been issued to this device
 * (see wf_gpu_can_follow). Stream order and events then keep the order. Nothing polls the device
 * until some thread needs to know. Call nothing here under the graph's lock, unless its comment
 * allows that. */
#ifndef WF_DEVICE_GPU_H
#define WF_DEVICE_GPU_H

#include "codegen/source.h"
#include "device/backend.h"
#include "device/batch.h"
#include "device/op.h"
#include "device/patterns/patterns.h"
#include "device/stream_captures.h"

typedef struct wf_gpu wf_gpu;

/* The first four streams have fixed jobs: large uploads, large downloads, the chunks of pipelined
 * launches, and small transfers, which can so overtake large ones. These four are throttled. They
 * never wait for an event, and hold only a few operations at a time, so an operation that becomes
 * ready later can still go first. The other streams are compute streams. */
enum { WF_STREAM_UP, WF_STREAM_DOWN, WF_STREAM_CHUNKS, WF_STREAM_SMALL, WF_FIRST_COMPUTE };

/* Whether the operation may be submitted while a predecessor that has this mark is unfinished. */
static inline bool wf_gpu_can_follow(const wf_op *op, wf_mark mark)
{
    return wf_mark_device(mark) == op->device && op->kind != WF_OP_TRANSFER &&
           (!op->is_pipelined || wf_mark_stream(mark) == WF_STREAM_CHUNKS);
}

typedef enum {
    WF_LAUNCHES,
    WF_BYTES_UP,
    WF_BYTES_DOWN,
    WF_BYTES_PEER,
    WF_GPU_COUNTER_COUNT
} wf_gpu_counter_kind;

typedef struct {
    const wf_backend *backend;
    const wf_options *options;
    const wf_observer *observer;
    wf_trace *trace;
    const char *name;
    int32_t ordinal;
    uint8_t index;
    wf_stream_captures *captures;
} wf_gpu_config;

/* What `config` points to must outlive the device. */
weft_status wf_gpu_open(const wf_gpu_config *config, wf_gpu **opened);

/* All work must have finished. Stop every device before freeing any, since one device's threads
 * may still be returning from a call on another. */
void wf_gpu_stop(wf_gpu *gpu);
void wf_gpu_free(wf_gpu *gpu);

/* The next five may be called under any lock. wf_gpu_fault returns why the device has faulted, or
 * NULL if it has not. */
const wf_backend_info *wf_gpu_info(const wf_gpu *gpu);
const char *wf_gpu_fault(const wf_gpu *gpu);
int64_t wf_gpu_counter(const wf_gpu *gpu, wf_gpu_counter_kind which);

/* The recently measured cost of a transfer, in nanoseconds per byte. */
double wf_gpu_link_cost(const wf_gpu *gpu, bool down);

/* Sets the GPU's fields of the launch, and the variant's `unroll` and `packed`. Returns false if
 * wf_gpu_compile must be called first. Otherwise *status says whether the kernel compiled. */
bool wf_gpu_find_program(wf_gpu *gpu, wf_kernel_op *launch, wf_variant *variant,
                         weft_status *status);

weft_status wf_gpu_compile(wf_gpu *gpu, const wf_kernel *kernel, const wf_variant *variant);

/* It may be called under any lock. Sets `program` and `work_size`, or returns false if
 * wf_gpu_compile_pattern must be called first. */
bool wf_gpu_find_pattern(wf_gpu *gpu, wf_pattern_op *op);
weft_status wf_gpu_compile_pattern(wf_gpu *gpu, const wf_pattern *pattern);

/* Enables peer access, and returns whether `gpu` can now copy directly from `peer`. Both must have
 * the same back end. */
bool wf_gpu_link(wf_gpu *gpu, wf_gpu *peer);

bool wf_gpu_owns(wf_gpu *gpu, const void *address);
int64_t wf_gpu_available(wf_gpu *gpu);
weft_status wf_gpu_allocate(wf_gpu *gpu, size_t size, void **memory);
void wf_gpu_release(wf_gpu *gpu, void *memory, size_t size);

void wf_gpu_submit(wf_gpu *gpu, wf_op *op);

/* Frees what the device keeps for a batch whose runs have finished. */
void wf_gpu_free_batch(wf_gpu *gpu, wf_batch *batch);

/* Makes the device's poller thread poll until the mark is reached. */
void wf_gpu_poll_until(wf_gpu *gpu, wf_mark mark);

/* Polls once, and finishes the operations that have completed. Repeated calls eventually finish the
 * operation at `mark`, which may be 0 for none. */
void wf_gpu_poll(wf_gpu *gpu, wf_mark mark);

/* ---- user_streams.c. Ordering against streams that the program made, on a real GPU. */

typedef struct {
    wf_gpu *gpu;
    wf_backend_event *event;
} wf_user_stream_mark;

/* Records an event after the work that is now in the stream. Exactly one of the next two calls must
 * follow. */
weft_status wf_gpu_mark_user_stream(wf_gpu *gpu, void *stream, wf_user_stream_mark *mark);
void wf_user_stream_mark_drop(const wf_user_stream_mark *mark);

/* A task body whose arguments are a wf_user_stream_mark, or nothing. It makes its stream wait until
 * the mark is reached. Such a task is never cancelled. */
int wf_user_stream_mark_await(const weft_frame *frame);

/* Calls `run` with the device current. */
void wf_gpu_run_current(wf_gpu *gpu, void (*run)(void *), void *argument);

/* Makes the work that is added to the stream from now on wait until the mark is reached. */
weft_status wf_gpu_hold_user_stream(wf_gpu *gpu, void *stream, wf_mark mark);

#endif
