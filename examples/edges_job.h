/* A job takes one picture through the pipeline: open, submit, finish. It is then reused for another
 * picture. */
#ifndef EDGES_JOB_H
#define EDGES_JOB_H

#include "edges_filter.h"
#include "edges_folder.h"
#include "edges_png.h"

typedef struct picture_job {
    weft_context *context;
    output_folder *folder; /* NULL when no pictures are written */

    /* Each job has its own queues, so it waits only for its own work and sees only its own
     * failures. */
    weft_queue *host, *device;

    const char *path;
    int64_t width, height; /* 0 when the picture could not be opened */
    picture_reader reader;
    edge_buffers buffers;
    char temporary[PATH_MAX];
    /* Between job_submit and job_finish, only the tasks may access these. */
    problem input_problem, output_problem;
} picture_job;

/* On failure weft_error() says why. */
bool job_init(picture_job *job, weft_context *context, output_folder *folder);

/* Finds the picture's size. A NULL `path` stands for the built-in picture. */
void job_open(picture_job *job, const char *path);

/* Submits all the work, and waits for none of it. */
void job_submit(picture_job *job);

/* Waits, then prints the picture's line or what went wrong. Returns whether all went well. */
bool job_finish(picture_job *job);

#endif
