#include "edges_folder.h"

#include <errno.h>
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A file that must not be replaced. It is identified by its inode, since many paths can lead to one
 * file. */
typedef struct guarded_file {
    dev_t device;
    ino_t inode;
    const char *role, *input;
} guarded_file;

static int compare_files(const void *left, const void *right)
{
    const guarded_file *a = left, *b = right;
    if (a->device != b->device)
        return a->device < b->device ? -1 : 1;
    return (a->inode > b->inode) - (a->inode < b->inode);
}

static const guarded_file *find_guarded(const output_folder *folder, const struct stat *status)
{
    const guarded_file key = {.device = status->st_dev, .inode = status->st_ino};
    guarded_file *const *found = tfind(&key, &folder->guarded, compare_files);
    return found ? *found : NULL;
}

static bool guard(output_folder *folder, const char *path, const char *role, const char *input,
                  problem *why)
{
    struct stat status;
    if (stat(path, &status) != 0 || find_guarded(folder, &status))
        return true;
    guarded_file *file = malloc(sizeof *file);
    if (file) {
        *file = (guarded_file){status.st_dev, status.st_ino, role, input};
        if (tsearch(file, &folder->guarded, compare_files))
            return true;
    }
    free(file);
    note_problem(why, "out of memory");
    return false;
}

/* Sets errno on failure. */
static bool make_folders(const char *path)
{
    char prefix[PATH_MAX];
    const size_t length = strlen(path);
    if (length + NAME_MAX + 1 >= sizeof prefix) {
        errno = ENAMETOOLONG;
        return false;
    }
    for (size_t end = 1; end <= length; end++) {
        if (end < length && path[end] != '/')
            continue;
        snprintf(prefix, sizeof prefix, "%.*s", (int)end, path);
        if (mkdir(prefix, 0777) != 0 && errno != EEXIST)
            return false;
    }
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    errno = ENOTDIR;
    return S_ISDIR(status.st_mode);
}

bool folder_open(output_folder *folder, const char *path, char *const *inputs, int input_count,
                 problem *why)
{
    *folder = (output_folder){.path = path};
    if (!make_folders(path)) {
        note_problem(why, "%s", strerror(errno));
        return false;
    }
    for (int k = 0; k < input_count; k++)
        if (!guard(folder, inputs[k], "the input", inputs[k], why))
            return false;
    return true;
}

void folder_close(output_folder *folder)
{
    tdestroy(folder->guarded, free);
    folder->guarded = NULL;
}

void folder_temporary_name(output_folder *folder, char temporary[PATH_MAX])
{
    snprintf(temporary, PATH_MAX, "%s/.edges-%ld-%" PRIu64, folder->path, (long)getpid(),
             folder->temporary_count++);
}

void folder_publish(output_folder *folder, const char *temporary, const char *input, problem *why)
{
    char target[PATH_MAX];
    struct stat status;
    snprintf(target, sizeof target, "%s/%s", folder->path, base_name(input));
    const guarded_file *old = stat(target, &status) == 0 ? find_guarded(folder, &status) : NULL;
    if (old)
        note_problem(why, "that would replace %s %s", old->role, old->input);
    else if (rename(temporary, target) != 0)
        note_problem(why, "%s", strerror(errno));
    else
        guard(folder, target, "the edges of", input, why);
}

const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
