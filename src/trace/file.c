#include "trace/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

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

/* Returns the length of the first `length` bytes of the path without the suffix, if they have it.
 */
static size_t without(const char *path, size_t length, const char *suffix)
{
    const size_t size = strlen(suffix);
    return length >= size && memcmp(path + length - size, suffix, size) == 0 ? length - size
                                                                             : length;
}

/* All ranks see the same WEFT_TRACE, so the rank goes into the name: run.json becomes run.3.json,
 * and run.json.gz becomes run.3.json.gz. */
static void add_own_path(wf_text *own, const char *path, long rank)
{
    if (rank < 0 && wf_is_trace_of_environment(path))
        rank = launched_rank();
    struct stat about;
    if (rank < 0 || (stat(path, &about) == 0 && !S_ISREG(about.st_mode))) {
        wf_text_add(own, path);
        return;
    }
    const size_t stem = without(path, without(path, strlen(path), ".gz"), ".json");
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

/* zlib says Z_ERRNO for a failure of the system. Otherwise only memory can be lacking. */
static int error_of_zlib(int code)
{
    return code == Z_OK ? 0 : code == Z_ERRNO && errno ? errno : ENOMEM;
}

/* Each buffer is flushed, so that the file of a killed process can be decompressed. */
static int compress_out(gzFile compressed, const char *text, size_t size)
{
    int code = Z_OK;
    if (!gzwrite(compressed, text, (unsigned)size) || gzflush(compressed, Z_SYNC_FLUSH) != Z_OK)
        (void)gzerror(compressed, &code);
    return error_of_zlib(code);
}

static void write_out(wf_trace_file *file, const char *next, size_t size)
{
    if (file->compressed) {
        file->error = file->error ? file->error : compress_out(file->compressed, next, size);
        return;
    }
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
    /* The close writes too. On a thread of the program, that could raise SIGPIPE. */
    const int error = file->compressed ? error_of_zlib(gzclose(file->compressed)) : 0;
    file->error = file->error ? file->error : error;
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

/* Returns an errno value, or 0. The lowest level of compression is the one that best keeps up with
 * a program. */
static int open_for_writing(wf_trace_file *file, const char *path, int32_t rank)
{
    const int error = open_unshared(file, path, rank);
    if (error || without(path, strlen(path), ".gz") == strlen(path))
        return error;
    const int own = fcntl(file->descriptor, F_DUPFD_CLOEXEC, 0);
    file->compressed = own < 0 ? NULL : gzdopen(own, "wb1");
    if (file->compressed)
        return 0;
    const int failure = own < 0 ? errno : ENOMEM;
    if (own >= 0)
        (void)close(own);
    (void)close(file->descriptor);
    return failure;
}

weft_status wf_file_open(wf_trace_file *file, const char *path, int32_t rank)
{
    start_buffer(file);
    (void)pthread_mutex_init(&file->lock, NULL);
    (void)pthread_cond_init(&file->changed, NULL);
    const int error = open_for_writing(file, path, rank);
    const weft_status status =
        error
            ? wf_fail(WEFT_ERR_SYSTEM, "option trace: cannot write '%s': %s", path, strerror(error))
            : wf_thread_start(&file->thread, "weft-trace-file", empty_buffers, file);
    if (status == WEFT_OK)
        return WEFT_OK;
    if (file->compressed)
        (void)gzclose(file->compressed);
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
