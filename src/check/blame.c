#include <inttypes.h>

#include "check/reach.h"
#include "check/trial.h"
#include "util/error.h"
#include "util/text.h"

static void say_iteration(wf_text *text, const wf_checked_launch *launch, const int64_t *at)
{
    wf_text_format(text, "kernel '%s'", launch->kernel->name);
    if (strcmp(launch->op.name, launch->kernel->name) != 0)
        wf_text_format(text, ", labelled '%s',", launch->op.name);
    wf_text_add(text, " broke its declaration: iteration ");
    for (int32_t d = 0; d < launch->range.rank; d++)
        wf_text_format(text, "%s%s = %" PRId64, d ? ", " : "", launch->kernel->index[d], at[d]);
}

static void say_element(wf_text *text, const wf_verdict *verdict)
{
    const wf_checked_array *const array = verdict->shadow->array;
    wf_text_add(text, array->parameter->name);
    for (int32_t d = 0; d < array->shape.rank; d++)
        wf_text_format(text, "[%" PRId64 "]", verdict->element[d]);
}

static void say_declaration(wf_text *text, const wf_trial *trial, const wf_checked_array *array,
                            const int64_t *at)
{
    weft_reach_ reaches[WF_MOST_SUBSCRIPTS];
    weft_box named;
    trial->launch->kernel->reach(trial->args, at, reaches);
    wf_named_box(array, reaches, &named);
    wf_text_format(text, ", but may %s only %s of '%s', whose shape is %s",
                   array->is_written ? "touch" : "read", wf_box_describe(&named).text,
                   array->parameter->name, wf_box_describe(&array->shape).text);
}

weft_status wf_trial_blame(const wf_trial *trial, const wf_verdict *verdict)
{
    static const char *const deeds[] = {[WF_STRAY_WRITE] = " writes ",
                                        [WF_FAR_ACCESS] = " touches an element near ",
                                        [WF_UNWRITTEN] = " does not write ",
                                        [WF_READS_OLD] = " reads old contents",
                                        [WF_STRAY_READ] = " reads "};
    const wf_checked_array *const array = verdict->shadow->array;
    int64_t at[WEFT_MAX_RANK] = {0};
    wf_index_at(&trial->range, trial->iterations - 1, at);
    wf_text text = {0};
    say_iteration(&text, trial->launch, at);
    wf_text_add(&text, deeds[verdict->offence]);
    if (verdict->offence != WF_READS_OLD)
        say_element(&text, verdict);
    if (verdict->offence == WF_UNWRITTEN || verdict->offence == WF_READS_OLD)
        wf_text_format(&text, ", but '%s' is WEFT_OUT: use WEFT_INOUT to keep what it held",
                       array->parameter->name);
    else
        say_declaration(&text, trial, array, at);
    if (text.failed)
        wf_say("kernel '%s' broke its declaration of '%s'", trial->launch->kernel->name,
               array->parameter->name);
    else
        wf_say("%s", text.data);
    wf_text_free(&text);
    return WEFT_ERR_ACCESS;
}
