/* Ordering against streams that the user made. */
#include "device/gpu/state.h"

weft_status wf_gpu_mark_foreign(wf_gpu *gpu, void *stream, wf_foreign_mark *mark)
{
    *mark = (wf_foreign_mark){gpu, NULL};
    void *const previous = gpu->backend->enter(gpu->card);
    weft_status status =
        wf_gpu_check(gpu, gpu->backend->event_create(gpu->card, false, &mark->event));
    if (status == WEFT_OK) {
        status = wf_gpu_check(gpu, gpu->backend->event_record(gpu->card, mark->event, stream));
        if (status != WEFT_OK)
            gpu->backend->event_destroy(gpu->card, mark->event);
    }
    gpu->backend->leave(gpu->card, previous);
    return status;
}

void wf_foreign_mark_drop(const wf_foreign_mark *mark)
{
    wf_gpu *const gpu = mark->gpu;
    void *const previous = gpu->backend->enter(gpu->card);
    gpu->backend->event_destroy(gpu->card, mark->event);
    gpu->backend->leave(gpu->card, previous);
}

/* Drivers keep a destroyed event for as long as a stream waits for it. */
int wf_foreign_mark_await(const weft_frame *frame)
{
    const wf_foreign_mark *const mark = frame->args;
    if (!mark)
        return 0;
    wf_gpu *const gpu = mark->gpu;
    wf_card_result result = gpu->backend->stream_wait(gpu->card, frame->stream, mark->event);
    if (result != WF_CARD_OK)
        result = gpu->backend->event_finish(gpu->card, mark->event);
    const weft_status status = wf_gpu_check(gpu, result);
    wf_foreign_mark_drop(mark);
    return (int)status;
}

weft_status wf_gpu_hold_foreign(wf_gpu *gpu, void *stream, wf_mark mark)
{
    void *const previous = gpu->backend->enter(gpu->card);
    (void)pthread_mutex_lock(&gpu->lock);
    wf_card_event *const event =
        wf_stream_event_after(gpu, &gpu->streams[wf_mark_stream(mark)], wf_mark_position(mark));
    const weft_status status =
        event ? wf_gpu_check(gpu, gpu->backend->stream_wait(gpu->card, stream, event)) : WEFT_OK;
    (void)pthread_mutex_unlock(&gpu->lock);
    gpu->backend->leave(gpu->card, previous);
    return status;
}

void wf_gpu_run_current(wf_gpu *gpu, void (*run)(void *), void *argument)
{
    void *const previous = gpu->backend->enter(gpu->card);
    run(argument);
    gpu->backend->leave(gpu->card, previous);
}
