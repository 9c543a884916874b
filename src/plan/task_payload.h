/* Writes the payload of a task's node: a wf_task_op, then the views, the name and the arguments.
 * The general and the fast path share this code. It needs no lock. */
#ifndef WF_PLAN_TASK_PAYLOAD_H
#define WF_PLAN_TASK_PAYLOAD_H

#include <string.h>

#include "memory/buffer.h"

typedef struct {
    size_t size, alignment, args_at;
    const char *name;
    size_t name_size;
} wf_task_layout;

static inline const char *wf_name_or_default(const char *name)
{
    return name ? name : "unnamed";
}

static inline wf_task_layout wf_payload_lay_out(size_t view_words, const char *name,
                                                size_t name_size, size_t args_size)
{
    const size_t alignment = wf_args_alignment(args_size);
    const size_t args_at =
        wf_align(sizeof(wf_task_op) + view_words * sizeof(int64_t) + name_size, alignment);
    return (wf_task_layout){args_at + args_size, alignment, args_at, name, name_size};
}

/* Call these three in order, the second once for each view. Pass on the pointer that each
 * returns. */

static inline int64_t *wf_payload_begin(wf_task_op *task, const wf_task_layout *layout,
                                        weft_body *body, size_t view_count)
{
    task->body = body;
    task->args_at = layout->size > layout->args_at ? layout->args_at : 0;
    task->view_count = (uint32_t)view_count;
    task->cores = 1;
    return task->views;
}

static inline int64_t *wf_payload_add_view(int64_t *words, const void *address, int64_t head,
                                           const weft_box *box, const wf_allocation *allocation)
{
    const int32_t rank = wf_view_rank(head);
    memcpy(words++, (const void *)&address, sizeof address);
    *words++ = head;
    for (int32_t d = 1; d < rank; d++) {
        *words++ = wf_box_extent(box, d);
        *words++ = allocation->stride[d - 1];
    }
    return words;
}

static inline void wf_payload_end(wf_task_op *task, const wf_task_layout *layout, int64_t *words,
                                  const void *args)
{
    wf_copy_few((char *)words, layout->name, layout->name_size);
    wf_copy_few((char *)task + layout->args_at, args, layout->size - layout->args_at);
}

#endif
