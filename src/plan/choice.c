/* Where a submission runs when its queue has several devices: where it will finish first.
 *
 * Taken alone, that would never move data to a faster device that needs many steps to repay the
 * move. So buffers remember the time lost by staying, and move once that has reached the price. */
#include <math.h>
#include <stdio.h>

#include "memory/fragment.h"
#include "plan/launch.h"
#include "util/clock.h"

/* Nanoseconds: work this brief is done before a device would have started it. */
#define BRIEF 4000.0
/* Work this long is timed every time, which costs a few microseconds. */
#define WORTH_TIMING 100000.0
/* What shares lose by not ending together, and the gain that is worth a change of proportions. */
#define SHARING_LOSS 1.15
#define CLEAR_GAIN 1.25
/* A device gets a share unless it is this many times slower than the best. */
#define MOST_UNEQUAL 10.0
/* A task is tried on another device once the others have spent this many times what that costs. */
#define TRIAL_RATIO 50.0

enum { TIMED_ONE_IN = 32, MOST_DOUBLINGS = 30 };

/* Fractions of the work, one for each of the lane's choices. Times are nanoseconds from now. */
typedef struct {
    double share[WF_MOST_CHOICES];
    double run, move, finish;
    int32_t only; /* the one device, or -1 */
} option;

typedef struct {
    wf_attempt *attempt;
    wf_planner *planner;
    wf_lane *lane;
    wf_launch *launch; /* NULL for a task */
    const wf_work_size *work;
    int64_t now;
    double ready; /* when its inputs will have been written */
    int32_t dim;  /* along which it is shared */
    double alone[WF_MOST_CHOICES];
} question;

static bool is_candidate(const question *q, int32_t k)
{
    return q->attempt->candidates >> k & 1;
}

static size_t operand_count(const question *q)
{
    return q->attempt->submission->count;
}

/* The planner's slices are still those of the submission. */
static const wf_slice *operand(const question *q, size_t k)
{
    return &q->planner->slices[k];
}

static double task_travel_time(const question *q, uint8_t device)
{
    double time = 0;
    for (size_t k = 0; k < operand_count(q); k++)
        if (q->attempt->submission->accesses[k].mode & WEFT_READ &&
            !wf_box_empty(operand(q, k)->box))
            time += wf_memory_travel_time(&q->planner->memory, operand(q, k)->buffer,
                                          operand(q, k)->box, device);
    return time;
}

/* What is written to wrapped memory that has never left the host will have to come back. */
static double return_time(const question *q, uint8_t device)
{
    double bytes = 0;
    for (size_t k = 0; k < operand_count(q) && device != WF_HOST; k++) {
        const wf_buffer *const buffer = operand(q, k)->buffer;
        if (q->attempt->submission->accesses[k].mode & WEFT_WRITE && buffer->origin == WF_WRAPPED &&
            !buffer->windows)
            bytes += (double)wf_buffer_bytes(buffer, q->launch ? &q->launch->prints[k].box
                                                               : operand(q, k)->box);
    }
    return bytes > 0 ? bytes * wf_gpu_link_cost(wf_devices_gpu(&q->planner->devices, device), true)
                     : 0;
}

/* For a launch, of its present footprints. */
static double move_time(const question *q, uint8_t device)
{
    const double time = return_time(q, device) +
                        (q->launch ? wf_launch_total_travel_time(q->planner, q->launch, device)
                                   : task_travel_time(q, device));
    return time > 0 ? time + wf_round_trip_cost(&q->planner->devices.list[device]) : 0;
}

static double time_ready(const question *q)
{
    int64_t ready = q->now;
    for (size_t k = 0; k < operand_count(q); k++) {
        if (wf_box_empty(operand(q, k)->box))
            continue;
        WF_FOR_FRAGMENTS (fragment, operand(q, k)->buffer, operand(q, k)->box) {
            const wf_note *const note = wf_graph_note(&q->planner->graph, fragment->writer);
            ready = wf_max(ready, note ? note->expected_end : 0);
        }
    }
    return (double)(ready - q->now);
}

/* A device with no core of its own takes its time from the CPU's. */
static wf_load *load_of(const wf_lane *lane, int32_t k)
{
    return &lane->planner->loads[lane->choices.crowded >> k & 1 ? WF_HOST : lane->choices.of[k]];
}

