/* A cache that finds a fragment by the handle of a slice. A tile is a slice whose box is exactly
 * one fragment. A task that uses a tile again then needs no search in the tree of fragments. */
#ifndef WF_MEMORY_TILES_H
#define WF_MEMORY_TILES_H

#include "memory/buffer.h"

/* Returns the entry that has this lower corner, or the free entry where it belongs. The table's
 * capacity must not be zero. */
static inline wf_tile_entry *wf_tiles_entry(const wf_tiles *tiles, uint64_t lo)
{
    for (size_t at = wf_mix(lo);; at++) {
        wf_tile_entry *const entry = &tiles->entries[at & (tiles->capacity - 1)];
        if (entry->lo == lo || !entry->fragment)
            return entry;
    }
}

static inline void wf_tiles_prefetch(const wf_tiles *tiles, uint64_t lo)
{
    if (!tiles->count)
        return;
    const uintptr_t likely = (uintptr_t)tiles->entries[wf_mix(lo) & (tiles->capacity - 1)].fragment;
    __builtin_prefetch((const void *)likely);
    __builtin_prefetch((const void *)(likely + WF_CACHE_LINE));
}

wf_fragment *wf_tiles_search(wf_buffer *buffer, const weft_buffer *handle);

/* Returns the fragment whose box is exactly the slice, or NULL. The buffer must have several
 * fragments. */
static inline wf_fragment *wf_tiles_find(wf_buffer *buffer, const weft_buffer *handle)
{
    wf_fragment *const listed =
        buffer->tiles.count ? wf_tiles_entry(&buffer->tiles, handle->lo_)->fragment : NULL;
    if (WF_UNLIKELY(!listed))
        return wf_tiles_search(buffer, handle);
    return listed->tile_hi == handle->hi_ ? listed : NULL;
}

/* Call this before the fragment's box changes, and before the fragment is deleted. */
void wf_tiles_forget(wf_buffer *buffer, wf_fragment *fragment);

#endif
