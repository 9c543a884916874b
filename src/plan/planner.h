/* The planner turns the submissions of a context into nodes of the task graph, one submission at a
 * time, under the graph's lock. "The lock" in this folder is always that lock. Start with submit.c,
 * which shows the stages of a submission.
 *
 *   schedule/   chooses among the devices of a queue
 *   pattern/    scans, sorts and compactions
 *   split/      cuts a launch into chunks, for overlap or because it does not fit
 *   diagnose/   the options `check` and `stall`
 *
 * The planner may call memory/, graph/, device/ and the folders below those. It is called by api/,
 * replay/ and host/, and includes nothing of theirs.
 *
 * Its state is parted by how long it lasts:
 *
 *   the context      wf_planner, apart from `current`
 *   a queue          wf_queue
 *   one submission   wf_attempt (attempt.h) and wf_launch (launch.h), on the submitter's stack
 *   one try          `wf_planner.current`, which is valid only until the lock is dropped
 *
 * The graph also keeps three values for the try: the `priority`, `executor` and `planning` that it
 * gives to each new node. wf_graph_unlock resets them. */
#ifndef WF_PLAN_PLANNER_H
#define WF_PLAN_PLANNER_H

#include <weft/detail/extension.h>

#include "device/pins.h"
#include "plan/hints.h"
#include "plan/schedule/history.h"
#include "plan/slice.h"

/* The work that has been assigned to a device so far. */
typedef struct {
    int64_t free_at; /* when that work is expected to end, by wf_now() */
    wf_ref last;     /* the newest of it; the device counts as idle once this node has finished */
} wf_load;

/* The part of a submission that one device runs. The fields after `range` have a meaning only if
 * the scheduler chose the device from several. */
typedef struct {
    uint8_t device;
    weft_box range;  /* only for a launch */
    wf_speed *speed; /* where to store the measured speed; NULL if the work is not timed */
    wf_timing *timing;
    wf_load *load;
    int64_t expected_end, free_at;
} wf_assignment;

/* The scratch buffers of a device's latest tasks, oldest first. scratch.c reuses them. */
typedef struct {
    size_t count;
    wf_buffer *kept[WF_MAX_STREAMS];
} wf_scratch_list;

typedef struct wf_capture_state wf_capture_state;

/* A weft_map that has not been unmapped. */
typedef struct wf_mapping wf_mapping;
struct wf_mapping {
    wf_mapping *next; /* the next older map */
    weft_buffer handle;
    wf_ref hold; /* the node that keeps later work waiting; zero for an empty slice */
    uint64_t thread;
    bool is_open;        /* false while its weft_map is still waiting */
    wf_host_range shown; /* keeps the memory from being pinned while the map is open */
};

/* Working memory for the one try that is being planned. Its contents mean nothing once the lock is
 * dropped, since another thread may then plan. It is kept in the planner, and not on the stack, so
 * that its arrays are reused and a submission allocates nothing. */
typedef struct {
    bool has_extended_modes; /* the task has scratch space or a commutative update */
    wf_ref after;            /* one node that stands for the events of the policy, or zero */
    wf_edges edges;          /* the predecessors of the next node to be added */
    wf_slice *slices;        /* one for each access of the submission */
    wf_use *uses;            /* the boxes that the next node reads and writes */
    size_t capacity;         /* of the slices and of the uses */
    wf_assignment assignments[WF_MAX_CHOICES];
} wf_submission_state;

/* What the choice of devices remembers from one submission to the next. */
typedef struct {
    wf_load loads[WF_MAX_DEVICES];
    wf_history history;
} wf_scheduler;

/* All the state of one context. */
typedef struct {
    wf_graph graph;
    uint32_t id;               /* the context's number, which its handles carry */
    weft_extension_ extension; /* its `self` is NULL if the context has no extension */

    wf_submission_state current;

    wf_capture_state *captures;     /* a list of the open recordings */
    _Atomic int64_t external_count; /* counts the extension's unfinished operations */
    wf_mapping *mappings;
    wf_report report; /* failures that belong to no queue, which the close reports */
    wf_memory memory;
    wf_options options;
    wf_devices devices;

    wf_scheduler scheduler;
    wf_hint_table hints;

    wf_scratch_list scratch[WF_MAX_DEVICES];
    wf_buffer no_buffer; /* All zeros. A scratch slice points here until it is given memory. */

    /* These are used only while a trace is written: see diagnose/costs.h. */
    struct wf_flop_cache *flop_cache;
    bool has_traced_kernels[WF_MAX_DEVICES];
} wf_planner;

/* The last work of a queue that was too short for any device but the host. */
typedef struct {
    uintptr_t code;
    int64_t size;    /* a task's bytes, or a kernel's iterations */
    int32_t repeats; /* how many more repeats may go to the host without an estimate */
} wf_short_work;

