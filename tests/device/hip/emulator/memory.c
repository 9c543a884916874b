/* Device memory, pinned memory, and copies. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "emulator.h"

enum { PINNED = -1, UNKNOWN = -2 };

typedef struct range {
    char *start;
    size_t size;
    int gpu; /* or one of the constants above */
    struct range *next;
} range;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the list */
static range *ranges;
static _Atomic size_t used[GPU_COUNT];

static hipError_t add(void *start, size_t size, int gpu)
{
    range *const added = malloc(sizeof *added);
    if (!added)
        return outcome(hipErrorOutOfMemory);
    pthread_mutex_lock(&lock);
    *added = (range){start, size, gpu, ranges};
    ranges = added;
    pthread_mutex_unlock(&lock);
    return hipSuccess;
}

static range find(const void *address, bool removes)
{
    range found = {.gpu = UNKNOWN};
    pthread_mutex_lock(&lock);
    range **link = &ranges;
    while (*link && (uintptr_t)address - (uintptr_t)(*link)->start >= (*link)->size)
        link = &(*link)->next;
    if (*link)
        found = **link;
    if (*link && removes) {
        free(*link);
        *link = found.next;
    }
    pthread_mutex_unlock(&lock);
    return found;
}

hipError_t hipMalloc(void **ptr, size_t size)
{
    if (check_unsafe_call() != hipSuccess)
        return hipErrorStreamCaptureUnsupported;
    if (size > GPU_BYTES - used[current_gpu])
        return outcome(hipErrorOutOfMemory);
    *ptr = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (*ptr == MAP_FAILED)
        return outcome(hipErrorOutOfMemory);
    used[current_gpu] += size;
    return add(*ptr, size, current_gpu);
}

hipError_t hipFree(void *ptr)
{
    const range found = find(ptr, true);
    if (found.gpu < 0 || found.start != ptr)
        return outcome(hipErrorInvalidDevicePointer);
    used[found.gpu] -= found.size;
    munmap(ptr, found.size);
    return hipSuccess;
}

hipError_t hipHostMalloc(void **ptr, size_t size, unsigned flags)
{
    if (check_unsafe_call() != hipSuccess)
        return hipErrorStreamCaptureUnsupported;
    *ptr = flags == hipHostMallocMapped ? malloc(size) : NULL;
    return *ptr ? add(*ptr, size, PINNED) : outcome(hipErrorOutOfMemory);
}

hipError_t hipHostFree(void *ptr)
{
    if (find(ptr, true).gpu != PINNED)
        return outcome(hipErrorInvalidValue);
    free(ptr);
    return hipSuccess;
}

hipError_t hipMemGetInfo(size_t *free, size_t *total)
{
    *total = GPU_BYTES;
    *free = GPU_BYTES - used[current_gpu];
    return hipSuccess;
}

hipError_t hipHostRegister(void *hostPtr, size_t sizeBytes, unsigned flags)
{
    return flags > hipHostRegisterPortable ? outcome(hipErrorInvalidValue)
                                           : add(hostPtr, sizeBytes, PINNED);
}

hipError_t hipHostUnregister(void *hostPtr)
{
    return outcome(find(hostPtr, true).gpu == PINNED ? hipSuccess
                                                     : hipErrorHostMemoryNotRegistered);
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t *attributes, const void *ptr)
{
    const int gpu = find(ptr, false).gpu;
    /* The first member has no designator, since HIP's releases name it differently. */
    *attributes = (hipPointerAttribute_t){gpu < 0 ? hipMemoryTypeHost : hipMemoryTypeDevice,
                                          .device = gpu < 0 ? 0 : gpu};
    return outcome(gpu == UNKNOWN ? hipErrorInvalidValue : hipSuccess);
}

/* ROCm returns only 32 bits of the size. The emulator returns 20, so that small tests meet the same
 * problem. */
hipError_t hipDrvPointerGetAttributes(unsigned numAttributes, hipPointer_attribute *attributes,
                                      void **data, hipDeviceptr_t ptr)
{
    const range found = find(ptr, false);
    const uint32_t size = found.size % (1 << 20);
    for (unsigned k = 0; k < numAttributes; k++) {
        if (attributes[k] == HIP_POINTER_ATTRIBUTE_RANGE_START_ADDR)
            memcpy(data[k], &found.start, sizeof found.start);
        else if (attributes[k] == HIP_POINTER_ATTRIBUTE_RANGE_SIZE)
            memcpy(data[k], &size, sizeof size);
    }
    return hipSuccess;
}

hipError_t hipMemGetAddressRange(hipDeviceptr_t *pbase, size_t *psize, hipDeviceptr_t dptr)
{
    const range found = find(dptr, false);
    *pbase = found.gpu < 0 ? NULL : found.start;
    *psize = found.size;
    return outcome(found.gpu == UNKNOWN ? hipErrorNotFound : hipSuccess);
}

static char *row_of(hipPitchedPtr side, size_t y, size_t z)
{
    return (char *)side.ptr + (z * side.ysize + y) * side.pitch;
}

/* A copy that starts in a known range must end in that range. */
static bool is_sound(hipPitchedPtr side, hipExtent box, bool is_host)
{
    const range found = find(side.ptr, false);
    const char *const end = row_of(side, box.height - 1, box.depth - 1) + box.width;
    return (found.gpu < 0) == is_host &&
           (found.gpu == UNKNOWN || end <= found.start + found.size) && side.ysize >= box.height &&
           (box.height * box.depth == 1 || (side.pitch >= box.width && side.pitch < INT32_MAX));
}

hipError_t run_copy(const hipMemcpy3DParms *copy)
{
    if (!is_sound(copy->srcPtr, copy->extent, copy->kind == hipMemcpyHostToDevice) ||
        !is_sound(copy->dstPtr, copy->extent, copy->kind == hipMemcpyDeviceToHost))
        return hipErrorInvalidValue;
    for (size_t z = 0; z < copy->extent.depth; z++)
        for (size_t y = 0; y < copy->extent.height; y++)
            memcpy(row_of(copy->dstPtr, y, z), row_of(copy->srcPtr, y, z), copy->extent.width);
    return hipSuccess;
}

hipError_t hipMemcpy3DAsync(const struct hipMemcpy3DParms *p, hipStream_t stream)
{
    return enqueue(stream, &(step){.type = hipGraphNodeTypeMemcpy, .copy = *p});
}

hipError_t hipMemcpy2DAsync(void *dst, size_t dpitch, const void *src, size_t spitch, size_t width,
                            size_t height, hipMemcpyKind kind, hipStream_t stream)
{
    const hipMemcpy3DParms copy = {.srcPtr = {(void *)src, spitch, width, height},
                                   .dstPtr = {dst, dpitch, width, height},
                                   .extent = {width, height, 1},
                                   .kind = kind};
    return hipMemcpy3DAsync(&copy, stream);
}

hipError_t hipMemcpyAsync(void *dst, const void *src, size_t sizeBytes, hipMemcpyKind kind,
                          hipStream_t stream)
{
    return hipMemcpy2DAsync(dst, sizeBytes, src, sizeBytes, sizeBytes, 1, kind, stream);
}

hipError_t hipMemsetAsync(void *dst, int value, size_t sizeBytes, hipStream_t stream)
{
    const hipMemcpy3DParms box = {.dstPtr = {dst, sizeBytes, sizeBytes, 1},
                                  .extent = {sizeBytes, 1, 1}};
    if (!is_sound(box.dstPtr, box.extent, false))
        return outcome(hipErrorInvalidValue);
    return enqueue(stream, &(step){.type = hipGraphNodeTypeMemset, .copy = box, .byte = value});
}
