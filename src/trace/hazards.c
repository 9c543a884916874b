#include "trace/hazards.h"

#include <stdlib.h>
#include <string.h>

#include "region/summary.h"
#include "trace/json.h"

enum { MAX_PARTS = 1 << 17 }; /* about 32 MiB */

static wf_part_history *history_of(wf_cell *cell)
{
    return cell ? WF_CONTAINER(cell, wf_part_history, cell) : NULL;
}

#define WF_FOR_PARTS(history, buffer, box)                                                         \
    for (wf_part_history *history = history_of(wf_map_first(&(buffer)->parts, box)); history;      \
         history = history_of(wf_map_next(&history->cell, box)))

static void free_cell(wf_cell *cell)
{
    free(history_of(cell));
}

static void free_parts(wf_hazards *hazards, wf_traced_buffer *buffer)
{
    if (buffer->whole)
        wf_part_history_drop_readers(hazards, buffer->whole);
    else
        WF_FOR_PARTS (history, buffer, &buffer->shape)
            wf_part_history_drop_readers(hazards, history);
    hazards->parts -= (int64_t)buffer->parts.count - 1;
    wf_map_free(&buffer->parts, free_cell);
}

wf_traced_buffer *wf_traced_buffer_new(int64_t id, const char *name, const weft_box *shape)
{
    wf_traced_buffer *const buffer = malloc(sizeof *buffer + strlen(name) + 1);
    wf_part_history *const whole = wf_part_history_new();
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
    wf_traced_buffer_unref(buffer);
}

/* One access to a buffer. */
typedef struct {
    wf_summariser summariser;
    wf_hazards *hazards;
    wf_traced_buffer *buffer;
    int64_t id;
    wf_hazard_joiner *join;
    void *self;
} visit;

static visit *visit_of(wf_summariser *summariser)
{
    return WF_CONTAINER(summariser, visit, summariser);
}

static bool find_writer(wf_summariser *summariser, wf_cell *cell, bool is_hot, uint64_t *writer)
{
    (void)summariser;
    const wf_part_history *const history = history_of(cell);
    *writer = (uint64_t)history->writer;
    return !history->writer_is_forgotten &&
           (is_hot || history->reader_count >= WF_READS_TO_SUMMARISE);
}

/* The operation that makes the access stays outside the join. It may go on to write what it has
 * read, and would then depend on itself. */
static weft_status join_operations(wf_summariser *summariser, uint64_t *ids, uint32_t *count,
                                   bool are_writers)
{
    const visit *const by = visit_of(summariser);
    uint32_t kept = 0;
    for (uint32_t k = 0; k < *count; k++)
        if (ids[k] != (uint64_t)by->id)
            ids[kept++] = ids[k];
    const bool had_itself = kept < *count;
    if (kept > 1) {
        ids[0] = (uint64_t)by->join(by->self, ids, kept, are_writers);
        kept = 1;
    }
    if (had_itself)
        ids[kept++] = (uint64_t)by->id;
    *count = kept;
    return WEFT_OK;
}

static weft_status add_reader(wf_summariser *summariser, wf_cell *cell, uint64_t reader)
{
    wf_part_history_add_reader(visit_of(summariser)->hazards, history_of(cell), (int64_t)reader);
    return WEFT_OK;
}

/* This cannot fail, since none of the callbacks above can. */
static void expand(visit *by, const weft_box *box)
{
    (void)wf_summaries_expand(&by->summariser, box);
}

static void join_readers(visit *by, wf_part_history *history)
{
    uint32_t count = (uint32_t)history->reader_count;
    (void)join_operations(&by->summariser, (uint64_t *)history->readers, &count, false);
    history->reader_count = (int32_t)count;
}

/* Returns the upper part, or NULL if memory or the limit on parts runs out. */
static wf_part_history *split(visit *by, wf_part_history *history, int32_t d, int64_t at)
{
    wf_hazards *const hazards = by->hazards;
    wf_traced_buffer *const buffer = by->buffer;
    expand(by, &history->cell.box);
    if (history->reader_count > WF_MAX_COPIED_READERS)
        join_readers(by, history);
    wf_part_history *const upper = hazards->parts < MAX_PARTS ? wf_part_history_new() : NULL;
    if (!upper || wf_map_split(&buffer->parts, &history->cell, d, at, &upper->cell) != WEFT_OK) {
        free(upper);
        return NULL;
    }
    hazards->parts++;
    buffer->whole = NULL;
    upper->writer = history->writer;
    upper->writer_is_group = history->writer_is_group;
    upper->writer_is_forgotten = history->writer_is_forgotten;
    upper->forgotten_readers = history->forgotten_readers;
    for (int32_t k = 0; k < history->reader_count; k++)
        wf_part_history_add_reader(hazards, upper, history->readers[k]);
    return upper;
}

