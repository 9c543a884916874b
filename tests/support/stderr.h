/* Catches what the process writes to its standard error, from `catch_stderr` to `caught_stderr`. */
#ifndef TESTS_STDERR_H
#define TESTS_STDERR_H

#include <unistd.h>

#include "fixtures.h"

typedef struct {
    FILE *file;
    int before;
    char text[16384];
} stderr_catch;

static inline stderr_catch *catch_stderr(void)
{
    stderr_catch *const caught = scratch(sizeof *caught);
    caught->file = tmpfile();
    caught->before = dup(STDERR_FILENO);
    CHECK(caught->file && dup2(fileno(caught->file), STDERR_FILENO) >= 0);
    return caught;
}

static inline const char *stderr_so_far(stderr_catch *caught)
{
    const ssize_t size = pread(fileno(caught->file), caught->text, sizeof caught->text - 1, 0);
    caught->text[size > 0 ? size : 0] = '\0';
    return caught->text;
}

/* Waits for the text, and returns false after a timeout that no passing run reaches. */
static inline bool stderr_comes_to_say(stderr_catch *caught, const char *part)
{
    for (int poll = 0; poll < 20000 && !strstr(stderr_so_far(caught), part); poll++)
        usleep(1000);
    const bool says = strstr(stderr_so_far(caught), part) != NULL;
    if (!says)
        note("the standard error has: %s", caught->text);
    return says;
}

static inline const char *caught_stderr(stderr_catch *caught)
{
    stderr_so_far(caught);
    dup2(caught->before, STDERR_FILENO);
    close(caught->before);
    fclose(caught->file);
    return caught->text;
}

#endif
