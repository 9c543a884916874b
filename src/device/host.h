/* Running operations on the calling thread: for the CPU's workers and for sim's streams. */
#ifndef WF_DEVICE_HOST_H
#define WF_DEVICE_HOST_H

#include "device/op.h"

/* The best of its loops for this processor. */
weft_loop_function_ *wf_host_loop(const weft_kernel_ *kernel);

/* Blocks [first, end) of the operation's `cut`. */
void wf_host_kernel(const wf_kernel_op *launch, int64_t first, int64_t end);
void wf_host_move_block(const wf_move_op *move, int64_t block);

void wf_host_move(const wf_move_op *move);

/* All of a pin, kernel, merge, pattern or move. */
weft_status wf_host_run(const wf_op *op);

#endif
