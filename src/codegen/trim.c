/* Listing a full folder can take longer than a compile, above all on a cluster's file system. So a
 * small file keeps a tally of the bytes, and the entries are listed only when the tally passes the
 * limit. If two processes write the tally at once, it misses one entry's bytes until the next
 * listing. */
#include "codegen/trim.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define TALLY "weft-cache.size"

enum { DIGITS = 16, TALLY_BYTES = 20 };
/* After this many seconds, the writer of a temporary file is assumed to have died. */
enum { ABANDONED = 3600 };

typedef struct {
    struct timespec used;
    int64_t bytes;
    char name[DIGITS + sizeof WF_ENTRY_SUFFIX];
} entry;

typedef struct {
    entry *items;
    size_t count, capacity;
    int64_t bytes;
} listing;

static bool has_form(const char *name, const char *suffix)
{
    return strspn(name, "0123456789abcdef") == DIGITS && strcmp(name + DIGITS, suffix) == 0;
}

/* If memory runs out, the entry's size is still counted, but the entry cannot be removed. */
static void add_entry(listing *list, const char *name, const struct stat *info)
{
    list->bytes += info->st_size;
    if (list->count == list->capacity) {
        entry *const more = realloc(list->items, (2 * list->capacity + 64) * sizeof *more);
        if (!more)
            return;
        list->items = more;
        list->capacity = 2 * list->capacity + 64;
    }
    entry *const kept = &list->items[list->count++];
    *kept = (entry){info->st_mtim, info->st_size, ""};
    memcpy(kept->name, name, sizeof kept->name);
}

/* This also removes abandoned temporary files. */
static bool list_entries(int directory, listing *list)
{
    const int own = openat(directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *const folder = own < 0 ? NULL : fdopendir(own);
    if (!folder) {
        if (own >= 0)
            (void)close(own);
        return false;
    }
    for (const struct dirent *file; (file = readdir(folder));) {
        const bool is_entry = has_form(file->d_name, WF_ENTRY_SUFFIX);
        struct stat info;
        if (!(is_entry || has_form(file->d_name, WF_TEMPORARY_SUFFIX)) ||
            fstatat(directory, file->d_name, &info, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        if (is_entry)
            add_entry(list, file->d_name, &info);
        else if (time(NULL) - info.st_mtime > ABANDONED)
            (void)unlinkat(directory, file->d_name, 0);
    }
    (void)closedir(folder);
    return true;
}

static int oldest_first(const void *a, const void *b)
{
    const struct timespec first = ((const entry *)a)->used;
    const struct timespec second = ((const entry *)b)->used;
    if (first.tv_sec != second.tv_sec)
        return first.tv_sec < second.tv_sec ? -1 : 1;
    return (first.tv_nsec > second.tv_nsec) - (first.tv_nsec < second.tv_nsec);
}

/* Returns the bytes that remain, or -1 after a failure. A full cache is reduced to three quarters
 * of the limit, to delay the next listing. */
static int64_t remove_oldest(int directory, const char *spared, int64_t limit)
{
    listing list = {0};
    if (!list_entries(directory, &list))
        return -1;
    if (limit && list.bytes > limit && list.count) {
        qsort(list.items, list.count, sizeof *list.items, oldest_first);
        for (size_t k = 0; k < list.count && list.bytes > limit - limit / 4; k++) {
            if (strcmp(list.items[k].name, spared) == 0)
                continue;
            /* Another process may have removed the entry already. */
            (void)unlinkat(directory, list.items[k].name, 0);
            list.bytes -= list.items[k].bytes;
        }
    }
    free(list.items);
    return list.bytes;
}

/* Returns -1 if the tally is new or damaged. */
static int64_t read_tally(int file)
{
    char text[TALLY_BYTES + 1] = "";
    if (pread(file, text, TALLY_BYTES, 0) != TALLY_BYTES ||
        strspn(text, "0123456789") != TALLY_BYTES - 1 || text[0] != '0')
        return -1;
    return strtoll(text, NULL, 10);
}

static bool write_tally(int file, int64_t bytes)
{
    char text[2 * TALLY_BYTES];
    (void)snprintf(text, sizeof text, "%0*" PRId64 "\n", TALLY_BYTES - 1, bytes);
    return pwrite(file, text, TALLY_BYTES, 0) == TALLY_BYTES;
}

void wf_cache_trim(int directory, const char *added, int64_t bytes, int64_t limit)
{
    const int file =
        openat(directory, TALLY, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    const int64_t before = read_tally(file);
    if (before < 0 || !write_tally(file, before + bytes) || (limit && before + bytes > limit)) {
        const int64_t left = remove_oldest(directory, added, limit);
        /* Entries that other processes have added meanwhile may be counted twice. That only makes
         * the next listing come sooner. */
        const int64_t since = wf_max(read_tally(file) - (before < 0 ? 0 : before + bytes), 0);
        if (left >= 0)
            (void)write_tally(file, left + since);
    }
    if (file >= 0)
        (void)close(file);
}
