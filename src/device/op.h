/* Operations: the units of work that devices run, and the callbacks through which devices report
 * their progress to the graph. An operation is the part of a graph node that a device sees. */
#ifndef WF_DEVICE_OP_H
#define WF_DEVICE_OP_H

#include <stdatomic.h>
#include <weft/detail/launch.h>
#include <weft/policy.h>

#include "codegen/source.h"
#include "device/pins.h"
#include "device/task.h"
#include "kernel/fault.h"
#include "region/box.h"
#include "region/order.h"
#include "trace/costs.h"
#include "workers/work.h"

enum { WF_HOST = 0, WF_MAX_DEVICES = 128, WF_MAX_STREAMS = 16 };
enum { WF_SMALL_BYTES = 64 * 1024 }; /* moving this much takes no longer than the call */

typedef enum {
    /* The comments give the type of the payload. The order matters: the graph handles the kinds
     * before WF_OP_TASK on the host without a worker. */
    WF_OP_JOIN, /* none; it only joins dependences */
    WF_OP_HOLD, /* its owner finishes it, as for a map */
    WF_OP_FREE, /* wf_free_op */
    WF_OP_TASK,
    WF_OP_PIN, /* a pointer to a wf_pin */
    WF_OP_KERNEL,
    WF_OP_MERGE,
    WF_OP_PATTERN,     /* wf_pattern_op */
    WF_OP_BATCH,       /* starts with a wf_batch_op */
    WF_OP_TIME_TILING, /* wf_time_tiling_op; never a node */
    WF_OP_MOVE,        /* wf_move_op, inside one memory */
    WF_OP_TRANSFER,    /* wf_move_op, between two */
} wf_op_kind;

/* A mark is a position in one of a device's streams. It is reached when the operation at that
 * position has finished. Positions start at 1, so 0 is no mark. */
typedef uint64_t wf_mark;

static inline wf_mark wf_mark_at(uint32_t device, uint32_t stream, uint64_t position)
{
    return position << 16 | stream << 8 | device;
}

static inline uint32_t wf_mark_device(wf_mark mark)
{
    return mark & 0xff;
}

static inline uint32_t wf_mark_stream(wf_mark mark)
{
    return mark >> 8 & 0xff;
}

static inline uint64_t wf_mark_position(wf_mark mark)
{
    return mark >> 16;
}

/* Which threads run an operation on the host. */
typedef enum {
    WF_ON_WORKERS,
    WF_ON_TEAM, /* a task with several cores, or a kernel as an OpenMP region */
    WF_ON_SERIAL,
    WF_ON_EXTERNAL, /* a WF_OP_HOLD with a wf_external_op */
} wf_executor;

typedef struct wf_op {
    wf_work work;
    void *payload;
    uint64_t id;
    _Atomic wf_mark mark; /* set when it is issued */
    uint8_t kind, device, executor;
    int8_t priority;
    bool is_pipelined : 1;  /* a chunk of a pipelined launch: see gpu/gpu.h */
    bool is_timed : 1;      /* the observer is told how long it ran */
    bool has_claims : 1;    /* for the graph: it is a member of commutative groups */
    bool is_step : 1;       /* it is the start of a wf_step_op, not of a node */
    bool is_in_backlog : 1; /* a worker must call the observer's `starts` first */
    bool skipped, failed, has_run;
} wf_op;

static inline wf_op *wf_op_of(wf_work *work)
{
    return (wf_op *)(void *)work;
}

/* What a worker is to do with an operation of the backlog. */
typedef enum {
    WF_RUN_IT,
    WF_FINISH_IT, /* a time tiling has done its work */
    WF_LEAVE_IT,  /* the observer has kept it, or has skipped and finished it */
} wf_start;

/* How a device reports to the graph, which fills in this table (graph/advance.c). No slot may be
 * NULL, except in the observer of a wf_step_op.
 *
 * No slot is called under the graph's lock. "A CPU thread" is a worker or the thread of the device
 * `serial`. "The issuer" and "the device's lock" are explained in gpu/state.h. A slot that may be
 * called under a lock must not submit to a device, or wait. */
