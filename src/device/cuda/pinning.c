#include "device/cuda/pinning.h"

#include "device/cuda/driver.h"

/* The primary context of a device that has been open stays retained, so this creates no context. */
static bool make_current(int32_t ordinal, CUcontext *previous)
{
    CUdevice device = 0;
    CUcontext context = NULL;
    return wf_cuda.cuCtxGetCurrent(previous) == CUDA_SUCCESS &&
           wf_cuda.cuDeviceGet(&device, ordinal) == CUDA_SUCCESS &&
           wf_cuda.cuDevicePrimaryCtxRetain(&context, device) == CUDA_SUCCESS &&
           wf_cuda.cuCtxSetCurrent(context) == CUDA_SUCCESS;
}

bool wf_cuda_pin(int32_t ordinal, void *memory, size_t size, bool read_only)
{
    CUcontext previous = NULL;
    if (!make_current(ordinal, &previous))
        return false;
    const unsigned flags =
        CU_MEMHOSTREGISTER_PORTABLE | (read_only ? CU_MEMHOSTREGISTER_READ_ONLY : 0);
    const CUresult result = wf_cuda.cuMemHostRegister(memory, size, flags);
    (void)wf_cuda.cuCtxSetCurrent(previous);
    return result == CUDA_SUCCESS;
}

void wf_cuda_unpin(int32_t ordinal, void *memory)
{
    CUcontext previous = NULL;
    if (!make_current(ordinal, &previous))
        return;
    (void)wf_cuda.cuMemHostUnregister(memory);
    (void)wf_cuda.cuCtxSetCurrent(previous);
}

/* Returns the start of the pinned range that holds the byte, or 0. */
static CUdeviceptr pinned_range_of(uintptr_t byte)
{
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                   CU_POINTER_ATTRIBUTE_RANGE_START_ADDR};
    unsigned type = 0;
    CUdeviceptr start = 0;
    void *answers[] = {&type, &start};
    const CUresult result = wf_cuda.cuPointerGetAttributes(WF_COUNT(asked), asked, answers, byte);
    return result == CUDA_SUCCESS && type == CU_MEMORYTYPE_HOST ? start : 0;
}

/* This queries both ends. The offset into the range would save one query, but it comes from
 * CU_POINTER_ATTRIBUTE_DEVICE_POINTER. For a range that was being pinned, driver 580 was seen to
 * answer that with the range's start. */
bool wf_cuda_is_pinned(wf_backend_device *device, const void *memory, size_t size)
{
    (void)device;
    const CUdeviceptr start = pinned_range_of((uintptr_t)memory);
    return start && start == pinned_range_of((uintptr_t)memory + size - 1);
}
