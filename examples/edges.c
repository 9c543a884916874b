/* Finds the edges in PNG pictures, several pictures at a time, on whatever device Weft picks.
 *
 * edges_job.c submits one picture's work, and edges_filter.c has the kernels: read those first. */
#include <getopt.h>
#include <signal.h>
#include <stdlib.h>

#include "edges_job.h"

/* These limit the open files and the memory in use. A picture above the second limit runs alone. */
enum { PICTURES_IN_FLIGHT = 8, PIXELS_IN_FLIGHT = 64 << 20 };

enum { EXIT_USAGE = 2 };

static const char usage[] =
    "Usage: edges [-o DIR] [FILE.png...]\n"
    "Prints each picture's size, its steepest slope and how many of its pixels are edges.\n"
    "With no file, it draws a picture of its own.\n"
    "\n"
    "  -o DIR  write the edge pictures to DIR, under their inputs' names\n"
    "\n"
    "WEFT_DEVICE chooses the device, and WEFT_TRACE names a file for a trace.\n";

/* The pictures from `finished` up to `started` are in flight. */
typedef struct pipeline {
    picture_job jobs[PICTURES_IN_FLIGHT];
    int started, finished;
    int64_t pixels;
    bool failed;
} pipeline;

static void finish_oldest(pipeline *line)
{
    picture_job *job = &line->jobs[line->finished++ % PICTURES_IN_FLIGHT];
    if (!job_finish(job))
        line->failed = true;
    line->pixels -= job->width * job->height;
}

static void start_picture(pipeline *line, const char *path)
{
    if (line->started - line->finished == PICTURES_IN_FLIGHT)
        finish_oldest(line);
    picture_job *job = &line->jobs[line->started % PICTURES_IN_FLIGHT];
    job_open(job, path);
    line->pixels += job->width * job->height;
    while (line->pixels > PIXELS_IN_FLIGHT && line->finished < line->started)
        finish_oldest(line);
    job_submit(job);
    line->started++;
}

static bool report_weft_error(void)
{
    fprintf(stderr, "edges: %s\n", weft_error());
    return false;
}

static bool run_pipeline(weft_context *context, output_folder *folder, char *const *paths,
                         int count)
{
    pipeline line = {0};
    for (int k = 0; k < PICTURES_IN_FLIGHT; k++)
        if (!job_init(&line.jobs[k], context, folder))
            return report_weft_error();

    if (count == 0)
        start_picture(&line, NULL);
    for (int k = 0; k < count; k++)
        start_picture(&line, paths[k]);
    while (line.finished < line.started)
        finish_oldest(&line);
    return !line.failed;
}

static bool process(output_folder *folder, char *const *paths, int count)
{
    weft_context *context = weft_open(NULL);
    if (!context)
        return report_weft_error();
    const bool ok = run_pipeline(context, folder, paths, count);
    return weft_close(context) == WEFT_OK ? ok : report_weft_error();
}

static bool process_into(const char *folder_path, char *const *paths, int count)
{
    output_folder folder;
    problem why = {""};
    bool ok = folder_open(&folder, folder_path, paths, count, &why);
    if (ok)
        ok = process(&folder, paths, count);
    else
        fprintf(stderr, "edges: cannot write to '%s': %s\n", folder_path, why.text);
    folder_close(&folder);
    return ok;
}

int main(int argc, char **argv)
{
    static const struct option long_options[] = {{"help", no_argument, NULL, 'h'}, {0}};
    const char *folder_path = NULL;
    int option;

    while ((option = getopt_long(argc, argv, "ho:", long_options, NULL)) != -1) {
        if (option != 'o') {
            fputs(usage, option == 'h' ? stdout : stderr);
            return option == 'h' ? EXIT_SUCCESS : EXIT_USAGE;
        }
        folder_path = optarg;
    }

    /* Line buffering keeps the results in order with the error messages. Ignoring SIGXFSZ turns a
     * file size limit into an ordinary write error. */
    setvbuf(stdout, NULL, _IOLBF, 0);
    signal(SIGXFSZ, SIG_IGN);

    char *const *paths = argv + optind;
    const int count = argc - optind;
    const bool ok =
        folder_path ? process_into(folder_path, paths, count) : process(NULL, paths, count);
    if (ferror(stdout)) {
        fputs("edges: cannot write to standard output\n", stderr);
        return EXIT_FAILURE;
    }
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
