#include "tools/compile/files.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

saved_kind kind_of_saved_file(const char *path)
{
    static const char *const suffixes[] = {".cu", ".c", ".txt"};
    const char *const suffix = strrchr(path, '.');
    for (int kind = 0; suffix && kind < NOT_SAVED; kind++)
        if (strcmp(suffix, suffixes[kind]) == 0)
            return (saved_kind)kind;
    return NOT_SAVED;
}

char *read_text(const char *path)
{
    FILE *const file = fopen(path, "r");
    char *text = NULL;
    size_t room = 0;
    const ssize_t length = file ? getdelim(&text, &room, '\0', file) : -1;
    const bool is_text = length > 0 && text[length - 1] && !ferror(file);
    if (!is_text)
        fprintf(stderr, "weft-compile: %s: %s\n", path,
                !file || ferror(file) ? strerror(errno) : "it is empty, or is not text");
    if (file)
        fclose(file);
    if (is_text)
        return text;
    free(text);
    return NULL;
}
