/* The compiler's slots of wf_backend, on NVRTC. */
#ifndef WF_DEVICE_CUDA_COMPILE_H
#define WF_DEVICE_CUDA_COMPILE_H

#include "device/backend.h"

const char *wf_cuda_compiler(void);
wf_backend_result wf_cuda_compile(const char *source, const char *target, void **code,
                                  size_t *size);

/* Returns the newest architecture that NVRTC knows and the device can run. The argument and the
 * result are numbers such as 90 for sm_90. If there is none it returns 0, and leaves the reason in
 * wf_vendor_error. NVRTC must be loaded. */
int32_t wf_cuda_architecture_for(int32_t device);

#endif
