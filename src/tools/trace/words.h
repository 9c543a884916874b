/* Formats numbers and users' names for people to read, and escapes them for JSON, XML and
 * Graphviz. */
#ifndef WF_TOOLS_TRACE_WORDS_H
#define WF_TOOLS_TRACE_WORDS_H

#include "tools/trace/run/run.h"

/* Returned by value, so that several can stand in one printf. */
typedef struct {
    char text[400];
} wf_words;

#define WF_MICROSECONDS "\xc2\xb5s"

wf_words wf_time_words(double nanoseconds);

/* As wf_time_words, and aligned to the right in 9 characters. A width in printf would not do,
 * because it counts bytes. */
wf_words wf_time_column(double nanoseconds);

/* "from 9.90 to 15.24 ms" */
wf_words wf_interval_words(double start, double end);

wf_words wf_size_words(double bytes);
wf_words wf_rate_words(double bytes, double nanoseconds);
wf_words wf_count_words(double count);
wf_words wf_share_words(double part, double whole);

/* "1 task", "2,000 tasks" */
wf_words wf_counted(double count, const char *one, const char *several);

/* Returns the name on one line, with control characters escaped, and cut to `width` characters
 * (at most 80). */
wf_words wf_visible(const char *name, size_t width);

/* As wf_visible, and padded with spaces to that width. */
wf_words wf_padded(const char *name, size_t width);

/* Returns the text with enough spaces before it to fill `width` characters. */
wf_words wf_aligned(const char *text, size_t width);

/* Returns one of the run's names, as wf_visible does, and in quotes. */
wf_words wf_quoted(const wf_run *run, uint32_t name);

/* Returns the row's name, with its rank if the run has several. */
wf_words wf_row_words(const wf_run *run, const wf_row *row);

/* "read after write on x[0:8, 4:6]" */
wf_words wf_link_words(const wf_run *run, const wf_link *link);

size_t wf_width(const char *text);

/* The caller frees it. */
WF_PRINTF(1, 2) char *wf_formatted(const char *format, ...);

/* Writes a JSON string that is also safe inside an HTML script. The text may hold any bytes. */
void wf_put_json(FILE *out, const char *text);

/* These take a result of wf_visible, and add no quotes. */
void wf_put_xml(FILE *out, const char *visible);
void wf_put_dot(FILE *out, const char *visible);

#endif
