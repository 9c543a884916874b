/* What a context costs apart from its work: starting, the first launch, and idling. */
#include <sys/wait.h>
#include <unistd.h>

#include "../common/bench.h"

enum { LENGTH = 1024, LIMIT_IN_MS = 5, BUSY_LAUNCHES = 2000 };
enum { SETTLING_IN_US = 50000, IDLING_IN_US = 800000 };

/* clang-format off */
WEFT_KERNEL(number, (i), (WEFT_OUT(int32_t, x, i)), { x[i] = (int32_t)i; })
/* clang-format on */

typedef double measurement(const char *options);

/* Measures in a process that has never had a context, so nothing is left from an earlier sample. */
static double in_new_process(measurement *measure, const char *options)
{
    int ends[2], status = 0;
    double figure = 0;
    require(pipe(ends) == 0, "no pipe");
    const pid_t child = fork();
    require(child >= 0, "no process");
    if (!child) {
        figure = measure(options);
        _exit(write(ends[1], &figure, sizeof figure) != sizeof figure);
    }
    (void)close(ends[1]);
    const bool answered = read(ends[0], &figure, sizeof figure) == sizeof figure;
    (void)close(ends[0]);
    require(waitpid(child, &status, 0) == child && !status && answered, "a sample failed");
    return figure;
}

static double median_of(measurement *measure, const char *options, int rounds)
{
    double samples[MOST_ROUNDS];
    for (int round = 0; round < rounds; round++)
        samples[round] = in_new_process(measure, options);
    return median(samples, rounds);
}

static double open_and_close(const char *options)
{
    const double start = seconds_now();
    weft_context *const context = weft_open(options);
    require(weft_queue_create(context, NULL, 0) != NULL, weft_error());
    succeed(weft_close(context));
    return 1e3 * (seconds_now() - start);
}

static double open_and_close_again(const char *options)
{
    open_and_close(options);
    return open_and_close(options);
}

typedef struct {
    weft_context *context;
    weft_queue *queue;
    weft_buffer numbers;
} rig;

static rig set_up(const char *options)
{
    weft_context *const context = weft_open(options);
    return (rig){context, weft_queue_create(context, NULL, 0),
                 weft_buffer_create(context, "x", WEFT_TYPE(int32_t), weft_shape(LENGTH))};
}

static void check_and_close(const rig *on)
{
    int32_t numbers[LENGTH];
    succeed(weft_get(on->numbers, numbers));
    for (int32_t k = 0; k < LENGTH; k++)
        require(numbers[k] == k, "a wrong result");
    succeed(weft_close(on->context));
}

/* This is the first submission of the process, so its time includes allocating the buffer. */
static double first_launch(const char *options)
{
    const rig on = set_up(options);
    const double start = seconds_now();
    succeed(weft_event_wait(number(on.queue, weft_shape(LENGTH), on.numbers)));
    const double seconds = seconds_now() - start;
    check_and_close(&on);
    return 1e3 * seconds;
}

/* Returns the processor use of all threads, including the driver's, after enough work to have
 * started them. */
static double idle_percentage(const char *options)
{
    const rig on = set_up(options);
    for (int k = 0; k < BUSY_LAUNCHES; k++)
        number(on.queue, weft_shape(LENGTH), on.numbers);
    succeed(weft_wait(on.queue));
    usleep(SETTLING_IN_US);
    const double start = seconds_now(), used = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
    usleep(IDLING_IN_US);
    const double share = (seconds_on(CLOCK_PROCESS_CPUTIME_ID) - used) / (seconds_now() - start);
    check_and_close(&on);
    return 100 * share;
}

static double count_gpus(const char *options)
{
    weft_context *const context = weft_open(options);
    const bool has_gpu = weft_device_description(context, "gpu") != NULL;
    succeed(weft_close(context));
    return has_gpu;
}

int main(void)
{
    static const char cpu[] = "device=cpu", gpu[] = "device=gpu";
    report_amount("open and close a CPU context, the process's first", "ms",
                  median_of(open_and_close, cpu, rounds_or(11)), LIMIT_IN_MS);
    report_amount("the same, a later one", "ms",
                  median_of(open_and_close_again, cpu, rounds_or(11)), LIMIT_IN_MS);
    report_amount("first launch and wait on the CPU", "ms",
                  median_of(first_launch, cpu, rounds_or(11)), LIMIT_IN_MS);
    report_amount("an idle CPU context", "% of a core", in_new_process(idle_percentage, cpu), 0.5);
    if (in_new_process(count_gpus, cpu) == 0) {
        leave_out("a context with a GPU", "there is no GPU");
        return EXIT_SUCCESS;
    }
    report_amount("first launch and wait on the GPU, cache off", "ms",
                  in_new_process(first_launch, "device=gpu,cache=off"), NO_TARGET);
    const double idle = in_new_process(idle_percentage, gpu); /* this also fills the cache */
    report_amount("first launch and wait on the GPU, cache warm", "ms",
                  median_of(first_launch, gpu, rounds_or(3)), LIMIT_IN_MS);
    report_amount("an idle context with a GPU", "% of a core", idle, 0.5);
    return EXIT_SUCCESS;
}
