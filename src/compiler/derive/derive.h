/* compiler/derive/ makes kernels from kernels: tangents, adjoints, and the simpler forms that those
 * need. Each result is C text, which is then parsed and proved as a user's kernel is. So it can be
 * differentiated again. This folder may call the rest of compiler/, and util/.
 *
 *     tree --lower--> three-address code --transform--> prune --print--> text
 *
 * doc/internals/derivatives.md explains the transforms. */
#ifndef WF_COMPILER_DERIVE_DERIVE_H
#define WF_COMPILER_DERIVE_DERIVE_H

#include "compiler/analysis/summary.h"
#include "util/text.h"

typedef enum {
    WF_SOURCE_ARGUMENT,      /* the value or the buffer of the original's parameter */
    WF_SOURCE_DERIVATIVE,    /* the derivative of that buffer */
    WF_SOURCE_CONTRIBUTIONS, /* for a reduction: one element for each iteration */
    WF_SOURCE_SCRATCH,       /* [iteration][element]; `parameter` is the number of the array */
    WF_SOURCE_LOG,           /* [position][iteration] */
    WF_SOURCE_TERMS,         /* [term][each index, counted from the start of the range] */
    WF_SOURCE_SIZES,         /* a value: one int64_t for each of the kernel's `sizes` */

    /* These are sizes. */
    WF_SOURCE_EXTENT,
    WF_SOURCE_ORIGIN, /* the index in the slice at which a shifted array starts */
    WF_SOURCE_RANGE_START,
    WF_SOURCE_RANGE_END,
    WF_SOURCE_LOG_LENGTH,
} wf_source_kind;

/* What the launch of a derived kernel has to pass for a parameter or a size. */
typedef struct {
    wf_source_kind kind;
    uint32_t parameter, d;
} wf_argument_source;

/* The parameters have only a name, a type, a role and a rank. Every subscript is WEFT_ALL, and the
 * indices are called i0, i1 and so on. `body` is NULL if there is nothing to do. */
typedef struct {
    const char *common, *body;
    uint32_t parameter_count, size_count;
    weft_parameter_ parameters[WF_MAX_PARAMETERS];
    wf_argument_source sources[WF_MAX_PARAMETERS];
    wf_argument_source *sizes;
} wf_kernel_text;

typedef enum {
    WF_DERIVE_PLAIN, /* the same work, with no team, and with some reductions as contributions */
    WF_DERIVE_TANGENT,
    WF_DERIVE_ADJOINT,
} wf_derivation_kind;

/* All that a derivation depends on, apart from the kernel. The masks have a bit for each parameter.
 * Requests are compared with memcmp, so the struct has no padding. */
typedef struct {
    wf_derivation_kind kind;
    uint32_t active;                        /* it has a derivative */
    uint32_t shared;                        /* iterations may meet in its updates */
    uint32_t unfolded;                      /* it is a reduction that is to give contributions */
    uint32_t shifted;                       /* the adjoint gets only a part of its slice */
    uint32_t dropped;                       /* nothing reads its derivative after the adjoint */
    uint32_t gathered;                      /* the adjoint of its stencil is to be a stencil too */
    uint8_t same_as[WF_MAX_PARAMETERS];     /* the first parameter that has the same slice */
    uint8_t result_rank[WF_MAX_PARAMETERS]; /* of a reduction's buffer */
} wf_derivation_request;

typedef struct {
    /* For an adjoint, this is the original together with the writing of the log. It has a body only
     * if there is a log. */
    wf_kernel_text forward;

    /* These two are the adjoint. The range of `gather` is the original's plus `margins`. It runs
     * first, unless it takes terms that `adjoint` has computed. */
    wf_kernel_text gather, adjoint;
    uint32_t term_count;
    struct weft_interval margins[WEFT_MAX_RANK];

    const struct wf_code *code;
} wf_derivation;

/* The derivation starts zeroed, and lives in the arena. Fails with WEFT_ERR_COMPILE, and says why,
 * if the kernel cannot be differentiated. This needs a large stack. */
weft_status wf_derive(wf_arena *arena, const weft_kernel_ *written, const wf_body_summary *summary,
                      const wf_derivation_request *request, wf_derivation *derivation);

/* The value of a size that only the launch's arguments and range decide. */
int64_t wf_launch_size(const weft_kernel_ *written, const void *args, const weft_box *range,
                       wf_argument_source size);

/* Returns how many positions an iteration needs in the log, or -1 if there is no memory. It is a
 * guess if the count of a loop depends on data. */
int64_t wf_log_length(const wf_derivation *derivation, const void *args, const weft_box *range);

/* Appends declarations that make `name` a type with this layout. */
weft_status wf_declare_type(wf_text *common, const wf_type *type, const char *name);

/* Whether an object of the type has a real or a complex number. */
bool wf_has_reals(const wf_type *type);

#endif
