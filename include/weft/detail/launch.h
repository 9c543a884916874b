/* What WEFT_KERNEL tells the library. Not for direct use, but programs carry it compiled in: fields
 * are only ever appended. */
#ifndef WEFT_DETAIL_LAUNCH_H
#define WEFT_DETAIL_LAUNCH_H

#include <weft/buffer.h>

enum {
    WEFT_ROLE_VALUE_,
    WEFT_ROLE_IN_,
    WEFT_ROLE_OUT_,
    WEFT_ROLE_INOUT_,
    WEFT_ROLE_SUM_,
    WEFT_ROLE_MIN_,
    WEFT_ROLE_MAX_,
    WEFT_ROLE_REDUCE_,
};

enum { WEFT_MAX_SCRATCH = 48 * 1024 };

/* The arguments of a launch are one struct, with a member for each parameter. A value is itself.
 * A reduction is a pointer to its partial results. An array is this, where `base` is the address of
 * element [0]...[0] and pitch[d] is the allocated extent of dimension d > 0. */
#define WEFT_ARRAY_(rank)                                                                          \
    struct {                                                                                       \
        void *base;                                                                                \
        int64_t extent[rank], pitch[rank];                                                         \
    }

typedef struct weft_parameter_ {
    const char *name;
    weft_type type;
    uint32_t role, rank;
    size_t offset; /* in the struct of arguments */
    /* For WEFT_ROLE_REDUCE_, two other texts: the identity, and how weft_a_ and weft_b_ combine. */
    const char *subscript[WEFT_MAX_RANK];
    void (*start)(void *value); /* these two only for that role */
    void (*combine)(void *into, const void *from);
} weft_parameter_;

/* A subscript's two operands at one index: (index, 0), (centre, radius) or (lo, hi). */
typedef struct weft_reach_ {
    int64_t first, second;
} weft_reach_;

static inline weft_reach_ weft_between_(int64_t first, int64_t second)
{
    const weft_reach_ reach = {first, second};
    return reach;
}

static inline weft_reach_ weft_near_(int64_t centre, int64_t radius)
{
    return weft_between_(centre, radius);
}

static inline weft_reach_ weft_periodic_(int64_t centre, int64_t radius)
{
    return weft_between_(centre, radius);
}

static inline weft_reach_ weft_all_(void)
{
    return weft_between_(0, 0);
}

static inline weft_reach_ weft_exact_(int64_t index)
{
    return weft_between_(index, 0);
}

static inline weft_reach_ weft_same_(weft_reach_ reach)
{
    return reach;
}

/* Evaluates every subscript of every array, in order, at one index. */
typedef void weft_reach_function_(const void *args, const int64_t *index, weft_reach_ *out);

/* A reduction keeps this many partials side by side, so that it vectorises in a fixed order. */
enum { WEFT_LANES_ = 64 };

/* Each array of a team's scratch memory starts at a multiple of its alignment, and of this. */
enum { WEFT_SCRATCH_GRAIN_ = 16 };

static inline double weft_scratch_end_(double start, double alignment, double bytes)
{
    const double grain =
        alignment > (int)WEFT_SCRATCH_GRAIN_ ? alignment : (int)WEFT_SCRATCH_GRAIN_;
    return (start < 1e18 ? (double)(int64_t)((start + grain - 1) / grain) * grain : start) + bytes;
}

static inline double weft_scratch_extent_(double extent)
{
    return extent >= 1 ? extent : __builtin_nan("");
}

/* Runs the body over a box that is not empty. lanes[k] holds the k-th reduction's partials. */
typedef void weft_loop_function_(const void *args, const weft_box *box, void *const *lanes);

/* Steps all indices but the last; returns 0 after the box's last row. */
static inline __attribute__((always_inline)) int weft_next_row_(int64_t *at, const weft_box *box,
                                                                int rank)
{
    for (int d = rank - 2; d >= 0; d--) {
        if (++at[d] < box->dim[d].hi)
            return 1;
        at[d] = box->dim[d].lo;
    }
    return 0;
}

enum { WEFT_ISA_BASE_, WEFT_ISA_AVX2_, WEFT_ISA_AVX512_, WEFT_ISA_COUNT_ };

typedef struct weft_common_ {
    const char *text;
    int32_t order;
    struct weft_common_ *next;
} weft_common_;

typedef struct weft_kernel_ {
    size_t size, parameter_size; /* of this struct and of weft_parameter_ */
    const char *name, *body;
    const char *index[WEFT_MAX_RANK];
    uint32_t rank, parameter_count;
    const weft_parameter_ *parameters;
    size_t args_size, args_alignment;
    weft_common_ *const *common;
    weft_reach_function_ *reach;
    weft_loop_function_ *loop[WEFT_ISA_COUNT_];
    void **state; /* the library's, once it has read the above */
    /* NULL unless it is a team kernel. Gives the bytes, or NaN for an extent below 1. */
    double (*scratch)(const void *args);
    const char *scratch_text; /* the declarations, for a GPU */
} weft_kernel_;

/* `args` has the values filled in, and is scratch space for the rest. `buffers` has one entry for
 * each parameter that is no value. */
WEFT_API weft_event weft_launch_kernel(weft_queue *queue, const weft_kernel_ *kernel,
                                       const weft_box *range, void *args,
                                       const weft_buffer *buffers);

#endif