static double time_free(const question *q, int32_t k)
{
    const wf_load *const load = load_of(q->lane, k);
    return wf_graph_finished(&q->planner->graph, load->last)
               ? 0
               : (double)wf_max(load->free_at - q->now, 0);
}

static double run_time(const question *q, int32_t k, double share)
{
    const wf_devices *const devices = &q->planner->devices;
    const uint8_t device = q->lane->choices.of[k];
    const double bytes = (double)q->work->bytes * share;
    double time = q->alone[k] * share;
    if (device != WF_HOST && bytes > (double)wf_memory_limit(&q->planner->memory, device))
        time = fmax(time, bytes * wf_gpu_link_cost(wf_devices_gpu(devices, device), false));
    return time + wf_start_cost(&devices->list[device]);
}

/* Fills in the option's times. With `given`, the attempt gets its assignments too. */
static void weigh(const question *q, option *choice, wf_assignment *given)
{
    choice->run = choice->move = choice->finish = 0;
    double rest = 1;
    for (int32_t k = 0; k < q->lane->choices.count; k++) {
        if (choice->share[k] <= 0)
            continue;
        const uint8_t device = q->lane->choices.of[k];
        const double from = 1 - rest;
        rest = rest - choice->share[k] < 1e-9 ? 0 : rest - choice->share[k];
        weft_box range = {0};
        if (q->launch) {
            range = choice->only < 0 ? wf_share_of(q->launch, q->dim, from, 1 - rest)
                                     : q->launch->op.range;
            if (wf_box_empty(&range))
                continue;
            wf_launch_narrow(q->launch, &range);
        }
        double run = run_time(q, k, choice->share[k]);
        if (choice->only < 0)
            run = run * SHARING_LOSS + 2 * wf_round_trip_cost(&q->planner->devices.list[device]);
        const double move = move_time(q, device);
        const double start = fmax(time_free(q, k), q->ready + move);
        choice->run = fmax(choice->run, run);
        choice->move = fmax(choice->move, move);
        choice->finish = fmax(choice->finish, start + run);
        if (!given)
            continue;
        /* A task takes one worker of many. */
        const bool takes_all = q->launch || load_of(q->lane, k) != &q->planner->loads[WF_HOST];
        const double free_in =
            takes_all ? start + run : time_free(q, k) + run / (double)q->planner->options.threads;
        given[q->attempt->assignment_count++] =
            (wf_assignment){.device = device,
                            .range = range,
                            .expected_end = q->now + (int64_t)fmin(start + run, 1e18),
                            .load = load_of(q->lane, k),
                            .free_at = q->now + (int64_t)fmin(free_in, 1e18)};
    }
}

static option alone_on(const question *q, int32_t k)
{
    option choice = {.only = k};
    choice.share[k] = 1;
    weigh(q, &choice, NULL);
    return choice;
}

static bool must_be_shared(const question *q)
{
    const wf_options *const options = &q->planner->options;
    return q->launch && options->split && options->chunk && q->work->units > (double)options->chunk;
}

/* In proportion to the devices' speeds. Returns false if that is one device. */
static bool share_by_speed(const question *q, option *choice)
{
    double best = HUGE_VAL;
    double sum = 0;
    int32_t count = 0;
    *choice = (option){.only = -1};
    for (int32_t k = 0; k < q->lane->choices.count; k++)
        best = is_candidate(q, k) ? fmin(best, q->alone[k]) : best;
    for (int32_t k = 0; k < q->lane->choices.count; k++) {
        if (!is_candidate(q, k) || q->lane->choices.crowded >> k & 1 ||
            q->alone[k] > MOST_UNEQUAL * best)
            continue;
        sum += choice->share[k] = 1 / q->alone[k];
        count++;
    }
    for (int32_t k = 0; k < q->lane->choices.count && count > 1; k++)
        choice->share[k] /= sum;
    return count > 1 && (best > WORTH_TIMING || must_be_shared(q));
}

