/* A unit of work, which is embedded in its owner, and a first-in, first-out list of such units. */
#ifndef WF_WORKERS_WORK_H
#define WF_WORKERS_WORK_H

#include "util/basics.h"

typedef struct wf_work {
    struct wf_work *next; /* work is on one list at a time */
} wf_work;

/* A zeroed list is empty. */
typedef struct {
    wf_work *first, *last;
} wf_work_list;

static inline void wf_work_push(wf_work_list *list, wf_work *work)
{
    work->next = NULL;
    if (list->first)
        list->last->next = work;
    else
        list->first = work;
    list->last = work;
}

static inline wf_work *wf_work_pop(wf_work_list *list)
{
    wf_work *const work = list->first;
    if (work)
        list->first = work->next;
    return work;
}

/* Moves all work in `front` to the start of `list`. */
static inline void wf_work_prepend(wf_work_list *list, wf_work_list *front)
{
    if (!front->first)
        return;
    front->last->next = list->first;
    if (!list->first)
        list->last = front->last;
    list->first = front->first;
    front->first = NULL;
}

#endif
