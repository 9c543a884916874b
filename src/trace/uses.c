/* Records the boxes that operations and copies use, and the hazards that follow from them. */
#include <stdio.h>

#include "trace/json.h"
#include "trace/writer.h"

enum { LOOK_BACK = 16, COPY_WORDS = 512 /* bytes for its keys and devices */ };

typedef struct {
    wf_trace_writer *writer;
    wf_entry *entry;
    wf_traced_buffer *buffer;
} hazard_target;

typedef struct {
    wf_traced_buffer *buffer;
    const weft_box *box; /* NULL for the whole buffer */
    uint32_t mode;
} use;

/* The parts of one box are visited one after another, so a short look back merges most repeated
 * hazards. */
static bool widens_a_known_one(wf_entry *entry, const wf_dependency *found, const weft_box *box)
{
    const int64_t first = wf_max(entry->edge_count, (int64_t)entry->after.count - LOOK_BACK);
    for (int64_t k = first; k < entry->after.count; k++) {
        wf_dependency *const known = &entry->after.items[k];
        if (known->from != found->from || known->buffer != found->buffer ||
            known->cause != found->cause)
            continue;
        if (known->box)
            wf_box_enclose(&entry->boxes.items[known->box - 1], box);
        return true;
    }
    return false;
}

WF_INLINE void add_hazard(void *self, int64_t from, wf_trace_cause cause, const weft_box *box)
{
    const hazard_target *const to = self;
    wf_entry *const entry = to->entry;
    wf_dependency found = {from, to->buffer, 0, (uint8_t)cause};
    if (box && widens_a_known_one(entry, &found, box))
        return;
    if (!wf_list_reserve(&entry->after, 1) || (box && !wf_list_reserve(&entry->boxes, 1))) {
        to->writer->hazards.lost++;
        return;
    }
    if (box) {
        entry->boxes.items[entry->boxes.count++] = *box;
        found.box = entry->boxes.count;
    }
    to->buffer->holders++;
    entry->after.items[entry->after.count++] = found;
}

static void ignore_hazard(void *self, int64_t from, wf_trace_cause cause, const weft_box *box)
{
    (void)self, (void)from, (void)cause, (void)box;
}

static int64_t add_join(void *self, const uint64_t *ids, uint32_t count, bool are_writers)
{
    const hazard_target *const to = self;
    char name[WF_LONGEST_NAME + 16];
    (void)snprintf(name, sizeof name, "%s of %s", are_writers ? "writers" : "readers",
                   to->buffer->name);
    return wf_write_hazard_join(to->writer, to->entry, name, ids, count);
}

WF_INLINE void note_uses(wf_trace_writer *writer, wf_entry *entry, const use *uses, size_t count,
                         bool has_boxes)
{
    static const char modes[][8] = {
        [WEFT_READ] = ",\"r\"", [WEFT_WRITE] = ",\"w\"", [WEFT_UPDATE] = ",\"rw\""};
    size_t room = count * WF_JSON_NUMBER + 16;
    for (size_t k = 0; k < count && has_boxes; k++)
        room += uses[k].box ? (size_t)uses[k].box->rank * 2 * WF_JSON_NUMBER : 0;
    if (!wf_list_reserve(&entry->facts, room)) {
        writer->unwritten++;
        return;
    }
    char *const first = entry->facts.items;
    char *at = first + entry->facts.count;
    for (const use *each = uses; each < uses + count; each++) {
        at = at > first ? wf_json_raw(at, ",[") : wf_json_raw(at, ",\"uses\":[[");
        at = wf_json_buffer(at, each->buffer);
        const uint32_t mode = each->mode & WEFT_UPDATE;
        memcpy(at, modes[mode], sizeof *modes);
        at += mode == WEFT_UPDATE ? 5 : 4;
        if (has_boxes && each->box)
            at = wf_json_box(wf_json_raw(at, ","), each->box);
        *at++ = ']';
    }
    entry->facts.count = (uint32_t)(at - first);
}

WF_INLINE void find_hazards(wf_trace_writer *writer, wf_entry *entry, const use *one, bool is_plain)
{
    hazard_target to = {writer, entry, one->buffer};
    const bool is_group = !is_plain && entry->role == WF_TRACE_GROUP_JOIN;
    const wf_traced_access access = {entry->now.id, one->mode,
                                     is_group ? WF_AS_A_GROUP : WF_AS_ITSELF};
    wf_hazard_callback *const take = is_plain || entry->is_pending ? add_hazard : ignore_hazard;
    if (is_plain || (!one->box && one->buffer->whole))
        wf_hazards_access_all(&writer->hazards, one->buffer, access, take, &to);
    else
        wf_hazards_access_box(&writer->hazards, one->buffer, access,
                              one->box ? one->box : &one->buffer->shape, take, add_join, &to);
}

