/* Orders Weft's work against streams that the program made. */
#include "device/gpu/state.h"
#include "util/error.h"

/* An event in either direction would pull Weft's streams into the program's capture, or break
 * it. */
static weft_status check_not_capturing(wf_gpu *gpu, void *stream)
{
    return gpu->backend->stream_is_capturing(gpu->device, stream)
               ? wf_invalid("the stream takes part in the capture of a graph, which cannot be "
                            "ordered against Weft's work; make this call outside the capture")
               : WEFT_OK;
}

weft_status wf_gpu_mark_user_stream(wf_gpu *gpu, void *stream, wf_user_stream_mark *mark)
{
    *mark = (wf_user_stream_mark){gpu, NULL};
    void *const previous = gpu->backend->enter(gpu->device);
    weft_status status = check_not_capturing(gpu, stream);
    if (status == WEFT_OK)
        status = wf_gpu_check(gpu, gpu->backend->event_create(gpu->device, false, &mark->event));
    if (status == WEFT_OK) {
        status = wf_gpu_check(gpu, gpu->backend->event_record(gpu->device, mark->event, stream));
        if (status != WEFT_OK)
            gpu->backend->event_destroy(gpu->device, mark->event);
    }
    gpu->backend->leave(gpu->device, previous);
    return status;
}

void wf_user_stream_mark_drop(const wf_user_stream_mark *mark)
{
    wf_gpu *const gpu = mark->gpu;
    void *const previous = gpu->backend->enter(gpu->device);
    gpu->backend->event_destroy(gpu->device, mark->event);
    gpu->backend->leave(gpu->device, previous);
}

/* Drivers keep a destroyed event for as long as a stream waits for it. */
int wf_user_stream_mark_await(const weft_frame *frame)
{
    const wf_user_stream_mark *const mark = frame->args;
    if (!mark)
        return 0;
    wf_gpu *const gpu = mark->gpu;
    wf_backend_result result = gpu->backend->stream_wait(gpu->device, frame->stream, mark->event);
    if (result != WF_DEVICE_OK)
        result = gpu->backend->event_finish(gpu->device, mark->event);
    const weft_status status = wf_gpu_check(gpu, result);
    wf_user_stream_mark_drop(mark);
    return (int)status;
}

weft_status wf_gpu_hold_user_stream(wf_gpu *gpu, void *stream, wf_mark mark)
{
    void *const previous = gpu->backend->enter(gpu->device);
    (void)pthread_mutex_lock(&gpu->lock);
    wf_backend_event *const event =
        wf_stream_event_after(gpu, &gpu->streams[wf_mark_stream(mark)], wf_mark_position(mark));
    weft_status status = check_not_capturing(gpu, stream);
    if (status == WEFT_OK && event)
        status = wf_gpu_check(gpu, gpu->backend->stream_wait(gpu->device, stream, event));
    (void)pthread_mutex_unlock(&gpu->lock);
    gpu->backend->leave(gpu->device, previous);
    return status;
}

void wf_gpu_run_current(wf_gpu *gpu, void (*run)(void *), void *argument)
{
    void *const previous = gpu->backend->enter(gpu->device);
    run(argument);
    gpu->backend->leave(gpu->device, previous);
}
