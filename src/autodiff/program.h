/* A recording, as the passes of autodiff/ see it.
 *
 * A box of a buffer is varied at some step if it may depend on an input, and useful if an output
 * may depend on it. Each of the two is kept as one box for each buffer, which encloses the truth. A
 * step is active if it reads something varied and writes something useful.
 *
 * An error leaves by longjmp (compiler/workspace.h), so the passes hold nothing but their arena and
 * the members of wf_ad_job. */
#ifndef WF_AUTODIFF_PROGRAM_H
#define WF_AUTODIFF_PROGRAM_H

#include "autodiff/autodiff.h"
#include "compiler/derive/derive.h"
#include "replay/passes/graph_ir.h"

/* A buffer of the new recording. It may hold different things in turn. */
typedef struct wf_storage_slot {
    struct wf_storage_slot *next;   /* among the free ones */
    struct wf_storage_class *class; /* NULL for one of the program's own buffers */
    weft_buffer handle;
    uint32_t users;
} wf_storage_slot;

typedef struct {
    const char *name;
    weft_type type;
    weft_box shape;
    const wf_order *orders;
    weft_box used; /* encloses all accesses */
    bool is_token;
} wf_buffer_form;

typedef struct {
    wf_buffer_form form;
    wf_storage_slot own;
    const wf_type *element; /* NULL if no kernel tells */
    bool has_reals, has_halves, is_temporary;
    weft_box written;
    uint32_t first_step, last_step;
    uint32_t end_of_writes; /* the step after the last that writes it, or 0 */

    weft_box region; /* of the analysis that is running */
    bool is_counted;

    /* Where its contents are at the step that is being added, and after the whole recording. */
    wf_storage_slot *value, *final, *derivative;
    bool is_live, is_live_at_start, is_listed;
} wf_ad_buffer;

typedef struct {
    wf_ad_buffer *buffer; /* NULL for a task's scratch space */
    weft_mode mode;
    const weft_box *slice, *hull;
    uint32_t parameter; /* of a kernel */

    bool is_varied, is_useful;     /* what it reads, and what it writes */
    bool was_varied, stays_varied; /* any part of the buffer, before and after the step */
    bool has_derivative;

    bool is_needed;  /* the step's adjoint reads its value */
    bool is_taped;   /* and a later write would lose that */
    bool is_partial; /* the tape has only a copy of the hull */
    bool is_live_after;
    wf_storage_slot *tape;
} wf_ad_operand;

typedef struct {
    const wf_submission *submission;
    const wf_kernel *kernel;
    uint32_t count;
    wf_ad_operand *operands;
    bool is_active;

    const struct wf_derived_kernels *derived;
    bool is_rerun; /* the tape depends on it */
    int64_t tape_bytes, log_length;
    wf_storage_slot *log;
} wf_ad_step;

typedef struct {
    wf_ad_buffer *buffer;
    weft_box box;
    weft_buffer derivative;
} wf_ad_dual;

typedef struct {
    uint32_t step_count, buffer_count;
    wf_ad_step *steps;
    wf_ad_buffer **buffers;
    wf_ad_dual *inputs, *outputs;
} wf_ad_program;

/* Slots that are alike share a class, whose free slots are reused. */
typedef struct {
    struct wf_storage_class *classes;
    int64_t bytes; /* of all slots that were made */
} wf_storage_pool;

typedef struct {
    wf_workspace workspace;
    wf_planner *planner;
    const wf_differentiation *wanted;
    const wf_recording *original;
    wf_recording without_sections, rewritten, derived;
    wf_graph_ir ir;
    wf_text text;
    struct wf_derived_kernels *known_kernels;

    /* NULL in a trial, which only counts the memory and the submissions. */
    wf_recording *recording;
    int64_t submission_count;
    wf_storage_pool values, derivatives;
    wf_ad_program program;
    wf_gradient_phase phase; /* of the steps that are being added */
} wf_ad_job;

static inline void wf_ad_try(wf_ad_job *job, weft_status status)
{
    if (status != WEFT_OK)
        wf_workspace_fail(&job->workspace, status);
}

/* Fails, and puts the step's name before the thread's message. */
_Noreturn void wf_ad_refuse_step(wf_ad_job *job, const wf_ad_step *step, weft_status status);

/* Sets the job's `program`, with its activity. */
void wf_ad_read_program(wf_ad_job *job, const wf_recording *recording);

/* The element's type. One that no kernel tells of is refused. */
const wf_type *wf_ad_element(wf_ad_job *job, const wf_ad_buffer *buffer);

static inline bool wf_ad_writes(const wf_ad_operand *operand)
{
    return operand->buffer && operand->mode & WEFT_WRITE && !wf_box_empty(operand->hull);
}

/* The largest box of the buffer that the step overwrites. NULL if it reads any of the buffer. */
const weft_box *wf_ad_overwritten(const wf_ad_step *step, const wf_ad_buffer *buffer);

/* Whether that box is all of the buffer that the recording uses. */
static inline bool wf_ad_overwrites(const wf_ad_step *step, const wf_ad_buffer *buffer)
{
    const weft_box *const box = wf_ad_overwritten(step, buffer);
    return box && wf_box_contains(box, &buffer->form.used);
}

/* These treat an empty region as nothing, whatever its bounds. */
void wf_region_add(weft_box *region, const weft_box *box);
void wf_region_remove(weft_box *region, const weft_box *box);
void wf_region_clear(weft_box *region);

/* ---- activity.c */
void wf_ad_find_activity(wf_ad_job *job);

/* ---- sections.c and rewrite.c. Each returns false, and adds nothing, if no step needs it. */
bool wf_ad_remove_sections(wf_ad_job *job);
bool wf_ad_rewrite(wf_ad_job *job);

/* ---- tangent.c and adjoint.c */
void wf_ad_add_tangent(wf_ad_job *job);
void wf_ad_add_adjoint(wf_ad_job *job);

#endif