/* What the choice of devices remembers for one queue. */
typedef struct {
    bool has_shares;
    double shares[WF_MAX_CHOICES]; /* each device's fraction of the last launch that was shared */
    wf_short_work short_work;
} wf_queue_scheduler;

/* A queue, as the planner sees it. The fields that change are under the lock, apart from the
 * atomic ones and `report`. */
typedef struct {
    wf_planner *planner;
    bool in_order;
    bool may_take_fast_path; /* its tasks may try fast_path.c */
    uint8_t other_kinds;     /* a bit for each kind of device that it has, apart from the host */
    _Atomic int32_t priority;
    atomic_bool has_followed; /* weft_queue_after has been called on it */
    _Atomic uint32_t cancellations;
    wf_ref barrier;          /* the node that every new submission follows, or zero */
    wf_refs pending, nested; /* the events of submissions from outside and from inside a task */
    wf_report report;
    wf_device_set choices; /* the devices that its work may run on */
    wf_queue_scheduler scheduler;
    wf_queue_loans loans;
    wf_ref newest_awaited; /* the last entry of `pending` when the latest wait began */
} wf_queue;

typedef enum {
    WF_SUBMIT_TASK,
    WF_SUBMIT_KERNEL,
    WF_SUBMIT_FILL,
    WF_SUBMIT_COPY,
    WF_SUBMIT_PATTERN, /* its `args` are a wf_pattern with only `kind` and `how` */
    WF_SUBMIT_PREFETCH,
    WF_SUBMIT_FLUSH,
} wf_submission_kind;

/* What a caller asks for. The planner copies whatever it needs to keep. */
typedef struct {
    wf_submission_kind kind;
    const weft_access *accesses; /* for a kernel, one for each array and reduction */
    size_t count;
    /* The arguments of a task or a kernel, or the element of a fill. The planner writes the extents
     * of a kernel's arrays into its arguments. Its first check of a launch may also replace
     * `kernel` with a specialisation, and raise `size`: see wf_launch_check. */
    const void *args;
    size_t size; /* of the `args` of a task or a kernel */
    const weft_task *task;
    const wf_kernel *kernel;
    const weft_box *range;
    int32_t priority;          /* is added to the queue's priority */
    const weft_policy *policy; /* may be NULL; `priority` already includes the policy's */
    /* Weft submitted it for its own needs. The counter "tasks" leaves it out, and if it is a piece
     * it is never cancelled. */
    bool is_hidden;

    /* The rest is only for a trace. `gradient` is 0 unless it is a step of a traced adjoint. */
    bool is_recorded, ends_gradient;
    uint8_t phase; /* a wf_gradient_phase */
    uint32_t gradient;
} wf_submission;

/* ---- planner.c. A planner must start zeroed, and must be closed even if the open fails. */

weft_status wf_planner_open(wf_planner *planner, const char *options,
                            const wf_arguments *arguments);

/* All nodes must have finished. Returns the trace's status. */
weft_status wf_planner_close(wf_planner *planner);

wf_queue wf_queue_make(wf_planner *planner, const wf_device_set *choices, bool in_order);

/* Under the lock. Makes room for this many slices and uses. Growing discards the old ones. */
weft_status wf_planner_grow(wf_planner *planner, size_t count);

static inline weft_status wf_planner_reserve(wf_planner *planner, size_t count)
{
    return count <= planner->current.capacity ? WEFT_OK : wf_planner_grow(planner, count);
}

/* Under the lock. Returns a handle for the whole buffer. */
weft_buffer wf_planner_handle(const wf_planner *planner, const wf_buffer *buffer);

/* Sets the thread's message to the reason why the handle names no buffer of the planner. `planner`
 * is NULL if the handle's context is gone. */
void wf_handle_explain(const wf_planner *planner, const weft_buffer *handle);

/* Sets that message, and gives the status of the refusal. Like wf_fail it is a macro, so that
 * static analysis sees at any call depth that the result is never WEFT_OK. */
#define wf_handle_refuse(planner, handle)                                                          \
    (wf_handle_explain(planner, handle),                                                           \
     (handle)->status != WEFT_OK ? (handle)->status : (weft_status)WEFT_ERR_INVALID)

/* Under the lock. Looks up a handle, and refuses one that is not a live buffer of this context. */
static inline weft_status wf_planner_resolve(const wf_planner *planner, const weft_buffer *handle,
                                             wf_slice *slice)
{
    slice->buffer = handle->status == WEFT_OK && handle->context_ == planner->id
                        ? wf_memory_find(&planner->memory, handle)
                        : NULL;
    if (WF_UNLIKELY(!slice->buffer))
        return wf_handle_refuse(planner, handle);
    slice->box = wf_buffer_shape(slice->buffer);
    slice->section.form = NULL;
    if (handle->lo_ || handle->hi_ != slice->buffer->whole_code) {
        if (WF_UNLIKELY(handle->lo_ & WF_SECTION_BIT))
            return wf_slice_resolve_section(slice, handle);
        wf_slice_decode(slice->buffer, handle, &slice->storage);
        slice->box = &slice->storage;
    }
    return WEFT_OK;
}

