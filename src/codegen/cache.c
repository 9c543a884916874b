/* An entry is a header, the whole key and the code, so neither a clash of names nor a damaged file
 * can give wrong code. It appears by rename, so readers never see half of one. */
#include "codegen/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "util/clock.h"

#define MAGIC UINT64_C(0x3145444f43544657)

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
    (void)snprintf(name.text, sizeof name.text, "%016" PRIx64 ".code",
                   hash(key->data, key->length));
    return name;
}

/* Code is run, so it is only taken from where nobody else can write. Returns -1 otherwise. */
static int open_private(int folder, const char *path, int flags, struct stat *about)
{
    const int file = openat(folder, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | flags);
    if (file < 0)
        return -1;
    if (fstat(file, about) == 0 && (about->st_uid == geteuid() || about->st_uid == 0) &&
        !(about->st_mode & (S_IWGRP | S_IWOTH)))
        return file;
    (void)close(file);
    errno = EPERM;
    return -1;
}

static void *read_entry(int file, size_t file_size, const wf_text *key)
{
    if (file_size <= sizeof(header) + key->length)
        return NULL;
    const size_t code_size = file_size - sizeof(header) - key->length;
    header found = {0};
    char *const found_key = malloc(key->length);
    void *const code = malloc(code_size);
    const struct iovec parts[] = {
        {&found, sizeof found}, {found_key, key->length}, {code, code_size}};
    const bool good =
        found_key && code && readv(file, parts, 3) == (ssize_t)file_size && found.magic == MAGIC &&
        found.key_size == key->length && found.code_size == code_size &&
        memcmp(found_key, key->data, key->length) == 0 && found.code_hash == hash(code, code_size);
    free(found_key);
    if (good)
        return code;
    free(code);
    return NULL;
}

void *wf_cache_load(const char *folder, const wf_text *key)
{
    struct stat about;
    const int directory = folder ? open_private(AT_FDCWD, folder, O_DIRECTORY, &about) : -1;
    if (directory < 0)
        return NULL;
    const file_name name = name_of(key);
    const int file = open_private(directory, name.text, O_NOFOLLOW, &about);
    (void)close(directory);
    if (file < 0)
        return NULL;
    void *const code = read_entry(file, (size_t)about.st_size, key);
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

/* Closes the directory. */
static bool write_file(int directory, const char *name, mode_t mode, const struct iovec *parts,
                       int count)
{
    if (directory < 0)
        return false;
    file_name draft;
    (void)snprintf(draft.text, sizeof draft.text, "%d-%" PRId64 ".draft", getpid(), wf_now());
    size_t size = 0;
    for (int k = 0; k < count; k++)
        size += parts[k].iov_len;
    const int file = openat(directory, draft.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    bool written = file >= 0;
    if (written) {
        errno = ENOSPC; /* a short write sets none */
        written = writev(file, parts, count) == (ssize_t)size;
        written &= close(file) == 0;
        written = written && renameat(directory, draft.text, directory, name) == 0;
    }
    const int cause = errno;
    if (!written && file >= 0)
        (void)unlinkat(directory, draft.text, 0);
    (void)close(directory);
    errno = cause;
    return written;
}

bool wf_cache_store(const char *folder, const wf_text *key, const void *code, size_t size)
{
    if (!folder)
        return true;
    make_folders(folder, 0700);
    struct stat about;
    header head = {MAGIC, key->length, size, hash(code, size)};
    const struct iovec parts[] = {
        {&head, sizeof head}, {key->data, key->length}, {(void *)(uintptr_t)code, size}};
    const file_name name = name_of(key);
    return write_file(open_private(AT_FDCWD, folder, O_DIRECTORY, &about), name.text, 0600, parts,
                      WF_COUNT(parts));
}

bool wf_source_store(const char *folder, const char *name, const wf_text *source)
{
    char file[NAME_MAX + 1];
    (void)snprintf(file, sizeof file, "%.200s-%016" PRIx64 ".cu", name,
                   hash(source->data, source->length));
    make_folders(folder, 0777);
    return write_file(open(folder, O_RDONLY | O_CLOEXEC | O_DIRECTORY), file, 0644,
                      &(struct iovec){source->data, source->length}, 1);
}
