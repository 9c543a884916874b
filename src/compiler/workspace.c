#include "compiler/workspace.h"

#include <string.h>

weft_status wf_workspace_run(wf_workspace *workspace, void (*run)(void *), void *argument)
{
    jmp_buf exit;
    jmp_buf *const outer = workspace->exit;
    workspace->exit = &exit;
    if (!setjmp(exit)) {
        run(argument);
        workspace->status = WEFT_OK;
    }
    workspace->exit = outer;
    return workspace->status;
}

void wf_workspace_fail(wf_workspace *workspace, weft_status status)
{
    workspace->status = status;
    longjmp(*workspace->exit, 1);
}

void *wf_workspace_take(wf_workspace *workspace, size_t size, size_t alignment)
{
    void *const memory = wf_arena_take(workspace->arena, size, alignment);
    if (!memory)
        wf_workspace_fail(workspace, WEFT_ERR_NO_MEMORY);
    return memory;
}

void *wf_workspace_grow(wf_workspace *workspace, void *items, size_t count, size_t item_size)
{
    enum { FIRST_CAPACITY = 4 };
    if (count && (count < FIRST_CAPACITY || count & (count - 1)))
        return items;
    void *const larger =
        wf_workspace_take(workspace, (count ? 2 * count : FIRST_CAPACITY) * item_size, 16);
    return count ? memcpy(larger, items, count * item_size) : larger;
}
