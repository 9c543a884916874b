#include "device/visible.h"

#include <string.h>

#include "device/module.h"
#include "util/error.h"

_Static_assert(sizeof(wf_backend_id) == WEFT_GPU_ID_SIZE_, "a list holds whole identities");
_Static_assert((int)WF_MAX_ORDINAL == (int)WEFT_MOST_GPUS_, "a list holds all GPUs of a vendor");
_Static_assert(WF_CUDA + WEFT_GPU_VENDORS_ == WF_SIM, "the vendors are the kinds before sim");

static bool may_mean(const wf_device_names *names, wf_device_kind kind)
{
    for (int32_t k = 0; k < names->count; k++)
        if (names->of[k].kind == kind || names->of[k].kind >= WF_FIRST_GPU)
            return true;
    return false;
}

/* A GPU whose UUID cannot be read is assumed to be the same as other ranks' GPUs with its
 * ordinal. */
static void list_gpus(const wf_backend *backend, weft_gpu_list_ *list)
{
    list->count = (int32_t)wf_min(backend->count(), WF_MAX_ORDINAL);
    for (int32_t ordinal = 0; ordinal < list->count; ordinal++) {
        wf_backend_id id;
        if (!backend->identify(ordinal, &id))
            id = (wf_backend_id){.uuid = {(uint8_t)ordinal}};
        memcpy(list->id[ordinal], &id, sizeof id);
    }
}

void wf_list_visible_gpus(const wf_options *options, weft_gpu_list_ lists[WEFT_GPU_VENDORS_])
{
    wf_kept_message kept;
    wf_message_keep(&kept);
    memset(lists, 0, WEFT_GPU_VENDORS_ * sizeof *lists);
    for (wf_device_kind kind = WF_CUDA; kind < WF_SIM; kind++) {
        const wf_backend *backend = NULL;
        if (may_mean(&options->device, kind) && wf_backend_find(kind, &backend) == WEFT_OK)
            list_gpus(backend, &lists[kind - WF_CUDA]);
    }
    wf_message_restore(&kept);
}
