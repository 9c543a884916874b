/* device/cuda/ is the back end for NVIDIA's GPUs, on the driver API and NVRTC. It is built as the
 * module weft-cuda.so, and may use only backend.h, gpu/vendor.h and the headers of util/. cuda.c
 * holds the table. This header defines an open device. */
#ifndef WF_DEVICE_CUDA_DEVICE_H
#define WF_DEVICE_CUDA_DEVICE_H

#include "device/cuda/driver.h"

struct wf_backend_device {
    CUdevice device;
    CUcontext context; /* the primary context, shared with the program's runtime calls */
    wf_vendor_clock clock;
    int max_pitch;
    char target[32];
};

#endif
