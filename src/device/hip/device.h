/* device/hip/ is the back end for AMD's GPUs, on HIP and hiprtc. It is built as the module
 * weft-hip.so, and may use only backend.h, gpu/vendor.h, cuda/assembler_bug.h and the headers of
 * util/. hip.c holds the table. This header declares what the module's files share. */
#ifndef WF_DEVICE_HIP_DEVICE_H
#define WF_DEVICE_HIP_DEVICE_H

#include "device/hip/runtime.h"

struct wf_backend_device {
    int ordinal;
    int64_t max_pitch;
    wf_vendor_clock clock;
};

/* hip.c. Pass the result of every HIP call through one of these. They clear a failure from the
 * thread's hipGetLastError, which the program's own calls also use. */
bool wf_hip_succeeds(hipError_t error);
wf_backend_result wf_hip_check(const wf_backend_device *device, hipError_t error);

/* Makes the device current, and returns the previous one. Until the outermost wf_hip_leave, the
 * thread is also exempt from the limits that the program's graph captures put on other calls. */
int wf_hip_enter(int ordinal);
void wf_hip_leave(int ordinal, int previous);

/* The rest are slots of wf_backend. These are in memory.c. */
wf_backend_result wf_hip_allocate(wf_backend_device *device, size_t size, void **memory);
void wf_hip_release(wf_backend_device *device, void *memory, size_t size);
wf_backend_result wf_hip_allocate_mapped(wf_backend_device *device, size_t size, void **memory);
void wf_hip_release_mapped(wf_backend_device *device, void *memory);
int64_t wf_hip_available(wf_backend_device *device);
bool wf_hip_owns(wf_backend_device *device, const void *address);
bool wf_hip_link(wf_backend_device *device, wf_backend_device *peer);
bool wf_hip_pin(int32_t ordinal, void *memory, size_t size, bool read_only);
void wf_hip_unpin(int32_t ordinal, void *memory);
bool wf_hip_is_pinned(wf_backend_device *device, const void *memory, size_t size);
wf_backend_result wf_hip_copy(wf_backend_device *device, wf_backend_stream *stream,
                              const wf_backend_copy *what);
wf_backend_result wf_hip_set(wf_backend_device *device, wf_backend_stream *stream, void *to,
                             uint8_t byte, size_t size);

/* code.c */
const char *wf_hip_compiler(void);
wf_backend_result wf_hip_compile(const char *source, const char *target, void **code, size_t *size);
wf_backend_result wf_hip_module_load(wf_backend_device *device, const void *code, void **module);
void wf_hip_module_unload(wf_backend_device *device, void *module);
wf_backend_result wf_hip_function(wf_backend_device *device, void *module, const char *name,
                                  void **found);
wf_backend_result wf_hip_launch(wf_backend_device *device, wf_backend_stream *stream, void *entry,
                                const wf_backend_launch *how);

/* graphs.c */
extern const wf_graph_calls wf_hip_graphs;

#endif
