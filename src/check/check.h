/* The option `check`: dry runs that hold a kernel's body against its subscripts, and a compile that
 * holds its text against a GPU. Neither may be called under the graph's lock. */
#ifndef WF_CHECK_CHECK_H
#define WF_CHECK_CHECK_H

#include "device/op.h"
#include "util/options.h"

/* An array parameter of a launch. Boxes count from the corner of its slice. */
typedef struct {
    const weft_parameter_ *parameter;
    size_t pitches_at;          /* in the struct of arguments */
    uint32_t first_subscript;   /* among all of the kernel's */
    uint32_t owner;             /* itself, or the written array that is the same memory */
    uint8_t spans, alls, wraps; /* a bit for each WEFT_SPAN, WEFT_ALL and WEFT_PERIODIC */
    bool is_written;
    bool is_promised; /* each iteration must write all that it names */
    bool is_dropped;  /* promised, and without old contents */
    weft_box shape;
    weft_box footprint;            /* past the shape's end where it wraps round */
    const char *data;              /* element [0]...[0] on the host; NULL if nothing is read */
    int64_t stride[WEFT_MAX_RANK]; /* in elements */
} wf_checked_array;

typedef struct {
    wf_check_op op;
    const weft_kernel_ *kernel;
    const void *args; /* with the values and the extents */
    weft_box range;   /* not empty */
    uint32_t array_count;
    wf_checked_array arrays[];
} wf_checked_launch;

/* The `run` of a wf_checked_launch. It changes no buffer. */
weft_status wf_check_launch(const wf_check_op *op);

/* The outcome of compiling a kernel, for each vendor: NULL at first, then "" or a complaint. */
typedef struct {
    _Atomic(const char *) of[WF_HIP - WF_CUDA + 1];
} wf_portability;

/* Asks each vendor's compiler that is there, except that of `exempt`. */
weft_status wf_check_portable(const weft_kernel_ *kernel, wf_cache cache, wf_device_kind exempt,
                              wf_portability *known);

#endif
