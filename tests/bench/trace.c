/* What tracing costs, and how long weft-trace takes.
 * Usage: trace [DIR [tasks|reports|overlap]], with a folder for the traces. */
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"
#include "patterns.h"
#include "stages.h"

enum { ROUNDS = 5, PIPELINE_ROUNDS = 15, TASKS = 400000, THREADS = 2, MILLION = 1000000 };

static char path[PATH_MAX];

/* Seconds until the last task has finished, and with the opening and the close too. */
typedef struct {
    double running, all;
} times;

static times run_tasks(pattern which, uint64_t tasks, bool traced)
{
    (void)unlink(path);
    require(setenv("WEFT_TRACE", traced ? path : "off", 1) == 0, "no memory");
    pattern_start(which);
    const double start = seconds_now();
    const double running = time_weft(tasks, THREADS);
    const double all = seconds_now() - start;
    require(running >= 0 && matches_serial_run(tasks), "a wrong result");
    return (times){running, all};
}

static double size_of_trace(void)
{
    struct stat about;
    require(stat(path, &about) == 0, "there is no trace");
    return (double)about.st_size;
}

static void compare_tasks(pattern which)
{
    double running[2][ROUNDS], all[2][ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        for (int traced = 0; traced < 2; traced++) {
            const times taken = run_tasks(which, TASKS, traced);
            running[traced][round] = 1e9 * taken.running / TASKS;
            all[traced][round] = 1e9 * taken.all / TASKS;
        }
    }
    const double off = median(running[0], ROUNDS), on = median(running[1], ROUNDS);
    printf("%-12s %8.0f %8.0f %8.0f %15.0f %7.0f   at most 150: %s\n", pattern_name(which), off, on,
           on - off, median(all[1], ROUNDS) - median(all[0], ROUNDS), size_of_trace() / TASKS,
           on - off <= 150 ? "met" : "MISSED");
    (void)fflush(stdout);
}

typedef struct {
    int64_t count;
    uint32_t *in, *out;
    int32_t rounds;
} pipeline;

/* The work of tests/bench/overlap. */
static double run_pipeline(weft_context *context, const pipeline *work, int kernels)
{
    weft_queue *const queue = weft_queue_create(context, NULL, 0);
    const weft_box all = weft_shape(work->count);
    const double start = seconds_now();
    const weft_buffer x = weft_buffer_wrap(context, "x", WEFT_TYPE(uint32_t), all, work->in);
    const weft_buffer y = weft_buffer_wrap(context, "y", WEFT_TYPE(uint32_t), all, work->out);
    const weft_buffer s = weft_buffer_create(context, "s", WEFT_TYPE(uint32_t), all);
    const weft_buffer t = weft_buffer_create(context, "t", WEFT_TYPE(uint32_t), all);
    const int32_t rounds = work->rounds / kernels;
    stir(queue, all, kernels == 1 ? y : s, x, rounds);
    if (kernels > 1) {
        stir_neighbours(queue, all, t, s, rounds);
        stir(queue, all, y, t, rounds);
    }
    succeed(weft_event_wait(weft_flush(queue, y)));
    const double seconds = seconds_now() - start;
    const weft_buffer buffers[] = {x, y, s, t};
    for (int k = 0; k < 4; k++)
        succeed(weft_buffer_release(buffers[k]));
    succeed(weft_queue_destroy(queue));
    for (int64_t i = 0; i < work->count; i += work->count / 1024 + 1) {
        require(work->out[i] == (kernels == 1 ? stirred(SEED_AT(i), rounds)
                                              : stirred_thrice(i, work->count, rounds)),
                "a wrong result");
        work->out[i] = 0;
    }
    return seconds;
}

