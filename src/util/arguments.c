#include "util/arguments.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "util/error.h"

static const char stem[] = "--weft";

/* Returns the NAME=VALUE part of the argument, or NULL if the argument is not for Weft. */
static const char *option_in(const char *argument)
{
    const size_t length = sizeof stem - 1;
    if (strncasecmp(argument, stem, length) != 0)
        return NULL;
    return argument[length] == '-' || argument[length] == '_' ? argument + length + 1 : NULL;
}

static int32_t end_of_options(wf_arguments arguments)
{
    int32_t end = 1;
    while (end < arguments.count && arguments.of[end] && strcmp(arguments.of[end], "--") != 0)
        end++;
    return end;
}

static weft_status read_option(wf_options *options, const char *text)
{
    char *const name = strdup(text);
    if (!name)
        return wf_no_memory();
    char *value = name;
    (void)strsep(&value, "=");
    const weft_status status = wf_options_set(options, name, value);
    free(name);
    return status;
}

weft_status wf_arguments_read(wf_arguments arguments, wf_options *options)
{
    const int32_t end = end_of_options(arguments);
    for (int32_t k = 1; k < end; k++) {
        const char *const text = option_in(arguments.of[k]);
        const weft_status status = text ? read_option(options, text) : WEFT_OK;
        if (status != WEFT_OK)
            return wf_fail(status, "%s (from the argument '%s')", wf_message(), arguments.of[k]);
    }
    return WEFT_OK;
}

int32_t wf_arguments_remove(wf_arguments arguments)
{
    const int32_t end = end_of_options(arguments);
    int32_t kept = 0;
    for (int32_t k = 0; k < arguments.count; k++)
        if (k == 0 || k >= end || !option_in(arguments.of[k]))
            arguments.of[kept++] = arguments.of[k];
    if (kept < arguments.count)
        arguments.of[kept] = NULL;
    return kept;
}
