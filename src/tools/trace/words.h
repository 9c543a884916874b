/* Numbers and users' names as text for people, and safely inside other languages. */
#ifndef WF_TOOLS_TRACE_WORDS_H
#define WF_TOOLS_TRACE_WORDS_H

#include "tools/trace/run.h"

/* Returned by value, so that several can stand in one printf. */
typedef struct {
    char text[400];
} wf_words;

wf_words wf_time_words(double nanoseconds);
wf_words wf_size_words(double bytes);
wf_words wf_rate_words(double bytes, double nanoseconds);
wf_words wf_count_words(double count);
wf_words wf_share_words(double part, double whole);

/* "1 task", "2,000 tasks" */
wf_words wf_counted(double count, const char *one, const char *several);

/* On one line, with control characters spelt out, and cut to `width` characters, up to 80. */
wf_words wf_visible(const char *name, size_t width);

/* Likewise, and filled with spaces to that width. */
wf_words wf_padded(const char *name, size_t width);

/* A name of the run's, visible and in quotes. */
wf_words wf_quoted(const wf_run *run, uint32_t name);

/* With its rank, if the run has several. */
wf_words wf_row_words(const wf_run *run, const wf_row *row);

/* "read after write on x[0:8, 4:6]" */
wf_words wf_link_words(const wf_run *run, const wf_link *link);

size_t wf_width(const char *text);

/* The caller frees it. */
WF_PRINTF(1, 2) char *wf_formatted(const char *format, ...);

/* In quotes, and safe inside an HTML script too. Any bytes will do. */
void wf_put_json(FILE *out, const char *text);

/* These take what wf_visible gives, and add no quotes. */
void wf_put_xml(FILE *out, const char *visible);
void wf_put_dot(FILE *out, const char *visible);

#endif
