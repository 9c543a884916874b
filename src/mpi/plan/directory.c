#include "mpi/plan/directory.h"

#include <stdlib.h>
#include <string.h>

/* An entry keeps only its latest MAX_BOXES boxes, so that scattered reads stay cheap to plan.
 * Empty entries are kept for reuse, unless there are more than MANY_ENTRIES entries. */
enum { MAX_BOXES = 64, MANY_ENTRIES = 256 };

void wf_directory_free(wf_directory *directory)
{
    for (size_t k = 0; k < directory->count; k++)
        free(directory->items[k].current.items);
    free(directory->items);
}

static weft_status find_or_add(wf_directory *directory, int64_t key, wf_boxes **current)
{
    size_t at = 0;
    for (size_t end = directory->count; at < end;) {
        const size_t middle = (at + end) / 2;
        if (directory->items[middle].key < key)
            at = middle + 1;
        else
            end = middle;
    }
    if (at == directory->count || directory->items[at].key != key) {
        WF_TRY(wf_list_make_room(directory));
        memmove(directory->items + at + 1, directory->items + at,
                (directory->count++ - at) * sizeof *directory->items);
        directory->items[at] = (wf_directory_entry){.key = key};
    }
    *current = &directory->items[at].current;
    return WEFT_OK;
}

static void forget_oldest(wf_boxes *current)
{
    if (current->count <= MAX_BOXES)
        return;
    memmove(current->items, current->items + current->count - MAX_BOXES,
            MAX_BOXES * sizeof *current->items);
    current->count = MAX_BOXES;
}

weft_status wf_directory_refresh(wf_directory *directory, int32_t peer, bool is_mine,
                                 const weft_box *box, wf_boxes *stale)
{
    wf_boxes *current = NULL;
    WF_TRY(find_or_add(directory, 2 * (int64_t)peer + is_mine, &current));
    if (stale) {
        stale->count = 0;
        WF_TRY(wf_boxes_add(stale, box));
        for (size_t k = 0; k < current->count; k++)
            WF_TRY(wf_boxes_subtract(stale, &current->items[k]));
        if (!stale->count)
            return WEFT_OK;
    }
    WF_TRY(wf_boxes_subtract(current, box));
    WF_TRY(wf_boxes_add(current, box));
    forget_oldest(current);
    return WEFT_OK;
}

static void remove_empty_entries(wf_directory *directory)
{
    size_t kept = 0;
    for (size_t k = 0; k < directory->count; k++) {
        if (directory->items[k].current.count)
            directory->items[kept++] = directory->items[k];
        else
            free(directory->items[k].current.items);
    }
    directory->count = kept;
}

weft_status wf_directory_invalidate(wf_directory *directory, const weft_box *written)
{
    for (size_t k = 0; k < directory->count; k++) {
        WF_TRY(wf_boxes_subtract(&directory->items[k].current, written));
        forget_oldest(&directory->items[k].current);
    }
    if (directory->count > MANY_ENTRIES)
        remove_empty_entries(directory);
    return WEFT_OK;
}