/* Under the lock. Refuses an access for which wf_buffer_refuses is true, and says why. */
weft_status wf_slice_refuse(const wf_slice *slice, weft_mode mode);

/* `needs_data` is false for the kinds of work that also accept a token. */
static inline bool wf_buffer_refuses(const wf_buffer *buffer, weft_mode mode, bool needs_data)
{
    return WF_UNLIKELY(mode < WEFT_READ || mode > WEFT_UPDATE || buffer->spoil_cause ||
                       (buffer->origin == WF_WRAPPED_CONST && mode != WEFT_READ) ||
                       (buffer->origin == WF_TOKEN && needs_data));
}

static inline weft_status wf_slice_check(const wf_slice *slice, weft_mode mode, bool needs_data)
{
    return wf_buffer_refuses(slice->buffer, mode, needs_data) ? wf_slice_refuse(slice, mode)
                                                              : WEFT_OK;
}

/* ---- submit.c. Call these without the lock. A refused submission has changed no data, and the
 * caller must report the refusal. */

/* If `event` is NULL this is a prepare pass: it checks, compiles and finds memory, but does not
 * submit the work. */
weft_status wf_submit(wf_queue *queue, const wf_submission *submission, wf_ref *event);

/* Like wf_submit, but never hands the submission to the extension. A piece is one of several local
 * submissions that the extension makes of one call. A later join stands for that call, so a piece
 * is not counted, not reported, and not made the queue's barrier. */
weft_status wf_submit_locally(wf_queue *queue, const wf_submission *submission, bool is_piece,
                              wf_ref *event);

/* In fast_path.c, outside any task. Returns the task's node, or zero if the caller must use
 * wf_submit instead. */
wf_ref wf_submit_fast_path(wf_queue *queue, const wf_submission *submission);

/* In fast_path.c, for a task that another submits. Returns zero unless it can be lightweight. */
wf_ref wf_submit_lightweight(wf_queue *queue, const wf_submission *submission);

/* In extension.c. A submission that names a distributed buffer must go through wf_submit every
 * time, even in a replay. */
bool wf_names_distributed(wf_planner *planner, const weft_access *accesses, size_t count);

/* Makes the checks that need no device. Sets *size to that of the submission's `args`. */
weft_status wf_submission_check(wf_planner *planner, const wf_submission *submission, size_t *size);

/* Returns the policy's label, else the name of the kernel or task, else that of the public call. */
const char *wf_submission_name(const wf_submission *submission);

/* Puts the name of what was refused before the thread's message. */
void wf_submission_prefix_message(const wf_submission *submission);

/* ---- queue.c */

/* Without the lock. Submits a node that follows `nodes`, and that fails if one of them fails. */
weft_status wf_submit_join(wf_queue *queue, wf_refs *nodes, wf_ref *event);

/* Without the lock. Makes all later submissions to the queue follow the node. */
weft_status wf_queue_follow(wf_queue *queue, wf_ref node);

/* Under the lock. Refuses a policy with an event that this context cannot wait for. The policy may
 * be NULL. */
weft_status wf_check_events(const wf_planner *planner, const weft_policy *policy);

/* Under the lock, for work that replay/ or the extension plans by itself. Call wf_queue_prepare
 * before adding its nodes, and wf_queue_admit with the node that stands for all of them. */
weft_status wf_queue_prepare(wf_queue *queue, const weft_policy *policy);
void wf_queue_admit(wf_queue *queue, wf_ref event);

/* Under the lock, after wf_queue_prepare. A wait for the new submission will also give back the
 * wrapped memory that these events used. */
void wf_queue_inherit_loans(wf_queue *queue, wf_refs *events);

/* ---- refusal.c */

/* Without the lock. Stores the refusal and the thread's message in `report`, unless that holds a
 * cause already. Also marks each buffer that the accesses would have written. */
void wf_refusal_note(wf_planner *planner, wf_report *report, weft_status status,
                     const weft_access *accesses, size_t count);

/* Without the lock. Empties the report and returns its contents. Its refusals now count as
 * reported. */
wf_report wf_refusals_report(wf_planner *planner, wf_report *report);

/* Under the lock. Fails if a refusal that is not yet reported would have written the buffer. */
weft_status wf_refusals_check(const wf_planner *planner, const weft_buffer *handle);

#endif
