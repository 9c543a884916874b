/* compiler/count/ counts the floating-point operations of a launch, for a trace's roofline.
 *
 * It runs the tree for the iteration in the middle of the range, with the launch's integers and
 * with no data. It counts the operations that the text has, but not those whose operands are the
 * same in all iterations, since compilers take those out of the loop. doc/roofline.md has the
 * weight of each operation. */
#ifndef WF_COMPILER_COUNT_FLOPS_H
#define WF_COMPILER_COUNT_FLOPS_H

#include "compiler/ir.h"

typedef enum {
    WF_COUNTED_EXACTLY,
    WF_COUNTED_ROUGHLY, /* iterations may take different branches, or different numbers of rounds */
    WF_NOT_COUNTED,     /* a loop's length depends on data, or the body could not be followed */
} wf_count_accuracy;

typedef struct {
    double of[2]; /* for one iteration: in single, and in double precision */
    wf_count_accuracy accuracy;
    bool depends_on_launch; /* another range or other arguments might give another count */
} wf_flop_count;

/* `args` must hold the values and the extents. It takes a bounded time and a small stack. If memory
 * runs out, the result is WF_NOT_COUNTED. */
wf_flop_count wf_count_flops(const weft_kernel_ *kernel, const wf_program *program,
                             const void *args, const weft_box *range);

#endif
