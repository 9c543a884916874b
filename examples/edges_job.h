/* One picture's way through the pipeline: open, submit, finish. A job is used again and again. */
#ifndef EDGES_JOB_H
#define EDGES_JOB_H

#include "edges_filter.h"
#include "edges_folder.h"
#include "edges_png.h"

typedef struct picture_job {
    weft_context *context;
    output_folder *folder; /* NULL when no pictures are written */

    /* Queues of its own let a job wait for its own work, and hear only of its own failures. */
    weft_queue *host, *device;

    const char *path;
    int64_t width, height; /* 0 when the picture could not be opened */
    picture_reader reader;
    edge_buffers buffers;
    char draft[PATH_MAX];
    problem input_problem, output_problem; /* the tasks' own, between submit and finish */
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
