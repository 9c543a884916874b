/* Getting slabs from a device, which is slow and so happens outside the graph's lock. */
#include <inttypes.h>

#include "memory/internal.h"
#include "util/clock.h"
#include "util/error.h"

enum { SMALLEST_SLAB = 2 << 20, LARGEST_SPARE_SLAB = 256 << 20 };

/* How long a full device waits for the last users of released memory. */
#define PATIENCE (10 * WF_SECOND)

static weft_status add_slab(wf_memory *memory, uint8_t device, int64_t size)
{
    wf_gpu *const gpu = wf_devices_gpu(memory->graph->devices, device);
    wf_heap *const heap = &memory->heaps[device];
    const int64_t cap = memory->graph->devices->options->device_memory;
    void *slab = NULL;
    wf_graph_unlock(memory->graph);
    weft_status status = wf_gpu_allocate(gpu, (size_t)size, &slab);
    wf_graph_lock(memory->graph);
    WF_TRY(status);

    const bool beaten_to_it = cap && heap->held + size > cap;
    status = beaten_to_it ? WEFT_OK : wf_heap_add_slab(heap, slab, size);
    if (beaten_to_it || status != WEFT_OK) {
        wf_graph_unlock(memory->graph);
        wf_gpu_release(gpu, slab, (size_t)size);
        wf_graph_lock(memory->graph);
    }
    return status;
}

/* Returns the free slabs to the device, so that it can make a larger one. */
static void trim(wf_memory *memory, uint8_t device)
{
    wf_graph *const graph = memory->graph;
    const int64_t deadline = wf_inside_task() ? 0 : wf_now() + PATIENCE;
    for (bool going = true; going;) {
        int64_t size = 0;
        wf_ref busy = 0;
        void *const slab = wf_heap_remove_slab(&memory->heaps[device], graph, &size, &busy);
        wf_graph_unlock(graph);
        if (slab)
            wf_gpu_release(wf_devices_gpu(graph->devices, device), slab, (size_t)size);
        going = slab || (busy && wf_graph_wait(graph, busy, deadline));
        wf_graph_lock(graph);
    }
}

weft_status wf_memory_acquire(wf_memory *memory, uint8_t device, wf_demand *demand)
{
    const wf_devices *const devices = memory->graph->devices;
    wf_heap *const heap = &memory->heaps[device];
    const int64_t wanted = demand->wanted;
    const int64_t cap = devices->options->device_memory;
    const int64_t installed = wf_gpu_info(wf_devices_gpu(devices, device))->memory;
    demand->wanted = 0;

    /* Under a cap one slab takes all of it, so that whatever is released can serve any size. */
    const int64_t allowed = (cap ? cap : INT64_MAX) - heap->held;
    heap->tight = cap && cap < installed;
    int64_t size = heap->tight ? allowed : wf_clamp(heap->held, SMALLEST_SLAB, LARGEST_SPARE_SLAB);
    size = wf_min(wf_max(size, wanted), allowed) / WF_HEAP_ALIGNMENT * WF_HEAP_ALIGNMENT;

    weft_status status = WEFT_ERR_NO_MEMORY;
    if (size >= wanted)
        status = add_slab(memory, device, size);
    if (status == WEFT_ERR_NO_MEMORY && size > wanted)
        status = add_slab(memory, device, wanted);
    if (status != WEFT_ERR_NO_MEMORY)
        return status;

    if (!demand->frugal) {
        demand->frugal = true;
        return WEFT_OK;
    }
    if (!demand->trimmed && wanted <= (cap ? cap : installed) - heap->used) {
        demand->trimmed = true;
        trim(memory, device);
        return WEFT_OK;
    }
    return wf_fail(WEFT_ERR_NO_MEMORY,
                   "%s has no room for it: it needs %" PRId64 " bytes, other buffers hold %" PRId64
                   ", and %s %" PRId64,
                   devices->list[device].name, demand->total, heap->used,
                   cap ? "device_memory is" : "the device has", cap ? cap : installed);
}
