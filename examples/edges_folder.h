/* The output folder. A picture is written as a draft and renamed when it is whole, and it never
 * replaces an input or another picture of the same run. */
#ifndef EDGES_FOLDER_H
#define EDGES_FOLDER_H

#include <limits.h>
#include <stdint.h>

#include "edges_problem.h"

typedef struct output_folder {
    const char *path;
    void *guarded; /* a tsearch tree of the files that must not be replaced */
    uint64_t drafts;
} output_folder;

/* Creates the folder and its parents if need be. The strings must last until it is closed, which is
 * due after a failure too. */
bool folder_open(output_folder *folder, const char *path, char *const *inputs, int input_count,
                 problem *why);
void folder_close(output_folder *folder);

void folder_name_draft(output_folder *folder, char draft[PATH_MAX]);

/* Gives the draft the base name of `input`, or notes why not. */
void folder_publish(output_folder *folder, const char *draft, const char *input, problem *why);

const char *base_name(const char *path);

#endif
