/* Times whole codes on the CPU in three ways: submitted live, recorded, and as OpenMP loops.
 *
 *     real-codes [CODE...] [live] [recorded] [openmp]
 *
 * With no code named, all of them run, and the same goes for the contenders. Weft's results are
 * checked whenever OpenMP is among the contenders. Each row gives the time of one step. */
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "../common/bench.h"
#include "code.h"
#include "memory.h"

#define ROUNDS rounds_or(5)

enum { LIVE, RECORDED, OPENMP, CONTENDERS };
static const char *const contender_names[CONTENDERS] = {"live", "recorded", "openmp"};

typedef struct {
    const char *name, *title;
    const code *code;
    int64_t size;
    int steps; /* in one sample */
    double target;
    bool is_in_mean;
} problem;

static const problem problems[] = {
    {"multigrid", "multigrid, 128^3", &multigrid_code, 128, 6, 0.95, true},
    {"lj", "Lennard-Jones, 55,296 atoms", &lj_code, 24, 16, 0.95, true},
    {"montecarlo", "Monte Carlo, 2^20 particles", &montecarlo_code, 1 << 20, 1, 0.95, true},
    {"euler", "Euler, 1024^2", &euler_code, 1024, 16, 0.95, true},
    {"waves", "waves, 200^3", &waves_code, 200, 24, 0.95, true},
    {"multigrid-32", "multigrid, 32^3", &multigrid_code, 32, 300, 0.9, false},
    {"fdtd", "FDTD, 128^3", &fdtd_code, 128, 20, 0.95, false},
    {"lbm", "lbm, 2048^2", &lbm_code, 2048, 6, 0.95, false},
    {"cg", "cg, 1024^2", &cg_code, 1024, 40, 0.95, false},
    {"elementwise", "eight element-wise kernels, 256 MiB", &elementwise_code, 1 << 25, 1, 4, false},
};
enum { PROBLEMS = sizeof problems / sizeof *problems };

/* A contender that does not take part has no state. OpenMP has no queue. */
typedef struct {
    void *state;
    weft_queue *queue;
    weft_graph *unit;
} contender;

static contender prepare(const problem *p, int who, weft_context *context)
{
    if (who == OPENMP)
        return (contender){.state = p->code->peer->create(p->size)};
    contender made = {.queue = weft_queue_create(context, "cpu", 0)};
    made.state = p->code->create(context, made.queue, p->size);
    succeed(weft_wait(made.queue));
    if (who == RECORDED) {
        require(p->steps % p->code->period == 0, "a sample is not a whole number of units");
        succeed(weft_record_begin(made.queue));
        p->code->run(made.state, made.queue, p->code->period);
        made.unit = weft_record_end(made.queue);
        require(made.unit != NULL, weft_error());
    }
    return made;
}

static double time_openmp(const problem *p, const contender *c)
{
    p->code->peer->start(c->state);
    const double start = seconds_now();
    p->code->peer->run(c->state, p->steps);
    return seconds_now() - start;
}

static double time_weft(const problem *p, const contender *c)
{
    p->code->start(c->state, c->queue);
    succeed(weft_wait(c->queue));
    const double start = seconds_now();
    if (!c->unit)
        p->code->run(c->state, c->queue, p->steps);
    else if (p->code->replay)
        p->code->replay(c->state, c->queue, c->unit, p->steps);
    else
        weft_replay_times(c->queue, c->unit, p->steps / p->code->period);
    succeed(weft_wait(c->queue));
    return seconds_now() - start;
}

