/* One run of the parser or of an analysis: its memory, and its way out after an error.
 *
 * Both are deep recursions whose only resource is an arena. So an error jumps straight back to
 * wf_workspace_run, and no function in between has a status to check. */
#ifndef WF_COMPILER_WORKSPACE_H
#define WF_COMPILER_WORKSPACE_H

#include <setjmp.h>

#include "util/arena.h"

typedef struct {
    wf_arena *arena;
    jmp_buf *exit;
    weft_status status;
} wf_workspace;

/* Calls `run`, and returns WEFT_OK or the status with which it failed. Runs may nest. */
weft_status wf_workspace_run(wf_workspace *workspace, void (*run)(void *), void *argument);

/* Leaves the innermost run. The thread's message must be set. */
_Noreturn void wf_workspace_fail(wf_workspace *workspace, weft_status status);

/* Zeroed memory from the arena. It never gives NULL. */
void *wf_workspace_take(wf_workspace *workspace, size_t size, size_t alignment);

#define WF_NEW(workspace, T, count)                                                                \
    ((T *)wf_workspace_take(workspace, (size_t)(count) * sizeof(T), alignof(T)))

/* Makes room for one more item at the end of a list that has `count`, and gives the list. Its
 * capacity is the next power of two, so it needs no member of its own. */
void *wf_workspace_grow(wf_workspace *workspace, void *items, size_t count, size_t item_size);

#endif
