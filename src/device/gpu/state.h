/* The internal state of a device with streams, which only the files of this folder use.
 *
 * An operation takes this path:
 * 1. wf_gpu_submit appends it to `pending`. A transfer of unpinned memory goes to staging.c
 *    instead.
 * 2. The issuer chooses its stream (stream_choice.c). If it cannot go yet, it waits in a throttled
 *    stream's `waiting` list, or in `parked`.
 * 3. The issuer makes the back end's calls (encode.c), and notes it in the stream's ring.
 * 4. A thread that polls sees the event after it (stream.c), and tells the observer.
 *
 * The issuer is a role, which one thread has at a time: whichever thread submits or polls while no
 * other is issuing, or the device's submission thread. "The device's lock" is wf_gpu's `lock`. A
 * device is "entered" between the back end's `enter` and `leave`. */
#ifndef WF_DEVICE_GPU_STATE_H
#define WF_DEVICE_GPU_STATE_H

#include "device/batch.h"
#include "device/gpu/gpu.h"
#include "util/thread.h"

enum { WF_STREAM_DEPTH = 2048, WF_PROGRAM_BUCKETS = 256 };

typedef struct {
    /* The operation, or NULL for a transfer that was staged after all. */
    wf_op *op;
    /* Either may be NULL. If there is a start event, both are timed events. */
    wf_backend_event *start, *end;
    int64_t not_before; /* for a trace: the earliest start, by wf_now() */
} wf_stream_entry;

/* A stream's operations have positions from 1 on, and done <= recorded <= issued. */
typedef struct {
    wf_backend_stream *handle;
    wf_stream_entry *ring;
    /* The last position that has been issued, that has an event after it, that is known to have
     * finished, and that the poller must reach. */
    uint64_t issued, recorded, done, wanted;
    /* The operations up to here have finished with `drained_result`, though no event shows that. */
    uint64_t drained;
    wf_backend_result drained_result;
    /* For each other stream, the last position that this stream has been made to wait for. */
    uint64_t awaited[WF_MAX_STREAMS];
    /* Every operation after this position is tiny, and waits only for tiny operations. */
    uint64_t slow_until;
    bool ends_in_tiny_kernel; /* and no wait for an event follows that kernel */
    uint64_t last_use;
    int32_t urgency;
    wf_work_list waiting; /* of a throttled stream: what is ready, most urgent first */
    int64_t bytes;        /* of its unfinished transfers */
    /* Device memory for the workspace of one kernel at a time. Only the issuer uses it. */
    void *workspace;
    size_t workspace_size;
    wf_trace_row *row;
    wf_gpu *gpu;
    wf_states states;
} wf_stream;

/* A stream on which task bodies are captured: see batches.c. */
enum { WF_CAPTURE_STREAMS = 4 };

typedef struct {
    wf_backend_stream *handle;
    wf_states states;
} wf_capture_stream;

/* The device's own threads. */
enum { WF_POLLER, WF_SUBMISSION_THREAD, WF_GPU_THREAD_COUNT };

typedef struct {
    wf_gpu *gpu;
    pthread_cond_t needed;
    pthread_t thread;
    bool started;
} wf_gpu_thread;

/* `spares` always has room for all `count` events, so returning an event cannot fail. */
typedef struct {
    wf_backend_event **spares;
    size_t spare_count, count;
} wf_event_pool;

typedef struct wf_gpu_program wf_gpu_program;
typedef struct wf_staging wf_staging;

struct wf_gpu {
    wf_gpu_config config;
    const wf_backend *backend;
    wf_backend_device *device;
    wf_backend_info info;
    bool is_instrumented; /* a trace or a profiler is attached */
    _Atomic int64_t counters[WF_GPU_COUNTER_COUNT];
    _Atomic(char *) fault;
    _Atomic double link_cost[2]; /* up, down */
    wf_staging *staging;

    /* The device's lock. It is never held while a body runs, or while the observer's `issued` or
     * `finished` runs, because those may submit. */
    pthread_mutex_t lock;
    wf_stream streams[WF_MAX_STREAMS];
    uint32_t stream_count;
    wf_event_pool events[2]; /* plain, timed */
    struct wf_fault_page *fault_pages;
    wf_kernel_fault *spare_records;
    uint64_t uses;
    uint32_t tiny_stream; /* the stream that tiny operations share, or 0 */

