/* Direct transfers, which give the driver the host memory's own address instead of a staging
 * slot. */
#ifndef WF_DEVICE_GPU_DIRECT_TRANSFER_H
#define WF_DEVICE_GPU_DIRECT_TRANSFER_H

#include "device/gpu/gpu.h"

/* Whether a direct copy would run at the link's full speed. This is only a hint, since a pin may be
 * added or removed right after the answer. The device must be entered. */
bool wf_transfer_is_pinned(wf_gpu *gpu, const wf_move_op *move);

/* Puts the transfer on the stream, or returns WF_DEVICE_MIXED if it must be staged instead. The
 * device must be entered. */
wf_backend_result wf_transfer_directly(wf_gpu *gpu, const wf_move_op *move,
                                       wf_backend_stream *stream);

#endif
