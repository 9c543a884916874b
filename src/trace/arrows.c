/* Flow events, which viewers such as Perfetto draw as arrows. They repeat an operation's
 * dependencies, and take three times as much room as its own event. So after the first
 * FREE_ARROWS, only operations that last WORTH_ARROWS or longer get them. */
#include "trace/json.h"
#include "trace/writer.h"
#include "util/clock.h"

enum { FREE_ARROWS = 20000, MAX_OF_ONE = 64, MAX_WAITING = 4096, TRIES = 3 };
#define WORTH_ARROWS (20 * WF_MICROSECOND)

static char *add_end(char *at, const char *phase, const wf_anchor *anchor, int64_t id,
                     wf_trace_cause cause)
{
    static const char *const names[] = {[WF_READ_AFTER_WRITE] = "read after write",
                                        [WF_WRITE_AFTER_READ] = "write after read",
                                        [WF_WRITE_AFTER_WRITE] = "write after write",
                                        [WF_AFTER_COPY] = "after a copy",
                                        [WF_AFTER_QUEUE] = "queue order",
                                        [WF_AFTER_EVENT] = "after an event",
                                        [WF_AFTER_MEMORY] = "memory used again",
                                        [WF_AFTER_GATE] = "after a gate",
                                        [WF_AFTER_JOIN] = "after a join"};
    at = wf_json_number(wf_json_raw(at, ",\n{\"pid\":1,\"tid\":"), anchor->row);
    at = wf_json_microseconds(wf_json_raw(wf_json_raw(at, phase), ",\"ts\":"), anchor->time);
    at = wf_json_number(wf_json_raw(at, ",\"id\":"), id);
    at = wf_json_raw(wf_json_raw(at, ",\"cat\":\"dependency\",\"name\":\""), names[cause]);
    return wf_json_raw(at, "\"");
}

/* Returns false if the source operation has not been seen to run yet. */
static bool draw(wf_trace_writer *writer, const wf_arrow *arrow)
{
    const wf_dependency *const after = &arrow->dependency;
    const wf_anchor *const source = &writer->anchors[after->from % WF_ANCHORS];
    if (source->id != after->from)
        return false;
    const int64_t id = ++writer->arrow_count;
    char *at =
        wf_json_raw(add_end(writer->file.at, ",\"ph\":\"s\"", source, id, after->cause), "}");
    at = add_end(at, ",\"ph\":\"f\",\"bp\":\"e\"", &arrow->target, id, after->cause);
    if (after->buffer) {
        const char *const name = after->buffer->name;
        at = wf_json_string(wf_json_raw(at, ",\"args\":{\"buffer\":"), name, strlen(name));
        at = wf_json_raw(wf_json_box(wf_json_raw(at, ",\"box\":"), &arrow->box), "}");
    }
    wf_file_advance(&writer->file, wf_json_raw(at, "}"));
    return true;
}

void wf_arrows_draw(wf_trace_writer *writer, const wf_entry *entry, wf_anchor start, int64_t end)
{
    /* A viewer attaches an arrow to the event that contains its end, so the anchor lies just
     * inside the operation. */
    const wf_anchor last = {start.id, wf_max(end - 1, start.time), start.row};
    wf_anchor *const anchor = &writer->anchors[start.id % WF_ANCHORS];
    if (entry->is_pending || (anchor->id == last.id && anchor->time < last.time))
        *anchor = last;
    if (writer->arrow_count >= FREE_ARROWS && end - start.time < WORTH_ARROWS)
        return;
    for (int64_t k = wf_max((int64_t)entry->after.count - MAX_OF_ONE, 0); k < entry->after.count;
         k++) {
        const wf_dependency *const after = &entry->after.items[k];
        if (after->from < 0)
            continue;
        wf_arrow arrow = {.dependency = *after, .target = start};
        if (after->buffer)
            arrow.box = after->box ? entry->boxes.items[after->box - 1] : after->buffer->shape;
        if (draw(writer, &arrow) || writer->arrows.count == MAX_WAITING ||
            !wf_list_reserve(&writer->arrows, 1))
            continue;
        if (after->buffer)
            after->buffer->holders++;
        writer->arrows.items[writer->arrows.count++] = arrow;
    }
}

/* Rows are read one after another, so an arrow's source may be seen a little later than its
 * target. */
void wf_arrows_retry(wf_trace_writer *writer, bool is_last_try)
{
    uint32_t kept = 0;
    for (uint32_t k = 0; k < writer->arrows.count; k++) {
        wf_arrow *const arrow = &writer->arrows.items[k];
        if (draw(writer, arrow) || is_last_try || ++arrow->tries == TRIES)
            wf_traced_buffer_unref(arrow->dependency.buffer);
        else
            writer->arrows.items[kept++] = *arrow;
    }
    writer->arrows.count = kept;
}
