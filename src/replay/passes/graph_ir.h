/* The graph IR: what each submission of a recording accesses. It does not depend on a device. */
#ifndef WF_REPLAY_PASSES_GRAPH_IR_H
#define WF_REPLAY_PASSES_GRAPH_IR_H

#include "kernel/affine.h"
#include "plan/launch.h"
#include "replay/recording.h"
#include "util/arena.h"

/* An index that names nothing. */
#define WF_NONE UINT32_MAX

/* A buffer that the recording names. */
typedef struct {
    wf_buffer descriptor; /* a copy of only the name, type, origin and shape; needs no lock */
    weft_buffer handle;
    uint32_t id;                    /* its index in the IR's list of buffers */
    uint32_t first_step, last_step; /* that use it */
    bool is_temporary, starts_undefined, has_layout;
    bool needs_zeros;        /* it is a temporary that may be read before it is written */
    const weft_box *written; /* of a temporary, while the IR is built: the largest box written */
} wf_ir_buffer;

typedef struct {
    wf_ir_buffer *buffer; /* NULL for a task's scratch memory */
    weft_mode mode;
    const weft_box *box; /* may be empty */
    wf_section section;  /* of a step that is no kernel; `box` is then its hull */
} wf_ir_access;

/* An array or a reduction that is passed to a kernel. */
typedef struct {
    wf_ir_buffer *buffer;
    wf_footprint footprint;
    weft_box hull;       /* of the footprint, in the buffer's coordinates */
    wf_affine_map *maps; /* one for each dimension; NULL for a reduction */
} wf_ir_argument;

typedef struct {
    wf_recorded *recorded;
    /* A kernel has one for each box of each footprint. Other steps have those of the submission. */
    wf_ir_access *accesses;
    uint32_t access_count;
    bool has_sections;
    bool is_distributed; /* it names a distributed buffer, and so must go through wf_submit */

    /* These are set only for a kernel. */
    uint32_t scratch_bytes;
    const wf_kernel *kernel;
    wf_ir_argument *arguments;
    bool aliased;
} wf_ir_step;

typedef struct {
    wf_arena arena;
    uint32_t step_count, buffer_count, amended_count;
    wf_ir_step *steps;
    wf_ir_buffer **buffers;
    uint32_t *amended; /* the steps whose values have changed */
    bool needs_zeros;  /* one of the buffers does */
} wf_graph_ir;

/* ---- Call these without the graph lock. */

/* Checks each submission, and fails if a replay must refuse it. The IR must start zeroed, and must
 * be freed even after a failure. */
weft_status wf_graph_ir_build(wf_graph_ir *ir, wf_planner *planner, const wf_recording *recording);
void wf_graph_ir_free(wf_graph_ir *ir);

/* Whether `entry` differs from the step's submission only in values that change no footprint. */
bool wf_step_differs_only_in_values(const wf_ir_step *step, wf_planner *planner,
                                    wf_recorded *entry);

/* Calls wf_pattern_prepare for a step that is a scan or a sort. */
weft_status wf_step_prepare_pattern(const wf_ir_step *step, wf_gpu *gpu, wf_pattern_op *op,
                                    int64_t *scratch_size);

/* For an access of a step that is no kernel. */
static inline wf_slice wf_slice_of_access(const wf_ir_access *access)
{
    return (wf_slice){&access->buffer->descriptor, access->box, {0}, access->section};
}

static inline const wf_submission *wf_step_submission(const wf_ir_step *step)
{
    return &step->recorded->submission;
}

static inline bool wf_arguments_overlap(const wf_ir_argument *a, const wf_ir_argument *b)
{
    return a->buffer == b->buffer && wf_box_overlaps(&a->hull, &b->hull);
}

static inline bool wf_arguments_conflict(const wf_ir_argument *a, const wf_ir_argument *b)
{
    return (a->footprint.mode | b->footprint.mode) & WEFT_WRITE && wf_arguments_overlap(a, b);
}

#endif
