/* weft-compile: fills the cache from sources that a program saved, or explains their kernels.
 * hiprtc compiles one text at a time in a process, so the work is shared among processes. */
#include <errno.h>
#include <getopt.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weft.h>

#include "tools/compile/explain.h"
#include "tools/compile/files.h"

enum { EXIT_USAGE = 2, MAX_TARGETS = 64, MAX_PROCESSES = 1024 };

static const char usage[] =
    "Usage: weft-compile [-j PROCESSES] TARGET[,TARGET...] FILE...\n"
    "       weft-compile --explain FILE...\n"
    "       weft-compile --explain PROGRAM [ARGUMENT...]\n"
    "Compiles kernels for GPUs and CPUs that need not be here, into the cache (WEFT_CACHE).\n"
    "\n"
    "  TARGET      such as gfx90a, sm_90, x86-64-v3 or host\n"
    "  FILE        a file that a program saved under WEFT_SOURCES=FOLDER\n"
    "  --explain   show each kernel's accesses, what was proved, and its generated code;\n"
    "              a FILE may then be the FOLDER, and a PROGRAM is run to find its kernels\n"
    "  -j          how many to compile at once; by default one for each CPU\n"
    "  -h, --help  show this text\n"
    "  --version   show the library's version\n";

typedef struct {
    const char *targets[MAX_TARGETS];
    char *const *files;
    long target_count, count; /* of all pairs of a file and a target */
    long wanted;              /* the pairs whose file is for that kind of target */
} job_list;

/* Shared by the processes. */
typedef struct {
    atomic_long taken, compiled;
    atomic_bool stopped;
} progress;

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* Any other file or target goes with everything, so that a mistake is reported. */
static bool is_wanted(const job_list *jobs, long job)
{
    const char *const target = jobs->targets[job % jobs->target_count];
    const saved_kind kind = kind_of_saved_file(jobs->files[job / jobs->target_count]);
    const bool is_gpu = starts_with(target, "gfx") || starts_with(target, "sm_");
    const bool is_host = strcmp(target, "host") == 0 || starts_with(target, "x86-64") ||
                         starts_with(target, "aarch64");
    return kind != SAVED_EXPLANATION && !(kind == SAVED_FOR_HOST && is_gpu) &&
           !(kind == SAVED_FOR_GPU && is_host);
}

/* Stops all processes, after a failure that every other job would meet too. */
static void stop(progress *shared)
{
    if (!atomic_exchange(&shared->stopped, true))
        fprintf(stderr, "weft-compile: %s\n", weft_error());
}

static void work(const job_list *jobs, progress *shared)
{
    weft_context *const context = weft_open("device=cpu,threads=1,bind=0,trace=off,sources=off");
    if (!context) {
        stop(shared);
        return;
    }
    for (long job; !shared->stopped && (job = shared->taken++) < jobs->count;) {
        const char *const path = jobs->files[job / jobs->target_count];
        char *const source = is_wanted(jobs, job) ? read_text(path) : NULL;
        if (!source)
            continue;
        const weft_status status =
            weft_compile(context, source, jobs->targets[job % jobs->target_count]);
        free(source);
        if (status == WEFT_OK)
            shared->compiled++;
        else if (status == WEFT_ERR_COMPILE)
            fprintf(stderr, "weft-compile: %s: %s\n", path, weft_error());
        else
            stop(shared);
    }
    weft_close(context);
}

static bool run(const job_list *jobs, long processes)
{
    progress *const shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) {
        perror("weft-compile");
        return false;
    }
    for (long k = 1; k < processes && k < jobs->wanted; k++) {
        if (fork() == 0) {
            work(jobs, shared);
            _exit(EXIT_SUCCESS);
        }
    }
    work(jobs, shared);
    for (int status = 0; wait(&status) > 0;)
        if (WIFSIGNALED(status))
            fprintf(stderr, "weft-compile: a compiler died: %s\n", strsignal(WTERMSIG(status)));
    printf("%ld of %ld compiled\n", shared->compiled + 0, jobs->wanted);
    return shared->compiled == jobs->wanted && !shared->stopped;
}

static int refuse(const char *problem)
{
    fprintf(stderr, "weft-compile: %s\n%s", problem, usage);
    return EXIT_USAGE;
}

static int finish(bool succeeded)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
    perror("weft-compile: standard output");
    return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    static const struct option flags[] = {
        {"help", no_argument, NULL, 'h'}, {"version", no_argument, NULL, 'v'}, {0}};
    /* What follows a program's name is that program's, so it must not be parsed. */
    if (argc > 1 && strcmp(argv[1], "--explain") == 0)
        return argc > 2 ? finish(explain(argv + 2))
                        : refuse("--explain takes files, a folder or a program");
    cpu_set_t cpus;
    long processes = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
    for (int flag; (flag = getopt_long(argc, argv, "hj:", flags, NULL)) != -1;) {
        if (flag == 'h')
            return finish(fputs(usage, stdout) >= 0);
        if (flag == 'v')
            return finish(printf("weft-compile %s\n", weft_version()) > 0);
        if (flag != 'j')
            return refuse("bad arguments");
        char *end = NULL;
        processes = strtol(optarg, &end, 10);
        if (*end || processes < 1 || processes > MAX_PROCESSES)
            return refuse("-j takes a number from 1 to 1024");
    }
    if (argc - optind < 2)
        return refuse("give a target and at least one file");

    job_list jobs = {.files = argv + optind + 1};
    char *rest = argv[optind];
    do {
        if (jobs.target_count == MAX_TARGETS)
            return refuse("there are more than 64 targets");
        jobs.targets[jobs.target_count++] = strsep(&rest, ",");
    } while (rest);
    jobs.count = jobs.target_count * (argc - optind - 1);
    for (long job = 0; job < jobs.count; job++)
        jobs.wanted += is_wanted(&jobs, job);
    return finish(run(&jobs, processes));
}
