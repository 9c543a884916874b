/* Allocates and pins the host memory of buffers. The memory of a created buffer starts as zeros,
 * and takes physical pages only when it is touched. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "memory/internal.h"
#include "util/aligned.h"
#include "util/error.h"

enum { SMALLEST_MAPPING = 32 * 1024, HUGE_PAGE = 2 * 1024 * 1024 };

/* Arrays that start at the same offset in a page compete for cache sets, and a load from one waits
 * for a store to the other. So a buffer starts up to STAGGER bytes into its mapping, and about half
 * of that away from the offset of the previous buffer. The step is a multiple of any element's
 * alignment. */
enum { STAGGER = 4096, STAGGER_STEP = 9 * 256 };

/* Pinning takes as long as several staged transfers. So it is not worth doing for a buffer that is
 * only copied to a device once and back. */
enum { SMALLEST_PINNED = 1 << 20, TRANSFERS_BEFORE_PINNING = 3 };

/* The bytes from the first element of the box to the end of its last. The box must not be empty. */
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

/* Asks for huge pages for the usual part of a confined buffer, if they would hold little else. */
static void favour_usual_part(const wf_buffer *buffer)
{
    const size_t bytes = (size_t)wf_buffer_bytes(buffer, &buffer->usual);
    if (bytes < HUGE_PAGE || span_of(buffer, &buffer->usual) > bytes + bytes / 8)
        return;
    char *const start = wf_allocation_address(buffer, &buffer->host, &buffer->usual);
    const size_t head = -(uintptr_t)start % HUGE_PAGE;
    const size_t size = (span_of(buffer, &buffer->usual) - head) / HUGE_PAGE * HUGE_PAGE;
    (void)madvise(start + head, size, MADV_HUGEPAGE);
}

static char *map_staggered(const wf_buffer *buffer, size_t size, bool all_needed)
{
    /* If all the memory will be touched, reserve it. A shortage is then an error here, and the
     * system does not kill the process later. */
    char *const start = mmap(NULL, size + STAGGER, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | (all_needed ? 0 : MAP_NORESERVE), -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    if (size >= HUGE_PAGE)
        (void)madvise(start, size + STAGGER, all_needed ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    return start + (size_t)buffer->index * STAGGER_STEP % STAGGER;
}

weft_status wf_host_allocation_ensure(wf_buffer *buffer, const weft_box *first_use)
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

wf_free_op wf_host_allocation_free_op(const wf_buffer *buffer)
{
    return (wf_free_op){release, buffer->host.data, size_of(buffer),
                        buffer->home ? NULL : buffer->pin};
}

static bool is_dense(const wf_allocation *allocation)
{
    const int32_t outer = wf_order_at(allocation->order, 0);
    return allocation->stride[outer] * allocation->box.dim[outer].hi ==
           wf_box_volume(&allocation->box);
}

/* A driver refuses to copy memory that is only partly pinned, and this also affects the program's
 * own copies. Weft cannot know how far those copies reach beyond the wrapped memory. So it pins
 * wrapped memory only on request, and never if it has padding, which may belong to something
 * else. */
static bool may_pin(const wf_options *options, wf_buffer *buffer)
{
    if (!options->pin || buffer->usual.rank)
        return false;
    return !buffer->home || (options->pin != WF_AUTOMATIC &&
                             wf_buffer_backing(buffer) == buffer->home && is_dense(buffer->home));
}

/* Chooses the pages to pin: all of a mapping that Weft made, or the whole pages inside wrapped
 * memory. */
static void choose_pages(wf_buffer *buffer, wf_pin *pin)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *const data = wf_buffer_backing(buffer)->data;
    if (buffer->home) {
        const size_t head = -(uintptr_t)data % page;
        pin->memory = data + head;
        pin->size = (size_of(buffer) - head) / page * page;
    } else {
        pin->memory = data - (uintptr_t)data % STAGGER;
        pin->size = wf_align(size_of(buffer) + STAGGER, page);
    }
}

/* Counts a transfer, and adds a node that pins the buffer once enough has been transferred. If
 * there is no memory for the node, the next transfer tries again. */
void wf_host_allocation_note_transfer(wf_memory *memory, wf_buffer *buffer, uint8_t device,
                                      int64_t bytes)
{
    const wf_devices *const devices = memory->graph->devices;
    const size_t size = size_of(buffer);
    buffer->transferred += bytes;
    if (buffer->pin || size < SMALLEST_PINNED || !may_pin(devices->options, buffer) ||
        buffer->transferred <= TRANSFERS_BEFORE_PINNING * (int64_t)size)
        return;

    wf_pin *const pin = malloc(sizeof *pin);
    const wf_node_spec spec = {.kind = WF_OP_PIN, .payload_size = sizeof(wf_pin *)};
    wf_op *op = NULL;
    if (!pin || wf_graph_add(memory->graph, &spec, &(wf_edges){0}, &op) != WEFT_OK) {
        free(pin);
        return;
    }
    *pin = wf_devices_pin(devices, device);
    choose_pages(buffer, pin);
    pin->read_only = buffer->origin == WF_WRAPPED_CONST;
    *(wf_pin **)op->payload = buffer->pin = pin;
    buffer->pinning = op->id;
    wf_graph_launch(memory->graph, op);
}
