/* Priorities of queues, and the policies of single submissions. */
#include <string.h>

#include "api/handles.h"

/* What weft_with left for the thread's next submission. */
static _Thread_local struct {
    const weft_queue *queue;
    weft_policy policy;
    bool is_too_new;
} pending;

static weft_status check_priority(int32_t priority)
{
    if (priority < -WEFT_MAX_PRIORITY || priority > WEFT_MAX_PRIORITY)
        return wf_invalid("the priority is %d, and must be from %d to %d", priority,
                          -WEFT_MAX_PRIORITY, WEFT_MAX_PRIORITY);
    return WEFT_OK;
}

weft_status weft_queue_set_priority(weft_queue *queue, int32_t priority)
{
    WF_TRY(wf_blame(__func__, wf_queue_check(queue)));
    WF_TRY(wf_blame(__func__, check_priority(priority)));
    atomic_store(&queue->lane.priority, priority);
    return WEFT_OK;
}

weft_queue *weft_with_sized(weft_queue *queue, const weft_policy *policy, size_t size)
{
    if (!queue)
        return NULL;
    pending.queue = queue;
    pending.policy = (weft_policy){0};
    pending.is_too_new = size > sizeof pending.policy;
    if (policy && !pending.is_too_new)
        memcpy(&pending.policy, policy, size);
    atomic_store_explicit(&queue->has_policies, true, memory_order_relaxed);
    return queue;
}

weft_status wf_policy_take(const weft_queue *queue, int32_t *priority)
{
    if (pending.queue != queue)
        return WEFT_OK;
    pending.queue = NULL;
    if (pending.is_too_new)
        return wf_invalid(
            "its policy was built with the headers of a newer Weft than this library");
    *priority = pending.policy.priority;
    return check_priority(*priority);
}
