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

enum { MOST_SHARERS = 1000 };

static long number_in(const char *variable)
{
    const char *const text = getenv(variable);
    char *end = NULL;
    const long number = text ? strtol(text, &end, 10) : -1;
    return text && end != text && !*end ? number : -1;
}

/* This process's place among several that a launcher has started, or -1. */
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

/* All ranks see the same WEFT_TRACE, so there run.json becomes run.3.json. */
static void add_own_path(wf_text *own, const char *path)
{
    static const char suffix[] = ".json";
    const char *const shared = getenv("WEFT_TRACE");
    const long rank = shared && strcmp(shared, path) == 0 ? launched_rank() : -1;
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

/* Contexts that are open at once with one path take PATH, PATH.1 and so on. Returns an errno. */
static int open_unshared(wf_trace_file *file, const char *path)
{
    for (int32_t sharer = 0; sharer < MOST_SHARERS; sharer++) {
        file->path.length = 0;
        add_own_path(&file->path, path);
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

weft_status wf_file_open(wf_trace_file *file, const char *path)
{
    file->at = file->buffer;
    const int error = open_unshared(file, path);
    if (!error)
        return WEFT_OK;
    wf_text_free(&file->path);
    return wf_fail(WEFT_ERR_SYSTEM, "option trace: cannot write '%s': %s", path, strerror(error));
}

void wf_file_flush(wf_trace_file *file)
{
    for (const char *next = file->buffer; next < file->at && !file->error;) {
        const ssize_t count = write(file->descriptor, next, (size_t)(file->at - next));
        if (count >= 0)
            next += count;
        else if (errno != EINTR)
            file->error = errno;
    }
    file->at = file->buffer;
    atomic_fetch_add(&file->flushes, 1);
}

weft_status wf_file_close(wf_trace_file *file)
{
    /* A forked child would keep the lock past the close. */
    (void)flock(file->descriptor, LOCK_UN);
    if (close(file->descriptor) != 0 && !file->error)
        file->error = errno;
    weft_status status = WEFT_OK;
    if (file->error)
        status = wf_fail(WEFT_ERR_SYSTEM, "the trace '%s' is incomplete: %s", file->path.data,
                         strerror(file->error));
    wf_text_free(&file->path);
    return status;
}
