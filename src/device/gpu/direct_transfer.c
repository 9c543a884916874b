#include "device/gpu/direct_transfer.h"

#include "device/gpu/state.h"
#include "device/pins.h"

/* The range from the transfer's first byte on the host to its last, including gaps between rows. */
static wf_host_range host_range_of(const wf_gpu *gpu, const wf_move_op *move)
{
    const bool is_download = move->purpose == WF_DOWN;
    const int64_t *const stride = is_download ? move->to_stride : move->from_stride;
    int64_t span = move->element_size;
    for (int32_t d = 0; d < move->shape.rank; d++)
        span += (move->shape.dim[d].hi - 1) * stride[d];
    return (wf_host_range){.memory = is_download ? move->to : move->from,
                           .size = (size_t)span,
                           .backend = gpu->backend,
                           .owner = gpu->config.options};
}

bool wf_transfer_is_pinned(wf_gpu *gpu, const wf_move_op *move)
{
    const wf_host_range range = host_range_of(gpu, move);
    const wf_pin_state state = wf_pins_state(&range);
    /* The driver is asked only about memory that the program may have pinned itself. */
    return state == WF_NO_PIN ? gpu->backend->is_pinned(gpu->device, range.memory, range.size)
                              : state == WF_STABLE_PIN;
}

wf_backend_result wf_transfer_directly(wf_gpu *gpu, const wf_move_op *move,
                                       wf_backend_stream *stream)
{
    if (move->purpose == WF_PEER)
        return wf_gpu_copy(gpu, move, stream);
    wf_host_range range = host_range_of(gpu, move);
    if (!wf_pins_begin_copy(&range))
        return WF_DEVICE_MIXED;
    const wf_backend_result result = wf_gpu_copy(gpu, move, stream);
    wf_pins_end_copy(&range);
    return result;
}
