/* Opening and closing a device, and its memory, counters and faults. */
#include <stdlib.h>
#include <string.h>

#include "device/gpu/state.h"
#include "trace/profiler.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/exit.h"

#define SIGNIFICANT_BYTES 8e6

static char unknown_fault[] = "the reason was lost";

weft_status wf_gpu_check(wf_gpu *gpu, wf_backend_result result)
{
    if (result == WF_DEVICE_OK)
        return WEFT_OK;
    if (result != WF_DEVICE_LOST)
        return wf_fail(result == WF_DEVICE_FULL ? WEFT_ERR_NO_MEMORY : WEFT_ERR_DEVICE, "%s: %s",
                       gpu->config.name, gpu->backend->error());
    if (!wf_gpu_fault(gpu)) {
        char *none = NULL;
        char *const why = strdup(gpu->backend->error());
        wf_tsan_release(&gpu->fault);
        if (!atomic_compare_exchange_strong(&gpu->fault, &none, why ? why : unknown_fault))
            free(why);
    }
    return wf_fail(WEFT_ERR_DEVICE, "%s has faulted: %s", gpu->config.name, wf_gpu_fault(gpu));
}

void wf_gpu_fail(wf_gpu *gpu, wf_op *op, weft_status status)
{
    if (!wf_is_task_failure(op, status))
        wf_op_prefix_message(op);
    gpu->config.observer->fail(gpu->config.observer->self, op, status);
}

void wf_gpu_count(wf_gpu *gpu, wf_gpu_counter_kind which, int64_t amount)
{
    /* Relaxed, because the counters are read after a wait, which orders them. */
    atomic_fetch_add_explicit(&gpu->counters[which], amount, memory_order_relaxed);
}

void wf_gpu_count_transfer(wf_gpu *gpu, const wf_move_op *move)
{
    static const wf_gpu_counter_kind counter_of[] = {
        [WF_UP] = WF_BYTES_UP, [WF_DOWN] = WF_BYTES_DOWN, [WF_PEER] = WF_BYTES_PEER};
    wf_gpu_count(gpu, counter_of[move->purpose], wf_move_bytes(move));
}

/* Updates the moving average of the link's cost. A short transfer says little about the link, and
 * so has little weight. */
void wf_gpu_update_link_cost(wf_gpu *gpu, const wf_move_op *move, int64_t nanoseconds)
{
    const double bytes = (double)wf_move_bytes(move);
    const double old = wf_gpu_link_cost(gpu, move->purpose == WF_DOWN);
    const double weight = bytes / (bytes + SIGNIFICANT_BYTES) / 2;
    atomic_store(&gpu->link_cost[move->purpose == WF_DOWN],
                 old + ((double)nanoseconds / bytes - old) * weight);
}

double wf_gpu_link_cost(const wf_gpu *gpu, bool down)
{
    return atomic_load(&gpu->link_cost[down]);
}

static weft_status start(wf_gpu *gpu)
{
    const wf_options *const options = gpu->config.options;
    const wf_backend_config config = {gpu->config.ordinal,
                                      gpu->config.trace != NULL,
                                      options->sim_bandwidth,
                                      options->sim_memory,
                                      options->sim_fault,
                                      wf_gpu_progress,
                                      gpu};
    WF_TRY(wf_gpu_check(gpu, gpu->backend->open(&config, &gpu->device, &gpu->info)));
    gpu->link_cost[0] = gpu->link_cost[1] = (double)WF_SECOND / (double)gpu->info.bandwidth;

    weft_status status = WEFT_OK;
    void *const previous = gpu->backend->enter(gpu->device);
    while (status == WEFT_OK && gpu->stream_count <= WF_FIRST_COMPUTE)
        status = wf_stream_add(gpu, 0);
    gpu->backend->leave(gpu->device, previous);
    WF_TRY(status);

    static const char *const names[] = {"weft-poller", "weft-submit"};
    for (int32_t k = 0; k < WF_GPU_THREAD_COUNT; k++) {
        wf_gpu_thread *const own_thread = &gpu->threads[k];
        WF_TRY(wf_thread_start(&own_thread->thread, names[k], wf_gpu_thread_main, own_thread));
        own_thread->started = true;
    }
    return wf_staging_open(gpu);
}

