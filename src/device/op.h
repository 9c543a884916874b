/* Operations: what devices run, and how they tell the graph about it. */
#ifndef WF_DEVICE_OP_H
#define WF_DEVICE_OP_H

#include <stdatomic.h>
#include <weft/detail/launch.h>
#include <weft/policy.h>

#include "codegen/source.h"
#include "device/pins.h"
#include "device/task.h"
#include "region/box.h"
#include "region/order.h"
#include "trace/trace.h"
#include "workers/work.h"

enum { WF_HOST = 0, WF_MAX_DEVICES = 128, WF_MAX_STREAMS = 16 };
enum { WF_MOST_REDUCED_BYTES = 1024 }; /* of one kernel's partials */
enum { WF_SMALL_BYTES = 64 * 1024 };   /* moving this much takes no longer than asking for it */

typedef enum {
    WF_OP_JOIN, /* does nothing */
    WF_OP_HOLD, /* finished from outside, as a map is */
    WF_OP_FREE, /* wf_free_op */
    WF_OP_TASK,
    WF_OP_PIN,   /* a pointer to a wf_pin */
    WF_OP_CHECK, /* starts with a wf_check_op */
    WF_OP_KERNEL,
    WF_OP_MERGE,
    WF_OP_PATTERN,  /* wf_pattern_op */
    WF_OP_BATCH,    /* starts with a wf_batch_op */
    WF_OP_CHAIN,    /* wf_chain_op, only in a batch */
    WF_OP_MOVE,     /* wf_move_op, inside one memory */
    WF_OP_TRANSFER, /* wf_move_op, between two */
} wf_op_kind;

/* A place in one of a device's streams: reached when the operation there has finished. */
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

/* Which threads run an operation of the host's. */
typedef enum {
    WF_ON_WORKERS,
    WF_ON_TEAM, /* a task with several cores, or a kernel as an OpenMP region */
    WF_ON_SERIAL,
    WF_ON_OUTSIDE, /* a hold with a wf_outside_op */
} wf_venue;

typedef struct {
    wf_work work;
    void *payload;
    uint64_t id;
    _Atomic wf_mark mark; /* set when it is issued */
    uint8_t kind, device, venue;
    int8_t priority;
    bool is_paced : 1;   /* a chunk of a pipeline: see gpu.h */
    bool is_timed : 1;   /* the observer is told how long it ran */
    bool has_claims : 1; /* the graph's: it is a member of groups */
    bool is_step : 1;    /* it starts a wf_step_op, and is no node */
    bool skipped, failed, has_run;
} wf_op;

static inline wf_op *wf_op_of(wf_work *work)
{
    return (wf_op *)(void *)work;
}

/* Once `finished` is called the operation may be reused, even before `issued` is: hence the id. */
typedef struct {
    void *self;
    bool (*admit)(void *self, wf_op *op); /* true leaves it to the caller, ready to run */
    /* Sets op->skipped, and gives it, when an input is spoiled or the operation is cancelled. Its
     * producers must have run. */
    bool (*skips)(void *self, wf_op *op);
    /* Raises after[s] to the last position in stream s that the operation must follow. */
    void (*follows)(void *self, const wf_op *op, uint64_t after[WF_MAX_STREAMS]);
    /* Of two paced operations of one priority, that with the lower number goes first. */
    uint64_t (*due)(void *self, const wf_op *op);
    void (*timed)(void *self, const wf_op *op, int64_t nanoseconds);
    void (*fail)(void *self, wf_op *op, weft_status status); /* with the thread's message */
    void (*issued)(void *self, uint64_t id);
    void (*finished)(void *self, wf_op *op);
    /* As `skips`, for a cancelling that came since. There is none until *has_failures is set. */
    bool (*cancels)(void *self, wf_op *op);
    const atomic_bool *has_failures;
} wf_observer;

/* An operation of a batch on the host. Its observer needs only `admit`, `fail`, `finished` and
 * `cancels`. */
typedef struct {
    wf_op op;
    const wf_observer *observer;
} wf_step_op;

typedef struct {
    void (*release)(void *memory, size_t size);
    void *memory;
    size_t size;
    wf_pin *pin; /* may be NULL */
} wf_free_op;

