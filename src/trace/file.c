#include "trace/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/error.h"
#include "util/options.h"

enum { MAX_SHARERS = 1000 };

static long number_in(const char *variable)
{
    const char *const text = getenv(variable);
    char *end = NULL;
    const long number = text ? strtol(text, &end, 10) : -1;
    return text && end != text && !*end ? number : -1;
}

/* Returns this process's rank if a launcher has started several processes, and otherwise -1. */
static long launched_rank(void)
{
    static const char *const variables[][2] = {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                               {"PMI_RANK", "PMI_SIZE"},
                                               {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}};
    for (size_t k = 0; k < WF_COUNT(variables); k++)
        if (number_in(variables[k][1]) > 0)
            return number_in(variables[k][1]) > 1 ? number_in(variables[k][0]) : -1;
    return -1;
}

/* All ranks see the same WEFT_TRACE, so the rank goes into the name: run.json becomes
 * run.3.json. */
static void add_own_path(wf_text *own, const char *path, long rank)
{
    static const char suffix[] = ".json";
    if (rank < 0 && wf_is_trace_of_environment(path))
        rank = launched_rank();
    struct stat about;
    if (rank < 0 || (stat(path, &about) == 0 && !S_ISREG(about.st_mode))) {
        wf_text_add(own, path);
        return;
    }
    size_t stem = strlen(path);
    if (stem >= strlen(suffix) && strcmp(path + stem - strlen(suffix), suffix) == 0)
        stem -= strlen(suffix);
    wf_text_append(own, path, stem);
    wf_text_format(own, ".%ld%s", rank, path + stem);
}

/* Contexts that are open at the same time with one path get PATH, PATH.1 and so on. Returns an
 * errno value, or 0. */
static int open_unshared(wf_trace_file *file, const char *path, int32_t rank)
{
    for (int32_t sharer = 0; sharer < MAX_SHARERS; sharer++) {
        file->path.length = 0;
        add_own_path(&file->path, path, rank);
        if (sharer)
            wf_text_format(&file->path, ".%" PRId32, sharer);
        if (file->path.failed)
            return ENOMEM;
        file->descriptor = open(file->path.data, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
        if (file->descriptor < 0)
            return errno;
        struct stat about;
        if (fstat(file->descriptor, &about) != 0 || !S_ISREG(about.st_mode))
            return 0;
        if (flock(file->descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) {
            file->error = ftruncate(file->descriptor, 0) == 0 ? 0 : errno;
            return 0;
        }
        (void)close(file->descriptor);
    }
    return EBUSY;
}

static void write_out(wf_trace_file *file, const char *next, size_t size)
{
    for (const char *const end = next + size; next < end && !file->error;) {
        const ssize_t count = write(file->descriptor, next, (size_t)(end - next));
        if (count >= 0)
            next += count;
        else if (errno != EINTR)
            file->error = errno;
    }
}

static void *empty_buffers(void *self)
{
    wf_trace_file *const file = self;
    (void)pthread_mutex_lock(&file->lock);
    for (uint64_t next = 0; next < file->filled || !file->is_closing;) {
        if (next == file->filled) {
            (void)pthread_cond_wait(&file->changed, &file->lock);
            continue;
        }
        (void)pthread_mutex_unlock(&file->lock);
        write_out(file, file->buffers[next % WF_FILE_BUFFERS], file->sizes[next % WF_FILE_BUFFERS]);
        (void)pthread_mutex_lock(&file->lock);
        atomic_store(&file->emptied, ++next);
        (void)pthread_cond_broadcast(&file->changed);
    }
    (void)pthread_mutex_unlock(&file->lock);
    return NULL;
}

static void start_buffer(wf_trace_file *file)
{
    file->at = file->buffers[file->filled % WF_FILE_BUFFERS];
    file->full = file->at + WF_FILE_BUFFER;
}

static void free_the_rest(wf_trace_file *file)
{
    (void)pthread_cond_destroy(&file->changed);
    (void)pthread_mutex_destroy(&file->lock);
    wf_text_free(&file->path);
}

weft_status wf_file_open(wf_trace_file *file, const char *path, int32_t rank)
{
    start_buffer(file);
    (void)pthread_mutex_init(&file->lock, NULL);
    (void)pthread_cond_init(&file->changed, NULL);
    const int error = open_unshared(file, path, rank);
    const weft_status status =
        error
            ? wf_fail(WEFT_ERR_SYSTEM, "option trace: cannot write '%s': %s", path, strerror(error))
            : wf_thread_start(&file->thread, "weft-trace-file", empty_buffers, file);
    if (status == WEFT_OK)
        return WEFT_OK;
    if (!error)
        (void)close(file->descriptor);
    free_the_rest(file);
    return status;
}

void wf_file_flush(wf_trace_file *file)
{
    const size_t size = (size_t)(file->at - file->buffers[file->filled % WF_FILE_BUFFERS]);
    if (!size)
        return;
    (void)pthread_mutex_lock(&file->lock);
    file->sizes[file->filled++ % WF_FILE_BUFFERS] = size;
    (void)pthread_cond_broadcast(&file->changed);
    while (file->filled - atomic_load(&file->emptied) == WF_FILE_BUFFERS)
        (void)pthread_cond_wait(&file->changed, &file->lock);
    (void)pthread_mutex_unlock(&file->lock);
    start_buffer(file);
}

weft_status wf_file_close(wf_trace_file *file, int error)
{
    wf_file_flush(file);
    (void)pthread_mutex_lock(&file->lock);
    file->is_closing = true;
    (void)pthread_cond_broadcast(&file->changed);
    (void)pthread_mutex_unlock(&file->lock);
    (void)pthread_join(file->thread, NULL);

    /* Unlock explicitly, since a forked child would keep the lock after the close. */
    (void)flock(file->descriptor, LOCK_UN);
    if (close(file->descriptor) != 0 && !file->error)
        file->error = errno;
    error = file->error ? file->error : error;
    const weft_status status = error ? wf_fail(WEFT_ERR_SYSTEM, "the trace '%s' is incomplete: %s",
                                               file->path.data, strerror(error))
                                     : WEFT_OK;
    free_the_rest(file);
    return status;
}
