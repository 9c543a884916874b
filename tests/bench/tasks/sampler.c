#include "sampler.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "../common/timing.h"
#include "patterns.h"

enum { EXIT_USAGE = 2, EXIT_DECLINED = 77, SUBMISSIONS_BETWEEN_LOOKS = 256 };

_Alignas(64) double loop_values[LOOP_LENGTH];

static _Noreturn void show_usage(void)
{
    (void)fputs(
        "Usage: sample-RUNTIME [-t THREADS] [-n COUNT] [-m MILLISECONDS] [-w WINDOW]\n"
        "           [-g GRAIN] [-r] chain|independent|stencil|fan|random|loop\n"
        "Prints the nanoseconds for each task, those of a plain loop over the tasks if they\n"
        "have a grain, the count of tasks, and the peak of memory in MiB.\n",
        stderr);
    exit(EXIT_USAGE);
}

void fail(const char *cause)
{
    (void)fprintf(stderr, "%s\n", cause);
    exit(EXIT_FAILURE);
}

void decline(const char *reason)
{
    (void)fprintf(stderr, "%s\n", reason);
    exit(EXIT_DECLINED);
}

void drive(sample *taken, void (*submit)(uint64_t index), void (*wait)(void))
{
    const uint64_t count = taken->count, window = taken->window;
    const double start = seconds_now(), deadline = start + taken->patience;
    uint64_t index = 0, unawaited = 0;
    while (index < count) {
        submit(index++);
        if (++unawaited == window) {
            wait();
            unawaited = 0;
        }
        if (index % SUBMISSIONS_BETWEEN_LOOKS == 0 && seconds_now() > deadline)
            break;
    }
    wait();
    taken->seconds = seconds_now() - start;
    taken->submitted = index;
}

static uint32_t number_in(const char *text, long least)
{
    char *end;
    const long number = strtol(text, &end, 10);
    if (end == text || *end || number < least || number > INT32_MAX)
        show_usage();
    return (uint32_t)number;
}

static pattern pattern_named(const char *name)
{
    for (pattern which = 0; which < PATTERN_COUNT; which++)
        if (strcmp(name, pattern_name(which)) == 0)
            return which;
    show_usage();
}

/* getrusage would count the memory of the parent too. */
static double peak_mebibytes(void)
{
    FILE *const status = fopen("/proc/self/status", "r");
    if (!status)
        fail("cannot read /proc/self/status");
    double kibibytes = NAN;
    for (char line[256]; fgets(line, sizeof line, status);)
        if (strncmp(line, "VmHWM:", 6) == 0)
            kibibytes = strtod(line + 6, NULL);
    (void)fclose(status);
    return kibibytes / 1024;
}

/* Returns the shortest of several short runs, so that an interruption cannot inflate the
 * efficiency. */
static double serial_seconds(uint32_t grain)
{
    const uint64_t count = 1 + 200000 / (grain + 10);
    double least = INFINITY;
    for (int round = 0; round < 5; round++) {
        const double start = seconds_now();
        for (uint64_t index = 0; index < count; index++)
            run_task(index);
        least = fmin(least, (seconds_now() - start) / (double)count);
    }
    return least;
}

static bool is_right(const sample *taken)
{
    if (!taken->loops)
        return matches_serial_run(taken->submitted);
    for (int k = 0; k < LOOP_LENGTH; k++)
        if (loop_values[k] != (double)taken->submitted)
            return false;
    return true;
}

int main(int argc, char **argv)
{
    sample taken = {.threads = 2, .count = 1000000, .patience = INFINITY};
    uint32_t grain = 0;
    for (int option; (option = getopt(argc, argv, "t:n:m:w:g:r")) != -1;) {
        if (option == 't')
            taken.threads = (int)number_in(optarg, 1);
        else if (option == 'n')
            taken.count = number_in(optarg, 1);
        else if (option == 'm')
            taken.patience = 1e-3 * number_in(optarg, 1);
        else if (option == 'w')
            taken.window = number_in(optarg, 0);
        else if (option == 'g')
            grain = number_in(optarg, 0);
        else if (option == 'r')
            taken.replays = true;
        else
            show_usage();
    }
    if (optind != argc - 1)
        show_usage();
    taken.loops = strcmp(argv[optind], "loop") == 0;
    pattern_start(taken.loops ? CHAIN : pattern_named(argv[optind]));
    pattern_set_grain(grain);
    const double serial = grain ? serial_seconds(grain) : 0;
    pattern_restart();

    take_sample(&taken);
    if (!is_right(&taken))
        fail("the result is wrong");
    printf("%.2f %.2f %.0f %.2f\n", 1e9 * taken.seconds / (double)taken.submitted, 1e9 * serial,
           (double)taken.submitted, peak_mebibytes());
    return EXIT_SUCCESS;
}
