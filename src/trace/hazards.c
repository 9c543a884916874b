#include "trace/hazards.h"

#include <stdlib.h>
#include <string.h>

#include "trace/json.h"

/* About 32 MiB of parts, and 16 MiB of readers. */
enum { MOST_PARTS = 1 << 17, MOST_READER_ROOM = 1 << 21, MOST_READERS = 1 << 16, FEW_READERS = 4 };

/* A box whose elements share their last writer, and the readers since. */
struct wf_past {
    int64_t writer; /* 0 for none */
    int64_t *readers;
    int32_t reader_count, reader_room;
    int64_t forgotten_readers;
    bool writer_is_group, writer_is_forgotten;
    int64_t few_readers[FEW_READERS];
    wf_cell cell;
};

static wf_past *past_of(wf_cell *cell)
{
    return cell ? WF_CONTAINER(cell, wf_past, cell) : NULL;
}

#define WF_FOR_PARTS(past, buffer, box)                                                            \
    for (wf_past *past = past_of(wf_map_first(&(buffer)->parts, box)); past;                       \
         past = past_of(wf_map_next(&past->cell, box)))

static wf_past *past_new(void)
{
    wf_past *const past = malloc(sizeof *past);
    if (past)
        *past = (wf_past){.readers = past->few_readers, .reader_room = FEW_READERS};
    return past;
}

