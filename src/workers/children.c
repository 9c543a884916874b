/* Children: the ready work that a running task has submitted. Each worker lists the children of its
 * own tasks, oldest first. The worker takes the newest, so that a recursion goes depth first and
 * needs little memory. A thief takes the oldest, which is likely to be the largest. */
#include <string.h>

#include "workers/state.h"

/* These two need the list's lock. */

static void note_if_empty(wf_child_list *list)
{
    if (list->first < list->end)
        return;
    list->first = list->end = 0;
    atomic_store_explicit(&list->filled, false, memory_order_relaxed);
}

static wf_work *remove_at(wf_child_list *list, uint32_t place)
{
    wf_work *const work = list->entries[place].work;
    if (place == list->first) {
        list->first++;
    } else {
        list->end--;
        for (uint32_t k = place; k < list->end; k++)
            list->entries[k] = list->entries[k + 1];
    }
    note_if_empty(list);
    return work;
}

void wf_pool_push_child(wf_pool *pool, int32_t worker, wf_work *work, const void *parent)
{
    wf_worker *const self = &pool->workers[worker];
    wf_child_list *const list = &self->children;
    wf_raw_lock_take(&list->lock);
    if (WF_UNLIKELY(list->end == WF_MAX_CHILDREN) && list->first >= WF_MAX_CHILDREN / 4) {
        list->end -= list->first;
        memmove(list->entries, list->entries + list->first, list->end * sizeof *list->entries);
        list->first = 0;
    }
    const bool fits = list->end < WF_MAX_CHILDREN;
    if (fits)
        list->entries[list->end++] = (wf_child){work, parent};
    if (fits && !atomic_load_explicit(&list->filled, memory_order_relaxed))
        atomic_store(&list->filled, true);
    wf_raw_lock_drop(&list->lock);
    if (WF_UNLIKELY(!fits))
        wf_ready_push(&self->ready, work);
    /* A task that forks is not tiny, whatever it was the last time. */
    if (WF_UNLIKELY(atomic_load_explicit(&self->searching, memory_order_relaxed)))
        wf_worker_stop_searching(self);
    else
        wf_pool_notify(pool);
}

bool wf_pool_take_back(wf_pool *pool, int32_t worker, const wf_work *work)
{
    wf_child_list *const list = &pool->workers[worker].children;
    if (!atomic_load_explicit(&list->filled, memory_order_relaxed))
        return false;
    wf_raw_lock_take(&list->lock);
    uint32_t end = list->end;
    while (end > list->first && list->entries[end - 1].work != work)
        end--;
    const bool is_there = end > list->first;
    if (is_there)
        remove_at(list, end - 1);
    wf_raw_lock_drop(&list->lock);
    return is_there;
}

wf_work_list wf_pool_take_all_back(wf_pool *pool, int32_t worker, const void *parent)
{
    wf_child_list *const list = &pool->workers[worker].children;
    wf_work_list taken = {0};
    if (!atomic_load_explicit(&list->filled, memory_order_relaxed))
        return taken;
    wf_raw_lock_take(&list->lock);
    uint32_t kept = list->first;
    for (uint32_t k = list->first; k < list->end; k++) {
        if (list->entries[k].parent == parent)
            wf_work_push(&taken, list->entries[k].work);
        else
            list->entries[kept++] = list->entries[k];
    }
    list->end = kept;
    note_if_empty(list);
    wf_raw_lock_drop(&list->lock);
    return taken;
}

bool wf_pool_has_children(const wf_pool *pool, int32_t worker)
{
    return atomic_load_explicit(&pool->workers[worker].children.filled, memory_order_relaxed);
}

wf_work *wf_children_take(wf_child_list *list, bool is_thief)
{
    if (!atomic_load_explicit(&list->filled, memory_order_relaxed))
        return NULL;
    if (!is_thief)
        wf_raw_lock_take(&list->lock);
    else if (!wf_raw_lock_try(&list->lock))
        return NULL;
    wf_work *const work =
        list->first < list->end ? remove_at(list, is_thief ? list->first : list->end - 1) : NULL;
    wf_raw_lock_drop(&list->lock);
    return work;
}
