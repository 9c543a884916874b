/* A context's planner: turns submissions into nodes, in order, under the graph's lock. */
#ifndef WF_PLAN_PLANNER_H
#define WF_PLAN_PLANNER_H

#include <weft/detail/extension.h>

#include "memory/memory.h"
#include "plan/history.h"

/* A handle, looked up. Valid until the graph's lock is dropped. */
typedef struct {
    wf_buffer *buffer;
    const weft_box *box; /* the buffer's own shape, or `storage` */
    weft_box storage;
} wf_slice;

/* When a device is expected to have done what was chosen for it. */
typedef struct {
    int64_t free_at;
    wf_ref last;
} wf_load;

/* What one device does of a submission. All after `range` is zero unless the device was chosen. */
typedef struct {
    uint8_t device;
    weft_box range;  /* of a launch */
    wf_speed *speed; /* NULL unless it is to be timed */
    wf_record *record;
    wf_load *load;
    int64_t expected_end, free_at;
} wf_assignment;

/* The scratch buffers of a device's latest tasks, oldest first. */
typedef struct {
    size_t count;
    wf_buffer *kept[WF_MAX_STREAMS];
} wf_scratch_list;

typedef struct wf_draft wf_draft;
typedef struct wf_mapping wf_mapping;

typedef struct {
    wf_graph graph;
    uint32_t id;               /* what this context's handles carry */
    weft_extension_ extension; /* its `self` is NULL for none */

    /* Scratch space of the submission being planned. */
    bool has_special; /* it has scratch or commutative updates */
    wf_ref after;     /* what its policy has it follow */
    wf_edges edges;
    wf_slice *slices;
    wf_use *uses;
    size_t capacity;

    wf_draft *drafts;
    _Atomic int64_t outside_count; /* of the extension's unfinished operations */
    wf_mapping *mappings;
    wf_report report; /* of what has no queue */
    wf_memory memory;
    wf_options options;
    wf_devices devices;

    wf_assignment assignments[WF_MOST_CHOICES]; /* scratch too */
    wf_load loads[WF_MAX_DEVICES];
    wf_history history;

    wf_scratch_list scratch[WF_MAX_DEVICES];
    wf_buffer no_buffer; /* all zeros: that of a scratch slice with no memory yet */
} wf_planner;

/* The last work that was too brief for any device but the host. */
typedef struct {
    uintptr_t code;
    int64_t size;    /* a task's bytes, or a kernel's iterations */
    int32_t repeats; /* that may still go there unasked */
} wf_brief_run;

/* A queue, as the planner sees it. */
typedef struct {
    wf_planner *planner;
    bool in_order;
    bool may_go_directly; /* see direct.c */
    uint8_t other_kinds;  /* a bit for the kind of each of its devices but the host */
    _Atomic int32_t priority;
    wf_ref barrier;          /* what every new submission follows */
    wf_refs pending, nested; /* submitted from outside, and from inside, a task */
    wf_report report;
    wf_device_set choices;
    bool has_shares;
    double shares[WF_MOST_CHOICES]; /* of its last launch that was shared */
    wf_brief_run brief;
} wf_lane;

typedef enum {
    WF_SUBMIT_TASK,
    WF_SUBMIT_KERNEL,
    WF_SUBMIT_FILL,
    WF_SUBMIT_COPY,
    WF_SUBMIT_PATTERN, /* its `args` are a wf_pattern with only `kind` and `how` */
    WF_SUBMIT_PREFETCH,
    WF_SUBMIT_FLUSH,
} wf_submission_kind;

typedef struct {
    wf_submission_kind kind;
    const weft_access *accesses; /* a kernel's: one for each parameter that is no value */
    size_t count;
    const void *args; /* a task's; the element to fill with; or a kernel's, which is scratch too */
    size_t size;      /* of a task's or a kernel's */
    const weft_task *task;
    const weft_kernel_ *kernel;
    const weft_box *range;
    int32_t priority;          /* on top of its queue's */
    const weft_policy *policy; /* may be NULL; its priority is part of the above */
    bool is_hidden; /* the runtime's own: not in "tasks", and as a piece never cancelled */
} wf_submission;

/* ---- planner.c. The planner starts zeroed, and needs the close even after a failure. */

weft_status wf_planner_open(wf_planner *planner, const char *options,
                            const wf_arguments *arguments);

/* All nodes must have finished. Returns the trace's status. */
weft_status wf_planner_close(wf_planner *planner);

wf_lane wf_lane_make(wf_planner *planner, const wf_device_set *choices, bool in_order);

/* Under the lock. Makes room for this many slices and uses. */
weft_status wf_planner_grow(wf_planner *planner, size_t count);

