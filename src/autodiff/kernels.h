/* Derived kernels and their launches, and the small kernels that autodiff/ writes itself. */
#ifndef WF_AUTODIFF_KERNELS_H
#define WF_AUTODIFF_KERNELS_H

#include "autodiff/storage.h"

typedef struct {
    const wf_kernel_text *text;
    const wf_kernel *kernel; /* NULL if there is nothing to do */
    void *args;              /* room for those of one launch */
} wf_derived_kernel;

typedef struct wf_derived_kernels {
    struct wf_derived_kernels *next;
    const weft_kernel_ *written;
    wf_derivation_request request;
    wf_derivation derivation;
    wf_derived_kernel forward, gather, adjoint;
    uint32_t reads; /* a bit for each parameter whose array `gather` or `adjoint` reads */
} wf_derived_kernels;

/* What a derived kernel may need, by the original's parameter. Only that need be set. */
typedef struct {
    const wf_submission *original;
    weft_buffer values[WF_MAX_PARAMETERS], derivatives[WF_MAX_PARAMETERS];
    weft_buffer contributions[WF_MAX_PARAMETERS], scratch[WF_MAX_PARAMETERS], log, terms;
    int64_t origins[WF_MAX_PARAMETERS][WEFT_MAX_RANK], log_length;
} wf_derived_arguments;

/* Fills in all of a request that the step decides. */
wf_derivation_request wf_request_for(const wf_ad_step *step, wf_derivation_kind kind);
const wf_derived_kernels *wf_derive_step(wf_ad_job *job, const wf_ad_step *step,
                                         const wf_derivation_request *request);

/* Returns a bit for each of the step's parameters in whose derivative the iterations of this
 * adjoint may meet. */
uint32_t wf_find_scatters(wf_ad_job *job, const wf_ad_step *step,
                          const wf_derived_kernels *kernels);

/* `which` is one of the three members. */
void wf_launch_derived(wf_ad_job *job, const wf_derived_kernels *kernels,
                       const wf_derived_kernel *which, const wf_derived_arguments *arguments);

/* A kernel with only arrays. It writes the first, and reads the others. */
typedef struct {
    const char *name, *common, *body;
    uint32_t flags, rank, count;
    weft_parameter_ parameters[3];
} wf_small_kernel;

void wf_launch_small(wf_ad_job *job, const wf_small_kernel *small, const weft_box *range,
                     const weft_buffer *buffers);

/* Starts a small kernel whose arrays `to` and `from` have the buffer's elements, and this rank. The
 * elements' type is called `element`. */
wf_small_kernel wf_small_kernel_for(wf_ad_job *job, const wf_ad_buffer *buffer, uint32_t rank,
                                    const char *name, const char *body);

/* Adds each real number of `from` to that of `to`. Both have the shape of `box`. With `reverses`
 * they have rank 1, and the first of one is added to the last of the other. */
void wf_ad_add(wf_ad_job *job, const wf_ad_buffer *buffer, const weft_box *box, weft_buffer to,
               weft_buffer from, bool reverses);

/* Submits the tangent's or the adjoint's rule of a task. The second list is not read where an
 * operand has no derivative. */
void wf_submit_rule(wf_ad_job *job, const wf_ad_step *step, const weft_buffer *values,
                    const weft_buffer *derivatives);

#endif