/* The lane's proportions come first, since they leave the data where it is. */
static int32_t add_shared_options(question *q, option *options)
{
    option fresh;
    if (!q->launch || !q->planner->options.split || !share_by_speed(q, &fresh) ||
        (q->dim = wf_share_dimension(q->launch)) < 0)
        return 0;
    option *const usual = &options[0];
    *usual = (option){.only = -1};
    bool has_usual = q->lane->has_shares;
    for (int32_t k = 0; k < q->lane->choices.count; k++) {
        usual->share[k] = q->lane->shares[k];
        has_usual &= usual->share[k] <= 0 || is_candidate(q, k);
    }
    weigh(q, &fresh, NULL);
    if (has_usual)
        weigh(q, usual, NULL);
    if (has_usual && usual->run <= CLEAR_GAIN * fresh.run)
        return 1;
    options[has_usual] = fresh;
    return has_usual + 1;
}

/* A move that is undone, by host access perhaps, must be earned twice over the next time. */
static bool has_earned_a_move(const question *q, const option *first, const option *fastest)
{
    const wf_buffer *largest = NULL;
    for (size_t k = 0, bytes = 0; k < operand_count(q); k++) {
        const size_t own = (size_t)wf_buffer_bytes(operand(q, k)->buffer, operand(q, k)->box);
        largest = own >= bytes ? operand(q, k)->buffer : largest;
        bytes = own >= bytes ? own : bytes;
    }
    const double price = fastest->finish - first->finish;
    if (!largest || fastest->run * 1.1 > first->run || price > fastest->move)
        return false;
    const double regret = largest->regret + first->run - fastest->run;
    const int32_t moves = largest->moves;
    const bool earned = regret >= ldexp(price, moves);
    for (size_t k = 0; k < operand_count(q) && !q->attempt->is_rehearsal; k++) {
        operand(q, k)->buffer->regret = earned ? 0 : regret;
        operand(q, k)->buffer->moves = (int32_t)wf_min(moves + earned, MOST_DOUBLINGS);
    }
    return earned;
}

static wf_record *record_of(const question *q, uint8_t device)
{
    return wf_history_open(&q->planner->history, &q->planner->devices, q->work, device);
}

/* One body says little about another, so each gets a turn. */
static const option *untried(const question *q, const option *options, int32_t count,
                             const option *first)
{
    const wf_device_set *const choices = &q->lane->choices;
    const double spent = first->run * record_of(q, choices->of[first->only])->runs;
    for (const option *other = options; other < options + count; other++)
        if (!record_of(q, choices->of[other->only])->runs &&
            !(choices->crowded >> other->only & 1) &&
            spent > TRIAL_RATIO * (other->move + fmin(other->run, first->run)))
            return other;
    return NULL;
}

static const option *decide(const question *q, const option *options, int32_t count,
                            const char **why)
{
    const option *first = options;
    const option *fastest = options;
    for (const option *each = options; each < options + count; each++) {
        first = each->finish < first->finish ? each : first;
        fastest = each->run < fastest->run ? each : fastest;
    }
    if (must_be_shared(q) && options[count - 1].only < 0) {
        *why = "the option chunk";
        return &options[count - 1];
    }
    if (has_earned_a_move(q, first, fastest)) {
        *why = "it is faster there, and staying has cost as much as moving the data";
        return fastest;
    }
    const option *const trial = q->launch ? NULL : untried(q, options, count, first);
    *why = trial ? "it has never been timed there" : "it will finish first there";
    return trial ? trial : first;
}

static void trace_choice(const question *q, const char *why, const option *options, int32_t count)
{
    const wf_device *const list = q->planner->devices.list;
    wf_text where = {0};
    wf_text weighed = {0};
    for (int32_t k = 0; k < q->attempt->assignment_count; k++)
        wf_text_format(&where, "%s%s", k ? "+" : "", list[q->attempt->assignments[k].device].name);
    for (const option *each = options; each < options + count; each++)
        wf_text_format(&weighed, "%s%s: done in %.0f us, after %.0f to move and %.0f to run",
                       each > options ? "; " : "",
                       each->only < 0 ? "shared" : list[q->lane->choices.of[each->only]].name,
                       each->finish / 1000, each->move / 1000, each->run / 1000);
    const wf_trace_fact facts[] = {{"device", where.data ? where.data : "", 0},
                                   {"why", why, 0},
                                   {"estimates", weighed.data ? weighed.data : "", 0}};
    wf_trace_decision(q->planner->memory.row,
                      &(wf_decision){wf_submission_name(q->attempt->submission), "placement", facts,
                                     WF_COUNT(facts)});
    wf_text_free(&where);
    wf_text_free(&weighed);
}