static void drop_readers(wf_hazards *hazards, wf_past *past)
{
    if (WF_RARELY(past->readers != past->few_readers)) {
        hazards->reader_room -= past->reader_room;
        free(past->readers);
        past->readers = past->few_readers;
        past->reader_room = FEW_READERS;
    }
    past->reader_count = 0;
    past->forgotten_readers = 0;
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
static inline void add_reader(wf_hazards *hazards, wf_past *past, int64_t id)
{
    if (past->reader_count && past->readers[past->reader_count - 1] == id)
        return;
    if (WF_RARELY(past->reader_count == past->reader_room) &&
        !grow_readers(hazards, past, 2 * past->reader_room)) {
        const int32_t half = past->reader_count / 2;
        past->reader_count -= half;
        past->forgotten_readers += half;
        memmove(past->readers, past->readers + half, (size_t)past->reader_count * sizeof id);
    }
    past->readers[past->reader_count++] = id;
}

static void free_cell(wf_cell *cell)
{
    free(past_of(cell));
}

static void free_parts(wf_hazards *hazards, wf_traced_buffer *buffer)
{
    if (buffer->whole)
        drop_readers(hazards, buffer->whole);
    else
        WF_FOR_PARTS (past, buffer, &buffer->shape)
            drop_readers(hazards, past);
    hazards->parts -= (int64_t)buffer->parts.count - 1;
    wf_map_free(&buffer->parts, free_cell);
}

wf_traced_buffer *wf_traced_buffer_new(int64_t id, const char *name, const weft_box *shape)
{
    wf_traced_buffer *const buffer = malloc(sizeof *buffer + strlen(name) + 1);
    wf_past *const whole = past_new();
    if (!buffer || !whole) {
        free(buffer);
        free(whole);
        return NULL;
    }
    *buffer = (wf_traced_buffer){.holders = 1, .whole = whole, .shape = *shape};
    char number[WF_JSON_NUMBER] = "";
    buffer->number_length = (uint8_t)(wf_json_number(number, id) - number);
    memcpy(buffer->number, number, sizeof buffer->number);
    memcpy(buffer->name, name, strlen(name) + 1);
    wf_map_init(&buffer->parts, &whole->cell, shape);
    return buffer;
}

void wf_traced_buffer_release(wf_hazards *hazards, wf_traced_buffer *buffer)
{
    if (!buffer)
        return;
    free_parts(hazards, buffer);
    wf_traced_buffer_let_go(buffer);
}

/* Returns the upper part, or NULL when there is no room for it. */
static wf_past *split(wf_hazards *hazards, wf_traced_buffer *buffer, wf_past *past, int32_t d,
                      int64_t at)
{
    wf_past *const upper = hazards->parts < MOST_PARTS ? past_new() : NULL;
    if (!upper || wf_map_split(&buffer->parts, &past->cell, d, at, &upper->cell) != WEFT_OK) {
        free(upper);
        return NULL;
    }
    hazards->parts++;
    buffer->whole = NULL;
    upper->writer = past->writer;
    upper->writer_is_group = past->writer_is_group;
    upper->writer_is_forgotten = past->writer_is_forgotten;
    upper->forgotten_readers = past->forgotten_readers;
    for (int32_t k = 0; k < past->reader_count; k++)
        add_reader(hazards, upper, past->readers[k]);
    return upper;
}

static bool cut(wf_hazards *hazards, wf_traced_buffer *buffer, const weft_box *box)
{
    WF_FOR_PARTS (past, buffer, box) {
        for (int32_t d = 0; d < box->rank; d++) {
            if (past->cell.box.dim[d].lo < box->dim[d].lo &&
                !(past = split(hazards, buffer, past, d, box->dim[d].lo)))
                return false;
            if (past->cell.box.dim[d].hi > box->dim[d].hi &&
                !split(hazards, buffer, past, d, box->dim[d].hi))
                return false;
        }
    }
    return true;
}

/* No part crosses the box's border. Returns the one that is left. */
static wf_past *join(wf_hazards *hazards, wf_traced_buffer *buffer, const weft_box *box)
{
    wf_past *const kept = past_of(wf_map_first(&buffer->parts, box));
    for (wf_past *gone = past_of(wf_map_next(&kept->cell, box)), *next = NULL; gone; gone = next) {
        next = past_of(wf_map_next(&gone->cell, box));
        wf_map_absorb(&buffer->parts, &kept->cell, &gone->cell);
        drop_readers(hazards, gone);
        free(gone);
        hazards->parts--;
    }
    buffer->whole = buffer->parts.count == 1 ? kept : NULL;
    return kept;
}

static void overwrite(wf_hazards *hazards, wf_past *past, int64_t writer, bool is_group)
{
    drop_readers(hazards, past);
    past->writer = writer;
    past->writer_is_group = is_group;
    past->writer_is_forgotten = !writer;
}

/* The members of a group follow its base, and not one another. */
__attribute__((always_inline)) static inline void meet_part(wf_hazards *hazards,
                                                            const wf_traced_access *access,
                                                            wf_past *past, const weft_box *box,
                                                            wf_hazard_taker *take, void *self)
{
    const bool is_read = past->reader_count || past->forgotten_readers;
    if (access->as == WF_AS_A_GROUP ||
        (access->mode & WF_TRACE_COMMUTES && past->writer_is_group && !is_read))
        return;
    if (access->mode & WEFT_READ || !is_read) {
        hazards->lost += past->writer_is_forgotten;
        if (past->writer && past->writer != access->id)
            take(self, past->writer,
                 access->mode & WEFT_READ ? WF_READ_AFTER_WRITE : WF_WRITE_AFTER_WRITE,
                 access->buffer, box);
    }
    if (access->mode & WEFT_WRITE) {
        hazards->lost += past->forgotten_readers;
        for (int32_t k = 0; k < past->reader_count; k++)
            if (past->readers[k] != access->id)
                take(self, past->readers[k], WF_WRITE_AFTER_READ, access->buffer, box);
    } else if (access->as == WF_AS_ITSELF) {
        add_reader(hazards, past, access->id);
    }
}

static bool overwrites(const wf_traced_access *access)
{
    return access->mode & WEFT_WRITE && !(access->mode & WF_TRACE_COMMUTES);
}

__attribute__((noinline)) static void
meet_parts(wf_hazards *hazards, const wf_traced_access *access, wf_hazard_taker *take, void *self)
{
    wf_traced_buffer *const buffer = access->buffer;
    const weft_box *const box = access->box ? access->box : &buffer->shape;
    if (access->as != WF_AS_A_COPY && !cut(hazards, buffer, box)) {
        overwrite(hazards, join(hazards, buffer, &buffer->shape), 0, false);
        hazards->lost++;
        return;
    }
    WF_FOR_PARTS (past, buffer, box) {
        weft_box shared = past->cell.box;
        wf_box_intersect(&shared, box);
        meet_part(hazards, access, past, &shared, take, self);
    }
    if (overwrites(access))
        overwrite(hazards, join(hazards, buffer, box), access->id, access->as == WF_AS_A_GROUP);
}

void wf_hazards_meet(wf_hazards *hazards, const wf_traced_access *access, wf_hazard_taker *take,
                     void *self)
{
    wf_past *const whole = access->buffer->whole;
    if (access->box || !whole) {
        meet_parts(hazards, access, take, self);
        return;
    }
    meet_part(hazards, access, whole, NULL, take, self);
    if (overwrites(access))
        overwrite(hazards, whole, access->id, access->as == WF_AS_A_GROUP);
}
