/* Launches: kernels, fills, copies and prefetches. Everything here runs under the graph's lock,
 * unless its comment says otherwise.
 *
 * A launch has a range of indices. For any box of that range, each operand has a footprint: the
 * elements that those iterations touch. So a launch can be divided. The terms for that are:
 *
 *   part    the box of the range that one device runs
 *   chunk   a box of a part that is one node, so that transfers overlap or the data fits
 *   block   a box of a reduction's range that has its own partial result
 *   merge   the node that combines the partial results of one reduction
 *   gate    a node that all chunks follow, which fails if any input of the launch is spoiled
 *
 * This header also declares what the planning of a launch calls in the three subfolders. */
#ifndef WF_PLAN_LAUNCH_H
#define WF_PLAN_LAUNCH_H

#include "kernel/footprint.h"
#include "plan/attempt.h"
#include "region/tiling.h"

/* An array or a reduction of a kernel, or a slice of a fill, copy or prefetch. */
typedef struct {
    wf_buffer *buffer;
    wf_buffer *partials;  /* a temporary with one result for each block, if there are several */
    wf_buffer *unwrapped; /* a temporary that replaces `buffer` at a periodic boundary */
    wf_allocation *allocation; /* of the last node that was placed; NULL for an empty footprint */
    weft_box cover;            /* encloses all pieces of a periodic footprint, or of sections */
} wf_operand;

typedef struct {
    wf_submission_kind kind;
    const wf_kernel *kernel; /* NULL unless it is a kernel */
    wf_kernel_op op; /* for the whole range; only its `range` is set unless it is a kernel */
    bool aliased;    /* a written array overlaps another parameter */
    bool has_sections;
    int64_t block_count; /* of a reduction; else 0 */
    uint32_t count;      /* of the operands and of the footprints */
    size_t use_count;    /* of the last node that was placed */

    weft_status status;        /* the first failure to find a footprint */
    weft_box footprints_range; /* the box of the range that `footprints` describe at present */
    wf_footprint footprints[WF_MAX_PARAMETERS];
    wf_operand operands[WF_MAX_PARAMETERS];
} wf_launch;

typedef enum {
    WF_UNCUT,
    WF_BY_OPTION,   /* the option `chunk` */
    WF_FOR_OVERLAP, /* so that the transfer of its input overlaps with its work */
    WF_INHERITED,   /* its input is arriving in chunks, and it follows the same cuts */
    WF_STREAMED,    /* its data does not fit on the device at once */
    WF_JOINED,      /* one chunk, on a joined copy of the two ends of a periodic array */
} wf_cut_reason;

/* The part of a launch that one device runs, and how it is cut. */
typedef struct {
    wf_assignment assignment;
    wf_cut_reason reason;
    wf_tiling tiling;
    int64_t chunk_bytes;   /* the device memory that the largest chunk takes when streamed */
    bool crosses_boundary; /* some chunk needs a joined copy at a periodic boundary */
    double slack;          /* `slack` and `depth` are as in wf_pipeline */
    int32_t depth;
    uint32_t arriving;            /* a bit for each operand whose data arrives in chunks */
    wf_kernel_op op, boundary_op; /* with the code for ordinary and for boundary chunks */
} wf_part;

/* ---- launch.c */

/* Without the lock. Checks the range and the arguments of a kernel, and finds its footprints.
 * Writes the extents of the arrays into the submission's `args`.
 *
 * A general kernel is replaced, in the submission itself, with its specialisation for this launch.
 * The arguments then grow, so they need the room that weft_launch_kernel is given. */
weft_status wf_launch_check(wf_planner *planner, const wf_submission *submission,
                            wf_launch *launch);

/* The most bytes that the arguments of a kernel may have after wf_launch_check. */
static inline size_t wf_launch_room(const wf_kernel *kernel)
{
    return wf_align(kernel->written->args_size +
                        WEFT_DERIVED_ROOM_(kernel->rank, kernel->parameter_count) * sizeof(int64_t),
                    kernel->args_alignment);
}

/* A pointer that is moved over an array finds its elements only in the row-major layout. */
static inline bool wf_needs_row_major(const wf_kernel *kernel, const weft_parameter_ *parameter)
{
    const wf_array *const array =
        kernel->summary->program->parameter_arrays[parameter - kernel->parameters];
    return array && array->has_raw_steps;
}

weft_status wf_copy_check(const wf_slice *to, const wf_slice *from);

/* The layout that operand k has on the device. A buffer of which the launch has a section is
 * row-major. */
wf_order wf_launch_order(const wf_launch *launch, uint32_t k, uint8_t device);