static bool is_brief_on_the_host(question *q)
{
    const int32_t k = wf_device_set_find(&q->lane->choices, WF_HOST);
    if (k < 0 || !is_candidate(q, k) || must_be_shared(q))
        return false;
    wf_record *const record = record_of(q, WF_HOST);
    const bool is_known = wf_record_is_measured(record);
    if (is_known ? (double)atomic_load(&record->speed.cost) * q->work->units > BRIEF
                 : !q->launch || q->work->guess > BRIEF)
        return false;
    for (size_t n = 0; n < operand_count(q); n++)
        if (operand(q, n)->buffer->windows && move_time(q, WF_HOST) > 0)
            return false;
    wf_attempt_assign(q->attempt, WF_HOST, q->launch ? &q->launch->op.range : NULL);
    if (record->runs++ % TIMED_ONE_IN == 0)
        q->attempt->assignments[0].speed = &record->speed;
    return true;
}

/* A submitter that runs far ahead would have everything placed by guesses. */
static weft_status time_or_await(const question *q, wf_assignment *assignment)
{
    wf_record *const record = assignment->record = record_of(q, assignment->device);
    const bool is_settled = atomic_load(&record->speed.samples) >= WF_SETTLED_SAMPLES;
    if (!is_settled || record->runs % TIMED_ONE_IN == 0 ||
        (double)atomic_load(&record->speed.cost) * q->work->units > WORTH_TIMING)
        assignment->speed = &record->speed;
    const int64_t at_once =
        !q->launch && assignment->device == WF_HOST ? q->planner->options.threads : 1;
    if (wf_record_is_measured(record) || record->was_awaited || record->runs < 2 * at_once ||
        wf_inside_task() || q->attempt->is_rehearsal)
        return WEFT_OK;
    record->was_awaited = true;
    q->attempt->errand = WF_AWAIT;
    q->attempt->awaited = record->probe;
    return WEFT_ERR_TASK;
}

weft_status wf_choose_devices(wf_attempt *attempt, wf_launch *launch)
{
    question q; /* `alone` is filled only as far as needed */
    q.attempt = attempt;
    q.lane = attempt->lane;
    q.planner = q.lane->planner;
    q.launch = launch;
    q.work = wf_attempt_size(attempt, launch);
    if (launch)
        wf_launch_narrow(launch, &launch->op.range);
    const bool traces = q.planner->memory.row && !attempt->is_rehearsal;
    if (is_brief_on_the_host(&q)) {
        if (traces)
            trace_choice(&q, "it is too brief for another device", NULL, 0);
        return WEFT_OK;
    }

    q.now = wf_now();
    q.ready = time_ready(&q);
    option options[WF_MOST_CHOICES + 2];
    int32_t count = 0;
    for (int32_t k = 0; k < q.lane->choices.count; k++) {
        if (!is_candidate(&q, k))
            continue;
        q.alone[k] = fmax(wf_history_expect(&q.planner->history, &q.planner->devices, q.work,
                                            q.lane->choices.of[k], &q.lane->choices),
                          1);
        options[count++] = alone_on(&q, k);
    }
    count += add_shared_options(&q, options + count);

    const char *why = NULL;
    option choice = *decide(&q, options, count, &why);
    attempt->assignment_count = 0;
    weigh(&q, &choice, attempt->assignments);
    attempt->device = attempt->assignments[0].device;
    for (int32_t k = 0; k < attempt->assignment_count; k++)
        WF_TRY(time_or_await(&q, &attempt->assignments[k]));
    for (int32_t k = 0; k < q.lane->choices.count && choice.only < 0; k++) {
        q.lane->shares[k] = choice.share[k];
        q.lane->has_shares = true;
    }
    if (traces)
        trace_choice(&q, why, options, count);
    return WEFT_OK;
}

void wf_choice_commit(const wf_attempt *attempt)
{
    for (int32_t k = 0; k < attempt->assignment_count && attempt->event; k++) {
        const wf_assignment *const assignment = &attempt->assignments[k];
        if (!assignment->record)
            continue;
        *assignment->load = (wf_load){assignment->free_at, attempt->event};
        assignment->record->runs++;
        if (!assignment->record->probe)
            assignment->record->probe = attempt->event;
    }
}
