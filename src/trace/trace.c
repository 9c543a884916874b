#include "trace/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "trace/json.h"
#include "util/clock.h"
#include "util/error.h"

enum { FLUSH_AT = 32 * 1024, MOST_SHARERS = 1000 };

struct wf_trace_row {
    wf_trace *trace;
    wf_trace_row *next;
    int32_t id;
    wf_text text;
};

struct wf_trace {
    pthread_mutex_t lock; /* of the file, `error` and `rows` */
    int file;
    int error; /* the first errno */
    int64_t origin;
    wf_trace_row *rows;
    wf_text path;
};

/* Needs the lock. Empties the text. */
static void write_out(wf_trace *trace, wf_text *text)
{
    if (text->failed && !trace->error)
        trace->error = ENOMEM;
    for (size_t done = 0; done < text->length && !trace->error;) {
        const ssize_t count = write(trace->file, text->data + done, text->length - done);
        if (count >= 0)
            done += (size_t)count;
        else if (errno != EINTR)
            trace->error = errno;
    }
    text->length = 0;
}

static void write_string(wf_trace *trace, const char *string)
{
    wf_text text = {0};
    wf_text_add(&text, string);
    write_out(trace, &text);
    wf_text_free(&text);
}

/* Contexts that are open at once with one path, as WEFT_TRACE gives them, take PATH, PATH.1 and so
 * on. Returns an errno. */
static int open_unshared(wf_trace *trace, const char *path)
{
    for (int32_t sharer = 0; sharer < MOST_SHARERS; sharer++) {
        trace->path.length = 0;
        wf_text_add(&trace->path, path);
        if (sharer)
            wf_text_format(&trace->path, ".%" PRId32, sharer);
        if (trace->path.failed)
            return ENOMEM;
        trace->file = open(trace->path.data, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
        if (trace->file < 0)
            return errno;
        struct stat about;
        if (fstat(trace->file, &about) != 0 || !S_ISREG(about.st_mode))
            return 0;
        if (flock(trace->file, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) {
            trace->error = ftruncate(trace->file, 0) == 0 ? 0 : errno;
            return 0;
        }
        (void)close(trace->file);
    }
    return EBUSY;
}

weft_status wf_trace_open(const char *path, wf_trace **opened)
{
    wf_trace *const trace = calloc(1, sizeof *trace);
    if (!trace)
        return wf_no_memory();
    const int error = open_unshared(trace, path);
    if (error) {
        wf_text_free(&trace->path);
        free(trace);
        return wf_fail(WEFT_ERR_SYSTEM, "option trace: cannot write '%s': %s", path,
                       strerror(error));
    }
    (void)pthread_mutex_init(&trace->lock, NULL);
    trace->origin = wf_now();
    write_string(trace, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n"
                        "{\"ph\":\"M\",\"pid\":1,\"tid\":0,\"name\":\"process_name\","
                        "\"args\":{\"name\":\"Weft\"}}");
    *opened = trace;
    return WEFT_OK;
}

weft_status wf_trace_close(wf_trace *trace)
{
    if (!trace)
        return WEFT_OK;
    while (trace->rows) {
        wf_trace_row *const row = trace->rows;
        trace->rows = row->next;
        write_out(trace, &row->text);
        wf_text_free(&row->text);
        free(row);
    }
    write_string(trace, "\n]}\n");
    /* A forked child would keep the lock past the close. */
    (void)flock(trace->file, LOCK_UN);
    if (close(trace->file) != 0 && !trace->error)
        trace->error = errno;
    weft_status status = WEFT_OK;
    if (trace->error)
        status = wf_fail(WEFT_ERR_SYSTEM, "the trace '%s' is incomplete: %s", trace->path.data,
                         strerror(trace->error));
    (void)pthread_mutex_destroy(&trace->lock);
    wf_text_free(&trace->path);
    free(trace);
    return status;
}

wf_trace_row *wf_trace_add_row(wf_trace *trace, const char *format, ...)
{
    if (!trace)
        return NULL;
    char name[64] = "";
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);

    wf_trace_row *const row = calloc(1, sizeof *row);
    (void)pthread_mutex_lock(&trace->lock);
    if (row) {
        *row = (wf_trace_row){trace, trace->rows, trace->rows ? trace->rows->id + 1 : 1, {0}};
        trace->rows = row;
        wf_text_format(&row->text,
                       ",\n{\"ph\":\"M\",\"pid\":1,\"tid\":%" PRId32
                       ",\"name\":\"thread_name\",\"args\":{\"name\":\"%s\"}}",
                       row->id, name);
    } else if (!trace->error) {
        trace->error = ENOMEM;
    }
    (void)pthread_mutex_unlock(&trace->lock);
    return row;
}

/* Microseconds, printed as integers because the locale may change a decimal point. */
static void add_time(wf_text *text, const char *key, int64_t nanoseconds)
{
    const int64_t time = wf_max(nanoseconds, 0);
    wf_text_format(text, ",\"%s\":%" PRId64 ".%03" PRId64, key, time / 1000, time % 1000);
}

static void add_names(wf_text *text, const char *category, const char *name)
{
    wf_text_format(text, ",\"cat\":\"%s\",\"name\":", category);
    wf_json_add_string(text, name);
}

static void end_event(wf_trace_row *row)
{
    wf_text_add(&row->text, "}}");
    if (row->text.length < FLUSH_AT)
        return;
    (void)pthread_mutex_lock(&row->trace->lock);
    write_out(row->trace, &row->text);
    (void)pthread_mutex_unlock(&row->trace->lock);
}

void wf_trace_record(wf_trace_row *row, const wf_span *span)
{
    wf_text *const text = &row->text;
    wf_text_format(text, ",\n{\"ph\":\"X\",\"pid\":1,\"tid\":%" PRId32, row->id);
    add_time(text, "ts", span->start - row->trace->origin);
    add_time(text, "dur", span->end - span->start);
    add_names(text, span->category, span->name);
    wf_text_add(text, span->failed ? ",\"args\":{\"failed\":true" : ",\"args\":{\"failed\":false");
    if (span->bytes)
        wf_text_format(text, ",\"bytes\":%" PRId64, span->bytes);
    if (span->iterations)
        wf_text_format(text, ",\"iterations\":%" PRId64, span->iterations);
    if (span->chunks)
        wf_text_format(text, ",\"chunk\":%" PRIu32 ",\"chunks\":%" PRIu32, span->chunk,
                       span->chunks);
    end_event(row);
}

void wf_trace_decision(wf_trace_row *row, const wf_decision *decision)
{
    wf_text *const text = &row->text;
    wf_text_format(text, ",\n{\"ph\":\"i\",\"s\":\"t\",\"pid\":1,\"tid\":%" PRId32, row->id);
    add_time(text, "ts", wf_now() - row->trace->origin);
    add_names(text, decision->category, decision->name);
    wf_text_add(text, ",\"args\":{");
    for (size_t k = 0; k < decision->fact_count; k++) {
        const wf_trace_fact *const fact = &decision->facts[k];
        wf_text_format(text, "%s\"%s\":", k ? "," : "", fact->key);
        if (fact->text)
            wf_json_add_string(text, fact->text);
        else
            wf_text_format(text, "%" PRId64, fact->number);
    }
    end_event(row);
}
