#include "memory/tiles.h"

#include <stdlib.h>

#include "memory/fragment.h"

enum { FEWEST_ENTRIES = 16 };

static bool make_room(wf_tiles *tiles)
{
    if (3 * (tiles->count + 1) <= 2 * tiles->capacity)
        return true;
    const size_t capacity = tiles->capacity ? 2 * tiles->capacity : FEWEST_ENTRIES;
    const wf_tiles larger = {calloc(capacity, sizeof *larger.entries), tiles->count, capacity};
    if (!larger.entries)
        return false;
    for (size_t k = 0; k < tiles->capacity; k++)
        if (tiles->entries[k].fragment)
            *wf_tiles_entry(&larger, tiles->entries[k].lo) = tiles->entries[k];
    free(tiles->entries);
    *tiles = larger;
    return true;
}

/* The table is only a cache, so running out of memory here is no error. */
wf_fragment *wf_tiles_search(wf_buffer *buffer, const weft_buffer *handle)
{
    weft_box box;
    wf_slice_decode(buffer, handle, &box);
    wf_fragment *const fragment = wf_box_empty(&box) ? NULL : wf_fragment_first(buffer, &box);
    if (!fragment || !wf_box_equal(&box, &fragment->cell.box) ||
        (buffer->fragments.summary_count && wf_is_summarised(&fragment->cell)))
        return NULL;
    if (make_room(&buffer->tiles)) {
        fragment->tile_lo = handle->lo_;
        fragment->tile_hi = handle->hi_;
        *wf_tiles_entry(&buffer->tiles, handle->lo_) = (wf_tile_entry){handle->lo_, fragment};
        buffer->tiles.count++;
    }
    return fragment;
}

/* The table uses linear probing. The entries after the removed one may have been displaced by it,
 * so they are inserted again. */
void wf_tiles_forget(wf_buffer *buffer, wf_fragment *fragment)
{
    if (!fragment->tile_hi)
        return;
    wf_tiles *const tiles = &buffer->tiles;
    size_t at = (size_t)(wf_tiles_entry(tiles, fragment->tile_lo) - tiles->entries);
    tiles->entries[at] = (wf_tile_entry){0};
    tiles->count--;
    fragment->tile_lo = fragment->tile_hi = 0;
    while (tiles->entries[at = (at + 1) & (tiles->capacity - 1)].fragment) {
        const wf_tile_entry moved = tiles->entries[at];
        tiles->entries[at] = (wf_tile_entry){0};
        *wf_tiles_entry(tiles, moved.lo) = moved;
    }
}
