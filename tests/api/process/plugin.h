/* What tests/api/process/plugin.c offers to a program that does not link Weft. */
#ifndef TESTS_PLUGIN_H
#define TESTS_PLUGIN_H

#include <weft.h>

typedef struct {
    weft_context *(*open)(const char *options);
    weft_status (*close)(weft_context *context);

    /* Runs a kernel on a new buffer, which it leaves in the context. Returns the result, 42. */
    int32_t (*compute)(weft_context *context, weft_buffer *left);

    /* Leaves work in flight that runs none of the plugin's code. */
    void (*keep_busy)(weft_context *context);

    /* Makes a submission on the buffer that Weft refuses, and returns the error message. */
    const char *(*misuse)(weft_context *context, weft_buffer buffer);
} plugin_calls;

extern const plugin_calls plugin;

#endif