static void compare_pipelines(void)
{
    weft_context *const probe = weft_open("trace=off");
    const bool has_gpu = weft_device_description(probe, "gpu") != NULL;
    succeed(weft_close(probe));
    weft_context *contexts[2];
    for (int traced = 0; traced < 2; traced++) {
        char options[PATH_MAX + 64];
        (void)snprintf(options, sizeof options, "device=%s,sim_bandwidth=200M,trace=%s",
                       has_gpu ? "gpu" : "sim", traced ? path : "off");
        contexts[traced] = weft_open(options);
    }
    /* On an H200 these rounds take about as long as a transfer. */
    pipeline work = {.count = has_gpu ? 1 << 28 : 1 << 22, .rounds = has_gpu ? 600 : 3};
    work.in = weft_host_alloc(contexts[0], (size_t)work.count * sizeof *work.in);
    work.out = weft_host_alloc(contexts[0], (size_t)work.count * sizeof *work.out);
    require(work.in && work.out, weft_error());
    seed(work.in, work.count);
    printf("\n%s", weft_device_description(contexts[0], has_gpu ? "gpu" : "sim"));
    print_heading("Up, kernels and down, traced; ms", "untraced");
    for (int kernels = 1; kernels <= 3; kernels += 2) {
        double seconds[2][1 + PIPELINE_ROUNDS];
        for (int round = 0; round <= PIPELINE_ROUNDS; round++)
            for (int traced = 0; traced < 2; traced++)
                seconds[traced][round] = run_pipeline(contexts[traced], &work, kernels);
        const double off = median(seconds[0] + 1, PIPELINE_ROUNDS);
        const double on = median(seconds[1] + 1, PIPELINE_ROUNDS);
        print_row(kernels == 1 ? "one kernel" : "three kernels", 1e3 * on, 1e3 * off, on / off,
                  1.02, true);
    }
    succeed(weft_close(contexts[0]));
    succeed(weft_close(contexts[1]));
    weft_host_free(work.in);
    weft_host_free(work.out);
}

/* Returns the seconds, and checks the count of tasks. */
static double time_report(const char *tool, pattern which, uint64_t tasks)
{
    run_tasks(which, tasks, true);
    int ends[2];
    require(pipe(ends) == 0, "no pipe");
    const double start = seconds_now();
    const pid_t child = fork();
    if (!child) {
        (void)dup2(ends[1], STDOUT_FILENO);
        (void)execl(tool, tool, "report", "--json", path, (char *)NULL);
        _exit(EXIT_FAILURE);
    }
    (void)close(ends[1]);
    FILE *const output = fdopen(ends[0], "r");
    require(child > 0 && output, "weft-trace did not start");
    char wanted[64], line[256];
    (void)snprintf(wanted, sizeof wanted, "\"tasks\": %llu,", (unsigned long long)tasks);
    bool is_right = false;
    while (fgets(line, sizeof line, output))
        is_right |= strstr(line, wanted) != NULL;
    (void)fclose(output);
    int status = 0;
    struct rusage usage;
    require(wait4(child, &status, 0, &usage) == child && !status && is_right, "a wrong report");
    const double seconds = seconds_now() - start;
    printf("%-12s %9llu %9.0f %9.2f %9.0f\n", pattern_name(which), (unsigned long long)tasks,
           size_of_trace() / (1 << 20), seconds, (double)usage.ru_maxrss / 1024);
    return seconds;
}

static void time_reports(void)
{
    static const char tool[] = "./weft-trace";
    if (access(tool, X_OK) != 0) {
        printf("\nThe reports are skipped: there is no %s\n", tool);
        return;
    }
    printf("\n%-12s %9s %9s %9s %9s   under 10 s and 500 MiB for 1M\n", "Report on", "tasks",
           "file, MiB", "seconds", "peak, MiB");
    static const pattern patterns[] = {CHAIN, STENCIL, RANDOM};
    for (size_t k = 0; k < sizeof patterns / sizeof *patterns; k++) {
        const double few = time_report(tool, patterns[k], MILLION / 10);
        printf("%-12s ten times the tasks take %.1f times as long\n", "",
               time_report(tool, patterns[k], MILLION) / few);
    }
}

static void compare_all_tasks(void)
{
    printf("Nanoseconds for each of %d empty tasks on %d threads; medians of %d\n", TASKS, THREADS,
           ROUNDS);
    printf("%-12s %8s %8s %8s %15s %7s\n", "", "untraced", "traced", "cost", "with the close",
           "bytes");
    for (pattern which = 0; which < PATTERN_COUNT; which++)
        compare_tasks(which);
}

int main(int argc, char **argv)
{
    (void)snprintf(path, sizeof path, "%s/bench-trace-%d.json", argc > 1 ? argv[1] : ".", getpid());
    if (argc < 3 || strcmp(argv[2], "tasks") == 0)
        compare_all_tasks();
    if (argc < 3 || strcmp(argv[2], "reports") == 0)
        time_reports();
    if (argc < 3 || strcmp(argv[2], "overlap") == 0)
        compare_pipelines();
    (void)unlink(path);
    return EXIT_SUCCESS;
}
