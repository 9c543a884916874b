/* Gives a submission its place in the order of its queue. All of this runs under the graph's lock.
 * The steps that every submission takes are inline, and the rest is in queue.c. */
#ifndef WF_PLAN_QUEUE_H
#define WF_PLAN_QUEUE_H

#include "graph/scope.h"
#include "plan/planner.h"
#include "util/error.h"

/* The list of the queue that a submission of the calling thread goes into. */
static inline wf_refs *wf_queue_list_for_caller(wf_queue *queue)
{
    if (!wf_inside_task())
        return &queue->pending;
    wf_count_submission_by_task();
    return &queue->nested;
}

/* Stands for the queue in a set. Queues may share a bit. */
static inline uint64_t wf_queue_bit(const wf_queue *queue)
{
    return UINT64_C(1) << wf_mix((uintptr_t)queue) % 64;
}

/* Starts to collect the loans of a submission: the boxes of wrapped memory that it uses. */
static inline void wf_queue_begin_loans(wf_queue *queue)
{
    if (WF_UNLIKELY(queue->planner->memory.loans.is_recording))
        wf_loans_begin(&queue->planner->memory.loans, &queue->loans);
}

/* Sets `planner->current.after` to one node that follows all the events of the policy. */
weft_status wf_queue_follow_policy(wf_queue *queue, const weft_policy *policy);

/* Comes before the first node of a submission. Sets the priority and the executor that its nodes
 * get, finds what they must follow, and makes room in `list`. The trace calls the nodes those of a
 * replay, unless the caller then sets another name. */
static inline weft_status wf_queue_begin_submission(wf_queue *queue, wf_refs *list,
                                                    int32_t priority, const weft_policy *policy)
{
    /* A relaxed load is enough, since no other data is published with the priority. */
    priority += atomic_load_explicit(&queue->priority, memory_order_relaxed);
    queue->planner->graph.priority =
        (int8_t)wf_clamp(priority, -WEFT_MAX_PRIORITY, WEFT_MAX_PRIORITY);
    queue->planner->graph.executor = (uint8_t)queue->choices.executor;
    WF_TRY(wf_graph_make_room(&queue->planner->graph, list));
    if (WF_UNLIKELY(list == &queue->nested))
        WF_TRY(wf_scope_reserve(&queue->planner->graph, wf_queue_bit(queue)));
    queue->planner->current.after = 0;
    wf_queue_begin_loans(queue);
    if (WF_UNLIKELY(policy))
        WF_TRY(wf_queue_follow_policy(queue, policy));
    if (WF_UNLIKELY(queue->planner->graph.trace))
        queue->planner->graph.planning = (wf_planning){
            "weft_replay", queue->barrier, queue->planner->current.after, queue->in_order};
    return WEFT_OK;
}

/* Ends the collection of loans, so that a wait for the event can give that memory back. */
static inline void wf_queue_end_loans(wf_queue *queue, wf_ref event, bool is_piece)
{
    wf_loans *const loans = &queue->planner->memory.loans;
    if (WF_UNLIKELY(loans->is_recording))
        wf_loans_end(loans, &queue->loans, event, queue->in_order && !is_piece);
}

/* Appends the event to the list, which must have room. On an in-order queue the event becomes the
 * barrier. */
static inline void wf_queue_append(wf_queue *queue, wf_refs *list, wf_ref event)
{
    wf_refs_put(list, event);
    if (WF_UNLIKELY(list == &queue->nested))
        wf_scope_add(&queue->planner->graph, event);
    if (queue->in_order && event)
        queue->barrier = event;
}

#endif
