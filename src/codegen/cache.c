/* An entry is a header, the whole key and the code, so neither a clash of names nor a damaged file
 * can give wrong code. It appears by rename, so readers never see half of one. */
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

/* In seconds. An entry's time of change stands for its last use, but is not set at every one. */
enum { RECENT = 60 };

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

/* Code is run, so it is only taken from where nobody else can write. Returns -1 otherwise. What was
 * opened is checked, not its path, so changing a folder above it gains nothing. */
static int open_private(int folder, const char *path, int flags, struct stat *about)
{
    const int file = openat(folder, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | flags);
    if (file < 0)
        return -1;
    if (fstat(file, about) == 0 && (about->st_uid == geteuid() || about->st_uid == 0) &&
        !(about->st_mode & (S_IWGRP | S_IWOTH)))
        return file;
    (void)close(file);
    errno = EPERM;
    return -1;
}

/* The header goes first, so that a damaged file's size does not decide what is allocated. */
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

void *wf_cache_load(wf_cache cache, const wf_text *key)
{
    struct stat about;
    const int directory =
        cache.folder ? open_private(AT_FDCWD, cache.folder, O_DIRECTORY, &about) : -1;
    if (directory < 0)
        return NULL;
    const file_name name = name_of(key);
    const int file = open_private(directory, name.text, O_NOFOLLOW, &about);
    (void)close(directory);
    if (file < 0)
        return NULL;
    void *const code = S_ISREG(about.st_mode) ? read_entry(file, (size_t)about.st_size, key) : NULL;
    if (code && time(NULL) - about.st_mtime > RECENT)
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

/* Processes in different containers can have one id, so the name has the time too. */
static file_name draft_name(void)
{
    static _Atomic uint32_t drafts;
    const uint64_t own = (uint64_t)getpid() << 32 | atomic_fetch_add(&drafts, 1);
    file_name name;
    (void)snprintf(name.text, sizeof name.text, "%016" PRIx64 WF_DRAFT_SUFFIX,
                   wf_mix(wf_mix(own) ^ (uint64_t)wf_now()));
    return name;
}

/* Writing past the process's limit would raise SIGXFSZ, which ends it. */
static bool is_allowed(size_t size)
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
    if (directory < 0 || !is_allowed(size))
        return false;
    const file_name draft = draft_name();
    const int file = openat(directory, draft.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (file < 0)
        return false;
    errno = ENOSPC; /* a short write sets none */
    bool written = writev(file, parts, count) == (ssize_t)size;
    written &= close(file) == 0;
    if (written && renameat(directory, draft.text, directory, name) == 0)
        return true;
    const int cause = errno;
    (void)unlinkat(directory, draft.text, 0);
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
    struct stat about;
    const struct iovec parts[] = {
        {&head, sizeof head}, {key->data, key->length}, {(void *)(uintptr_t)code, size}};
    const file_name name = name_of(key);
    const int directory = open_private(AT_FDCWD, cache.folder, O_DIRECTORY, &about);
    const bool written = write_file(directory, name.text, 0600, parts, WF_COUNT(parts));
    if (written)
        wf_cache_trim(directory, name.text, bytes, cache.limit);
    close_folder(directory);
    return written;
}

bool wf_source_store(const char *folder, const char *name, const wf_text *source)
{
    char file[NAME_MAX + 1];
    (void)snprintf(file, sizeof file, "%.200s-%016" PRIx64 ".cu", name,
                   hash(source->data, source->length));
    make_folders(folder, 0777);
    const int directory = open(folder, O_RDONLY | O_CLOEXEC | O_DIRECTORY);
    const bool written =
        write_file(directory, file, 0644, &(struct iovec){source->data, source->length}, 1);
    close_folder(directory);
    return written;
}
