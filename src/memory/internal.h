/* What the memory layer's own files share. */
#ifndef WF_MEMORY_INTERNAL_H
#define WF_MEMORY_INTERNAL_H

#include "memory/fragment.h"
#include "memory/memory.h"

/* host.c: the host memory of created buffers. */
weft_status wf_host_window_make(wf_buffer *buffer, const weft_box *first_use);
wf_free_op wf_host_window_freeing(const wf_buffer *buffer);

/* transfer.c. Makes the box current in the window. With `only`, just the parts that are current
 * there. Without, no fragment may cross the box's border. */
weft_status wf_fetch(wf_memory *memory, wf_buffer *buffer, const weft_box *box, wf_window *window,
                     const wf_window *only);
weft_status wf_poison(wf_memory *memory, wf_buffer *buffer, wf_window *window);

/* window.c. Adds the window's users to its block's; after that it can be freed. */
weft_status wf_window_note_users(wf_memory *memory, wf_buffer *buffer, wf_window *window);
void wf_window_free(wf_memory *memory, wf_buffer *buffer, wf_window *window);

#endif