/* Most operations are plain: they are pending, are not a group, and use whole buffers that have
 * one part. Inlining gives them a copy of this function without the other cases. Writes are
 * handled last, or a read of the same box would miss its writer. */
WF_INLINE void take_all(wf_trace_writer *writer, wf_entry *entry, const use *uses, size_t count,
                        bool is_plain)
{
    if (is_plain || (entry->is_pending && entry->role != WF_TRACE_GROUP_JOIN))
        note_uses(writer, entry, uses, count, !is_plain);
    bool has_writes = false;
    for (const use *each = uses; each < uses + count; each++) {
        if (each->mode == WEFT_WRITE)
            has_writes = true;
        else
            find_hazards(writer, entry, each, is_plain);
    }
    for (const use *each = uses; has_writes && each < uses + count; each++)
        if (each->mode == WEFT_WRITE)
            find_hazards(writer, entry, each, is_plain);
}

/* Clears `buffer` if the box does not fit it, so that the use is skipped. After records were
 * dropped, an index may refer to a different buffer. */
static void read_box(use *one, int32_t rank, const uint64_t *word, weft_box *box)
{
    box->rank = rank;
    for (int32_t d = 0; d < rank; d++, word += 2)
        box->dim[d] = (struct weft_interval){(int64_t)word[0], (int64_t)word[1]};
    const weft_box *const shape = one->buffer ? &one->buffer->shape : NULL;
    if (!shape || rank != shape->rank || wf_box_empty(box) || !wf_box_contains(shape, box))
        one->buffer = NULL;
    else if (!wf_box_equal(box, shape))
        one->box = box;
}

void wf_take_uses(wf_trace_writer *writer, const wf_record_words *record)
{
    wf_entry *const entry = wf_entry_of(writer, record->node);
    if (!entry)
        return;
    use uses[WF_TRACE_USES_AT_ONCE], *next = uses;
    weft_box boxes[WF_TRACE_USES_AT_ONCE];
    bool is_plain = entry->is_pending && entry->role != WF_TRACE_GROUP_JOIN;
    for (const uint64_t *word = record->words, *const end = word + record->head.number; word < end;
         word++) {
        *next = (use){wf_buffer_at(writer, *word >> 16), NULL, *word & 0xff};
        const int32_t rank = (int32_t)(*word >> 8 & 0xff);
        if (rank) {
            read_box(next, rank, word + 1, &boxes[next - uses]);
            word += (ptrdiff_t)2 * rank;
            is_plain &= !next->box;
        }
        if (!next->buffer)
            continue;
        /* With many buffers the histories do not fit in the cache. Prefetching makes their
         * misses overlap. */
        const wf_part_history *const whole = next++->buffer->whole;
        __builtin_prefetch(whole);
        is_plain &= whole != NULL;
    }
    if (is_plain)
        take_all(writer, entry, uses, (size_t)(next - uses), true);
    else
        take_all(writer, entry, uses, (size_t)(next - uses), false);
}

void wf_take_copy(wf_trace_writer *writer, const wf_record_copy *record)
{
    wf_entry *const entry = wf_entry_of(writer, record->node);
    wf_traced_buffer *const buffer = wf_buffer_at(writer, record->head.number);
    const size_t length = strlen(record->needed_by);
    if (!entry || !buffer || buffer->shape.rank != record->box.rank)
        return;
    entry->now.is_copy = true;
    wf_hazards_access_box(&writer->hazards, buffer,
                          (wf_traced_access){entry->now.id, WEFT_READ, WF_AS_A_COPY}, &record->box,
                          add_hazard, add_join, &(hazard_target){writer, entry, buffer});
    if (!wf_list_reserve(&entry->facts, WF_JSON_BOX + WF_JSON_STRING(length) + COPY_WORDS)) {
        writer->unwritten++;
        return;
    }
    char *at = wf_json_buffer(wf_json_raw(entry->facts.items, ",\"buffer\":"), buffer);
    at = wf_json_box(wf_json_raw(at, ",\"box\":"), &record->box);
    if (record->from)
        at = wf_json_string(wf_json_raw(at, ",\"from\":"), record->from, strlen(record->from));
    at = wf_json_string(wf_json_raw(at, ",\"to\":"), record->to, strlen(record->to));
    at = record->head.detail
             ? wf_json_raw(at, ",\"evicted\":true")
             : wf_json_string(wf_json_raw(at, ",\"for\":"), record->needed_by, length);
    entry->facts.count = (uint32_t)(at - entry->facts.items);
}
