#include "edges_job.h"

#include <inttypes.h>
#include <unistd.h>

enum { WEAVE_WIDTH = 960, WEAVE_HEIGHT = 576, RGB_BYTES = 3 };

typedef struct task_args {
    picture_job *job;
} task_args;

/* A failure spoils the photo, so Weft skips this picture's kernels and its encoding. */
static int decode_body(const weft_frame *frame)
{
    picture_job *job = ((const task_args *)frame->args)->job;
    const weft_view *photo = &frame->view[0];
    return reader_decode(&job->reader, photo->ptr, photo->stride[0] * RGB_BYTES) ? 0 : 1;
}

static int encode_body(const weft_frame *frame)
{
    picture_job *job = ((const task_args *)frame->args)->job;
    const weft_view *mask = &frame->view[0];
    const bool written = write_grey_png(job->temporary, mask->ptr, mask->extent[1], mask->extent[0],
                                        mask->stride[0], &job->output_problem);
    return written ? 0 : 1;
}

static const weft_task decode = {.name = "decode", .cpu = decode_body};
static const weft_task encode = {.name = "encode", .cpu = encode_body};

bool job_init(picture_job *job, weft_context *context, output_folder *folder)
{
    *job = (picture_job){.context = context, .folder = folder};
    job->host = weft_queue_create(context, "cpu", 0);
    job->device = weft_queue_create(context, NULL, 0);
    return job->host && job->device;
}

static bool fits_in_memory(const picture_reader *reader, problem *why)
{
    const int64_t memory = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    if (memory <= 0 || reader->width * reader->height <= memory / EDGE_BYTES_PER_PIXEL)
        return true;
    note_problem(why, "%" PRId64 "x%" PRId64 " pixels do not fit in this machine's memory",
                 reader->width, reader->height);
    return false;
}

void job_open(picture_job *job, const char *path)
{
    job->path = path ? path : "weave.png";
    job->width = job->height = 0;
    job->input_problem = job->output_problem = (problem){""};
    if (!path) {
        job->width = WEAVE_WIDTH;
        job->height = WEAVE_HEIGHT;
    } else if (reader_open(&job->reader, path, &job->input_problem) &&
               fits_in_memory(&job->reader, &job->input_problem)) {
        job->width = job->reader.width;
        job->height = job->reader.height;
    }
}

void job_submit(picture_job *job)
{
    if (job->width == 0)
        return;
    const task_args args = {job};
    job->buffers = edge_buffers_create(job->context, job->width, job->height);
    if (job->reader.file)
        weft_submit(job->host, &decode, &args, sizeof args, weft_write(job->buffers.photo));
    else
        draw_weave(job->device, job->buffers.photo);
    find_edges(job->context, job->device, &job->buffers);
    if (job->folder) {
        folder_temporary_name(job->folder, job->temporary);
        weft_submit(job->host, &encode, &args, sizeof args, weft_read(job->buffers.mask));
    }
}

static void check(picture_job *job, weft_status status)
{
    if (status != WEFT_OK)
        note_problem(&job->input_problem, "%s", weft_error());
}

static void collect_results(picture_job *job)
{
    int32_t peak = 0;
    int64_t count = 0;

    /* The picture's results are still printed if only the encoding has failed. */
    const weft_status host_status = weft_wait(job->host);
    if (!has_problem(&job->output_problem))
        check(job, host_status);
    check(job, weft_wait(job->device));
    check(job, weft_get(job->buffers.peak, &peak));
    check(job, weft_get(job->buffers.count, &count));
    edge_buffers_release(&job->buffers);

    if (!has_problem(&job->input_problem))
        printf("%s %" PRId64 "x%" PRId64 " peak %" PRId32 " edges %" PRId64 "\n",
               base_name(job->path), job->width, job->height, peak, count);
}

static bool went_well(const picture_job *job)
{
    return !has_problem(&job->input_problem) && !has_problem(&job->output_problem);
}

static void publish_or_remove(picture_job *job)
{
    if (went_well(job))
        folder_publish(job->folder, job->temporary, job->path, &job->output_problem);
    if (!went_well(job))
        unlink(job->temporary);
}

bool job_finish(picture_job *job)
{
    if (job->width > 0) {
        collect_results(job);
        if (job->folder)
            publish_or_remove(job);
    }
    reader_close(&job->reader);

    if (has_problem(&job->input_problem))
        fprintf(stderr, "edges: %s: %s\n", job->path, job->input_problem.text);
    else if (has_problem(&job->output_problem))
        fprintf(stderr, "edges: %s: cannot write %s/%s: %s\n", job->path, job->folder->path,
                base_name(job->path), job->output_problem.text);
    return went_well(job);
}