/* Sets each contender's median time for a step in milliseconds, or 0 if it did not take part. */
static void measure(const problem *p, const bool *takes_part, double *ms)
{
    weft_context *const context = weft_open("device=cpu");
    require(context != NULL, weft_error());
    contender all[CONTENDERS] = {{0}};
    for (int who = 0; who < CONTENDERS; who++)
        if (takes_part[who] && (who != RECORDED || p->code->period))
            all[who] = prepare(p, who, context);

    const int rounds = ROUNDS;
    double seconds[CONTENDERS][1 + MOST_ROUNDS] = {{0}};
    for (int round = 0; round <= rounds; round++) { /* the first warms up */
        for (int who = 0; who < CONTENDERS; who++) {
            if (!all[who].state)
                continue;
            usleep(50000); /* until the last contender's threads have stopped spinning */
            seconds[who][round] = (who == OPENMP ? time_openmp : time_weft)(p, &all[who]);
        }
        /* The first round may take other paths through Weft than the later ones. */
        if (all[OPENMP].state && (round == 0 || round == rounds))
            for (int who = LIVE; who <= RECORDED; who++)
                if (all[who].state)
                    p->code->check(all[who].state, all[OPENMP].state);
    }
    succeed(weft_close(context));
    free_allocations();
    for (int who = 0; who < CONTENDERS; who++)
        ms[who] = median(seconds[who] + 1, rounds) * 1e3 / p->steps;
}

static void report(const problem *p, const double *ms)
{
    if (ms[LIVE] > 0 && ms[OPENMP] > 0)
        report_cost(p->title, "ms", ms[LIVE], "OpenMP", ms[OPENMP], p->target);
    if (ms[LIVE] > 0 && ms[RECORDED] > 0)
        report_cost(p->title, "ms", ms[LIVE], "its recording", ms[RECORDED], WITHIN(1.1));
    if (ms[LIVE] > 0 && (ms[OPENMP] > 0 || ms[RECORDED] > 0))
        return;
    for (int who = 0; who < CONTENDERS; who++) {
        char work[100];
        (void)snprintf(work, sizeof work, "%s, %s", p->title, contender_names[who]);
        if (ms[who] > 0)
            report_amount(work, "ms", ms[who], NO_TARGET);
    }
}

static void report_mean(double ms[PROBLEMS][CONTENDERS])
{
    double ours = 1, theirs = 1;
    int count = 0;
    for (int k = 0; k < PROBLEMS; k++) {
        if (problems[k].is_in_mean) {
            ours *= ms[k][LIVE];
            theirs *= ms[k][OPENMP];
            count++;
        }
    }
    if (ours > 0 && theirs > 0)
        report_cost("geometric mean of the first five codes", "ms", pow(ours, 1.0 / count),
                    "OpenMP", pow(theirs, 1.0 / count), 1.4);
}

static bool choose(const char *word, bool *runs, bool *takes_part)
{
    for (int k = 0; k < PROBLEMS; k++)
        if (strcmp(word, problems[k].name) == 0)
            return runs[k] = true;
    for (int who = 0; who < CONTENDERS; who++)
        if (strcmp(word, contender_names[who]) == 0)
            return takes_part[who] = true;
    return false;
}

static void choose_all_if_none(bool *chosen, int count)
{
    for (int k = 0; k < count; k++)
        if (chosen[k])
            return;
    for (int k = 0; k < count; k++)
        chosen[k] = true;
}

static int usage(void)
{
    (void)fputs("Usage: real-codes [CODE...] [live] [recorded] [openmp]\nThe codes are:", stderr);
    for (int k = 0; k < PROBLEMS; k++)
        (void)fprintf(stderr, " %s", problems[k].name);
    (void)fputs("\n", stderr);
    return 2;
}

int main(int argc, char **argv)
{
    bool runs[PROBLEMS] = {false}, takes_part[CONTENDERS] = {false};
    for (int k = 1; k < argc; k++)
        if (!choose(argv[k], runs, takes_part))
            return usage();
    choose_all_if_none(runs, PROBLEMS);
    choose_all_if_none(takes_part, CONTENDERS);

    double ms[PROBLEMS][CONTENDERS] = {{0}};
    for (int k = 0; k < PROBLEMS; k++) {
        if (runs[k]) {
            measure(&problems[k], takes_part, ms[k]);
            report(&problems[k], ms[k]);
        }
    }
    report_mean(ms);
    return EXIT_SUCCESS;
}
