/* Grows a device's heap by getting slabs from the driver. The driver is slow, so the graph's lock
 * is dropped around each call. */
#include <inttypes.h>

#include "memory/internal.h"
#include "util/clock.h"
#include "util/error.h"

enum { SMALLEST_SLAB = 2 << 20, LARGEST_SPARE_SLAB = 256 << 20 };

/* When Weft fills a device, it leaves this fraction free for code, stacks and libraries. */
enum { RESERVE_ONE_IN = 64 };

/* How long to wait for the last users of released memory when a device is full. */
#define LONGEST_WAIT_FOR_USERS (10 * WF_SECOND)
/* Other users of the device may free memory, so a full device is asked again after this long. */
#define RETRY_FULL_AFTER WF_SECOND

static wf_gpu *gpu_of(const wf_memory *memory, uint8_t device)
{
    return wf_devices_gpu(memory->graph->devices, device);
}

static int64_t round_down(int64_t bytes)
{
    return bytes / WF_HEAP_ALIGNMENT * WF_HEAP_ALIGNMENT;
}

static bool is_capped(const wf_memory *memory, uint8_t device)
{
    const int64_t cap = memory->graph->devices->options->device_memory;
    return cap && cap < wf_gpu_info(gpu_of(memory, device))->memory;
}

int64_t wf_memory_limit(const wf_memory *memory, uint8_t device)
{
    return is_capped(memory, device) ? memory->graph->devices->options->device_memory
                                     : wf_gpu_info(gpu_of(memory, device))->memory;
}

static int64_t allowed(const wf_memory *memory, uint8_t device)
{
    return round_down(wf_memory_limit(memory, device) - memory->heaps[device].held);
}

bool wf_memory_is_tight(wf_memory *memory, uint8_t device, const wf_demand *demand)
{
    wf_heap *const heap = &memory->heaps[device];
    if (!allowed(memory, device))
        heap->tight = true;
    else if (heap->tight && !demand->knows_full)
        heap->tight = wf_now() < heap->tight_until;
    return heap->tight;
}

bool wf_memory_is_short(const wf_memory *memory, const wf_demand *demand)
{
    return demand->wanted && (memory->heaps[demand->device].tight ||
                              demand->total > wf_memory_limit(memory, demand->device));
}

weft_status wf_memory_claim(wf_memory *memory, uint8_t device, int64_t least, wf_demand *demand,
                            int64_t *room)
{
    const bool is_tight = wf_memory_is_tight(memory, device, demand);
    *room = wf_heap_largest_slab(&memory->heaps[device]);
    if (is_tight && least <= *room) {
        demand->knows_full = true;
        return WEFT_OK;
    }
    demand->device = device;
    demand->total = least;
    demand->wanted = is_tight ? least : allowed(memory, device);
    return WEFT_ERR_NO_MEMORY;
}

static weft_status add_slab(wf_memory *memory, uint8_t device, int64_t size)
{
    if (size <= 0 || size > allowed(memory, device))
        return WEFT_ERR_NO_MEMORY;
    void *slab = NULL;
    wf_graph_unlock(memory->graph);
    const int64_t start = wf_now();
    weft_status status = wf_gpu_allocate(gpu_of(memory, device), (size_t)size, &slab);
    wf_trace_allocated(memory->graph->trace, memory->graph->devices->list[device].name, start,
                       status == WEFT_OK ? size : 0);
    wf_graph_lock(memory->graph);
    WF_TRY(status);

    const bool lost_race = size > allowed(memory, device);
    status = lost_race ? WEFT_OK : wf_heap_add_slab(&memory->heaps[device], slab, size);
    if (lost_race || status != WEFT_OK) {
        wf_graph_unlock(memory->graph);
        wf_gpu_release(gpu_of(memory, device), slab, (size_t)size);
        wf_graph_lock(memory->graph);
    }
    return status;
}

/* Returns the free slabs to the device, so that the driver can make a larger one. */
static void trim(wf_memory *memory, uint8_t device, int64_t deadline)
{
    wf_graph *const graph = memory->graph;
    for (bool going = true; going;) {
        int64_t size = 0;
        wf_ref busy = 0;
        void *const slab = wf_heap_remove_slab(&memory->heaps[device], graph, &size, &busy);
        wf_graph_unlock(graph);
        if (slab)
            wf_gpu_release(gpu_of(memory, device), slab, (size_t)size);
        going = slab || (busy && wf_graph_wait(graph, busy, deadline));
        wf_graph_lock(graph);
    }
}

