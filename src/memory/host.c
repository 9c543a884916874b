/* Buffers' host memory. A created buffer's starts as zeros, and takes pages only when touched. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "memory/internal.h"
#include "util/aligned.h"
#include "util/error.h"

enum { SMALLEST_MAPPING = 32 * 1024, HUGE_PAGE = 2 * 1024 * 1024 };

/* Arrays that start at the same place in a page fight for cache sets, and a load from one waits for
 * a store to the other. So a buffer starts up to STAGGER bytes into its mapping, about half of that
 * from where the one before it does. Any element's alignment divides the step. */
enum { STAGGER = 4096, STAGGER_STEP = 9 * 256 };

/* Pinning takes as long as several staged transfers, so one trip there and back does not pay. */
enum { SMALLEST_PINNED = 1 << 20, CROSSINGS_BEFORE_PINNING = 3 };

/* From the first element of a box that is not empty to the end of its last. */
static size_t span_of(const wf_buffer *buffer, const weft_box *box)
{
    int64_t last = 0;
    for (int32_t d = 0; d < box->rank; d++)
        last += (wf_box_extent(box, d) - 1) * buffer->host.stride[d];
    return (size_t)(last + 1) * buffer->type.size;
}

static size_t size_of(const wf_buffer *buffer)
{
    return wf_box_empty(wf_buffer_shape(buffer)) ? 0 : span_of(buffer, wf_buffer_shape(buffer));
}

/* Huge pages for a confined buffer, where they hold little else. */
static void favour_usual_part(const wf_buffer *buffer)
{
    const size_t bytes = (size_t)wf_buffer_bytes(buffer, &buffer->usual);
    if (bytes < HUGE_PAGE || span_of(buffer, &buffer->usual) > bytes + bytes / 8)
        return;
    char *const start = wf_window_address(buffer, &buffer->host, &buffer->usual);
    const size_t head = -(uintptr_t)start % HUGE_PAGE;
    const size_t size = (span_of(buffer, &buffer->usual) - head) / HUGE_PAGE * HUGE_PAGE;
    (void)madvise(start + head, size, MADV_HUGEPAGE);
}

static char *map_staggered(const wf_buffer *buffer, size_t size, bool all_needed)
{
    /* Reserving what will all be touched turns a later kill by the system into an error. */
    char *const start = mmap(NULL, size + STAGGER, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | (all_needed ? 0 : MAP_NORESERVE), -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    if (size >= HUGE_PAGE)
        (void)madvise(start, size + STAGGER, all_needed ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    return start + (size_t)buffer->index * STAGGER_STEP % STAGGER;
}

weft_status wf_host_window_ensure(wf_buffer *buffer, const weft_box *first_use)
{
    if (buffer->host.data || buffer->origin == WF_TOKEN)
        return WEFT_OK;
    const bool all_needed = !buffer->usual.rank &&
                            wf_box_volume(first_use) > wf_box_volume(wf_buffer_shape(buffer)) / 2;
    const size_t size = size_of(buffer);
    void *data = NULL;
    if (size < SMALLEST_MAPPING) {
        const size_t alignment = (size_t)wf_max(buffer->type.alignment, WF_CACHE_LINE);
        data = wf_aligned_alloc(alignment, size);
        if (data)
            memset(data, 0, size);
    } else {
        data = map_staggered(buffer, size, all_needed);
    }
    if (!data)
        return wf_fail(WEFT_ERR_NO_MEMORY, "the host has no %zu bytes for buffer '%s'", size,
                       buffer->name);
    buffer->host.data = data;
    if (buffer->usual.rank)
        favour_usual_part(buffer);
    return WEFT_OK;
}

static void release(void *data, size_t size)
{
    if (size < SMALLEST_MAPPING)
        wf_aligned_free(data);
    else
        (void)munmap((char *)data - (uintptr_t)data % STAGGER, size + STAGGER);
}

wf_free_op wf_host_window_freeing(const wf_buffer *buffer)
{
    return (wf_free_op){release, buffer->host.data, size_of(buffer),
                        buffer->home ? NULL : buffer->pin};
}

static bool is_dense(const wf_window *window)
{
    const int32_t outer = wf_order_at(window->order, 0);
    return window->stride[outer] * window->box.dim[outer].hi == wf_box_volume(&window->box);
}

/* A wrap's padding, and the rest of its first and last pages, may be someone else's, and a driver
 * refuses to copy memory that is partly pinned. Without memory for the node, the next transfer
 * tries again. */
void wf_host_window_note_travel(wf_memory *memory, wf_buffer *buffer, uint8_t device, int64_t bytes)
{
    const wf_devices *const devices = memory->graph->devices;
    const size_t size = size_of(buffer);
    const wf_window *const window = wf_buffer_backing(buffer);
    buffer->travelled += bytes;
    if (buffer->pin || size < SMALLEST_PINNED || !devices->options->pin ||
        (buffer->home && (window != buffer->home || !is_dense(window))) || buffer->usual.rank ||
        buffer->travelled <= CROSSINGS_BEFORE_PINNING * (int64_t)size)
        return;

    wf_pin *const pin = malloc(sizeof *pin);
    const wf_node_spec spec = {.kind = WF_OP_PIN, .payload_size = sizeof(wf_pin *)};
    wf_op *op = NULL;
    if (!pin || wf_graph_add(memory->graph, &spec, &(wf_edges){0}, &op) != WEFT_OK) {
        free(pin);
        return;
    }
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const uintptr_t start = (uintptr_t)window->data, end = start + size;
    const uintptr_t first = buffer->home ? wf_align(start, page) : start / page * page;
    *pin = wf_devices_pin(devices, device);
    pin->memory = window->data + (ptrdiff_t)(first - start);
    pin->size = (buffer->home ? end / page * page : wf_align(end, page)) - first;
    pin->read_only = buffer->origin == WF_WRAPPED_CONST;
    *(wf_pin **)op->payload = buffer->pin = pin;
    buffer->pinning = op->id;
    wf_graph_launch(memory->graph, op);
}
