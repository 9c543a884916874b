/* What a recording's submissions touch, whatever the device. */
#ifndef WF_REPLAY_SCRIPT_H
#define WF_REPLAY_SCRIPT_H

#include "plan/launch.h"
#include "replay/recording.h"
#include "util/arena.h"

#define WF_NONE UINT32_MAX

typedef struct {
    wf_buffer like; /* only its name, type, origin and shape, so it needs no lock */
    weft_buffer handle;
    uint32_t id;
    uint32_t first_step, last_step;
    bool is_temporary;
    bool needs_zeros;     /* a temporary that may be read before it is written */
    const weft_box *made; /* of one: the largest box that was written, while the script is made */
} wf_prop;

typedef struct {
    wf_prop *prop; /* NULL for scratch */
    weft_mode mode;
    const weft_box *box; /* may be empty */
} wf_touch;

/* A subscript of which both ends are affine, with the same slopes. It names [lo, hi) of the buffer
 * at the range's first corner. */
typedef struct {
    bool is_known, is_exact;
    int64_t period; /* 0 unless it wraps round */
    int64_t lo, hi, slope[WEFT_MAX_RANK];
} wf_motion;

/* A kernel's parameter that is no value. */
typedef struct {
    wf_prop *prop;
    wf_footprint print;
    weft_box hull;      /* in the buffer */
    wf_motion *motions; /* NULL for a reduction */
} wf_argument;

typedef struct {
    wf_recorded *entry;
    wf_touch *touches; /* a kernel's are the pieces of its footprints; others have one an access */
    uint32_t touch_count;
    bool is_distributed; /* so it must go through wf_submit */

    /* Of a kernel. */
    uint32_t scratch_bytes;
    const wf_kernel_facts *facts;
    wf_argument *arguments;
    bool aliased;
} wf_step;

typedef struct {
    wf_arena arena;
    uint32_t step_count, prop_count, amended_count;
    wf_step *steps;
    wf_prop **props;
    uint32_t *amended; /* the steps whose values have changed */
    bool needs_zeros;
} wf_script;

/* ---- Without the graph's lock */

/* Refuses as a replay would. The script starts zeroed, and needs the free even after a failure. */
weft_status wf_script_make(wf_script *script, wf_planner *planner, const wf_recording *recording);
void wf_script_free(wf_script *script);

/* Whether the entry differs from the step's in nothing but values that move no footprint. */
bool wf_step_differs_only_in_values(const wf_step *step, wf_planner *planner, wf_recorded *entry);

/* wf_pattern_prepare, for a step that is a scan or a sort. */
weft_status wf_step_prepare_pattern(const wf_step *step, wf_gpu *gpu, wf_pattern_op *op,
                                    int64_t *scratch_size);

static inline const wf_submission *wf_step_submission(const wf_step *step)
{
    return &step->entry->submission;
}

static inline bool wf_arguments_overlap(const wf_argument *a, const wf_argument *b)
{
    return a->prop == b->prop && wf_box_overlaps(&a->hull, &b->hull);
}

static inline bool wf_arguments_conflict(const wf_argument *a, const wf_argument *b)
{
    return (a->print.mode | b->print.mode) & WEFT_WRITE && wf_arguments_overlap(a, b);
}

/* Whether it is index `d` plus a constant, or a window round that. */
bool wf_motion_follows(const wf_motion *motion, int32_t d);

/* A footprint's hull in its buffer. */
weft_box wf_footprint_hull(const wf_footprint *print);

#endif
