/* What generated code reports when a guard or an assertion stops an iteration. */
#ifndef WF_KERNEL_FAULT_H
#define WF_KERNEL_FAULT_H

#include "kernel/kernel.h"

/* The comments say what `subject` is. */
typedef enum {
    WF_NO_FAULT,
    WF_STRAY_READ,      /* the array's number */
    WF_STRAY_WRITE,     /* likewise */
    WF_STRAY_POINTER,   /* a bit for each array that it may point into; index[0] is 1 for a write */
    WF_STRAY_DIMENSION, /* the array's number; index[0] is the dimension given to WEFT_EXTENT */
    WF_STRAY_INDEX, /* the id of a WF_EXPR_INDEX; `index` has its subscript, and 1 for a write */
    WF_FAILED_ASSERTION, /* the id of its expression */
    WF_RACING_READ,  /* the array's number + WF_MAX_PARAMETERS * the shadow's word: see races.h */
    WF_RACING_WRITE, /* likewise */
} wf_kernel_fault_kind;

/* Generated code writes this as an array of 15 numbers. */
typedef struct {
    int64_t kind, subject;
    int64_t member;               /* of a fusion, plus what the launch adds to that */
    int64_t at[WEFT_MAX_RANK];    /* the iteration */
    int64_t index[WEFT_MAX_RANK]; /* the element */
} wf_kernel_fault;

/* Sets the thread's message, and returns the status with which the launch fails. The kernel is a
 * written one, and `args` are its launch's. */
weft_status wf_describe_fault(const wf_kernel *kernel, const void *args,
                              const wf_kernel_fault *fault);

#endif
