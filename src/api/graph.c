#include <stdlib.h>

#include "api/handles.h"

weft_status weft_record_begin(weft_queue *queue)
{
    WF_TRY(wf_blame(__func__, wf_queue_check(queue)));
    if (atomic_exchange(&queue->is_recording, true))
        return wf_invalid("%s: the queue is already recording", __func__);
    return WEFT_OK;
}

/* Under the lock. */
static weft_status end(weft_context *context, weft_queue *queue, weft_graph *graph)
{
    if (!atomic_exchange(&queue->is_recording, false))
        return wf_invalid("the queue is not recording");
    const weft_status status = graph ? wf_cause_tell(queue->recording_refusal) : wf_no_memory();
    queue->recording_refusal = NULL;
    if (status != WEFT_OK) {
        wf_recording_free(&queue->recording);
        return status;
    }
    *graph = (weft_graph){queue->context_id, {0}, context->graphs, &context->graphs};
    wf_recording_append(&graph->recording, &queue->recording);
    if (graph->next)
        graph->next->link = &graph->next;
    context->graphs = graph;
    return WEFT_OK;
}

weft_graph *weft_record_end(weft_queue *queue)
{
    if (wf_blame(__func__, wf_queue_check(queue)) != WEFT_OK)
        return wf_null_handle(WF_GRAPH_HANDLE, NULL);
    weft_context *const context = wf_context_with_id(queue->context_id);
    weft_graph *const graph = malloc(sizeof *graph);
    wf_graph_lock(&context->planner.graph);
    const weft_status status = end(context, queue, graph);
    wf_graph_unlock(&context->planner.graph);
    if (wf_blame(__func__, status) == WEFT_OK)
        return graph;
    free(graph);
    return wf_null_handle(WF_GRAPH_HANDLE, context);
}

void weft_graph_destroy(weft_graph *graph)
{
    weft_context *const context = graph ? wf_context_with_id(graph->context_id) : NULL;
    if (!context)
        return;
    wf_graph_lock(&context->planner.graph);
    *graph->link = graph->next;
    if (graph->next)
        graph->next->link = graph->link;
    wf_graph_unlock(&context->planner.graph);
    wf_recording_free(&graph->recording);
    free(graph);
}
