#include "device/unused_gpu.h"

#include <glob.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "device/module.h"
#include "util/error.h"

static bool any_file_matches(const char *pattern)
{
    glob_t found = {0};
    const bool matches = glob(pattern, GLOB_BRACE | GLOB_NOSORT, NULL, &found) == 0;
    globfree(&found);
    return matches;
}

static bool hides_all_devices(const char *variable)
{
    const char *const list = getenv(variable);
    return list && (!*list || *list == '-');
}

/* The fallback when there is no module or library to ask. Many laptops have /dev/kfd for their
 * integrated graphics, so an AMD device counts only if some release of ROCm is installed. */
static bool has_driver_files(wf_device_kind kind)
{
    if (hides_all_devices("CUDA_VISIBLE_DEVICES"))
        return false;
    if (kind == WF_CUDA)
        return any_file_matches("/dev/nvidia[0-9]*");
    return !hides_all_devices("HIP_VISIBLE_DEVICES") &&
           !hides_all_devices("ROCR_VISIBLE_DEVICES") && any_file_matches("/dev/kfd") &&
           any_file_matches("{/opt/rocm*/lib,/usr/lib64,/usr/lib,/usr/lib/*-gnu}/libamdhip64.so*");
}

static bool is_present(wf_device_kind kind)
{
    const wf_backend *backend = NULL;
    const wf_backend_presence presence =
        wf_backend_find(kind, &backend) == WEFT_OK ? backend->presence() : WF_GPUS_UNKNOWN;
    return presence == WF_GPUS_UNKNOWN ? has_driver_files(kind) : presence == WF_GPUS_PRESENT;
}

void wf_report_unused_gpu(wf_device_kind kind, const char *reason)
{
    static atomic_bool was_examined[WF_HIP + 1];
    if ((kind != WF_CUDA && kind != WF_HIP) || atomic_exchange(&was_examined[kind], true))
        return;
    char kept[WF_MESSAGE_SIZE];
    (void)snprintf(kept, sizeof kept, "%s", reason);
    if (is_present(kind))
        (void)fprintf(stderr, "weft: not using an %s GPU of this machine: %s\n",
                      kind == WF_CUDA ? "NVIDIA" : "AMD", kept);
}
