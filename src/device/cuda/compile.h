/* The back-end table's compiler slots, on NVRTC. */
#ifndef WF_DEVICE_CUDA_COMPILE_H
#define WF_DEVICE_CUDA_COMPILE_H

#include "device/backend.h"

const char *wf_cuda_compiler(void);
wf_card_result wf_cuda_compile(const char *source, const char *target, void **code, size_t *size);

#endif
