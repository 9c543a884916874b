/* The host memory of created buffers. It starts as zeros, and pages are taken only when touched. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "memory/internal.h"
#include "util/aligned.h"
#include "util/error.h"

enum { SMALLEST_MAPPING = 32 * 1024, HUGE_PAGE = 2 * 1024 * 1024 };

static size_t size_of(const wf_buffer *buffer)
{
    return (size_t)wf_buffer_bytes(buffer, wf_buffer_shape(buffer));
}

weft_status wf_host_window_make(wf_buffer *buffer, const weft_box *first_use)
{
    const bool all_needed = wf_box_volume(first_use) > wf_box_volume(wf_buffer_shape(buffer)) / 2;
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
    return (wf_free_op){release, buffer->host.data, size_of(buffer)};
}
