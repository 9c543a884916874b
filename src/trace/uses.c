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
        if (known->box)
            wf_box_enclose(&entry->boxes.items[known->box - 1], box);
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
    if (!wf_list_reserve(&entry->facts, WF_JSON_NUMBER + 16 + (access->box ? WF_JSON_BOX : 0))) {
        writer->unwritten++;
        return;
    }
    char *at = entry->facts.items + entry->facts.count;
    at = entry->facts.count ? wf_json_raw(at, ",[") : wf_json_raw(at, ",\"uses\":[[");
    at = wf_json_buffer(at, access->buffer);
    const uint32_t mode = access->mode & WEFT_UPDATE;
    at = wf_json_bytes(at, modes[mode], sizeof *modes) - (mode == WEFT_UPDATE ? 1 : 2);
    if (access->box)
        at = wf_json_box(wf_json_raw(at, ","), access->box);
    *at++ = ']';
    entry->facts.count = (uint32_t)(at - entry->facts.items);
}

/* Returns the next use's words. Without a buffer, the access is to be passed over: after records
 * were dropped, its index may mean another one. */
static inline const uint64_t *read_use(const wf_trace_writer *writer, const uint64_t *word,
                                       wf_traced_access *access, weft_box *box)
{
    const int32_t rank = (int32_t)(*word >> 8 & 0xff);
    access->buffer = wf_buffer_at(writer, *word >> 16);
    access->mode = *word++ & 0xff;
    access->box = NULL;
    if (!rank)
        return word;
    box->rank = rank;
    for (int32_t d = 0; d < rank; d++, word += 2)
        box->dim[d] = (struct weft_interval){(int64_t)word[0], (int64_t)word[1]};
    const weft_box *const shape = access->buffer ? &access->buffer->shape : NULL;
    if (!shape || rank != shape->rank || wf_box_empty(box) || !wf_box_contains(shape, box))
        access->buffer = NULL;
    else if (!wf_box_equal(box, shape))
        access->box = box;
    return word;
}

/* Many buffers do not fit in the cache, and this way their misses overlap. */
static void prefetch_buffers(const wf_trace_writer *writer, const wf_record_words *record)
{
    for (uint64_t k = 0; k < record->head.number; k += 1 + 2 * (record->words[k] >> 8 & 0xff)) {
        const wf_traced_buffer *const buffer = wf_buffer_at(writer, record->words[k] >> 16);
        if (buffer)
            __builtin_prefetch(buffer->whole);
    }
}

/* Writes go last, or a read of the same box would miss its writer. */
void wf_take_uses(wf_trace_writer *writer, const wf_record_words *record)
{
    wf_entry *const entry = wf_entry_of(writer, record->node);
    if (!entry)
        return;
    prefetch_buffers(writer, record);
    listener to = {writer, entry};
    wf_hazard_taker *const take = entry->is_pending ? add_hazard : ignore_hazard;
    wf_traced_access access = {.id = entry->now.id,
                               .as = entry->role == WF_TRACE_GROUP_JOIN ? WF_AS_A_GROUP
                                                                        : WF_AS_ITSELF};
    weft_box box;
    const uint64_t *writes[WF_TRACE_USES_AT_ONCE];
    size_t write_count = 0;
    for (const uint64_t *word = record->words; word < record->words + record->head.number;) {
        writes[write_count] = word;
        word = read_use(writer, word, &access, &box);
        if (!access.buffer)
            continue;
        if (entry->is_pending && access.as == WF_AS_ITSELF)
            note_use(writer, entry, &access);
        if (access.mode == WEFT_WRITE)
            write_count++;
        else
            wf_hazards_meet(&writer->hazards, &access, take, &to);
    }
    for (size_t k = 0; k < write_count; k++) {
        read_use(writer, writes[k], &access, &box);
        wf_hazards_meet(&writer->hazards, &access, take, &to);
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
