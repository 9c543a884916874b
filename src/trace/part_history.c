#include "trace/part_history.h"

#include <stdlib.h>
#include <string.h>

/* These limit the lists of readers to about 16 MiB in all. */
enum { MAX_READER_ROOM = 1 << 21, MAX_READERS = 1 << 16 };

wf_part_history *wf_part_history_new(void)
{
    wf_part_history *const history = malloc(sizeof *history);
    if (history)
        *history =
            (wf_part_history){.readers = history->few_readers, .reader_room = WF_FEW_READERS};
    return history;
}

void wf_part_history_free_readers(wf_hazards *hazards, wf_part_history *history)
{
    hazards->reader_room -= history->reader_room;
    free(history->readers);
    history->readers = history->few_readers;
    history->reader_room = WF_FEW_READERS;
}

static bool grow_readers(wf_hazards *hazards, wf_part_history *history, int32_t room)
{
    if (room > MAX_READERS || hazards->reader_room + room > MAX_READER_ROOM)
        return false;
    const bool had_few = history->readers == history->few_readers;
    int64_t *const readers =
        realloc(had_few ? NULL : history->readers, (size_t)room * sizeof *readers);
    if (!readers)
        return false;
    if (had_few)
        memcpy(readers, history->few_readers, sizeof history->few_readers);
    hazards->reader_room += room - (had_few ? 0 : history->reader_room);
    history->readers = readers;
    history->reader_room = room;
    return true;
}

/* If the list cannot grow, its older half is dropped. A writer is most likely to wait for the
 * latest readers. */
void wf_part_history_make_room(wf_hazards *hazards, wf_part_history *history)
{
    if (grow_readers(hazards, history, 2 * history->reader_room))
        return;
    const int32_t half = history->reader_count / 2;
    history->reader_count -= half;
    history->forgotten_readers += half;
    memmove(history->readers, history->readers + half,
            (size_t)history->reader_count * sizeof *history->readers);
}