typedef struct {
    void *self;
    /* On the dispatcher, under no lock, for an operation from the submit ring. True means that the
     * operation is ready and the caller now runs it. Otherwise the observer keeps it. */
    bool (*admit)(void *self, wf_op *op);
    /* On the issuer or a `sim` stream's thread, under no lock. If an input is spoiled or the
     * operation is cancelled, sets op->skipped and returns true. The operation's producers must
     * have run. */
    bool (*skips)(void *self, wf_op *op);
    /* On the issuer, under the device's lock. Raises after[s] to the last position in stream s that
     * the operation must wait for. */
    void (*follows)(void *self, const wf_op *op, uint64_t after[WF_MAX_STREAMS]);
    /* On any thread, under the device's lock or the staging lock. Of two pipelined operations with
     * equal priority, the one with the lower result goes first. */
    uint64_t (*due)(void *self, const wf_op *op);
    /* Reports the run time of an operation with `is_timed`. It is called on a CPU thread under no
     * lock, or on any thread that polls a device, under the device's lock. */
    void (*timed)(void *self, const wf_op *op, int64_t nanoseconds);
    /* On any thread, perhaps under the device's lock or the staging lock. The reason is the calling
     * thread's message. `finished` must still follow. */
    void (*fail)(void *self, wf_op *op, weft_status status);
    /* On the issuer, under no lock, once the operation is in a stream. It takes an id, because
     * `finished` may come first, after which the operation may have been reused. */
    void (*issued)(void *self, uint64_t id);
    /* On any thread, under no lock. It may submit the operation's successors. */
    void (*finished)(void *self, wf_op *op);
    /* On a CPU thread, under no lock, just before the operation starts. Like `skips`, for a
     * cancellation since the operation became ready. Ask only if *has_failures is set. */
    bool (*cancels)(void *self, wf_op *op);
    /* On a worker, under no lock, before anything else is done with an operation that has
     * `is_in_backlog`. It may take the graph's lock, and may push work to the pool. */
    wf_start (*starts)(void *self, wf_op *op);

    /* It is set by the first failure or cancellation, and when the process exits. */
    const atomic_bool *has_failures;
    /* Only under ThreadSanitizer, under no lock: the calling thread is about to run a part of the
     * operation. */
    void (*acquire)(void *self, const wf_op *op);
    /* On a CPU thread under no lock, on the issuer under the device's lock, or on a staging thread
     * under the staging lock. Returns true if the process is exiting, so that the operation may not
     * start or finish now. The observer then keeps the operation, and may hand it back later. It is
     * always false until *has_failures is set. */
    bool (*defers)(void *self, wf_op *op);
} wf_observer;

/* An operation on the host that is not a node: an item of a batch, or a time tiling of the backlog.
 * Its observer needs only `fail`, `finished` and `cancels`. An item's also needs `admit` and
 * `acquire`. The other slots may be NULL. */
typedef struct {
    wf_op op;
    const wf_observer *observer;
} wf_step_op;

typedef struct {
    /* Frees host memory. It is called under no lock, on the thread that finds the operation ready,
     * and may not be NULL. */
    void (*release)(void *memory, size_t size);
    void *memory;
    size_t size;
    wf_pin *pin; /* may be NULL */
} wf_free_op;

/* An operation that runs outside Weft. `begin` is called once its predecessors have finished, on
 * any thread and under no lock, and may not be NULL. `why_skipped` is the wf_cause of the failure
 * that spoiled its inputs, or NULL. */
typedef struct {
    void (*begin)(void *self, const void *why_skipped);
    void *self;
} wf_external_op;

/* Which of its submission's chunks on one device an operation is. All zeros means the only one. */
typedef struct {
    uint32_t index, count;
} wf_chunk_place;

/* A kernel launch, or one chunk of it. With reductions, `cut` fixes the blocks, and each
 * reduction's argument points to one partial result for each block. Without reductions, the device
 * may cut the range as it likes. */
typedef struct {
    const wf_kernel *kernel;
    void *const *functions; /* device code: the kernel, then each parameter's merge */
    void *args;             /* stored later in the payload */
    /* NULL, or a copy in the payload, without its events */
    const weft_policy *policy;
    /* These have a bit for each parameter that is not a value. The pitches of a strided array hold
     * its strides. A joined array is a strided one that wraps around: past the end of its slice it
     * continues with the elements from the start. */
    uint32_t strided, joined;
    /* If any array is strided, the footprint of each subscript. It is stored in the payload. */
    struct weft_interval *boxes;
    /* While it runs, and only if the kernel needs them: on the host a wf_host_launch, and on a GPU
     * device memory for partial sums or shadows. Then where a GPU reports a fault. */
    void *workspace;
    struct {
        wf_kernel_fault *record;
        int64_t first_member; /* it is added to the number of a fusion's member */
    } faults;
    uint32_t scratch_bytes; /* the scratch memory of each team */
    int64_t started;        /* the start time on the CPU, if it is timed */
    wf_chunk_place chunk;
    uint16_t threads; /* this and the next three are set only for a GPU */
    uint8_t unroll, inner;
    bool tiny;
    bool crosses_boundary; /* its code is the variant for a periodic boundary */
    bool reduces, is_simple;
    wf_cut cut;
    weft_box range;
} wf_kernel_op;