/* `begin` is told when the hold can be used, and gets its wf_cause or NULL. */
typedef struct {
    void (*begin)(void *self, const void *why_skipped);
    void *self;
} wf_outside_op;

/* A dry run of a kernel, on the host. */
typedef struct wf_check_op {
    weft_status (*run)(const struct wf_check_op *self);
    const char *name;
} wf_check_op;

/* An operation's place among those of its submission on one device. Zero is the only one. */
typedef struct {
    uint32_t index, count;
} wf_chunk_place;

/* With reductions, `cut` fixes the blocks, and each reduction's argument points at one partial for
 * each block. Without, the device cuts as it likes. */
typedef struct {
    const weft_kernel_ *kernel;
    void *const *functions;    /* the device's code: the kernel, then each parameter's merge */
    void *args;                /* later in the payload */
    const weft_policy *policy; /* NULL, or there too, without its events */
    /* A bit for each parameter that is no value. The pitches of a strided array are its strides. A
     * joined one is strided, and goes on past its slice's end with what is at the start. */
    uint32_t strided, joined;
    struct weft_interval *boxes; /* with any strided: each subscript's footprint; in the payload */
    uint32_t scratch_bytes;      /* of a team */
    int64_t started;             /* on the CPU, if it is timed */
    wf_chunk_place chunk;
    uint16_t threads; /* these four are set for a GPU */
    uint8_t unroll, inner;
    bool tiny;
    bool reduces, is_simple;
    wf_cut cut;
    weft_box range;
} wf_kernel_op;

/* Combines `count` partials, in a fixed order. No partial at all gives the identity. */
typedef struct {
    const weft_kernel_ *kernel;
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
    WF_ZERO,   /* what was never written */
    WF_POISON, /* a new window of a sim device, or stale wrapped memory */
    WF_LOCAL,  /* between two windows of one memory */
    WF_UP,
    WF_DOWN,
    WF_PEER,
} wf_move_purpose;

/* Copies a box of elements, or fills it when `from` is NULL. The last dimension is contiguous in
 * `to`; see wf_move_converts. */
typedef struct {
    wf_move_purpose purpose;
    int64_t element_size;
    char *to;
    const char *from;
    const char *element, *name;   /* later in the payload */
    int64_t started;              /* when it is staged, or timed on the CPU */
    uint32_t pieces, taken, done; /* when it is staged */
    wf_chunk_place chunk;
    wf_cut cut;
    weft_box shape;
    int64_t to_stride[WEFT_MAX_RANK], from_stride[WEFT_MAX_RANK]; /* in bytes */
} wf_move_op;

static inline int64_t wf_move_bytes(const wf_move_op *move)
{
    return wf_box_volume(&move->shape) * move->element_size;
}

static inline bool wf_is_reduction(uint32_t role)
{
    return role >= WEFT_ROLE_SUM_;
}

static inline bool wf_is_array(uint32_t role)
{
    return role != WEFT_ROLE_VALUE_ && !wf_is_reduction(role);
}

/* The bytes that wf_policy_keep needs, a multiple of 8. NULL needs none. */
size_t wf_policy_size(const weft_policy *policy);

/* Copies a policy and its label, but not its events. NULL gives NULL. */
const weft_policy *wf_policy_keep(const weft_policy *policy, void *room);

/* Sets the shape and strides from strides in elements, joining dimensions that are contiguous on
 * both sides. Needs the element's size. `from_stride` is NULL for a fill. */
void wf_move_lay_out(wf_move_op *move, const weft_box *box, const int64_t *to_stride,
                     const int64_t *from_stride);

/* Whether the dimensions lie in another order in `from` than in `to`. */
bool wf_move_converts(const wf_move_op *move);

/* The move of a box of `whole`'s shape. */
wf_move_op wf_move_part(const wf_move_op *whole, const weft_box *box);

/* Moves *to and *from, offsets in bytes, to the element `at`. */
void wf_move_offsets(const wf_move_op *move, const int64_t *at, int64_t *to, int64_t *from);

/* Whether the element to fill with is one byte repeated. */
bool wf_move_is_uniform(const wf_move_op *move);

/* Puts what failed before the thread's message. */
void wf_op_blame(const wf_op *op);

/* Fills in all but the times. Returns false for what a trace leaves out. */
bool wf_op_describe(const wf_op *op, wf_span *span);

#endif
