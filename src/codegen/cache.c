/* An entry is a file that holds a header, the whole key and the code. So neither a collision of
 * file names nor a damaged file can give wrong code. An entry is written under a temporary name and
 * then renamed, so a reader never sees half of one. */
#include "codegen/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "codegen/trim.h"
#include "util/clock.h"

#define MAGIC UINT64_C(0x3145444f43544657)

/* An entry's modification time records its last use. It is updated only if it is older than this
 * many seconds. */
enum { TOUCH_INTERVAL = 60 };

typedef struct {
    uint64_t magic, key_size, code_size, code_hash;
} header;

typedef struct {
    char text[64];
} file_name;

static uint64_t hash(const void *bytes, size_t size)
{
    uint64_t value = size;
    for (size_t k = 0; k < size; k++)
        value = wf_mix(value ^ ((const uint8_t *)bytes)[k]);
    return value;
}

static file_name name_of(const wf_text *key)
{
    file_name name;
    (void)snprintf(name.text, sizeof name.text, "%016" PRIx64 WF_ENTRY_SUFFIX,
                   hash(key->data, key->length));
    return name;
}

/* Cached code is executed, so it is taken only from files and folders that no other user can write.
 * Returns -1 for any other. The check is made on the open file and not on its path, so replacing a
 * parent folder cannot defeat it. */
static int open_private(int folder, const char *path, int flags, struct stat *info)
{
    const int file = openat(folder, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | flags);
    if (file < 0)
        return -1;
    if (fstat(file, info) == 0 && (info->st_uid == geteuid() || info->st_uid == 0) &&
        !(info->st_mode & (S_IWGRP | S_IWOTH)))
        return file;
    (void)close(file);
    errno = EPERM;
    return -1;
}

/* The header is checked first, so that the size of a damaged file does not decide how much is
 * allocated. */
static void *read_entry(int file, size_t file_size, const wf_text *key)
{
    header found = {0};
    if (file_size <= sizeof found + key->length ||
        read(file, &found, sizeof found) != (ssize_t)sizeof found || found.magic != MAGIC ||
        found.key_size != key->length || found.code_size != file_size - sizeof found - key->length)
        return NULL;
    char *const found_key = malloc(key->length);
    void *const code = malloc(found.code_size);
    const struct iovec parts[] = {{found_key, key->length}, {code, found.code_size}};
    const bool good = found_key && code &&
                      readv(file, parts, 2) == (ssize_t)(file_size - sizeof found) &&
                      memcmp(found_key, key->data, key->length) == 0 &&
                      found.code_hash == hash(code, found.code_size);
    free(found_key);
    if (good)
        return code;
    free(code);
    return NULL;
}

void *wf_cache_load(wf_cache cache, const wf_text *key, size_t *size)
{
    struct stat info;
    const int directory =
        cache.folder ? open_private(AT_FDCWD, cache.folder, O_DIRECTORY, &info) : -1;
    if (directory < 0)
        return NULL;
    const file_name name = name_of(key);
    const int file = open_private(directory, name.text, O_NOFOLLOW, &info);
    (void)close(directory);
    if (file < 0)
        return NULL;
    void *const code = S_ISREG(info.st_mode) ? read_entry(file, (size_t)info.st_size, key) : NULL;
    *size = code ? (size_t)info.st_size - sizeof(header) - key->length : 0;
    if (code && time(NULL) - info.st_mtime > TOUCH_INTERVAL)
        (void)futimens(file, NULL);
    (void)close(file);
    return code;
}

static void make_folders(const char *folder, mode_t mode)
{
    char *const path = strdup(folder);
    if (!path)
        return;
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        (void)mkdir(path, mode);
        *slash = '/';
    }
    (void)mkdir(path, mode);
    free(path);
}

/* Processes in different containers can have the same id, so the name also depends on the time. */
static file_name temporary_name(void)
{
    static _Atomic uint32_t counter;
    const uint64_t own = (uint64_t)getpid() << 32 | atomic_fetch_add(&counter, 1);
    file_name name;
    (void)snprintf(name.text, sizeof name.text, "%016" PRIx64 WF_TEMPORARY_SUFFIX,
                   wf_mix(wf_mix(own) ^ (uint64_t)wf_now()));
    return name;
}

/* Writing past the process's limit would raise SIGXFSZ, which ends the process. */
static bool fits_file_size_limit(size_t size)
{
    struct rlimit limit;
    errno = EFBIG;
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || size <= limit.rlim_cur;
}

static bool write_file(int directory, const char *name, mode_t mode, const struct iovec *parts,
                       int count)
{
    size_t size = 0;
    for (int k = 0; k < count; k++)
        size += parts[k].iov_len;
    if (directory < 0 || !fits_file_size_limit(size))
        return false;
    const file_name temporary = temporary_name();
    const int file =
        openat(directory, temporary.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (file < 0)
        return false;
    errno = ENOSPC; /* a short write does not set errno */
    bool written = writev(file, parts, count) == (ssize_t)size;
    written &= close(file) == 0;
    if (written && renameat(directory, temporary.text, directory, name) == 0)
        return true;
    const int cause = errno;
    (void)unlinkat(directory, temporary.text, 0);
    errno = cause;
    return false;
}

static void close_folder(int directory)
{
    const int cause = errno;
    if (directory >= 0)
        (void)close(directory);
    errno = cause;
}

bool wf_cache_store(wf_cache cache, const wf_text *key, const void *code, size_t size)
{
    if (!cache.folder)
        return true;
    header head = {MAGIC, key->length, size, hash(code, size)};
    const int64_t bytes = (int64_t)(sizeof head + key->length + size);
    if (cache.limit && bytes > cache.limit) {
        errno = E2BIG;
        return false;
    }
    make_folders(cache.folder, 0700);
    struct stat info;
    const struct iovec parts[] = {
        {&head, sizeof head}, {key->data, key->length}, {(void *)(uintptr_t)code, size}};
    const file_name name = name_of(key);
    const int directory = open_private(AT_FDCWD, cache.folder, O_DIRECTORY, &info);
    const bool written = write_file(directory, name.text, 0600, parts, WF_COUNT(parts));
    if (written)
        wf_cache_trim(directory, name.text, bytes, cache.limit);
    close_folder(directory);
    return written;
}

bool wf_source_store(const char *folder, const char *name, const char *suffix,
                     const wf_text *source)
{
    char file[NAME_MAX + 1];
    (void)snprintf(file, sizeof file, "%.200s-%016" PRIx64 "%s", name,
                   hash(source->data, source->length), suffix);
    make_folders(folder, 0777);
    const int directory = open(folder, O_RDONLY | O_CLOEXEC | O_DIRECTORY);
    const bool written =
        write_file(directory, file, 0644, &(struct iovec){source->data, source->length}, 1);
    close_folder(directory);
    return written;
}
