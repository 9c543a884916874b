/* A growing string. A zeroed one is empty. If memory runs out, `failed` is set and later calls do
 * nothing, so the caller needs to check only once, at the end.
 *
 * This does not use open_memstream. A stream would need opening, and a flush before each read of
 * `data`, and the struct could not be moved while the stream is open. */
#ifndef WF_UTIL_TEXT_H
#define WF_UTIL_TEXT_H

#include "util/basics.h"

typedef struct {
    char *data;
    size_t length, capacity;
    bool failed;
} wf_text;

void wf_text_append(wf_text *text, const char *bytes, size_t count);
void wf_text_add(wf_text *text, const char *string);
WF_PRINTF(2, 3) void wf_text_format(wf_text *text, const char *format, ...);
void wf_text_free(wf_text *text);

#endif
