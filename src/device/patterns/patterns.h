/* device/patterns/ defines the operation for scans, sorts and compactions, and runs it on the host.
 * device/gpu/patterns.c runs it on a GPU. This folder calls only codegen/patterns.h and util/. */
#ifndef WF_DEVICE_PATTERNS_H
#define WF_DEVICE_PATTERNS_H

#include "codegen/patterns.h"

typedef struct wf_pattern_program wf_pattern_program;

typedef struct {
    char *keys, *values;
} wf_sort_side;

/* The other operands of a compaction. */
typedef struct {
    const void *flags;
    void *total;
    const void *limit; /* NULL if there is none; it may be the same as `total` */
    int32_t total_size;
    int32_t limit_kind; /* its size, negated if it is signed */
} wf_selection;

typedef struct {
    wf_pattern pattern;
    const char *name; /* stored later in the payload */
    /* NULL if the host's code runs it */
    const wf_pattern_program *program;
    int64_t count; /* at least 1, except in a compaction */
    /* `to` and `from` are for a scan or a compaction */
    void *to;
    const void *from;
    wf_selection selection;
    /* For a sort: the user's slices, and the spare ones. Passes alternate between the two. */
    wf_sort_side sides[2];
    void *work; /* scratch memory, not initialised */
    int64_t work_size;

    /* The progress on the host. */
    int64_t started; /* the start time, if it is timed */
    int32_t round;
    int32_t side; /* which of `sides` holds the keys now */
} wf_pattern_op;

/* On the host an operation takes several rounds, and the blocks of one round may run in parallel.
 * The blocks depend only on `count`, so that rounding does not depend on the number of threads. */
int64_t wf_pattern_blocks(const wf_pattern_op *op);
int64_t wf_pattern_host_work_size(const wf_pattern_op *op);
void wf_pattern_run_block(const wf_pattern_op *op, int64_t block);

/* Call this after all blocks of a round. Returns whether another round follows. */
bool wf_pattern_end_round(wf_pattern_op *op);

/* Runs the whole operation on the calling thread, with the same result. */
void wf_pattern_run(wf_pattern_op *op);

/* ---- Only for the files of this folder. */

/* Returns a block's first element. For the block after the last, it returns `count`. */
int64_t wf_pattern_block_start(const wf_pattern_op *op, int64_t block);

void wf_scan_run_block(const wf_pattern_op *op, int64_t block);
bool wf_scan_end_round(wf_pattern_op *op);
void wf_scan_run(const wf_pattern_op *op);

void wf_compaction_run_block(const wf_pattern_op *op, int64_t block);
bool wf_compaction_end_round(wf_pattern_op *op);

void wf_sort_run_block(const wf_pattern_op *op, int64_t block);
bool wf_sort_end_round(wf_pattern_op *op);

#endif