static inline weft_status wf_planner_reserve(wf_planner *planner, size_t count)
{
    return count <= planner->capacity ? WEFT_OK : wf_planner_grow(planner, count);
}

/* Under the lock. */
weft_buffer wf_planner_handle(const wf_planner *planner, const wf_buffer *buffer);

/* Says why a handle names no buffer of the planner, which is NULL if its context is gone. */
void wf_handle_explain(const wf_planner *planner, const weft_buffer *handle);

/* A macro, as wf_fail is, so that static analysis sees at any depth that it is never WEFT_OK. */
#define wf_handle_refuse(planner, handle)                                                          \
    (wf_handle_explain(planner, handle),                                                           \
     (handle)->status != WEFT_OK ? (handle)->status : (weft_status)WEFT_ERR_INVALID)

/* Under the lock. */
static inline weft_status wf_planner_resolve(const wf_planner *planner, const weft_buffer *handle,
                                             wf_slice *slice)
{
    slice->buffer = handle->status == WEFT_OK && handle->context_ == planner->id
                        ? wf_memory_find(&planner->memory, handle)
                        : NULL;
    if (WF_RARELY(!slice->buffer))
        return wf_handle_refuse(planner, handle);
    slice->box = wf_buffer_shape(slice->buffer);
    if (handle->lo_ || handle->hi_ != slice->buffer->whole_code) {
        wf_slice_decode(slice->buffer, handle, &slice->storage);
        slice->box = &slice->storage;
    }
    return WEFT_OK;
}

/* Under the lock. Refuses an access that the buffer does not allow. */
weft_status wf_slice_refuse(const wf_slice *slice, weft_mode mode);

static inline bool wf_buffer_refuses(const wf_buffer *buffer, weft_mode mode, bool needs_data)
{
    return WF_RARELY(mode < WEFT_READ || mode > WEFT_UPDATE || buffer->lost ||
                     (buffer->origin == WF_WRAPPED_CONST && mode != WEFT_READ) ||
                     (buffer->origin == WF_TOKEN && needs_data));
}

static inline weft_status wf_slice_check(const wf_slice *slice, weft_mode mode, bool needs_data)
{
    return wf_buffer_refuses(slice->buffer, mode, needs_data) ? wf_slice_refuse(slice, mode)
                                                              : WEFT_OK;
}

bool wf_types_match(const weft_type *a, const weft_type *b);

/* ---- submit.c. Without the lock. A failure has changed no data, and is the caller's to report. */

/* Without `event` it is a rehearsal: it checks, compiles and finds memory, but adds no node. */
weft_status wf_submit(wf_lane *lane, const wf_submission *submission, wf_ref *event);

/* wf_submit, but never through the extension. A piece leaves it to a later node to stand for the
 * submission: it is not counted, reported or made the lane's barrier. */
weft_status wf_submit_here(wf_lane *lane, const wf_submission *submission, bool is_piece,
                           wf_ref *event);

/* direct.c. Gives the task's node, or zero if it is left to wf_submit. */
wf_ref wf_submit_directly(wf_lane *lane, const wf_submission *submission);

/* extension.c. What names a distributed buffer must go through wf_submit, every time. */
bool wf_names_distributed(wf_planner *planner, const weft_access *accesses, size_t count);

/* Makes the checks that need no device. Sets *size to that of the submission's `args`. */
weft_status wf_submission_check(wf_planner *planner, const wf_submission *submission, size_t *size);

/* Its label, else the kernel's or the task's name, else that of the call. */
const char *wf_submission_name(const wf_submission *submission);

/* Puts the name of what was refused before the thread's message. */
void wf_submission_blame(const wf_submission *submission);

/* A node that follows `nodes`, and fails if one of them does. */
weft_status wf_submit_join(wf_lane *lane, wf_refs *nodes, wf_ref *event);
weft_status wf_lane_follow(wf_lane *lane, wf_ref node);

/* Under the lock. The policy may be NULL. */
weft_status wf_check_events(const wf_planner *planner, const weft_policy *policy);

/* Under the lock, for work that is planned elsewhere: before its nodes, and after the last. */
weft_status wf_lane_prepare(wf_lane *lane, const weft_policy *policy);
void wf_lane_admit(wf_lane *lane, wf_ref event);

/* ---- refusal.c. Without the lock, but for the last. */

/* Keeps the thread's message in `report`, and for the buffers that the accesses would write. */
void wf_refusal_note(wf_planner *planner, wf_report *report, weft_status status,
                     const weft_access *accesses, size_t count);

/* Takes the report, and marks its refusals reported. */
wf_report wf_refusals_report(wf_planner *planner, wf_report *report);
weft_status wf_refusals_check(const wf_planner *planner, const weft_buffer *handle);

#endif
