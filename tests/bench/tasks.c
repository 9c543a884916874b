/* The time for each empty task, of Weft and of OpenMP in the best of several settings.
 *
 * Every sample is a process of its own, because OpenMP reads its settings before main. */
#include <math.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "patterns.h"
#include "timing.h"

enum { MAX_ROUNDS = 99, EXIT_USAGE = 2 };

typedef struct contender {
    const char *name;
    uint64_t window;
    bool bound, spins;
} contender;

static const contender contenders[] = {
    {.name = "Weft"},
    {.name = "Weft, replayed"},
    {.name = "defaults"},
    {.name = "waits every 256", .window = 256},
    {.name = "bound", .bound = true},
    {.name = "bound, spinning", .bound = true, .spins = true},
    {.name = "bound, waits every 256", .window = 256, .bound = true},
};

enum { WEFT, REPLAYED, FIRST_PEER, CONTENDER_COUNT = sizeof contenders / sizeof *contenders };

typedef struct settings {
    int threads, tasks, rounds;
} settings;

static int parse_number(const char *text, long least, long most)
{
    char *end;
    const long number = strtol(text, &end, 10);
    if (end != text && *end == '\0' && number >= least && number <= most)
        return (int)number;
    fprintf(stderr, "tasks: '%s' is not a number from %ld to %ld\n", text, least, most);
    fputs("Usage: tasks [THREADS [TASKS [ROUNDS]]]\n", stderr);
    exit(EXIT_USAGE);
}

/* The child's side. `arguments` are the contender, the pattern, the threads and the tasks. */
static int take_sample(char *const *arguments)
{
    const int who = parse_number(arguments[0], 0, CONTENDER_COUNT - 1);
    const pattern which = (pattern)parse_number(arguments[1], 0, PATTERN_COUNT - 1);
    const int threads = parse_number(arguments[2], 1, INT32_MAX);
    const uint64_t tasks = (uint64_t)parse_number(arguments[3], 1, INT32_MAX);

    /* Some settings make OpenMP take minutes. */
    if (who >= FIRST_PEER)
        alarm(2 + (unsigned)(tasks / 50000));
    pattern_start(which);
    const double seconds = who == WEFT       ? time_weft(tasks, threads)
                           : who == REPLAYED ? time_replay(tasks, threads)
                                             : time_openmp(tasks, threads, contenders[who].window);
    if (seconds < 0)
        return EXIT_FAILURE;
    if (!matches_serial_run(tasks)) {
        fputs("tasks: the result is wrong\n", stderr);
        return EXIT_FAILURE;
    }
    const double nanoseconds = seconds * 1e9 / (double)tasks;
    return fwrite(&nanoseconds, sizeof nanoseconds, 1, stdout) == 1 ? EXIT_SUCCESS : EXIT_FAILURE;
}

static void become_sampler(const settings *run, int who, pattern which)
{
    const int numbers[] = {who, (int)which, run->threads, run->tasks};
    char words[4][16];
    for (int k = 0; k < 4; k++)
        snprintf(words[k], sizeof words[k], "%d", numbers[k]);
    if (contenders[who].bound)
        setenv("OMP_PROC_BIND", "true", 1);
    if (contenders[who].spins)
        setenv("OMP_WAIT_POLICY", "active", 1);
    else if (contenders[who].bound)
        setenv("KMP_USE_YIELD", "0", 1);
    execl("/proc/self/exe", "tasks", "--sample", words[0], words[1], words[2], words[3],
          (char *)NULL);
    perror("tasks: exec");
    _exit(EXIT_FAILURE);
}

/* Nanoseconds for each task, or infinity when the contender ran out of time. */
static double sample(const settings *run, int who, pattern which)
{
    int ends[2], status;
    const pid_t child = pipe(ends) == 0 ? fork() : -1;
    if (child < 0) {
        perror("tasks");
        exit(EXIT_FAILURE);
    }
    if (child == 0) {
        dup2(ends[1], STDOUT_FILENO);
        become_sampler(run, who, which);
    }
    close(ends[1]);
    double nanoseconds;
    const bool answered = read(ends[0], &nanoseconds, sizeof nanoseconds) == sizeof nanoseconds;
    close(ends[0]);
    waitpid(child, &status, 0);
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
        return INFINITY;
    if (answered && status == 0)
        return nanoseconds;
    fprintf(stderr, "tasks: '%s' failed on %s\n", contenders[who].name, pattern_name(which));
    exit(EXIT_FAILURE);
}

/* Returns the lead of the replay. */
static double compare_on(const settings *run, pattern which)
{
    double samples[CONTENDER_COUNT][MAX_ROUNDS], medians[CONTENDER_COUNT];
    for (int round = 0; round < run->rounds; round++) {
        for (int who = 0; who < CONTENDER_COUNT; who++) {
            const bool hopeless = round > 0 && isinf(samples[who][0]);
            samples[who][round] = hopeless ? INFINITY : sample(run, who, which);
        }
    }
    int best = FIRST_PEER;
    for (int who = 0; who < CONTENDER_COUNT; who++) {
        medians[who] = median(samples[who], (size_t)run->rounds);
        if (who > best && medians[who] < medians[best])
            best = who;
    }
    printf("%-12s %8.0f %8.0f %8.0f %7.2f %8.2f   %s\n", pattern_name(which), medians[WEFT],
           medians[REPLAYED], medians[best], medians[best] / medians[WEFT],
           medians[best] / medians[REPLAYED], contenders[best].name);
    fflush(stdout);
    return medians[best] / medians[REPLAYED];
}

static int usable_cpus(void)
{
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
}

int main(int argc, char **argv)
{
    if (argc == 6 && strcmp(argv[1], "--sample") == 0)
        return take_sample(argv + 2);
    if (getenv("OMP_PROC_BIND") || getenv("OMP_PLACES")) {
        fputs("tasks: unset OMP_PROC_BIND and OMP_PLACES: each contender sets its own\n", stderr);
        return EXIT_USAGE;
    }
    const settings run = {
        .threads = argc > 1 ? parse_number(argv[1], 1, 4096) : usable_cpus(),
        .tasks = argc > 2 ? parse_number(argv[2], 1, INT32_MAX) : 200000,
        .rounds = argc > 3 ? parse_number(argv[3], 1, MAX_ROUNDS) : 5,
    };
    printf("Nanoseconds for each of %d empty tasks on %d threads, median of %d\n", run.tasks,
           run.threads, run.rounds);
    printf("%-12s %8s %8s %8s %7s %8s   %s\n", "pattern", "Weft", "replayed", "OpenMP", "lead",
           "replayed", "OpenMP's best setting");
    fflush(stdout);
    double product = 1;
    for (int which = 0; which < PATTERN_COUNT; which++)
        product *= compare_on(&run, (pattern)which);
    printf("Replayed, the geometric mean of the leads is %.2f (target: at least 5)\n",
           pow(product, 1.0 / PATTERN_COUNT));
    return EXIT_SUCCESS;
}