/* Combines `count` partial results of a reduction, in a fixed order. With none, the result is the
 * identity. */
typedef struct {
    const wf_kernel *kernel;
    const weft_parameter_ *parameter;
    void *function; /* the device's code */
    void *result;
    const void *partials;
    int64_t count;
    const char *label; /* NULL, or later in the payload */
} wf_merge_op;

typedef enum {
    WF_FILL,   /* weft_fill */
    WF_COPY,   /* weft_copy */
    WF_ZERO,   /* zeros for elements that were never written */
    WF_POISON, /* a new allocation of a sim device, or stale wrapped memory */
    WF_LOCAL,  /* between two allocations of one memory */
    /* Transfers: from the host to a device, from a device to the host, and between devices. */
    WF_UP,
    WF_DOWN,
    WF_PEER,
} wf_move_purpose;

/* Copies a box of elements, or fills it with `element` if `from` is NULL. The last dimension is
 * contiguous in `to`, but perhaps not in `from`: see wf_move_converts. */
typedef struct {
    wf_move_purpose purpose;
    int64_t element_size;
    char *to;
    const char *from;
    const char *element, *name;   /* stored later in the payload */
    int64_t started;              /* the start time, if staged or timed on the CPU */
    uint32_t pieces, taken, done; /* if staged: all pieces, those started, those done */
    wf_chunk_place chunk;
    wf_cut cut;
    weft_box shape;
    int64_t to_stride[WEFT_MAX_RANK], from_stride[WEFT_MAX_RANK]; /* in bytes */
} wf_move_op;

static inline int64_t wf_move_bytes(const wf_move_op *move)
{
    return wf_box_volume(&move->shape) * move->element_size;
}

/* The bytes that wf_policy_keep needs: a multiple of 8, and 0 for NULL. */
size_t wf_policy_size(const weft_policy *policy);

/* Copies a policy and its label into `room`, but not its events. NULL gives NULL. */
const weft_policy *wf_policy_keep(const weft_policy *policy, void *room);

/* Whether the policy says how to cut the range, which rules out fusion and time tiling. It may be
 * NULL. */
bool wf_has_cut_policy(const weft_policy *policy);

/* Like wf_move_lay_out, but the move keeps the dimensions of the box. */
void wf_move_keep_dimensions(wf_move_op *move, const weft_box *box, const int64_t *to_stride,
                             const int64_t *from_stride);

/* Sets the move's shape and strides from strides in elements, and merges dimensions that are
 * contiguous on both sides. `element_size` must be set already. `from_stride` is NULL for a
 * fill. */
void wf_move_lay_out(wf_move_op *move, const weft_box *box, const int64_t *to_stride,
                     const int64_t *from_stride);

/* Whether the move converts the layout: the dimensions have a different order in `from` and
 * `to`. */
bool wf_move_converts(const wf_move_op *move);

/* Returns the part of `whole` that moves `box`, which lies within the shape of `whole`. */
wf_move_op wf_move_part(const wf_move_op *whole, const weft_box *box);

/* Sets *to and *from to the offsets, in bytes, of the element at index `at`. */
void wf_move_offsets(const wf_move_op *move, const int64_t *at, int64_t *to, int64_t *from);

/* Whether the element to fill with is one byte repeated. */
bool wf_move_is_uniform(const wf_move_op *move);

/* Whether a task's own body has failed. The message then names the task, and there is a code. */
static inline bool wf_is_task_failure(const wf_op *op, weft_status status)
{
    return status == WEFT_ERR_TASK && op->kind == WF_OP_TASK;
}

/* Puts the operation's kind and name in front of the thread's error message. */
void wf_op_prefix_message(const wf_op *op);

/* Fills in all of the span except its times. Returns false for operations that a trace omits. */
bool wf_op_describe(const wf_op *op, wf_span *span);

/* Adds the place of the kernel's definition to a name. `kernel` may be NULL. */
wf_traced_name wf_traced_kernel_name(const char *name, const wf_kernel *kernel);

#endif
