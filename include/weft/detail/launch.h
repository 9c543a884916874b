/* The description of a kernel that WEFT_KERNEL passes to the library. Not for direct use. Programs
 * have these structs compiled in, so they are part of the library's binary interface. */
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

/* The arguments of a launch are one struct, with a member for each parameter. A value is stored
 * directly. A reduction is a pointer to its partial results. An array is the struct below, where
 * `base` is the address of element [0]...[0]. `sizes` has the extents, and then the pitches: the
 * allocated extent of each dimension but the first. */
#define WEFT_ARRAY_ARGUMENT_(rank)                                                                 \
    struct {                                                                                       \
        void *base;                                                                                \
        int64_t sizes[2 * (rank)];                                                                 \
    }

/* C's basic types. A parameter says which one it has, so that a typedef of one needs no
 * WEFT_COMMON. */
/* clang-format off */
#define WEFT_BASIC_TYPES_(X)                                                                       \
    X(BOOL, WEFT_BOOL_) X(CHAR, char) X(SIGNED_CHAR, signed char) X(UNSIGNED_CHAR, unsigned char)  \
    X(SHORT_INT, short) X(UNSIGNED_SHORT, unsigned short) X(INT, int) X(UNSIGNED, unsigned)        \
    X(LONG_INT, long) X(UNSIGNED_LONG, unsigned long) X(LONG_LONG, long long)                      \
    X(UNSIGNED_LONG_LONG, unsigned long long) X(INT128, __int128_t) X(UNSIGNED_INT128, __uint128_t)\
    X(FLOAT, float) X(DOUBLE, double) X(LONG_DOUBLE, long double)                                  \
    X(COMPLEX_FLOAT, float _Complex) X(COMPLEX_DOUBLE, double _Complex)
#define WEFT_BASIC_NAME_(name, T) WEFT_BASIC_##name##_,
enum { WEFT_NOT_BASIC_, WEFT_BASIC_TYPES_(WEFT_BASIC_NAME_) WEFT_BASIC_POINTER_ };
/* clang-format on */

/* The flags of a kernel. */
enum {
    WEFT_HOST_ONLY_ = 1,
    WEFT_IS_CXX_ = 2,
    WEFT_CONTRACTS_ = 4, /* its compiler turns a * b + c into a fused multiply-add */
    WEFT_UNSIGNED_CHAR_ = 8,
    WEFT_LAST_ARGUMENT_FIRST_ = 16, /* its compiler evaluates the arguments of a call backwards */
    WEFT_KEEPS_ERRNO_ = 32,         /* its compiler lets sqrt set errno */

    /* In the loop for WEFT_ISA_BASE_, each operation of the body, or of its helpers, is rounded by
     * itself. */
    WEFT_EXACT_BODY_ = 64,
    WEFT_EXACT_HELPERS_ = 128,
};

typedef struct weft_parameter_ {
    const char *name;
    weft_type type;
    uint32_t role, rank;
    uint32_t basic;        /* such as WEFT_BASIC_INT_ */
    uint32_t is_untracked; /* it is a WEFT_UNTRACKED */
    size_t offset;         /* in the struct of arguments */
    /* The text of each subscript. For WEFT_ROLE_REDUCE_ this holds two other texts: the identity,
     * and the expression that combines weft_a_ and weft_b_. */
    const char *subscript[WEFT_MAX_RANK];
    void (*start)(void *value); /* these two are NULL except for WEFT_ROLE_REDUCE_ */
    void (*combine)(void *into, const void *from);
} weft_parameter_;

/* What a subscript touches in one iteration: (index, 0), (centre, radius) or (lo, hi). */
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

/* Evaluates every subscript of every array, in order, for one iteration. */
typedef void weft_reach_function_(const void *args, const int64_t *index, weft_reach_ *out);

/* On the CPU a reduction keeps this many partial results, one for each lane, so that it vectorises
 * and still has a fixed order. */
enum { WEFT_LANES_ = 64 };

/* Each array of a team's scratch memory starts at a multiple of its own alignment, and of this
 * number. */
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

/* Runs the body over a box that is not empty. lanes[k] holds the partial results of reduction k. */
typedef void weft_loop_function_(const void *args, const weft_box *box, void *const *lanes);

/* Advances `at` to the next row, which changes all indices but the last. Returns 0 after the box's
 * last row. */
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

/* One WEFT_COMMON block. `order` increases with the block's position in its file. */
typedef struct weft_common_ {
    const char *text;
    int32_t order;
    struct weft_common_ *next;
} weft_common_;

typedef struct weft_kernel_ {
    const char *name, *body;
    const char *index[WEFT_MAX_RANK];
    uint32_t rank, parameter_count;
    const weft_parameter_ *parameters;
    size_t args_size, args_alignment;
    weft_common_ *const *common;
    weft_reach_function_ *reach;
    weft_loop_function_ *loop[WEFT_ISA_COUNT_];
    void **state; /* where the library keeps its own form of the kernel */
    /* NULL unless this is a team kernel. Returns the bytes of scratch memory, or NaN if an extent
     * is below 1. */
    double (*scratch)(const void *args);
    const char *scratch_text; /* for each scratch array, "T; name[extent]...;" */
    const char *file;         /* where the kernel is defined */
    uint32_t line, flags;
} weft_kernel_;

/* How many numbers the library may put after a launch's struct of arguments: those of the
 * footprints that it derives, of the range's interior, and of the search for races. */
#define WEFT_DERIVED_ROOM_(rank, parameters)                                                       \
    ((((rank) + 3) * WEFT_MAX_RANK + 3) * (parameters) + 2 + 2 * WEFT_MAX_RANK)

/* The caller fills in the values of `args`, and the library may overwrite its other members and the
 * room after it.
 * `buffers` has one entry for each array and reduction. */
WEFT_API weft_event weft_launch_kernel(weft_queue *queue, const weft_kernel_ *kernel,
                                       const weft_box *range, void *args,
                                       const weft_buffer *buffers);

#endif
