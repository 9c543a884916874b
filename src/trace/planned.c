#include "trace/planned.h"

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

void wf_trace_add_more_preds(wf_trace *trace, uint64_t node, const uint64_t *preds, size_t count)
{
    for (size_t done = 0; done < count; done += WF_PREDS_AT_ONCE) {
        const size_t some = (size_t)wf_min((int64_t)(count - done), WF_PREDS_AT_ONCE);
        wf_record_words *const record = wf_record_begin(&trace->plan, WF_RECORD_MORE_PREDS,
                                                        sizeof *record + some * sizeof *preds);
        if (!record)
            return;
        record->head.number = (uint32_t)some;
        record->node = node;
        memcpy(record->words, preds + done, some * sizeof *preds);
        wf_record_publish(&trace->plan);
    }
}

void wf_trace_add_cost(wf_trace *trace, uint64_t node, uint32_t cost)
{
    wf_record_words *const record = wf_record_begin(&trace->plan, WF_RECORD_COST, sizeof *record);
    if (!record)
        return;
    record->head.number = cost;
    record->node = node;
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
