/* weft-compile: fills the cache from sources that a program saved. hiprtc compiles one text at a
 * time in a process, so the work is shared among processes. */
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

enum { EXIT_USAGE = 2, MOST_TARGETS = 64, MOST_PROCESSES = 1024 };

static const char usage[] =
    "Usage: weft-compile [-j PROCESSES] TARGET[,TARGET...] FILE...\n"
    "Compiles kernels for GPUs that need not be here, into the cache (WEFT_CACHE).\n"
    "\n"
    "  TARGET      such as gfx90a or sm_90\n"
    "  FILE        a source that a program saved under WEFT_SOURCES=FOLDER\n"
    "  -j          how many to compile at once; by default one for each CPU\n"
    "  -h, --help  show this text\n"
    "  --version   show the library's version\n";

typedef struct {
    const char *targets[MOST_TARGETS];
    char *const *files;
    long target_count, count; /* of all pairs of a file and a target */
} job_list;

/* Shared by the processes. */
typedef struct {
    atomic_long taken, compiled;
    atomic_bool stopped;
} progress;

/* Returns NULL, having said why, unless the file holds text. */
static char *read_text(const char *path)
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

/* For a failure that every other job would meet too. */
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
        char *const source = read_text(path);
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
    for (long k = 1; k < processes && k < jobs->count; k++) {
        if (fork() == 0) {
            work(jobs, shared);
            _exit(EXIT_SUCCESS);
        }
    }
    work(jobs, shared);
    for (int status = 0; wait(&status) > 0;)
        if (WIFSIGNALED(status))
            fprintf(stderr, "weft-compile: a compiler died: %s\n", strsignal(WTERMSIG(status)));
    printf("%ld of %ld compiled\n", shared->compiled + 0, jobs->count);
    return shared->compiled == jobs->count;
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
        if (*end || processes < 1 || processes > MOST_PROCESSES)
            return refuse("-j takes a number from 1 to 1024");
    }
    if (argc - optind < 2)
        return refuse("give a target and at least one file");

    job_list jobs = {.files = argv + optind + 1};
    char *rest = argv[optind];
    do {
        if (jobs.target_count == MOST_TARGETS)
            return refuse("there are more than 64 targets");
        jobs.targets[jobs.target_count++] = strsep(&rest, ",");
    } while (rest);
    jobs.count = jobs.target_count * (argc - optind - 1);
    return finish(run(&jobs, processes));
}
