#include "trace/past.h"

#include <stdlib.h>
#include <string.h>

/* About 16 MiB in all. */
enum { MOST_READER_ROOM = 1 << 21, MOST_READERS = 1 << 16 };

wf_past *wf_past_new(void)
{
    wf_past *const past = malloc(sizeof *past);
    if (past)
        *past = (wf_past){.readers = past->few_readers, .reader_room = WF_FEW_READERS};
    return past;
}

void wf_past_free_readers(wf_hazards *hazards, wf_past *past)
{
    hazards->reader_room -= past->reader_room;
    free(past->readers);
    past->readers = past->few_readers;
    past->reader_room = WF_FEW_READERS;
}

static bool grow_readers(wf_hazards *hazards, wf_past *past, int32_t room)
{
    if (room > MOST_READERS || hazards->reader_room + room > MOST_READER_ROOM)
        return false;
    const bool had_few = past->readers == past->few_readers;
    int64_t *const readers =
        realloc(had_few ? NULL : past->readers, (size_t)room * sizeof *readers);
    if (!readers)
        return false;
    if (had_few)
        memcpy(readers, past->few_readers, sizeof past->few_readers);
    hazards->reader_room += room - (had_few ? 0 : past->reader_room);
    past->readers = readers;
    past->reader_room = room;
    return true;
}

/* The latest readers are those that a writer is likely to wait for, so the older half goes. */
void wf_past_make_room(wf_hazards *hazards, wf_past *past)
{
    if (grow_readers(hazards, past, 2 * past->reader_room))
        return;
    const int32_t half = past->reader_count / 2;
    past->reader_count -= half;
    past->forgotten_readers += half;
    memmove(past->readers, past->readers + half,
            (size_t)past->reader_count * sizeof *past->readers);
}
