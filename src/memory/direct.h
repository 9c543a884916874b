/* The fast path of place, gather and commit (see memory.h), for the most common use: one on the
 * host, whose box is exactly one fragment that has no replica elsewhere. Such a use needs no
 * fragment to be cut, copied or coalesced. */
#ifndef WF_MEMORY_DIRECT_H
#define WF_MEMORY_DIRECT_H

#include "memory/fragment.h"
#include "memory/memory.h"
#include "memory/tiles.h"

typedef struct {
    wf_buffer *buffer;
    weft_mode mode;
    wf_fragment *fragment;
    const weft_box *box;
    char *address;
    int64_t view_head;
} wf_direct_use;

/* Call this for all of a task's uses first, so that their cache misses overlap. */
static inline void wf_direct_prefetch(const wf_memory *memory, const weft_buffer *handle)
{
    if (WF_UNLIKELY(handle->index_ >= memory->entry_count))
        return;
    const wf_buffer_entry *const entry = &memory->entries[handle->index_];
    __builtin_prefetch(entry->buffer);
    __builtin_prefetch((const void *)entry->first_fragment);
    __builtin_prefetch((const void *)(entry->first_fragment + WF_CACHE_LINE));
}

/* The caller sets the use's buffer and mode, and this fills in the rest. Returns false if the use
 * cannot take the fast path. The use's box may be stored in `room`. */
WF_INLINE bool wf_direct_place(wf_direct_use *use, const weft_buffer *handle, weft_box *room)
{
    wf_buffer *const buffer = use->buffer;
    wf_fragment *fragment = buffer->whole;
    if (fragment) {
        if (WF_UNLIKELY(handle->lo_ & ~WF_SLICE_BIT || handle->hi_ != buffer->whole_code ||
                        !buffer->view_head))
            return false;
        use->box = wf_buffer_shape(buffer);
        use->address = buffer->host.data;
        use->view_head = buffer->view_head;
    } else {
        fragment = handle->lo_ & WF_SECTION_BIT ? NULL : wf_tiles_find(buffer, handle);
        if (WF_UNLIKELY(!fragment))
            return false;
        /* This is faster than loading the fragment's own box from memory. */
        wf_slice_decode(buffer, handle, room);
        use->box = room;
        use->address = wf_allocation_address(buffer, &buffer->host, use->box);
        use->view_head = wf_view_head(use->box->rank, wf_box_extent(use->box, 0));
    }
    use->fragment = fragment;
    return fragment->replica_count == 1 && fragment->replicas->allocation == &buffer->host &&
           fragment->replicas->producer == fragment->writer;
}

/* The node from which the use needs a data edge, or zero. */
static inline wf_ref wf_direct_reads_from(const wf_direct_use *use)
{
    return use->mode & WEFT_READ ? use->fragment->writer : 0;
}

/* A write needs ordering edges from the fragment's readers, and also from the node that this
 * returns, unless that is zero. */
static inline wf_ref wf_direct_replaces(const wf_direct_use *use)
{
    return use->mode == WEFT_WRITE && !use->fragment->readers.count ? use->fragment->writer : 0;
}

/* Commit a node's reads before its writes. A read needs room in the fragment's list of readers. */
static inline void wf_direct_commit_read(const wf_direct_use *use, wf_ref node)
{
    use->buffer->last_user = node;
    wf_refs_put(&use->fragment->readers, node);
}

static inline void wf_direct_commit_write(const wf_direct_use *use, wf_ref node)
{
    use->buffer->last_user = node;
    use->fragment->writer = use->fragment->replicas->producer = node;
    use->fragment->is_zero = false;
    use->fragment->readers.count = 0;
}

#endif
