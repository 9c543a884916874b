/* The values that a dry run puts where a body must not look. Each is a word of 8 bytes, repeated.
 */
#ifndef WF_CHECK_POISON_H
#define WF_CHECK_POISON_H

#include <string.h>

#include "util/basics.h"

/* What surrounds an iteration's box. WF_REAL is the launch's own input where there is some. */
typedef enum { WF_PLAIN, WF_HIGH, WF_REAL } wf_surround;

uint64_t wf_surround_poison(const weft_type *type, wf_surround surround);

/* One of two stand-ins for the old contents of what must be written. */
uint64_t wf_blank_poison(const weft_type *type, bool is_second);

/* Whether it is a struct, a union or the like, whose bytes need not all be written. */
static inline bool wf_is_compound(const weft_type *type)
{
    return type->kind_ == WEFT_KIND_OTHER_ || type->size > sizeof(uint64_t);
}

static inline void wf_poison_fill(char *to, size_t bytes, uint64_t poison)
{
    size_t at = 0;
    for (; at + sizeof poison <= bytes; at += sizeof poison)
        memcpy(to + at, &poison, sizeof poison);
    for (size_t k = 0; at + k < bytes; k++)
        to[at + k] = ((const char *)&poison)[k];
}

/* The number of leading bytes that are as wf_poison_fill leaves them. */
static inline size_t wf_poison_length(const char *from, size_t bytes, uint64_t poison)
{
    size_t at = 0;
    while (at + sizeof poison <= bytes && memcmp(from + at, &poison, sizeof poison) == 0)
        at += sizeof poison;
    while (at < bytes && from[at] == ((const char *)&poison)[at % sizeof poison])
        at++;
    return at;
}

#endif
