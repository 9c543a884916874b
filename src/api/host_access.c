/* Access to buffers from the host (get, put, map and unmap), and their release. */
#include "api/handles.h"

/* Returns the context's extension if the buffer is distributed, since the extension then handles
 * the call. Otherwise returns NULL. */
static const weft_extension_ *extension_for(wf_planner *planner, weft_buffer buffer)
{
    const weft_access access = weft_read(buffer);
    return WF_UNLIKELY(planner->extension.self) && wf_names_distributed(planner, &access, 1)
               ? &planner->extension
               : NULL;
}

weft_status weft_buffer_release(weft_buffer buffer)
{
    wf_planner *planner = NULL;
    WF_TRY(wf_prefix_message(__func__, wf_find_planner(&buffer, &planner)));
    const weft_extension_ *const extension = extension_for(planner, buffer);
    return wf_prefix_message(__func__, extension ? extension->release(extension->self, buffer)
                                                 : wf_release(planner, &buffer));
}

weft_status weft_get(weft_buffer buffer, void *dense)
{
    wf_planner *planner = NULL;
    WF_TRY(wf_prefix_message(__func__, wf_find_planner(&buffer, &planner)));
    WF_TRY(wf_check_host_access_against_recordings(planner, __func__, buffer, WEFT_READ));
    const weft_extension_ *const extension = extension_for(planner, buffer);
    const weft_status status = extension ? extension->get(extension->self, buffer, dense)
                                         : wf_get(planner, &buffer, dense);
    return wf_prefix_message(__func__, wf_end_host_access(planner, &buffer, status));
}

weft_status weft_put(weft_buffer buffer, const void *dense)
{
    wf_planner *planner = NULL;
    WF_TRY(wf_prefix_message(__func__, wf_find_planner(&buffer, &planner)));
    WF_TRY(wf_check_host_access_against_recordings(planner, __func__, buffer, WEFT_WRITE));
    const weft_extension_ *const extension = extension_for(planner, buffer);
    const weft_status status = extension ? extension->put(extension->self, buffer, dense)
                                         : wf_put(planner, &buffer, dense);
    return wf_prefix_message(__func__, wf_end_host_access(planner, &buffer, status));
}

weft_status weft_map(weft_buffer buffer, weft_mode mode, weft_view *out)
{
    if (!out)
        return wf_invalid("%s: the pointer for the view is NULL", __func__);
    *out = (weft_view){0};
    wf_planner *planner = NULL;
    WF_TRY(wf_prefix_message(__func__, wf_find_planner(&buffer, &planner)));
    WF_TRY(wf_check_host_access_against_recordings(planner, __func__, buffer, mode));
    const weft_extension_ *const extension = extension_for(planner, buffer);
    const weft_status status = extension ? extension->map(extension->self, buffer, mode, out)
                                         : wf_map_slice(planner, &buffer, mode, out);
    return status == WEFT_OK
               ? WEFT_OK
               : wf_prefix_message(__func__, wf_end_host_access(planner, &buffer, status));
}

weft_status weft_unmap(weft_buffer buffer)
{
    wf_planner *planner = NULL;
    WF_TRY(wf_prefix_message(__func__, wf_find_planner(&buffer, &planner)));
    const weft_extension_ *const extension = extension_for(planner, buffer);
    const weft_status status =
        extension ? extension->unmap(extension->self, buffer) : wf_unmap_slice(planner, &buffer);
    return wf_prefix_message(__func__, wf_end_host_access(planner, &buffer, status));
}