static bool cut(visit *by, const weft_box *box)
{
    WF_FOR_COVER(cell, &by->buffer->parts, box)
    {
        if (cell->height)
            continue;
        wf_part_history *history = history_of(cell);
        for (int32_t d = 0; d < box->rank; d++) {
            if (history->cell.box.dim[d].lo < box->dim[d].lo &&
                !(history = split(by, history, d, box->dim[d].lo)))
                return false;
            if (history->cell.box.dim[d].hi > box->dim[d].hi &&
                !split(by, history, d, box->dim[d].hi))
                return false;
        }
        cell = &history->cell;
    }
    return true;
}

/* Merges all parts inside the box into one, and returns it. No part may cross the box's border. */
static wf_part_history *merge(wf_hazards *hazards, wf_traced_buffer *buffer, const weft_box *box)
{
    wf_part_history *const kept = history_of(wf_map_first(&buffer->parts, box));
    for (wf_part_history *gone = history_of(wf_map_next(&kept->cell, box)), *next = NULL; gone;
         gone = next) {
        next = history_of(wf_map_next(&gone->cell, box));
        wf_map_absorb(&buffer->parts, &kept->cell, &gone->cell);
        wf_part_history_drop_readers(hazards, gone);
        free(gone);
        hazards->parts--;
    }
    buffer->whole = buffer->parts.count == 1 ? kept : NULL;
    return kept;
}

/* Only a read reaches a summary, since a write expands the summaries first. */
static void access_summary(visit *by, wf_cell *branch, wf_traced_access access,
                           wf_hazard_callback *take)
{
    const int64_t writers = (int64_t)*wf_summary_writers(branch, NULL);
    if (writers)
        take(by->self, writers, WF_READ_AFTER_WRITE, &branch->box);
    if (access.as != WF_AS_ITSELF)
        return;
    (void)wf_summary_make_room(&by->summariser, branch->summary);
    wf_summary_add_reader(branch->summary, (uint64_t)access.id);
}

static void access_parts(visit *by, wf_traced_access access, const weft_box *box,
                         wf_hazard_callback *take)
{
    wf_hazards *const hazards = by->hazards;
    wf_traced_buffer *const buffer = by->buffer;
    if (access.mode & WEFT_WRITE)
        expand(by, box);
    else /* Without memory for summaries, the parts are visited one by one. */
        (void)wf_summaries_build(&by->summariser, box);
    if (access.as != WF_AS_A_COPY && !cut(by, box)) {
        expand(by, &buffer->shape);
        wf_part_history_overwrite(hazards, merge(hazards, buffer, &buffer->shape), 0, false);
        hazards->lost++;
        return;
    }
    WF_FOR_COVER(cell, &buffer->parts, box)
    {
        weft_box shared = cell->box;
        wf_box_intersect(&shared, box);
        if (cell->height)
            access_summary(by, cell, access, take);
        else
            wf_part_history_access(hazards, history_of(cell), access, &shared, take, by->self);
    }
    if (wf_access_overwrites(access))
        wf_part_history_overwrite(hazards, merge(hazards, buffer, box), access.id,
                                  access.as == WF_AS_A_GROUP);
}

void wf_hazards_access_box(wf_hazards *hazards, wf_traced_buffer *buffer, wf_traced_access access,
                           const weft_box *box, wf_hazard_callback *take, wf_hazard_joiner *join,
                           void *self)
{
    /* Most boxes are a tile that is exactly one part. */
    wf_part_history *const first = history_of(wf_map_first(&buffer->parts, box));
    if (first && !buffer->parts.summary_count && wf_box_equal(&first->cell.box, box)) {
        wf_part_history_access(hazards, first, access, box, take, self);
        if (wf_access_overwrites(access))
            wf_part_history_overwrite(hazards, first, access.id, access.as == WF_AS_A_GROUP);
        return;
    }
    visit by = {.summariser = {.map = &buffer->parts,
                               .size = sizeof(wf_summary),
                               .find_writer = find_writer,
                               .join = join_operations,
                               .add_reader = add_reader},
                .hazards = hazards,
                .buffer = buffer,
                .id = access.id,
                .join = join,
                .self = self};
    if (first)
        access_parts(&by, access, box, take);
}
