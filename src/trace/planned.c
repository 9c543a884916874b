/* The planner's records. The submitter pays for these, so they are short. */
#include "trace/records.h"
#include "util/clock.h"

enum { PREDS_AT_ONCE = 1024 };

void wf_trace_add_buffer(wf_trace *trace, uint32_t index, const char *name, const weft_box *shape,
                         int64_t element_size)
{
    const size_t length = wf_name_length(name);
    wf_record_buffer *const record =
        wf_record_begin(&trace->plan, WF_RECORD_BUFFER, sizeof *record + length + 1);
    if (!record)
        return;
    record->head.number = index;
    record->shape = *shape;
    record->element_size = element_size;
    wf_name_copy(record->name, name, length);
    wf_record_publish(&trace->plan);
}

static void add_head(wf_trace *trace, wf_record_type type, uint32_t number)
{
    wf_record_head *const head = wf_record_begin(&trace->plan, (uint8_t)type, sizeof *head);
    if (!head)
        return;
    head->number = number;
    wf_record_publish(&trace->plan);
}

void wf_trace_release_buffer(wf_trace *trace, uint32_t index)
{
    add_head(trace, WF_RECORD_RELEASE, index);
}

void wf_trace_sweep(wf_trace *trace)
{
    add_head(trace, WF_RECORD_SWEEP, 0);
}

static wf_record_words *begin_words(wf_trace *trace, wf_record_type type, uint64_t node,
                                    size_t count)
{
    wf_record_words *const record =
        wf_record_begin(&trace->plan, (uint8_t)type, sizeof *record + count * sizeof(uint64_t));
    if (record) {
        record->head.number = (uint32_t)count;
        record->node = node;
    }
    return record;
}

static void add_more_preds(wf_trace *trace, const wf_trace_node *node)
{
    for (size_t done = PREDS_AT_ONCE; done < node->pred_count; done += PREDS_AT_ONCE) {
        const size_t count = (size_t)wf_min((int64_t)(node->pred_count - done), PREDS_AT_ONCE);
        wf_record_words *const record = begin_words(trace, WF_RECORD_MORE_PREDS, node->node, count);
        if (!record)
            return;
        memcpy(record->words, node->preds + done, count * sizeof(uint64_t));
        wf_record_publish(&trace->plan);
    }
}

void wf_trace_add_node(wf_trace *trace, const wf_trace_node *node)
{
    const size_t count = (size_t)wf_min((int64_t)node->pred_count, PREDS_AT_ONCE);
    const bool is_named = node->role != WF_TRACE_WORK;
    const size_t length = is_named ? wf_name_length(node->name) : 0;
    wf_record_node *const record =
        wf_record_begin(&trace->plan, WF_RECORD_NODE,
                        sizeof *record + count * sizeof(uint64_t) + length + is_named);
    if (!record)
        return;
    record->head.detail = (uint8_t)node->role;
    record->head.number = (uint32_t)count;
    record->node = node->node;
    record->time = wf_now();
    record->barrier = node->barrier;
    record->event = node->event;
    record->row = wf_trace_thread_row(trace);
    record->submissions = node->submissions & INT32_MAX;
    record->is_in_order = node->is_in_order;
    for (size_t k = 0; k < count; k++)
        record->preds[k] = node->preds[k];
    if (is_named)
        wf_name_copy((char *)(record->preds + count), node->name, length);
    wf_record_publish(&trace->plan);
    add_more_preds(trace, node);
}

void wf_trace_add_uses(wf_trace *trace, uint64_t node, const wf_trace_use *uses, size_t count)
{
    size_t words = count;
    for (size_t k = 0; k < count; k++)
        words += uses[k].box ? 2 * (size_t)uses[k].box->rank : 0;
    wf_record_words *const record = begin_words(trace, WF_RECORD_USES, node, words);
    if (!record)
        return;
    uint64_t *word = record->words;
    for (const wf_trace_use *use = uses; use < uses + count; use++) {
        const uint32_t rank = use->box ? (uint32_t)use->box->rank : 0;
        *word++ = wf_use_word(use->buffer, rank, use->mode);
        for (uint32_t d = 0; d < rank; d++) {
            *word++ = (uint64_t)use->box->dim[d].lo;
            *word++ = (uint64_t)use->box->dim[d].hi;
        }
    }
    wf_record_publish(&trace->plan);
}

void wf_trace_add_copy(wf_trace *trace, uint64_t node, const wf_trace_copy *copy)
{
    const size_t length = wf_name_length(copy->needed_by);
    wf_record_copy *const record =
        wf_record_begin(&trace->plan, WF_RECORD_COPY, sizeof *record + length + 1);
    if (!record)
        return;
    record->head.detail = !copy->needed_by;
    record->head.number = copy->buffer;
    record->node = node;
    record->box = *copy->box;
    record->from = copy->from;
    record->to = copy->to;
    wf_name_copy(record->needed_by, copy->needed_by, length);
    wf_record_publish(&trace->plan);
}
