/* Puts Weft's own launches, sets and copies on a stream, or adds them to a graph as nodes. */
#include "device/gpu/state.h"

/* The next node needs to depend only on the node that was just added. */
static weft_status follow_last(wf_gpu *gpu, wf_destination *destination, wf_backend_result result,
                               void *node)
{
    destination->last = node;
    destination->after = (wf_backend_edges){&destination->last, 1, false};
    return wf_gpu_check(gpu, result);
}

weft_status wf_gpu_add_launch(wf_gpu *gpu, wf_destination *destination, void *function,
                              const wf_backend_launch *how)
{
    if (!destination->graph)
        return wf_gpu_check(gpu,
                            gpu->backend->launch(gpu->device, destination->stream, function, how));
    void *node = NULL;
    const wf_backend_result result = gpu->backend->graphs->add_launch(
        gpu->device, destination->graph, &destination->after, function, how, &node);
    return follow_last(gpu, destination, result, node);
}

weft_status wf_gpu_add_set(wf_gpu *gpu, wf_destination *destination, void *to, uint8_t byte,
                           size_t size)
{
    if (!size)
        return WEFT_OK;
    if (!destination->graph)
        return wf_gpu_check(gpu,
                            gpu->backend->set(gpu->device, destination->stream, to, byte, size));
    void *node = NULL;
    const wf_backend_result result = gpu->backend->graphs->add_set(
        gpu->device, destination->graph, &destination->after, to, byte, size, &node);
    return follow_last(gpu, destination, result, node);
}

weft_status wf_gpu_add_copy(wf_gpu *gpu, wf_destination *destination, void *to, const void *from,
                            size_t size)
{
    if (!size)
        return WEFT_OK;
    if (!destination->graph) {
        const int64_t width = (int64_t)size;
        const wf_backend_copy row = {.to = to,
                                     .from = from,
                                     .width = width,
                                     .height = 1,
                                     .depth = 1,
                                     .to_pitch = {width, width},
                                     .from_pitch = {width, width}};
        return wf_gpu_check(gpu, gpu->backend->copy(gpu->device, destination->stream, &row));
    }
    void *node = NULL;
    const wf_backend_result result = gpu->backend->graphs->add_copy(
        gpu->device, destination->graph, &destination->after, to, from, size, &node);
    return follow_last(gpu, destination, result, node);
}