/* Sets the launch up for one try, from `planner->current.slices`. */
void wf_launch_begin(const wf_planner *planner, const wf_submission *submission, wf_launch *launch);

/* Recomputes `footprints` for this box of the range. A failure is kept in `launch->status`. */
void wf_launch_narrow(wf_launch *launch, const weft_box *box);

/* A box of one of a launch's footprints, in the coordinates of that operand's buffer. */
typedef struct {
    uint32_t operand, next;
    weft_box box;
} wf_launch_piece;

/* Moves `piece`, which starts as zeros, to the next box that the launch uses with `mode`. Returns
 * false if there is none. */
static inline bool wf_launch_next_piece(const wf_launch *launch, weft_mode mode,
                                        wf_launch_piece *piece)
{
    for (; piece->operand < launch->count; piece->operand++, piece->next = 0) {
        const wf_footprint *const footprint = &launch->footprints[piece->operand];
        if (footprint->mode & mode && piece->next < wf_footprint_pieces(footprint)) {
            wf_footprint_piece(footprint, piece->next++, &piece->box);
            return true;
        }
    }
    return false;
}

/* Cuts the range of a reduction into blocks, and returns their number. Returns 0 for other launches
 * and for an empty range. Needs no lock. */
int64_t wf_cut_blocks(wf_kernel_op *op, bool on_gpu);

static inline bool wf_launch_reduces(const wf_launch *launch, uint32_t k)
{
    return launch->op.reduces && wf_is_reduction(launch->kernel->buffers[k]->role);
}

/* Whether the launch must not be cut merely for speed. Such cuts depend on timing, and would change
 * the rounding of a sum along a dimension, or hide a race between two chunks. */
static inline bool wf_launch_stays_whole(const wf_launch *launch)
{
    return launch->kernel && (launch->kernel->sums.is_ordered || launch->kernel->watched);
}

/* These measure the present `footprints`: their bytes, and the nanoseconds that it takes to bring
 * what operand k reads, or what all operands read, to the device. */
int64_t wf_launch_bytes(const wf_launch *launch);
double wf_launch_transfer_time(const wf_planner *planner, const wf_launch *launch, uint32_t k,
                               uint8_t device);
double wf_launch_total_transfer_time(const wf_planner *planner, const wf_launch *launch,
                                     uint8_t device);

/* Returns the size of the work, which is computed once for an attempt. `launch` is NULL for a task,
 * and otherwise its range must not be empty. May change `footprints`. */
const wf_work_size *wf_attempt_size(wf_attempt *attempt, wf_launch *launch);

/* ---- launch_uses.c */

/* Makes a buffer with the name and type of `like`. The caller releases it. */
weft_status wf_temporary_make(wf_planner *planner, const wf_buffer *like, const weft_box *shape,
                              wf_buffer **made);

/* Each of these fills in `planner->current.uses`, and gives every use an allocation. The first
 * takes all that the present `footprints` and the merges touch, the second what one chunk touches,
 * and the third what the merge of operand k touches. */
weft_status wf_place_whole(wf_attempt *attempt, wf_launch *launch);
weft_status wf_place_chunk(wf_attempt *attempt, wf_launch *launch);
weft_status wf_place_merge(wf_attempt *attempt, wf_launch *launch, uint32_t k);

/* Points an array or a reduction in `args` at `base`. An array takes its pitches from `allocation`,
 * unless that is NULL. */
void wf_bind_argument(void *args, const weft_parameter_ *parameter, const void *base,
                      const wf_allocation *allocation, bool is_strided);

/* Does that for buffer parameter k, whose argument is a section. `allocation` may be NULL. */
void wf_bind_section(void *args, const wf_kernel *kernel, uint32_t k, const wf_footprint *footprint,
                     const wf_buffer *buffer, const wf_allocation *allocation, bool is_strided);

/* Aims a fill or a copy of which a slice is a section. Each list has the destination first, and
 * `count` is 1 for a fill. */
void wf_aim_move(wf_move_op *move, uint32_t count, const wf_footprint *footprints,
                 const wf_buffer *const *buffers, const wf_allocation *const *allocations);

/* The footprint of all of a slice. */
wf_footprint wf_footprint_of_slice(const wf_slice *slice, weft_mode mode);

/* Points the arguments and boxes of the chunk that was placed last at its allocations. */
void wf_bind_arguments(const wf_launch *launch, wf_kernel_op *chunk);

/* ---- variant.c */
/* Sets *op to the launch's operation, with the code for the attempt's device. If that code is not
 * compiled yet, it fails with the retry action WF_COMPILE or WF_COMPILE_FOR_HOST. */
