/* Scans and sorts as operations, and how the host's threads run them. */
#ifndef WF_DEVICE_PATTERNS_H
#define WF_DEVICE_PATTERNS_H

#include "codegen/patterns.h"

typedef struct wf_pattern_program wf_pattern_program;

typedef struct {
    char *keys, *values;
} wf_sort_side;

typedef struct {
    wf_pattern pattern;
    const char *name;                  /* later in the payload */
    const wf_pattern_program *program; /* NULL where the host's code runs it */
    int64_t count;                     /* at least 1 */
    void *to;                          /* these two of a scan */
    const void *from;
    wf_sort_side sides[2]; /* the user's slices, and the spare ones that passes alternate with */
    void *work;            /* scratch memory, with any contents */
    int64_t work_size;

    /* How far the host has got. */
    int64_t started; /* if it is timed */
    int32_t round;
    int32_t side; /* that holds the keys */
} wf_pattern_op;

/* On the host it takes several rounds, whose blocks may run at once. The blocks depend only on the
 * count, so that rounding does not depend on the threads. */
int64_t wf_pattern_blocks(const wf_pattern_op *op);
int64_t wf_pattern_host_work_size(const wf_pattern_op *op);
void wf_pattern_run_block(const wf_pattern_op *op, int64_t block);

/* After all blocks of a round. Returns whether another round follows. */
bool wf_pattern_end_round(wf_pattern_op *op);

/* All of it on the calling thread, with the same result. */
void wf_pattern_run(wf_pattern_op *op);

/* ---- Among this folder's files. */

/* A block's first element; the count for the block after the last. */
int64_t wf_pattern_block_start(const wf_pattern_op *op, int64_t block);

void wf_scan_run_block(const wf_pattern_op *op, int64_t block);
bool wf_scan_end_round(wf_pattern_op *op);
void wf_scan_run(const wf_pattern_op *op);

void wf_sort_run_block(const wf_pattern_op *op, int64_t block);
bool wf_sort_end_round(wf_pattern_op *op);

#endif
