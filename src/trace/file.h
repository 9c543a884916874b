/* The trace's file, and the buffer in front of it. After a failure all output is discarded. */
#ifndef WF_TRACE_FILE_H
#define WF_TRACE_FILE_H

#include <stdatomic.h>

#include "util/text.h"

/* Small enough to stay in the cache until the system has copied it. */
enum { WF_FILE_BUFFER = 256 * 1024, WF_LARGEST_PIECE = 32 * 1024 };

typedef struct {
    char *at; /* the end of what is buffered */
    int descriptor;
    int error;                /* the first errno */
    _Atomic uint64_t flushes; /* for other threads to see progress by */
    wf_text path;
    char buffer[WF_FILE_BUFFER + WF_LARGEST_PIECE];
} wf_trace_file;

/* `file` starts zeroed, and needs no close after a failure. */
weft_status wf_file_open(wf_trace_file *file, const char *path);
void wf_file_flush(wf_trace_file *file);
weft_status wf_file_close(wf_trace_file *file);

/* Takes the new end of the output, and gives one with room for WF_LARGEST_PIECE bytes. */
static inline char *wf_file_advance(wf_trace_file *file, char *at)
{
    file->at = at;
    if (WF_RARELY(at >= file->buffer + WF_FILE_BUFFER))
        wf_file_flush(file);
    return file->at;
}

#endif