    /* One thread at a time issues the operations of all threads. So task bodies never run
     * concurrently on one device, and a body can submit without a deadlock. */
    _Atomic uint64_t issuer; /* its wf_thread_id, or 0 */
    wf_work_list own;        /* what the issuer itself submits; needs no lock */
    /* `pending` holds submitted operations, and `parked` those for which no stream was free. */
    wf_work_list pending, parked;
    /* `room_made` says that an operation has finished since `parked` was last tried. */
    bool room_made, stopping;
    /* Only the issuer uses these two. The event is recorded after each use of a capture stream. */
    wf_capture_stream capture_streams[WF_CAPTURE_STREAMS];
    wf_backend_event *capture_event;

    /* If a thread keeps submitting faster than the driver accepts work, the submission thread takes
     * over the issuing. `streak` counts such submissions in a row. */
    int32_t streak;
    int64_t issue_time, issued_at;
    bool is_delegated;
    _Atomic int64_t polled_at; /* when a waiter last polled while another thread issued */

    wf_gpu_thread threads[WF_GPU_THREAD_COUNT];

    pthread_mutex_t compile_lock;
    _Atomic(wf_gpu_program *) programs[WF_PROGRAM_BUCKETS];
    _Atomic(wf_pattern_program *) patterns;
    void *builtins;
};

/* gpu.c. wf_gpu_check turns a result into a status with the back end's message, and remembers a
 * fault. */
weft_status wf_gpu_check(wf_gpu *gpu, wf_backend_result result);
void wf_gpu_fail(wf_gpu *gpu, wf_op *op, weft_status status);
void wf_gpu_count(wf_gpu *gpu, wf_gpu_counter_kind which, int64_t amount);
void wf_gpu_count_transfer(wf_gpu *gpu, const wf_move_op *move);
void wf_gpu_update_link_cost(wf_gpu *gpu, const wf_move_op *move, int64_t nanoseconds);

/* stream.c. These need the device's lock, and the device must be entered. */
weft_status wf_stream_add(wf_gpu *gpu, int32_t urgency);
void wf_streams_free(wf_gpu *gpu);
wf_backend_event *wf_stream_record_event(wf_gpu *gpu, wf_stream *stream, bool timed);
void wf_stream_record_tail(wf_gpu *gpu, wf_stream *stream);
/* Makes the stream wait for the positions in `after`. Returns false if that is not possible now,
 * and the operation must then be parked. */
bool wf_stream_follow(wf_gpu *gpu, wf_stream *stream, const uint64_t after[WF_MAX_STREAMS]);
/* Returns an event at or after the position, or NULL if the stream is known to have reached it. */
wf_backend_event *wf_stream_event_after(wf_gpu *gpu, wf_stream *stream, uint64_t position);
/* Makes the poller poll until the stream has reached the position. */
void wf_stream_want(wf_gpu *gpu, wf_stream *stream, uint64_t position);
/* If the stream is idle, notes that all its operations have finished. Returns false if the stream
 * cannot be queried. */
bool wf_stream_check_idle(wf_gpu *gpu, wf_stream *stream);
/* Only the poller calls this. It may drop the lock for a while. */
void wf_streams_drain(wf_gpu *gpu);
bool wf_streams_wanted(const wf_gpu *gpu);
void wf_streams_collect(wf_gpu *gpu, wf_work_list *finished);

static inline bool wf_stream_is_full(const wf_stream *stream)
{
    return stream->issued - stream->done >= WF_STREAM_DEPTH;
}

static inline bool wf_stream_has_only_tiny_work(const wf_stream *stream)
{
    return stream->slow_until <= stream->done;
}

/* faults.c. These need the device's lock, and the device must be entered. The first gives a kernel
 * or a batch the record in which it reports a fault, if it needs one. Once the operation has
 * finished, the second fails it if that record is filled in. */
weft_status wf_fault_record_take(wf_gpu *gpu, wf_op *op);
void wf_fault_record_examine(wf_gpu *gpu, wf_op *op);
void wf_fault_record_give_back(wf_gpu *gpu, wf_kernel_fault *record);
void wf_fault_records_free(wf_gpu *gpu);

/* stream_choice.c. These need the device's lock. */

/* Whether the device needs about as long to run the operation as the host needs to issue it. */
bool wf_op_is_tiny(const wf_op *op);

/* wf_choose_compute_stream returns a stream's index, or one of these. */
enum { WF_ALL_BUSY = -1, WF_LAST_IDLE_RESERVED = -2 };
int32_t wf_choose_compute_stream(wf_gpu *gpu, const wf_op *op,
                                 const uint64_t after[WF_MAX_STREAMS]);

