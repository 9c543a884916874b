/* The slots of wf_backend for pinned host memory. */
#ifndef WF_DEVICE_CUDA_PINNING_H
#define WF_DEVICE_CUDA_PINNING_H

#include "device/backend.h"

bool wf_cuda_pin(int32_t ordinal, void *memory, size_t size, bool read_only);
void wf_cuda_unpin(int32_t ordinal, void *memory);
bool wf_cuda_is_pinned(wf_backend_device *device, const void *memory, size_t size);

#endif
