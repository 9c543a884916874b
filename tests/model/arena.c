#include <stdarg.h>

#include "../support/probe/probe.h"
#include "model.h"

enum { TEXT_BYTES = 512 };

typedef struct block {
    struct block *next;
    max_align_t data[];
} block;

static _Thread_local block *blocks;

void *arena_alloc(size_t bytes)
{
    block *const added = unwatched_calloc(sizeof *added + bytes);
    if (!added)
        abort();
    added->next = blocks;
    blocks = added;
    return added->data;
}

const char *text_of(const char *format, ...)
{
    char *const text = arena_alloc(TEXT_BYTES);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, TEXT_BYTES, format, arguments);
    va_end(arguments);
    return text;
}

void arena_free(void)
{
    while (blocks) {
        block *const next = blocks->next;
        free(blocks);
        blocks = next;
    }
}

uint64_t setting(const char *variable, uint64_t otherwise)
{
    const char *const text = getenv(variable);
    if (!text)
        return otherwise;
    char *end;
    const uint64_t value = strtoull(text, &end, 10);
    check_true(SITE(text_of("%s being a number", variable)), end != text && !*end);
    return value;
}
