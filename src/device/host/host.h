/* device/host/ runs kernels, merges, copies and fills on the calling thread, for the CPU's workers
 * and for the streams of `sim`. It starts no thread. It may call device/patterns/, the operations,
 * pins and compiling of device/, codegen/, kernel/, region/ and util/. */
#ifndef WF_DEVICE_HOST_HOST_H
#define WF_DEVICE_HOST_HOST_H

#include "device/op.h"

/* These run the blocks [first, end), or one block, of the operation's `cut`. */
weft_status wf_host_kernel(const wf_kernel_op *launch, int64_t first, int64_t end);
void wf_host_move_block(const wf_move_op *move, int64_t block);

/* These run a box of the operation's range. For a reduction the box consists of whole blocks. */
weft_status wf_host_kernel_box(const wf_kernel_op *launch, const weft_box *box);
void wf_host_move_box(const wf_move_op *move, const weft_box *box);

void wf_host_move(const wf_move_op *move);

/* Runs a whole operation: a pin, a kernel, a merge, a pattern or a move. */
weft_status wf_host_run(const wf_op *op);

#endif
