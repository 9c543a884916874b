/* Fragments by the handle of the slice that they are exactly, so that a tile which is used again
 * needs no search. */
#ifndef WF_MEMORY_TILES_H
#define WF_MEMORY_TILES_H

#include "memory/buffer.h"

/* The entry with this corner, or the free one where it belongs. The table has entries. */
static inline wf_tile_entry *wf_tiles_entry(const wf_tiles *tiles, uint64_t lo)
{
    for (size_t at = wf_mix(lo);; at++) {
        wf_tile_entry *const entry = &tiles->entries[at & (tiles->capacity - 1)];
        if (entry->lo == lo || !entry->fragment)
            return entry;
    }
}

wf_fragment *wf_tiles_search(wf_buffer *buffer, const weft_buffer *handle);

/* The fragment that is exactly the slice, or NULL. For a buffer that has several. */
static inline wf_fragment *wf_tiles_find(wf_buffer *buffer, const weft_buffer *handle)
{
    wf_fragment *const listed =
        buffer->tiles.count ? wf_tiles_entry(&buffer->tiles, handle->lo_)->fragment : NULL;
    if (WF_RARELY(!listed))
        return wf_tiles_search(buffer, handle);
    return listed->tile_hi == handle->hi_ ? listed : NULL;
}

/* Before the fragment's box changes, or it is deleted. */
void wf_tiles_forget(wf_buffer *buffer, wf_fragment *fragment);

#endif
