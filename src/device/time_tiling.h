/* A time tiling as an operation: kernels, fills and copies that the CPU's workers run tile by tile.
 * It is an item of a batch, or else it stands for nodes of the backlog (graph/backlog.h). Either
 * way it is a wf_step_op, and device/cpu/time_tiling.c runs it. */
#ifndef WF_DEVICE_TIME_TILING_H
#define WF_DEVICE_TIME_TILING_H

#include "device/op.h"
#include "timetile/skew.h"

/* One of the two pointers is set. The shape of a move is its stage's range, with no dimensions
 * merged. */
typedef struct {
    const wf_kernel_op *kernel;
    const wf_move_op *move;
    uint64_t followers; /* a bit for each stage that stops if this one does, and for itself */
} wf_stage_op;

typedef struct {
    wf_skew skew;
    wf_stage_op *stages;
    const char *name;
    int64_t bytes;       /* for a trace: of the footprints of all stages, or 0 if unknown */
    int64_t *next_tiles; /* the progress in each band, and later in each border */

    _Atomic uint64_t stopped; /* a bit for each stage that must not run any more */
    uint32_t failed_stage;    /* while the observer's `fail` is being called */

    /* The workers run it in rounds. A round ends when the bands are done, when the borders are
     * done, or when a worker pauses it. */
    bool has_started, is_at_borders;
    bool had_failures; /* in its context, when this round began */
    atomic_bool is_paused;
    int64_t pause_time;
} wf_time_tiling_op;

#endif
