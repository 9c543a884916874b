/* Compiling source for a GPU or the host ahead of its use. */
#include "device/compile.h"
#include "api/handles.h"
#include "device/host/code.h"

static weft_status compile(weft_context *context, const char *source, const char *target)
{
    WF_TRY(wf_context_check(context));
    if (!source || !target)
        return wf_invalid("the %s is NULL", source ? "target" : "source");
    const wf_compiler compiler = {
        .target = target, .cache = context->planner.options.cache, .must_store = true};
    wf_text text = {0};
    wf_text_add(&text, source);
    const weft_status status = wf_is_host_target(target)
                                   ? wf_host_compile_ahead(&context->planner.options, target, &text)
                                   : wf_compile_ahead(compiler, &text);
    wf_text_free(&text);
    return status;
}

weft_status weft_compile(weft_context *context, const char *source, const char *target)
{
    return wf_prefix_message(__func__, compile(context, source, target));
}
