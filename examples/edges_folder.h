/* The output folder. A picture is written to a temporary file, which is renamed when it is
 * complete. It never replaces an input, or another picture of the same run. */
#ifndef EDGES_FOLDER_H
#define EDGES_FOLDER_H

#include <limits.h>
#include <stdint.h>

#include "edges_problem.h"

typedef struct output_folder {
    const char *path;
    void *guarded; /* a tsearch tree of the files that must not be replaced */
    uint64_t temporary_count;
} output_folder;

/* Creates the folder and its parents if they do not exist. The strings must stay valid until
 * folder_close, which must be called even if this function fails. */
bool folder_open(output_folder *folder, const char *path, char *const *inputs, int input_count,
                 problem *why);
void folder_close(output_folder *folder);

void folder_temporary_name(output_folder *folder, char temporary[PATH_MAX]);

/* Renames the temporary file to the base name of `input`, or stores the reason for a failure in
 * `why`. */
void folder_publish(output_folder *folder, const char *temporary, const char *input, problem *why);

const char *base_name(const char *path);

#endif
