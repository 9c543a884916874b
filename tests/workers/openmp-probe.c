/* Usage: openmp-probe PLUGIN [--weft-NAME=VALUE...]
 * Prints where Weft's threads may run, and what OpenMP does inside its tasks. */
#include <dirent.h>
#include <dlfcn.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft.h>

static int (*in_parallel)(void (*visit)(int thread));
static cpu_set_t masks[CPU_SETSIZE];

static void note_mask(int thread)
{
    sched_getaffinity(0, sizeof(cpu_set_t), &masks[thread]);
}

/* Prints the number of threads in a parallel region, the number of processors that they have
 * together, and how many of the threads have no processor that all later threads lack. Then prints
 * the first of the processors. */
static int report_region(const weft_frame *frame)
{
    const int threads = in_parallel(note_mask);
    cpu_set_t all;
    CPU_ZERO(&all);
    int crowded = 0;
    for (int k = threads - 1; k >= 0; k--) {
        const int before = CPU_COUNT(&all);
        CPU_OR(&all, &all, &masks[k]);
        crowded += CPU_COUNT(&all) == before;
    }
    int first = 0;
    while (first < CPU_SETSIZE - 1 && !CPU_ISSET(first, &all))
        first++;
    printf("%s: threads=%d cpus=%d crowded=%d first=%d\n", (const char *)frame->args, threads,
           CPU_COUNT(&all), crowded, first);
    return 0;
}

static void report(weft_queue *queue, const char *title, int32_t cores)
{
    static const weft_task task = {.name = "report", .cpu = report_region};
    weft_event_wait(weft_submit(weft_with(queue, (weft_policy){.cores = cores}), &task, title,
                                strlen(title) + 1));
}

static bool is_named(const char *thread, const char *wanted)
{
    char path[PATH_MAX], name[32] = "";
    snprintf(path, sizeof path, "/proc/self/task/%s/comm", thread);
    FILE *const file = fopen(path, "r");
    const bool named =
        file && fgets(name, sizeof name, file) && strncmp(name, wanted, strlen(wanted)) == 0;
    if (file)
        fclose(file);
    return named;
}

/* Prints the smallest number of processors that any thread with this name may use. */
static void report_threads(const char *name)
{
    int fewest = INT_MAX;
    DIR *const threads = opendir("/proc/self/task");
    for (const struct dirent *entry; threads && (entry = readdir(threads));) {
        cpu_set_t mask;
        if (entry->d_name[0] != '.' && is_named(entry->d_name, name) &&
            sched_getaffinity((pid_t)strtol(entry->d_name, NULL, 10), sizeof mask, &mask) == 0 &&
            CPU_COUNT(&mask) < fewest)
            fewest = CPU_COUNT(&mask);
    }
    if (threads)
        closedir(threads);
    printf("%s: cpus=%d\n", name, fewest);
}

int main(int argc, char **argv)
{
    weft_context *const ctx = weft_open_with_arguments(NULL, &argc, argv);
    weft_queue *const cpu = weft_queue_create(ctx, "cpu", 0);
    void *const plugin = argc == 2 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
    void *const function = plugin ? dlsym(plugin, "in_parallel") : NULL;
    if (!cpu || !function) {
        fprintf(stderr, "openmp-probe: %s\n", cpu ? "cannot load the plugin" : weft_error());
        return EXIT_FAILURE;
    }
    memcpy(&in_parallel, &function, sizeof function);

    printf("workers: %s\n", weft_option(ctx, "threads"));
    report(cpu, "plain", 0);
    report(cpu, "team", WEFT_ALL_CORES);
    report(cpu, "after", 0);
    report(weft_queue_create(ctx, "sim", 0), "sim", 0);
    report(weft_queue_create(ctx, "serial", 0), "serial", 0);
    report_threads("weft-sim");
    printf("main: threads=%d\n", in_parallel(note_mask));

    weft_context *const second = weft_open(NULL);
    const char *const workers = weft_option(second, "threads");
    printf("second: %s\n", workers ? workers : weft_error());
    return weft_close(second) != WEFT_OK || weft_close(ctx) != WEFT_OK;
}