weft_status wf_gpu_open(const wf_gpu_config *config, wf_gpu **opened)
{
    wf_gpu *const gpu = calloc(1, sizeof *gpu);
    if (!gpu)
        return wf_no_memory();
    gpu->config = *config;
    gpu->backend = config->backend;
    gpu->is_instrumented = wf_profiler_is_attached() || config->trace;
    (void)pthread_mutex_init(&gpu->lock, NULL);
    (void)pthread_mutex_init(&gpu->compile_lock, NULL);
    for (int32_t k = 0; k < WF_GPU_THREAD_COUNT; k++) {
        gpu->threads[k].gpu = gpu;
        (void)pthread_cond_init(&gpu->threads[k].needed, NULL);
    }
    const weft_status status = start(gpu);
    if (status != WEFT_OK) {
        wf_gpu_stop(gpu);
        wf_gpu_free(gpu);
        return status;
    }
    if (!gpu->backend->call)
        wf_exit_handler_renew();
    *opened = gpu;
    return WEFT_OK;
}

void wf_gpu_stop(wf_gpu *gpu)
{
    wf_staging_stop(gpu);
    (void)pthread_mutex_lock(&gpu->lock);
    gpu->stopping = true;
    for (int32_t k = 0; k < WF_GPU_THREAD_COUNT; k++)
        (void)pthread_cond_signal(&gpu->threads[k].needed);
    (void)pthread_mutex_unlock(&gpu->lock);

    for (int32_t k = 0; k < WF_GPU_THREAD_COUNT; k++)
        if (gpu->threads[k].started)
            (void)pthread_join(gpu->threads[k].thread, NULL);
    if (!gpu->device)
        return;
    void *const previous = gpu->backend->enter(gpu->device);
    wf_capture_streams_close(gpu);
    for (uint32_t k = 0; k < gpu->stream_count; k++)
        wf_states_destroy(&gpu->streams[k].states);
    for (uint32_t k = 0; k < gpu->stream_count; k++)
        gpu->backend->stream_destroy(gpu->device, gpu->streams[k].handle);
    gpu->backend->leave(gpu->device, previous);
}

void wf_gpu_free(wf_gpu *gpu)
{
    if (gpu->device) {
        void *const previous = gpu->backend->enter(gpu->device);
        wf_streams_free(gpu);
        wf_fault_records_free(gpu);
        wf_staging_free(gpu);
        wf_programs_free(gpu);
        gpu->backend->leave(gpu->device, previous);
        gpu->backend->close(gpu->device);
    }
    for (int32_t k = 0; k < WF_GPU_THREAD_COUNT; k++)
        (void)pthread_cond_destroy(&gpu->threads[k].needed);
    (void)pthread_mutex_destroy(&gpu->compile_lock);
    (void)pthread_mutex_destroy(&gpu->lock);
    if (gpu->fault != unknown_fault)
        free(gpu->fault);
    free(gpu);
}

const wf_backend_info *wf_gpu_info(const wf_gpu *gpu)
{
    return &gpu->info;
}

const char *wf_gpu_fault(const wf_gpu *gpu)
{
    const char *const why = atomic_load(&gpu->fault);
    if (why)
        wf_tsan_acquire(&gpu->fault);
    return why;
}

int64_t wf_gpu_counter(const wf_gpu *gpu, wf_gpu_counter_kind which)
{
    return atomic_load(&gpu->counters[which]);
}

bool wf_gpu_link(wf_gpu *gpu, wf_gpu *peer)
{
    void *const previous = gpu->backend->enter(gpu->device);
    const bool linked = gpu->backend->link(gpu->device, peer->device);
    gpu->backend->leave(gpu->device, previous);
    return linked;
}

bool wf_gpu_owns(wf_gpu *gpu, const void *address)
{
    void *const previous = gpu->backend->enter(gpu->device);
    const bool owns = gpu->backend->owns(gpu->device, address);
    gpu->backend->leave(gpu->device, previous);
    return owns;
}

int64_t wf_gpu_available(wf_gpu *gpu)
{
    void *const previous = gpu->backend->enter(gpu->device);
    const int64_t bytes = gpu->backend->available(gpu->device);
    gpu->backend->leave(gpu->device, previous);
    return bytes;
}

weft_status wf_gpu_allocate(wf_gpu *gpu, size_t size, void **memory)
{
    void *const previous = gpu->backend->enter(gpu->device);
    const weft_status status = wf_gpu_check(gpu, gpu->backend->allocate(gpu->device, size, memory));
    gpu->backend->leave(gpu->device, previous);
    return status;
}

void wf_gpu_release(wf_gpu *gpu, void *memory, size_t size)
{
    void *const previous = gpu->backend->enter(gpu->device);
    gpu->backend->release(gpu->device, memory, size);
    gpu->backend->leave(gpu->device, previous);
}
