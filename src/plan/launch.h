/* Launches: kernels, fills, copies and prefetches. Each has a range, and a footprint for every box
 * of it, and so can be shared among devices and cut into chunks. All under the graph's lock, unless
 * said otherwise. */
#ifndef WF_PLAN_LAUNCH_H
#define WF_PLAN_LAUNCH_H

#include "plan/footprint.h"
#include "plan/steps.h"
#include "region/tiling.h"

/* A parameter that is no value, or a side of a copy. */
typedef struct {
    wf_buffer *buffer;
    wf_buffer *partials;  /* of a reduction that has several blocks */
    wf_buffer *unwrapped; /* stands in for `buffer` in a chunk at a seam */
    wf_window *window;    /* of the last node that was placed; NULL for an empty footprint */
    weft_box cover;
} wf_operand;

typedef struct {
    wf_submission_kind kind;
    const wf_kernel_facts *facts; /* NULL unless it is a kernel */
    wf_kernel_op op;              /* for the whole range; only `range` unless it is a kernel */
    bool aliased;
    int64_t block_count; /* of a reduction; else 0 */
    uint32_t count;
    size_t use_count; /* of the last node that was placed */

    weft_status status; /* the first failure to find a footprint */
    weft_box printed;   /* the part of the range that `prints` are of */
    wf_footprint prints[WF_MAX_PARAMETERS];
    wf_operand operands[WF_MAX_PARAMETERS];
} wf_launch;

typedef enum {
    WF_UNCUT,
    WF_BY_OPTION,
    WF_FOR_OVERLAP,
    WF_INHERITED,
    WF_STREAMED,
    WF_JOINED, /* one chunk, at a seam */
} wf_cut_reason;

/* What one device does of a launch. */
typedef struct {
    wf_assignment assignment;
    wf_cut_reason reason;
    wf_tiling tiling;
    int64_t chunk_bytes; /* the most that one takes, when streamed */
    bool has_seams;
    double slack; /* these two as in wf_flow */
    int32_t depth;
    uint32_t travels;           /* a bit for each operand that is brought in chunks */
    wf_kernel_op op, seamed_op; /* with the device's code */
} wf_part;

/* ---- launch.c */

/* Without the lock: checks a kernel's launch. The submission's `args` get the extents. */
weft_status wf_launch_check(wf_planner *planner, const wf_submission *submission,
                            wf_launch *launch);

weft_status wf_copy_check(const wf_slice *to, const wf_slice *from);

/* Starts an attempt, from the planner's slices. */
void wf_launch_begin(const wf_planner *planner, const wf_submission *submission, wf_launch *launch);

/* Makes `prints` those of this box of the range. */
void wf_launch_narrow(wf_launch *launch, const weft_box *box);

/* Fixes the blocks of a reduction, and returns their count; else 0. Needs no lock. */
int64_t wf_cut_blocks(wf_kernel_op *op, bool on_gpu);

static inline bool wf_launch_reduces(const wf_launch *launch, uint32_t k)
{
    return launch->op.reduces && wf_is_reduction(launch->facts->buffers[k]->role);
}

/* Of the present `prints`: their bytes, and the time to bring what is read. */
int64_t wf_launch_bytes(const wf_launch *launch);
double wf_launch_travel_time(const wf_planner *planner, const wf_launch *launch, uint32_t k,
                             uint8_t device);
double wf_launch_total_travel_time(const wf_planner *planner, const wf_launch *launch,
                                   uint8_t device);

/* For a range that is not empty, or with NULL for a task. May change `prints`. */
const wf_work_size *wf_attempt_size(wf_attempt *attempt, wf_launch *launch);

/* ---- uses.c. These leave a node's uses in the planner's, with windows. */

weft_status wf_temporary_make(wf_planner *planner, const wf_buffer *like, const weft_box *shape,
                              wf_buffer **made);

/* All that the present `prints` and the merges touch. */
weft_status wf_place_whole(wf_attempt *attempt, wf_launch *launch);
weft_status wf_place_chunk(wf_attempt *attempt, wf_launch *launch);
weft_status wf_place_merge(wf_attempt *attempt, wf_launch *launch, uint32_t k);

