/* Reading a subscript's text: its form, and whether it is affine. */
#ifndef WF_PLAN_SUBSCRIPT_H
#define WF_PLAN_SUBSCRIPT_H

#include <weft/detail/launch.h>

#include "util/basics.h"

/* An array's extents in the struct of arguments; its pitches follow. See WEFT_ARRAY_. */
static inline int64_t *wf_argument_extents(const void *args, const weft_parameter_ *parameter)
{
    return (int64_t *)((uintptr_t)args + parameter->offset + sizeof(void *));
}

typedef enum { WF_EXACT, WF_NEAR, WF_PERIODIC, WF_SPAN, WF_ALL } wf_form;

typedef struct {
    const weft_parameter_ *parameter;
    const char *text;
    wf_form form;
    bool is_stepped;      /* divides an index; still monotonic in each */
    bool mixes_indices;   /* has more than one */
    uint32_t indices;     /* a bit for each that it has */
    bool divides_by_name; /* so it must be read again with each launch's values */
    bool may_trap;        /* it has a divisor, or a call, that the text does not settle */
} wf_subscript;

/* Fills in what follows `text`. With `args`, divisors made of integer values are checked too. */
weft_status wf_subscript_read(wf_subscript *subscript, const weft_kernel_ *kernel,
                              const void *args);

/* These evaluate all subscripts, of which `suspect` may trap, or a team's scratch extents, and
 * refuse a division by zero. The range is not empty. */
weft_status wf_subscripts_try(const wf_subscript *suspect, const weft_kernel_ *kernel,
                              const void *args, const weft_box *range);
weft_status wf_scratch_try(const weft_kernel_ *kernel, const void *args);

/* As the user wrote it, for messages. */
typedef struct {
    char text[256];
} wf_subscript_words;

wf_subscript_words wf_subscript_describe(const wf_subscript *subscript);

#endif