/* Returns the throttled stream that the operation belongs in, or WF_FIRST_COMPUTE for none. */
uint32_t wf_throttled_stream_of(const wf_gpu *gpu, const wf_op *op);
bool wf_throttled_stream_has_room(const wf_gpu *gpu, uint32_t index);

/* Inserts the operation after all those that should go before it. This needs only the lock that
 * guards the list. */
void wf_insert_by_priority(const wf_gpu *gpu, wf_work_list *list, wf_op *op);

/* staging.c. Transfers of memory that is not pinned. */
weft_status wf_staging_open(wf_gpu *gpu);
void wf_staging_stop(wf_gpu *gpu);
void wf_staging_free(wf_gpu *gpu); /* the device must be entered */
bool wf_needs_staging(wf_gpu *gpu, const wf_move_op *move);
void wf_staging_add(wf_gpu *gpu, wf_op *op);

/* issue.c */
void *wf_gpu_thread_main(void *self);
void wf_gpu_progress(void *self);

/* destination.c. Where commands go: to `graph` if that is set, and otherwise to `stream`. In a
 * graph they become a sequence of nodes, the first of which depends on `after`. */
typedef struct {
    wf_backend_stream *stream;
    wf_backend_graph *graph;
    wf_backend_edges after;
    void *last; /* NULL until a node is added */
} wf_destination;

weft_status wf_gpu_add_launch(wf_gpu *gpu, wf_destination *destination, void *function,
                              const wf_backend_launch *how);
weft_status wf_gpu_add_set(wf_gpu *gpu, wf_destination *destination, void *to, uint8_t byte,
                           size_t size);
/* Copies within the device's memory. */
weft_status wf_gpu_add_copy(wf_gpu *gpu, wf_destination *destination, void *to, const void *from,
                            size_t size);

/* encode.c. These put work on a stream. Only a tiny kernel can be an early launch. wf_gpu_copy is
 * for transfers, and updates no counter. */
weft_status wf_gpu_encode(wf_gpu *gpu, wf_op *op, wf_stream *to, bool is_early);
wf_backend_result wf_gpu_copy(wf_gpu *gpu, const wf_move_op *op, wf_backend_stream *stream);

/* Encodes a kernel, merge, pattern or move on a real GPU. A kernel must have its
 * workspace. */
weft_status wf_gpu_encode_work(wf_gpu *gpu, const wf_op *op, wf_destination *destination);

/* The arguments for the back end's `launch`. They point into this struct, and into the
 * operation. */
typedef struct {
    void *function;
    wf_backend_launch how;
    int64_t range[2 + 2 * WEFT_MAX_RANK];
    wf_sum_launch sums;
    void *parameters[5 + WF_MAX_PARAMETERS];
} wf_gpu_launch;

/* A kernel with sums may take several launches, one after another. Returns false past the last. */
bool wf_gpu_shape_kernel(wf_kernel_op *op, uint32_t nth, wf_gpu_launch *launch);
void wf_gpu_shape_merge(wf_merge_op *op, wf_gpu_launch *launch);

/* sums.c. The first is for a launch that has its other parameters, and its shape as if it had no
 * sums. The second gives the bytes of workspace that a kernel needs for its partial sums. */
bool wf_gpu_shape_sums(const wf_kernel_op *op, uint32_t nth, wf_gpu_launch *launch);
size_t wf_gpu_sum_workspace(const wf_kernel_op *op);

/* batches.c. The device must be entered. */
void wf_gpu_encode_batch(wf_gpu *gpu, wf_batch_op *run, wf_backend_stream *stream);
void wf_capture_streams_close(wf_gpu *gpu);

/* patterns.c */
weft_status wf_gpu_encode_pattern(wf_gpu *gpu, wf_pattern_op *op, wf_destination *destination);
void wf_pattern_programs_free(wf_gpu *gpu);

/* Whether the device compiles source, or substitutes for a GPU under the option `sources`. */
static inline bool wf_gpu_wants_source(const wf_gpu *gpu)
{
    return gpu->backend->compile || gpu->config.options->sources;
}

/* program.c. wf_gpu_build frees the source. */
weft_status wf_gpu_build(wf_gpu *gpu, wf_text *source, void **module);
weft_status wf_gpu_builtin(wf_gpu *gpu, const char *name, void **function);
void wf_programs_free(wf_gpu *gpu);

#endif
