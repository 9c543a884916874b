/* What the planner adds to a trace, under the graph's lock. The submitting thread pays for it,
 * so the functions that every task needs are inline. */
#ifndef WF_TRACE_PLANNED_H
#define WF_TRACE_PLANNED_H

#include "trace/records.h"

typedef struct {
    uint64_t node;
    wf_trace_role role;
    uint32_t submissions; /* the number of submissions that the node stands for */
    const char *name;     /* of a hold or a join; may be NULL */
    const uint64_t *preds;
    size_t pred_count;
    uint32_t data_count;     /* how many of the first `preds` are data edges, which carry failure */
    uint64_t barrier, event; /* the predecessors that its queue and its policy ask for */
    bool is_in_order;        /* whether its queue is in order */
} wf_trace_node;

/* A copy that Weft inserts. */
typedef struct {
    uint32_t buffer;
    const weft_box *box;
    /* Names of devices, which must outlive the trace. `from` is NULL for a fill with zeros. */
    const char *from, *to;
    const char *needed_by; /* NULL for an eviction */
} wf_trace_copy;

/* A buffer is identified by an index, which a later buffer may reuse. */
void wf_trace_add_buffer(wf_trace *trace, uint32_t index, const char *name, const weft_box *shape,
                         int64_t element_size);
void wf_trace_release_buffer(wf_trace *trace, uint32_t index);

/* Call these before the node is launched. */
void wf_trace_add_cost(wf_trace *trace, uint64_t node, uint32_t cost);
void wf_trace_add_copy(wf_trace *trace, uint64_t node, const wf_trace_copy *copy);

/* The slots of finished nodes may be reused only after this call. */
void wf_trace_sweep(wf_trace *trace);

enum { WF_PREDS_AT_ONCE = 1024 };
void wf_trace_add_more_preds(wf_trace *trace, uint64_t node, const uint64_t *preds, size_t count);

__attribute__((always_inline)) static inline void wf_trace_add_node(wf_trace *trace,
                                                                    wf_trace_node node)
{
    const size_t count = node.pred_count < WF_PREDS_AT_ONCE ? node.pred_count : WF_PREDS_AT_ONCE;
    const bool is_named = node.role != WF_TRACE_WORK;
    const size_t length = is_named ? wf_name_length(node.name) : 0;
    wf_record_node *const record =
        wf_record_begin(&trace->plan, WF_RECORD_NODE,
                        sizeof *record + count * sizeof(uint64_t) + length + is_named);
    if (!record)
        return;
    record->head.detail = (uint8_t)node.role;
    record->head.number = (uint32_t)count;
    record->node = node.node;
    record->barrier = node.barrier;
    record->event = node.event;
    record->submissions = node.submissions;
    record->data_count = node.data_count;
    record->is_in_order = node.is_in_order;
    for (size_t k = 0; k < count; k++)
        record->preds[k] = node.preds[k];
    if (is_named)
        wf_name_copy((char *)(record->preds + count), node.name, length);
    /* A submission must not seem to come before the wait or the range that it follows. */
    record->time = wf_quick_now(&trace->clock, atomic_load(&trace->marked));
    record->row = wf_trace_thread_row(trace);
    wf_record_publish(&trace->plan);
    if (WF_UNLIKELY(count < node.pred_count))
        wf_trace_add_more_preds(trace, node.node, node.preds + count, node.pred_count - count);
}

/* To record a node's uses, before it is launched: begin a record, put up to
 * WF_TRACE_USES_AT_ONCE uses, and end the record. This function returns NULL if the record is
 * dropped. */
static inline wf_record_words *wf_trace_begin_uses(wf_trace *trace, uint64_t node)
{
    enum { MAX_WORDS = WF_TRACE_USES_AT_ONCE * (1 + 2 * WEFT_MAX_RANK) };
    wf_record_words *const record =
        wf_record_begin(&trace->plan, WF_RECORD_USES, sizeof *record + MAX_WORDS * sizeof node);
    if (record)
        record->node = node;
    return record;
}

/* `box` is NULL for the whole buffer. Returns the next word. */
static inline uint64_t *wf_trace_put_use(uint64_t *word, uint32_t buffer, uint32_t mode,
                                         const weft_box *box)
{
    const uint32_t rank = box ? (uint32_t)box->rank : 0;
    *word++ = wf_use_word(buffer, rank, mode);
    for (uint32_t d = 0; d < rank; d++) {
        *word++ = (uint64_t)box->dim[d].lo;
        *word++ = (uint64_t)box->dim[d].hi;
    }
    return word;
}

static inline void wf_trace_end_uses(wf_trace *trace, wf_record_words *record, const uint64_t *end)
{
    record->head.number = (uint32_t)(end - record->words);
    wf_record_shorten(&trace->plan, &record->head,
                      (size_t)((const char *)end - (const char *)record));
    wf_record_publish(&trace->plan);
}

#endif
