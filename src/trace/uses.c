/* What operations and copies touch, and the hazards that follow from it. */
#include "trace/json.h"
#include "trace/writer.h"

enum { LOOK_BACK = 16, COPY_WORDS = 512 /* bytes for its keys and devices */ };

typedef struct {
    wf_trace_writer *writer;
    wf_entry *entry;
} listener;

/* Parts of one box come one after the other, so a short look back joins most repeats. */
static bool widens_a_known_one(wf_entry *entry, const wf_dependency *found, const weft_box *box)
{
    const int64_t first = wf_max(entry->edge_count, (int64_t)entry->after.count - LOOK_BACK);
    for (int64_t k = first; k < entry->after.count; k++) {
        wf_dependency *const known = &entry->after.items[k];
        if (known->from != found->from || known->buffer != found->buffer ||
            known->cause != found->cause)
            continue;
        if (known->box && box)
            wf_box_enclose(&entry->boxes.items[known->box - 1], box);
        else
            known->box = 0;
        return true;
    }
    return false;
}

static void add_hazard(void *self, int64_t from, wf_trace_cause cause, wf_traced_buffer *buffer,
                       const weft_box *box)
{
    const listener *const to = self;
    wf_entry *const entry = to->entry;
    wf_dependency found = {from, buffer, 0, (uint8_t)cause};
    if (widens_a_known_one(entry, &found, box))
        return;
    if (!wf_list_reserve(&entry->after, 1) || (box && !wf_list_reserve(&entry->boxes, 1))) {
        to->writer->hazards.lost++;
        return;
    }
    if (box) {
        entry->boxes.items[entry->boxes.count++] = *box;
        found.box = entry->boxes.count;
    }
    buffer->holders++;
    entry->after.items[entry->after.count++] = found;
}

static void ignore_hazard(void *self, int64_t from, wf_trace_cause cause, wf_traced_buffer *buffer,
                          const weft_box *box)
{
    (void)self, (void)from, (void)cause, (void)buffer, (void)box;
}

static void note_use(wf_trace_writer *writer, wf_entry *entry, const wf_traced_access *access)
{
    static const char modes[][sizeof ",\"rw\""] = {
        [WEFT_READ] = ",\"r\"", [WEFT_WRITE] = ",\"w\"", [WEFT_UPDATE] = ",\"rw\""};
    if (!wf_list_reserve(&entry->facts, 2 * WF_JSON_NUMBER + (access->box ? WF_JSON_BOX : 0))) {
        writer->unwritten++;
        return;
    }
    char *at = entry->facts.items + entry->facts.count;
    at = entry->facts.count ? wf_json_raw(at, ",[") : wf_json_raw(at, ",\"uses\":[[");
    at = wf_json_number(at, access->buffer->id);
    const uint32_t mode = access->mode & WEFT_UPDATE;
    at = wf_json_bytes(at, modes[mode], sizeof *modes) - (mode == WEFT_UPDATE ? 1 : 2);
    if (access->box)
        at = wf_json_box(wf_json_raw(at, ","), access->box);
    *at++ = ']';
    entry->facts.count = (uint32_t)(at - entry->facts.items);
}

/* Reads go first, or one that follows the node's own write of the box would miss its writer. */
void wf_take_uses(wf_trace_writer *writer, const wf_record_words *record)
{
    wf_entry *const entry = wf_entry_of(writer, record->node);
    listener to = {writer, entry};
    bool has_writes = false;
    for (int32_t pass = 0; entry && pass <= has_writes; pass++) {
        for (const uint64_t *word = record->words; word < record->words + record->head.number;) {
            weft_box box;
            box.rank = (int32_t)(*word >> 8 & 0xff);
            wf_traced_access access = {
                entry->now.id, wf_buffer_at(writer, *word >> 16), NULL, *word & 0xff,
                entry->role == WF_TRACE_GROUP_JOIN ? WF_AS_A_GROUP : WF_AS_ITSELF};
            word++;
            for (int32_t d = 0; d < box.rank; d++, word += 2)
                box.dim[d] = (struct weft_interval){(int64_t)word[0], (int64_t)word[1]};
            /* After records were dropped, the index may mean another buffer. */
            if (!access.buffer || wf_box_empty(box.rank ? &box : &access.buffer->shape) ||
                (box.rank && (box.rank != access.buffer->shape.rank ||
                              !wf_box_contains(&access.buffer->shape, &box))))
                continue;
            access.box = box.rank && !wf_box_equal(&box, &access.buffer->shape) ? &box : NULL;
            has_writes |= access.mode == WEFT_WRITE;
            if (!pass && entry->is_pending && access.as == WF_AS_ITSELF)
                note_use(writer, entry, &access);
            if (pass == (access.mode == WEFT_WRITE))
                wf_hazards_meet(&writer->hazards, &access,
                                entry->is_pending ? add_hazard : ignore_hazard, &to);
        }
    }
}

void wf_take_copy(wf_trace_writer *writer, const wf_record_copy *record)
{
    wf_entry *const entry = wf_entry_of(writer, record->node);
    wf_traced_buffer *const buffer = wf_buffer_at(writer, record->head.number);
    const size_t length = strlen(record->needed_by);
    if (!entry || !buffer || buffer->shape.rank != record->box.rank)
        return;
    entry->now.is_copy = true;
    const wf_traced_access access = {entry->now.id, buffer, &record->box, WEFT_READ, WF_AS_A_COPY};
    wf_hazards_meet(&writer->hazards, &access, add_hazard, &(listener){writer, entry});
    if (!wf_list_reserve(&entry->facts, WF_JSON_BOX + WF_JSON_STRING(length) + COPY_WORDS)) {
        writer->unwritten++;
        return;
    }
    char *at = wf_json_number(wf_json_raw(entry->facts.items, ",\"buffer\":"), buffer->id);
    at = wf_json_box(wf_json_raw(at, ",\"box\":"), &record->box);
    if (record->from)
        at = wf_json_string(wf_json_raw(at, ",\"from\":"), record->from, strlen(record->from));
    at = wf_json_string(wf_json_raw(at, ",\"to\":"), record->to, strlen(record->to));
    at = record->head.detail
             ? wf_json_raw(at, ",\"evicted\":true")
             : wf_json_string(wf_json_raw(at, ",\"for\":"), record->needed_by, length);
    entry->facts.count = (uint32_t)(at - entry->facts.items);
}
