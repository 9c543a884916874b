/* The trace's output file. Writing text takes the system about as long as formatting it takes
 * the writer thread. So a second thread writes one buffer out while the next is filled. That thread
 * also compresses the text, if the path asks for it. After a failure all output is discarded. */
#ifndef WF_TRACE_FILE_H
#define WF_TRACE_FILE_H

#include "util/text.h"
#include "util/thread.h"

enum { WF_FILE_BUFFERS = 4, WF_FILE_BUFFER = 256 * 1024, WF_LARGEST_PIECE = 32 * 1024 };

typedef struct {
    char *at, *full; /* in the buffer being filled */
    int descriptor;
    struct gzFile_s *compressed; /* on a copy of the descriptor, if the path ends in .gz */
    int error;                   /* the first errno */
    wf_text path;

    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool is_closing;
    uint64_t filled;          /* the number of buffers filled so far */
    _Atomic uint64_t emptied; /* the number written out; other threads watch it for progress */
    size_t sizes[WF_FILE_BUFFERS];
    char buffers[WF_FILE_BUFFERS][WF_FILE_BUFFER + WF_LARGEST_PIECE];
} wf_trace_file;

/* `file` must be zeroed. After a failure it needs no close. */
weft_status wf_file_open(wf_trace_file *file, const char *path, int32_t rank);

/* Hands the current buffer to the file's thread. Waits only if no other buffer is free. */
void wf_file_flush(wf_trace_file *file);

/* `error` is an errno value to report if the file has no error of its own, or 0. */
weft_status wf_file_close(wf_trace_file *file, int error);

/* `at` is the end of the output so far. Returns where to continue, with room for
 * WF_LARGEST_PIECE bytes. */
static inline char *wf_file_make_room(wf_trace_file *file, char *at)
{
    if (WF_UNLIKELY(at >= file->full)) {
        file->at = at;
        wf_file_flush(file);
        return file->at;
    }
    return at;
}

/* Call this after each whole event. It prefetches the cache lines ahead, which the file's thread
 * was the last to read. */
static inline void wf_file_advance(wf_trace_file *file, char *at)
{
    enum { AHEAD = 16 * WF_CACHE_LINE };
    for (const char *line = file->at; line < at && at < file->full; line += WF_CACHE_LINE)
        wf_prefetch_to_write(line + AHEAD);
    file->at = wf_file_make_room(file, at);
}

#endif
