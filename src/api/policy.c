/* Priorities of queues, and the policies and counts of single submissions. */
#include "api/handles.h"

enum { FEWEST_THREADS = 32, MAX_THREADS = 1024, MAX_BLOCKS = 32 };

/* The policy that weft_with left for this thread's next submission. */
static _Thread_local struct {
    uint64_t tag; /* wf_queue_tag of the queue, or 0 if no policy is pending */
    weft_policy policy;
    bool drops_events; /* it replaced a policy with events for another queue, which are lost */
} pending;

/* The count that weft_up_to left for this thread's next launch. */
static _Thread_local struct {
    uint64_t tag;
    weft_buffer count;
    bool drops_another; /* it replaced one that no launch had used */
} limit;

static weft_status check_priority(int32_t priority)
{
    if (priority < -WEFT_MAX_PRIORITY || priority > WEFT_MAX_PRIORITY)
        return wf_invalid("the priority is %d, and must be from %d to %d", priority,
                          -WEFT_MAX_PRIORITY, WEFT_MAX_PRIORITY);
    return WEFT_OK;
}

weft_status weft_queue_set_priority(weft_queue *queue, int32_t priority)
{
    WF_TRY(wf_prefix_message(__func__, wf_queue_check(queue)));
    WF_TRY(wf_prefix_message(__func__, check_priority(priority)));
    atomic_store(&queue->core.priority, priority);
    return WEFT_OK;
}

uint64_t wf_queue_tag(weft_queue *queue)
{
    static _Atomic uint64_t last;
    uint64_t none = 0;
    if (!atomic_load(&queue->policy_tag))
        atomic_compare_exchange_strong(&queue->policy_tag, &none, ++last);
    return atomic_load(&queue->policy_tag);
}

weft_queue *weft_with(weft_queue *queue, weft_policy policy)
{
    if (!queue)
        return NULL;
    pending.drops_events =
        pending.tag && (pending.drops_events ||
                        (pending.policy.after_count && pending.tag != wf_queue_tag(queue)));
    pending.policy = policy;
    pending.tag = wf_queue_tag(queue);
    return queue;
}

weft_queue *weft_up_to(weft_queue *queue, weft_buffer count)
{
    if (!queue)
        return NULL;
    limit.drops_another = limit.tag != 0;
    limit.count = count;
    limit.tag = wf_queue_tag(queue);
    return queue;
}

static bool has_count(const weft_queue *queue)
{
    return limit.tag && limit.tag == atomic_load(&queue->policy_tag);
}

bool wf_count_take(const weft_queue *queue, weft_buffer *count)
{
    if (!queue || !has_count(queue) || limit.drops_another)
        return false;
    limit.tag = 0;
    *count = limit.count;
    return true;
}

static bool is_power_of_two_within(int32_t value, int32_t least, int32_t most)
{
    return value >= least && value <= most && !(value & (value - 1));
}

static weft_status check(const weft_policy *policy)
{
    const int32_t threads = policy->threads ? policy->threads : WF_BLOCK_THREADS;
    WF_TRY(check_priority(policy->priority));
    if (policy->after_count && !policy->after)
        return wf_invalid("its policy's events are NULL, but their count is %zu",
                          policy->after_count);
    if ((uint32_t)policy->schedule > WEFT_SCHEDULE_DYNAMIC)
        return wf_invalid("its policy's schedule is %d, which is no weft_schedule",
                          (int)policy->schedule);
    for (int32_t d = 0; d < WEFT_MAX_RANK; d++)
        if (policy->tile[d] < 0)
            return wf_invalid("extent %d of its policy's tile is negative", d);
    if (!is_power_of_two_within(threads, FEWEST_THREADS, MAX_THREADS))
        return wf_invalid("its policy has %d threads, which is no power of two from %d to %d",
                          threads, FEWEST_THREADS, MAX_THREADS);
    if (policy->columns && !is_power_of_two_within(policy->columns, 1, threads))
        return wf_invalid(
            "its policy has %d columns, which is no power of two up to its %d threads",
            policy->columns, threads);
    if (policy->min_blocks < 0 || policy->min_blocks > MAX_BLOCKS)
        return wf_invalid("its policy's min_blocks is %d, and must be from 0 to %d",
                          policy->min_blocks, MAX_BLOCKS);
    if (policy->cores < WEFT_ALL_CORES)
        return wf_invalid("its policy has %d cores: give a number, or WEFT_ALL_CORES",
                          policy->cores);
    return WEFT_OK;
}

weft_status wf_policy_take(const weft_queue *queue, const weft_policy **policy)
{
    const bool has_policy = pending.tag && pending.tag == atomic_load(&queue->policy_tag);
    pending.tag = has_policy ? 0 : pending.tag;
    if (has_count(queue)) {
        limit.tag = 0;
        return wf_invalid(
            "%s", limit.drops_another
                      ? "weft_up_to was called twice with no launch in between"
                      : "only a kernel, weft_compact and weft_partition can follow weft_up_to");
    }
    if (!has_policy)
        return WEFT_OK;
    if (pending.drops_events)
        return wf_invalid("its weft_with has replaced a policy with events for another queue: a "
                          "thread holds one policy, so submit right after each weft_with");
    *policy = &pending.policy;
    return check(*policy);
}
