/* Runs a kernel's loop over a box, and catches the faults of its generated code. */
#ifndef WF_DEVICE_HOST_LOOP_H
#define WF_DEVICE_HOST_LOOP_H

#include "kernel/fault.h"

/* The kernel is written or fused, and the box is not empty. lanes[k] holds the partial results of
 * reduction k. It stops at the first iteration that a guard or an assertion fails. */
weft_status wf_host_loop(const wf_kernel *kernel, const void *args, const weft_box *box,
                         void *const *lanes);

/* Generated code calls this, on the thread that is in wf_host_loop. It jumps back there. */
typedef void wf_fault_handler(const wf_kernel_fault *fault);
_Noreturn void wf_host_raise(const wf_kernel_fault *fault);

#endif
