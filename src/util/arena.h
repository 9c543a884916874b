/* Memory for many small objects that are all freed together. A zeroed arena is empty. glibc's
 * obstacks would not do, because they cannot return an error when memory runs out. */
#ifndef WF_UTIL_ARENA_H
#define WF_UTIL_ARENA_H

#include <stdalign.h>

#include "util/basics.h"

typedef struct {
    struct wf_arena_block *newest;
    size_t used, size; /* bytes of the newest block */
} wf_arena;

/* Returns zeroed bytes, or NULL with the thread's message set. `alignment` is a power of two. */
void *wf_arena_take(wf_arena *arena, size_t size, size_t alignment);
void *wf_arena_copy(wf_arena *arena, const void *bytes, size_t size, size_t alignment);
const char *wf_arena_string(wf_arena *arena, const char *string);
void wf_arena_free(wf_arena *arena);

/* Frees all that was taken, but keeps the newest block for later use. */
void wf_arena_clear(wf_arena *arena);

#define WF_TAKE(arena, T, count)                                                                   \
    ((T *)wf_arena_take(arena, (size_t)(count) * sizeof(T), alignof(T)))

/* Turns the result of one of these functions into a status. */
static inline weft_status wf_check_allocated(const void *memory)
{
    return memory ? WEFT_OK : WEFT_ERR_NO_MEMORY;
}

#endif
