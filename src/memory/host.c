/* Buffers' host memory. A created buffer's starts as zeros, and takes pages only when touched. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "memory/internal.h"
#include "util/aligned.h"
#include "util/error.h"

enum { SMALLEST_MAPPING = 32 * 1024, HUGE_PAGE = 2 * 1024 * 1024 };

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
        /* Reserving what will all be touched turns a later kill by the system into an error. */
        data = mmap(NULL, size, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | (all_needed ? 0 : MAP_NORESERVE), -1, 0);
        data = data == MAP_FAILED ? NULL : data;
        if (data && size >= HUGE_PAGE)
            (void)madvise(data, size, all_needed ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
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
        (void)munmap(data, size);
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

/* A wrap's padding, and the rest of the first and last pages, may be someone else's, and a driver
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
    const size_t head = -(uintptr_t)window->data % page;
    *pin = wf_devices_pin(devices, device);
    pin->memory = window->data + head;
    pin->size = (size - head) / page * page;
    pin->read_only = buffer->origin == WF_WRAPPED_CONST;
    *(wf_pin **)op->payload = buffer->pin = pin;
    buffer->pinning = op->id;
    wf_graph_launch(memory->graph, op);
}
