/* Subscripts: what one iteration touches along one dimension of an array. Each is either declared
 * by the kernel, or derived from its body in place of a WEFT_ALL. */
#ifndef WF_KERNEL_SUBSCRIPT_H
#define WF_KERNEL_SUBSCRIPT_H

#include "compiler/analysis/summary.h"

/* Returns an array's extents in the struct of arguments. Its pitches follow them: see
 * WEFT_ARRAY_ARGUMENT_. */
static inline int64_t *wf_argument_extents(const void *args, const weft_parameter_ *parameter)
{
    return (int64_t *)((uintptr_t)args + parameter->offset + sizeof(void *));
}

/* Subscripts are compared with memcmp, so the struct has no padding. */
typedef struct {
    const weft_parameter_ *parameter;
    const char *text;
    wf_form form;
    uint32_t indices; /* a bit for each index that it uses */
    /* 0 if it is declared. Else its numbers are this many bytes into the launch's arguments. */
    uint32_t derived_at;
    bool is_stepped;    /* it divides an index, as i / 2 does, but is monotonic in each index */
    bool mixes_indices; /* it uses more than one index */
    bool is_index;      /* it is exact, and just one of the indices */
    bool is_readable;   /* generated code can evaluate it */
} wf_subscript;

/* The numbers of a derived subscript, with the meaning that they have in wf_derived. They differ
 * from launch to launch, so they follow the values and arrays in the struct of arguments. */
typedef struct {
    int64_t least, greatest, divisor, slope[];
} wf_derived_numbers;

/* Refuses a subscript that is not affine. */
weft_status wf_subscript_declare(wf_subscript *subscript, const weft_kernel_ *kernel,
                                 const wf_body_summary *summary, const wf_array *array, uint32_t d);

/* Refuses arguments with which a subscript or an extent of scratch memory would divide by zero. */
weft_status wf_check_divisions(const weft_kernel_ *kernel, const wf_body_summary *summary,
                               const void *args);

/* A subscript as the user wrote it, for messages. */
typedef struct {
    char text[256];
} wf_subscript_text;

wf_subscript_text wf_subscript_describe(const wf_subscript *subscript);

#endif
