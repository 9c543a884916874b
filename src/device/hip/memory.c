/* Device memory, pinned host memory, and copies. */
#include "device/hip/device.h"

#if HIP_VERSION_MAJOR < 6
#define TYPE_OF(attributes) (attributes).memoryType
#else
#define TYPE_OF(attributes) (attributes).type
#endif

wf_backend_result wf_hip_allocate(wf_backend_device *device, size_t size, void **memory)
{
    return wf_hip_check(device, wf_hip.hipMalloc(memory, size));
}

void wf_hip_release(wf_backend_device *device, void *memory, size_t size)
{
    (void)device;
    (void)size;
    (void)wf_hip_succeeds(wf_hip.hipFree(memory));
}

wf_backend_result wf_hip_allocate_mapped(wf_backend_device *device, size_t size, void **memory)
{
    return wf_hip_check(device, wf_hip.hipHostMalloc(memory, size, hipHostMallocMapped));
}

void wf_hip_release_mapped(wf_backend_device *device, void *memory)
{
    (void)device;
    (void)wf_hip_succeeds(wf_hip.hipHostFree(memory));
}

int64_t wf_hip_available(wf_backend_device *device)
{
    (void)device;
    size_t unused = 0;
    size_t total = 0;
    return wf_hip_succeeds(wf_hip.hipMemGetInfo(&unused, &total)) ? (int64_t)unused : 0;
}

/* For memory that HIP does not know, ROCm 5 returns an error, and later releases a separate
 * type. */
static bool has_type(const void *address, hipMemoryType type, int *ordinal)
{
    hipPointerAttribute_t about = {0};
    const bool known = wf_hip_succeeds(wf_hip.hipPointerGetAttributes(&about, address));
    *ordinal = about.device;
    return known && TYPE_OF(about) == type;
}

bool wf_hip_owns(wf_backend_device *device, const void *address)
{
    int ordinal = -1;
    return has_type(address, hipMemoryTypeDevice, &ordinal) && ordinal == device->ordinal;
}

bool wf_hip_link(wf_backend_device *device, wf_backend_device *peer)
{
    int possible = 0;
    if (!wf_hip_succeeds(
            wf_hip.hipDeviceCanAccessPeer(&possible, device->ordinal, peer->ordinal)) ||
        !possible)
        return false;
    const hipError_t error = wf_hip.hipDeviceEnablePeerAccess(peer->ordinal, 0);
    return wf_hip_succeeds(error) || error == hipErrorPeerAccessAlreadyEnabled;
}

/* ROCm has no read-only pins: it lacks the flag or ignores it, and requires write access. It would
 * also pin a pinned range again, and the first unpin would end both pins, so this checks first. */
bool wf_hip_pin(int32_t ordinal, void *memory, size_t size, bool read_only)
{
    (void)read_only;
    const int previous = wf_hip_enter(ordinal);
    int owner = -1;
    const bool pinned =
        !has_type(memory, hipMemoryTypeHost, &owner) &&
        !has_type((char *)memory + size - 1, hipMemoryTypeHost, &owner) &&
        wf_hip_succeeds(wf_hip.hipHostRegister(memory, size, hipHostRegisterPortable));
    wf_hip_leave(ordinal, previous);
    return pinned;
}

void wf_hip_unpin(int32_t ordinal, void *memory)
{
    const int previous = wf_hip_enter(ordinal);
    (void)wf_hip_succeeds(wf_hip.hipHostUnregister(memory));
    wf_hip_leave(ordinal, previous);
}

/* Two queries are needed. In ROCm the size attribute has only 32 bits, and hipMemGetAddressRange
 * gives no start for registered memory. */
bool wf_hip_is_pinned(wf_backend_device *device, const void *memory, size_t size)
{
    (void)device;
    hipPointer_attribute asked[] = {HIP_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                    HIP_POINTER_ATTRIBUTE_RANGE_SIZE};
    const uintptr_t address = (uintptr_t)memory;
    uintptr_t start = 0;
    size_t range = 0;
    void *answers[] = {&start, &range};
    int owner = -1;
    if (!has_type(memory, hipMemoryTypeHost, &owner) ||
        !wf_hip_succeeds(wf_hip.hipDrvPointerGetAttributes(WF_COUNT(asked), asked, answers,
                                                           (hipDeviceptr_t)address)) ||
        address < start)
        return false;
    const size_t end = address - start + size;
    hipDeviceptr_t base = 0;
    return end <= range ||
           (wf_hip_succeeds(wf_hip.hipMemGetAddressRange(&base, &range, (hipDeviceptr_t)address)) &&
            end <= range);
}

static hipPitchedPtr pitched(const void *address, const int64_t pitch[2], int64_t width)
{
    return (hipPitchedPtr){.ptr = (void *)(uintptr_t)address,
                           .pitch = (size_t)pitch[0],
                           .xsize = (size_t)width,
                           .ysize = (size_t)(pitch[1] / pitch[0])};
}

static hipError_t copy_box(const wf_backend_device *device, hipStream_t stream,
                           const wf_backend_copy *what)
{
    const hipMemcpyKind kind = what->to_host     ? hipMemcpyDeviceToHost
                               : what->from_host ? hipMemcpyHostToDevice
                                                 : hipMemcpyDeviceToDevice;
    const size_t width = (size_t)what->width;
    if (wf_copy_goes_by_rows(what, device->max_pitch)) {
        hipError_t error = hipSuccess;
        for (int64_t row = 0; row < what->height * what->depth && error == hipSuccess; row++)
            error = wf_hip.hipMemcpyAsync(
                (char *)what->to + wf_copy_row_offset(what, what->to_pitch, row),
                (const char *)what->from + wf_copy_row_offset(what, what->from_pitch, row), width,
                kind, stream);
        return error;
    }
    if (what->depth == 1)
        return wf_hip.hipMemcpy2DAsync(what->to, (size_t)what->to_pitch[0], what->from,
                                       (size_t)what->from_pitch[0], width, (size_t)what->height,
                                       kind, stream);
    const struct hipMemcpy3DParms box = {
        .srcPtr = pitched(what->from, what->from_pitch, what->width),
        .dstPtr = pitched(what->to, what->to_pitch, what->width),
        .extent = {width, (size_t)what->height, (size_t)what->depth},
        .kind = kind};
    return wf_hip.hipMemcpy3DAsync(&box, stream);
}

wf_backend_result wf_hip_copy(wf_backend_device *device, wf_backend_stream *stream,
                              const wf_backend_copy *what)
{
    const hipError_t error = copy_box(device, (hipStream_t)stream, what);
    const wf_backend_result result = wf_hip_check(device, error);
    return result == WF_DEVICE_FAILED && error == hipErrorInvalidValue
               ? wf_vendor_copy_refused(device, stream, what)
               : result;
}

wf_backend_result wf_hip_set(wf_backend_device *device, wf_backend_stream *stream, void *to,
                             uint8_t byte, size_t size)
{
    return wf_hip_check(device, wf_hip.hipMemsetAsync(to, byte, size, (hipStream_t)stream));
}