/* Points an array or a reduction at `base`. An array takes its pitches from the window, if any. */
void wf_bind_argument(void *args, const weft_parameter_ *parameter, const void *base,
                      const wf_window *window, bool is_strided);

/* Points the arguments and boxes of the chunk that was placed last at its windows. */
void wf_bind_arguments(const wf_launch *launch, wf_kernel_op *chunk);

/* ---- code.c. Makes *op the launch's, for the attempt's device. May fail with an errand. */
weft_status wf_find_code(wf_attempt *attempt, const wf_launch *launch, wf_kernel_op *op,
                         bool has_seams);

/* For a variant that has only `aliased` and `has_seams`, and the order of each parameter that is no
 * value. Sets the operation's `strided` too. Needs no lock. */
void wf_variant_complete(wf_variant *variant, const wf_kernel_facts *facts, const wf_order *orders,
                         wf_kernel_op *op);

/* ---- gate.c. A node that fails if anything that the launch reads is spoiled, or zero. */
weft_status wf_make_gate(wf_planner *planner, wf_launch *launch, wf_ref *gate);

/* The same in steps. The planner's data edges gather what the gate is to follow. */
weft_status wf_gate_follow(wf_planner *planner, wf_buffer *buffer, const weft_box *box);
weft_status wf_gate_finish(wf_planner *planner, wf_ref *gate);

/* ---- checking.c and poisoning.c, for the option `check` */

/* For a kernel whose range is not empty: a gate that fails if the body breaks its declaration too.
 */
weft_status wf_plan_dry_runs(wf_attempt *attempt, wf_launch *launch, wf_ref *gate);

/* Once a submission of any kind has its nodes. Its event then follows the poison. */
void wf_plan_poison(wf_attempt *attempt, wf_launch *launch);

/* ---- split.c. Finds the part's memory and its chunks. After it, placing them cannot lack room. */
weft_status wf_split(wf_attempt *attempt, wf_launch *launch, wf_part *part);
void wf_split_trace(const wf_attempt *attempt, const wf_part *part);

/* ---- flow.c */

/* Cuts the part as one of its inputs is arriving, and returns whether there is such an input. */
bool wf_flow_inherit(const wf_planner *planner, wf_launch *launch, wf_part *part);

/* Leaves the part's cuts for later launches. `last` finishes after all its chunks. */
void wf_flow_pass_on(wf_launch *launch, const wf_part *part, wf_ref last);

/* ---- seam.c. A streamed chunk cannot have a window for both ends of a periodic array, so it works
 * on a copy that joins them. Open before the chunk, and close after it, even on failure. */
weft_status wf_seams_open(wf_attempt *attempt, wf_launch *launch, const wf_note *note, bool *any);
weft_status wf_seams_close(wf_attempt *attempt, wf_launch *launch, const wf_note *note,
                           weft_status status, wf_refs *nodes);

/* ---- confined.c. If the present `prints` do so on a device, the second replaces wf_place_whole,
 * and the launch has seams. */
bool wf_wraps_past_its_part(const wf_launch *launch);
weft_status wf_place_joined(wf_attempt *attempt, wf_launch *launch);

/* ---- chunks.c */
weft_status wf_plan_launch(wf_attempt *attempt, wf_launch *launch);

/* ---- choice.c. Gives the attempt its assignments. `launch` is NULL for a task. */
weft_status wf_choose_devices(wf_attempt *attempt, wf_launch *launch);

/* Once the submission's nodes are there. */
void wf_choice_commit(const wf_attempt *attempt);

/* After the last try, if the attempt has a `why`. Frees its estimates. */
void wf_choice_trace(wf_attempt *attempt);

/* ---- share.c */

/* The dimension along which the launch can be shared, or -1. */
int32_t wf_share_dimension(wf_launch *launch);

/* The box of the range between two fractions of that dimension. It may be empty. */
weft_box wf_share_of(const wf_launch *launch, int32_t d, double from, double to);

#endif
