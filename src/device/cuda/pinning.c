#include "device/cuda/pinning.h"

#include "device/cuda/driver.h"

/* The primary context of a card that was once open stays retained, so this makes none. */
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

bool wf_cuda_is_pinned(wf_card *card, const void *memory, size_t size)
{
    (void)card;
    CUpointer_attribute asked[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    unsigned type = 0;
    CUdeviceptr address = 0;
    CUdeviceptr start = 0;
    size_t range = 0;
    void *answers[] = {&type, &address, &start, &range};
    return wf_cuda.cuPointerGetAttributes(WF_COUNT(asked), asked, answers, (uintptr_t)memory) ==
               CUDA_SUCCESS &&
           type == CU_MEMORYTYPE_HOST && address >= start && address - start + size <= range;
}