/* The bytes that the heap could still get from the device. */
static int64_t available(wf_memory *memory, uint8_t device)
{
    wf_graph_unlock(memory->graph);
    const int64_t bytes = wf_gpu_available(gpu_of(memory, device));
    wf_graph_lock(memory->graph);
    return wf_min(round_down(bytes), allowed(memory, device));
}

/* If the option device_memory caps the heap, one slab takes all that is allowed. Released memory
 * can then serve a request of any size. */
static weft_status grow(wf_memory *memory, uint8_t device, int64_t wanted)
{
    const int64_t spare = wf_clamp(memory->heaps[device].held, SMALLEST_SLAB, LARGEST_SPARE_SLAB);
    const int64_t roomy =
        wf_min(is_capped(memory, device) ? INT64_MAX : spare, allowed(memory, device));
    const weft_status status = add_slab(memory, device, wf_max(roomy, wanted));
    return status == WEFT_ERR_NO_MEMORY && roomy > wanted ? add_slab(memory, device, wanted)
                                                          : status;
}

/* Takes all the memory that the device has left. A failure shows when the plan is tried again. */
static void take_the_rest(wf_memory *memory, wf_demand *demand, int64_t least)
{
    const uint8_t device = demand->device;
    const int64_t reserve = wf_gpu_info(gpu_of(memory, device))->memory / RESERVE_ONE_IN;
    const int64_t left = available(memory, device);
    const int64_t size = left == allowed(memory, device) && is_capped(memory, device)
                             ? left
                             : round_down(left - reserve);
    (void)add_slab(memory, device, wf_max(size, least));
    memory->heaps[device].tight = demand->knows_full = true;
    memory->heaps[device].tight_until = wf_now() + RETRY_FULL_AFTER;
}

static weft_status refuse(const wf_memory *memory, const wf_demand *demand, int64_t room)
{
    const uint8_t device = demand->device;
    const bool by_cap =
        is_capped(memory, device) && room >= round_down(wf_memory_limit(memory, device));
    return wf_fail(WEFT_ERR_NO_MEMORY,
                   "%s has no room for it: it needs %" PRId64 " bytes at once, and %s %" PRId64,
                   memory->graph->devices->list[device].name, demand->total,
                   by_cap ? "device_memory is" : "the device can give", room);
}

weft_status wf_memory_acquire(wf_memory *memory, wf_demand *demand)
{
    const uint8_t device = demand->device;
    wf_heap *const heap = &memory->heaps[device];
    const int64_t wanted = demand->wanted;
    demand->wanted = 0;
    if (demand->total > wf_memory_limit(memory, device))
        return refuse(memory, demand, wf_memory_limit(memory, device));

    if (!heap->tight) {
        weft_status status = grow(memory, device, wanted);
        if (status == WEFT_ERR_NO_MEMORY && demand->frugal) {
            trim(memory, device, 0);
            status = grow(memory, device, wanted);
        }
        if (status != WEFT_ERR_NO_MEMORY)
            return status;
        if (!demand->frugal) {
            demand->frugal = true;
            return WEFT_OK;
        }
    }
    const int64_t left = available(memory, device);
    if (!heap->tight && (demand->can_stream || demand->total <= heap->held + left)) {
        take_the_rest(memory, demand, 0);
        return WEFT_OK;
    }
    if (demand->total <= wf_heap_largest_slab(heap))
        return WEFT_OK; /* Another thread has made the heap tight meanwhile. */
    if (demand->total > heap->held + left)
        return refuse(memory, demand, heap->held + left);
    if (demand->repacked == device)
        return refuse(memory, demand, wf_heap_largest_slab(heap));

    /* There is enough memory, but it is in several slabs. Replace them by one. */
    demand->repacked = device;
    WF_TRY(wf_evict_all(memory, device));
    trim(memory, device, wf_inside_task() ? 0 : wf_now() + LONGEST_WAIT_FOR_USERS);
    take_the_rest(memory, demand, demand->total);
    return WEFT_OK;
}