weft_status wf_find_code(wf_attempt *attempt, const wf_launch *launch, wf_kernel_op *op,
                         bool crosses_boundary);

/* Fills in a variant of which only `aliased` and `crosses_boundary` are set. `orders` has the order
 * of dimensions of each operand. Also sets `op->strided`. Needs no lock. */
void wf_variant_complete(wf_variant *variant, const wf_kernel *kernel, const wf_order *orders,
                         wf_kernel_op *op);

/* ---- split/gate.c */
/* Sets *gate to the launch's gate, or to zero if it needs none. */
weft_status wf_make_gate(wf_planner *planner, wf_launch *launch, wf_ref *gate);

/* The steps of wf_make_gate. The first collects the writers of one box in the data edges of
 * `planner->current.edges`, and the second makes the gate from those. */
weft_status wf_gate_follow(wf_planner *planner, wf_buffer *buffer, const weft_box *box);
weft_status wf_gate_finish(wf_planner *planner, wf_ref *gate);

/* ---- diagnose/poison_stale.c, for the option `check` */

/* Fills the wrapped memory that a submission leaves stale with poison. Call it once a submission of
 * any kind has its nodes. The attempt's event then follows the fills too. */
void wf_plan_poison(wf_attempt *attempt, wf_launch *launch);

/* ---- split/split.c */
/* Finds device memory for the part, and decides its chunks. After a success there is sure to be
 * room to place each chunk. */
weft_status wf_split(wf_attempt *attempt, wf_launch *launch, wf_part *part);
void wf_split_trace(const wf_attempt *attempt, const wf_part *part);

/* ---- split/pipeline.c */

/* If one of the inputs is arriving in chunks, cuts the part to match them and returns true. */
bool wf_pipeline_inherit(const wf_planner *planner, wf_launch *launch, wf_part *part);

/* Stores the part's cuts in its buffers' hints, for later launches. The node `last` must finish
 * after all its chunks. */
void wf_pipeline_pass_on(wf_planner *planner, wf_launch *launch, const wf_part *part, wf_ref last);

/* ---- split/periodic.c */
/* A streamed chunk cannot have an allocation that spans both ends of a periodic array, so it works
 * on a copy that joins the ends. The open makes such copies before the chunk, and sets *any if
 * there is one. The close writes them back and releases them. Call it even after a failure. */
weft_status wf_boundaries_open(wf_attempt *attempt, wf_launch *launch, const wf_note *note,
                               bool *any);
weft_status wf_boundaries_close(wf_attempt *attempt, wf_launch *launch, const wf_note *note,
                                weft_status status, wf_refs *nodes);

/* ---- split/periodic_distributed.c */
/* The first tells whether a present footprint wraps round to the elements of another process. On a
 * device, wf_place_joined then replaces wf_place_whole, and the chunk works on joined copies. */
bool wf_wraps_to_another_process(const wf_launch *launch);
weft_status wf_place_joined(wf_attempt *attempt, wf_launch *launch);

/* ---- split/backlog.c */

/* Call it for the node of a launch, before its commit. If the node could be a stage of a time
 * tiling, this puts it into the graph's backlog. */
void wf_offer_to_backlog(wf_planner *planner, const wf_launch *launch, wf_op *op);

/* For a trace, after that offer of a kernel for the host. Returns why the node will start no time
 * tiling, or NULL if it may start one. */
const char *wf_why_not_a_leader(const wf_planner *planner, const wf_launch *launch,
                                const wf_op *op);

/* ---- split/chunks.c */
/* Adds all the nodes of a launch whose devices have been assigned. */
weft_status wf_plan_launch(wf_attempt *attempt, wf_launch *launch);

/* ---- schedule/choice.c */
/* Sets the attempt's assignments. `launch` is NULL for a task, a scan or a sort. May fail with the
 * retry action WF_AWAIT_TIMING. */
weft_status wf_choose_devices(wf_attempt *attempt, wf_launch *launch);

/* Adds the work to the loads of the chosen devices, once the submission has its nodes. */
void wf_choice_commit(const wf_attempt *attempt);

/* Writes the choice to the trace, and frees the attempt's `estimates`. Call it after the last try,
 * if the attempt has a `why`. */
void wf_choice_trace(wf_attempt *attempt);

/* ---- schedule/divide_range.c */

/* Returns the dimension along which the range can be divided among devices, or -1 if there is
 * none. */
int32_t wf_share_dimension(wf_launch *launch);

/* Returns the box of the range between the fractions `from` and `to` of dimension d. It may be
 * empty. */
weft_box wf_share_of(const wf_launch *launch, int32_t d, double from, double to);

#endif
