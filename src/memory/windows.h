/* A buffer's windows other than `host`. They are in a list, newest first; and once they are many,
 * in a tree of their boxes too. All under the graph's lock. */
#ifndef WF_MEMORY_WINDOWS_H
#define WF_MEMORY_WINDOWS_H

#include "memory/buffer.h"

/* The window has its buffer and box. Neither can fail: without memory the list has to do. */
void wf_windows_add(wf_window *window);
void wf_windows_remove(wf_window *window);

wf_window *wf_windows_search(const wf_buffer *buffer, const wf_window *after, const weft_box *box);

/* At least those that overlap the box. NULL ends the walk. Removing others does not disturb it. */
static inline wf_window *wf_windows_first(const wf_buffer *buffer, const weft_box *box)
{
    return WF_RARELY(buffer->window_tree) ? wf_windows_search(buffer, NULL, box) : buffer->windows;
}

static inline wf_window *wf_windows_next(const wf_window *window, const weft_box *box)
{
    return WF_RARELY(window->leaf) ? wf_windows_search(window->buffer, window, box) : window->next;
}

#endif
