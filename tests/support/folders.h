/* Temporary folders, and files in them. */
#ifndef TESTS_FOLDERS_H
#define TESTS_FOLDERS_H

#include <ftw.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness.h"

/* The path is valid until the case ends. */
static inline const char *folder_create(void)
{
    const char *const base = getenv("TMPDIR");
    char *const path = (char *)formatted("%s/weft-XXXXXX", base && *base ? base : "/tmp");
    CHECK(mkdtemp(path) != NULL);
    return path;
}

static inline int remove_one(const char *path, const struct stat *about, int kind, struct FTW *at)
{
    (void)about, (void)kind, (void)at;
    return remove(path);
}

static inline void folder_remove(const char *path)
{
    CHECK_EQ(nftw(path, remove_one, 8, FTW_DEPTH | FTW_PHYS), 0);
}

/* This also creates the folders above the file. */
static inline void file_write(const char *path, const char *text)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
        mkdir(formatted("%.*s", (int)(slash - path), path), 0700);
    FILE *const file = fopen(path, "w");
    CHECK(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

#endif
