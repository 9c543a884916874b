#include "trace/hazards.h"

#include <stdlib.h>
#include <string.h>

#include "trace/json.h"

enum { MOST_PARTS = 1 << 17 }; /* about 32 MiB */

static wf_past *past_of(wf_cell *cell)
{
    return cell ? WF_CONTAINER(cell, wf_past, cell) : NULL;
}

#define WF_FOR_PARTS(past, buffer, box)                                                            \
    for (wf_past *past = past_of(wf_map_first(&(buffer)->parts, box)); past;                       \
         past = past_of(wf_map_next(&past->cell, box)))

static void free_cell(wf_cell *cell)
{
    free(past_of(cell));
}

static void free_parts(wf_hazards *hazards, wf_traced_buffer *buffer)
{
    if (buffer->whole)
        wf_past_drop_readers(hazards, buffer->whole);
    else
        WF_FOR_PARTS (past, buffer, &buffer->shape)
            wf_past_drop_readers(hazards, past);
    hazards->parts -= (int64_t)buffer->parts.count - 1;
    wf_map_free(&buffer->parts, free_cell);
}

wf_traced_buffer *wf_traced_buffer_new(int64_t id, const char *name, const weft_box *shape)
{
    wf_traced_buffer *const buffer = malloc(sizeof *buffer + strlen(name) + 1);
    wf_past *const whole = wf_past_new();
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
    wf_past *const upper = hazards->parts < MOST_PARTS ? wf_past_new() : NULL;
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
        wf_past_add_reader(hazards, upper, past->readers[k]);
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
        wf_past_drop_readers(hazards, gone);
        free(gone);
        hazards->parts--;
    }
    buffer->whole = buffer->parts.count == 1 ? kept : NULL;
    return kept;
}

void wf_hazards_meet_box(wf_hazards *hazards, wf_traced_buffer *buffer, wf_traced_access access,
                         const weft_box *box, wf_hazard_taker *take, void *self)
{
    if (access.as != WF_AS_A_COPY && !cut(hazards, buffer, box)) {
        wf_past_overwrite(hazards, join(hazards, buffer, &buffer->shape), 0, false);
        hazards->lost++;
        return;
    }
    WF_FOR_PARTS (past, buffer, box) {
        weft_box shared = past->cell.box;
        wf_box_intersect(&shared, box);
        wf_past_meet(hazards, past, access, &shared, take, self);
    }
    if (wf_access_overwrites(access))
        wf_past_overwrite(hazards, join(hazards, buffer, box), access.id,
                          access.as == WF_AS_A_GROUP);
}
