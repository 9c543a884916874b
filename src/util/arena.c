#include "util/arena.h"

#include <stdlib.h>
#include <string.h>

#include "util/error.h"

enum { SMALLEST_BLOCK = 4096, LARGEST_USUAL_BLOCK = 1 << 20 };

struct wf_arena_block {
    struct wf_arena_block *older;
};

void *wf_arena_take(wf_arena *arena, size_t size, size_t alignment)
{
    if (arena->used + alignment + size > arena->size) {
        const size_t wanted = sizeof *arena->newest + alignment + size;
        const size_t usual =
            (size_t)wf_clamp(2 * (int64_t)arena->size, SMALLEST_BLOCK, LARGEST_USUAL_BLOCK);
        const size_t bytes = wanted > usual ? wanted : usual;
        struct wf_arena_block *const block = calloc(1, bytes);
        if (!block) {
            (void)wf_no_memory();
            return NULL;
        }
        block->older = arena->newest;
        *arena = (wf_arena){block, sizeof *block, bytes};
    }
    const uintptr_t start = (uintptr_t)arena->newest;
    const size_t at = wf_align(start + arena->used, alignment) - start;
    arena->used = at + size;
    return (char *)arena->newest + at;
}

void *wf_arena_copy(wf_arena *arena, const void *bytes, size_t size, size_t alignment)
{
    void *const copy = wf_arena_take(arena, size, alignment);
    return copy && size ? memcpy(copy, bytes, size) : copy;
}

const char *wf_arena_string(wf_arena *arena, const char *string)
{
    return wf_arena_copy(arena, string, strlen(string) + 1, 1);
}

void wf_arena_free(wf_arena *arena)
{
    while (arena->newest) {
        struct wf_arena_block *const block = arena->newest;
        arena->newest = block->older;
        free(block);
    }
    *arena = (wf_arena){0};
}

void wf_arena_clear(wf_arena *arena)
{
    if (!arena->newest)
        return;
    wf_arena_free(&(wf_arena){.newest = arena->newest->older});
    memset(arena->newest, 0, arena->used);
    arena->used = sizeof *arena->newest;
}
