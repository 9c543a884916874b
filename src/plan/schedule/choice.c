/* Chooses the devices of a submission whose queue has several. The rule is the earliest finish
 * time.
 *
 * That rule alone would never move data to a faster device if the move takes many steps to repay.
 * So each buffer keeps its regret: the time lost so far by staying on a slower device. The data
 * moves once the regret has reached the price of the move, as in the ski-rental problem. */
#include <math.h>

#include "plan/schedule/short_work.h"
#include "util/clock.h"

/* Work of this many nanoseconds is timed on every run, which costs a few microseconds. */
#define WORTH_TIMING 100000.0
/* A queue changes the proportions of its shares only for this gain in speed. */
#define CLEAR_GAIN 1.25
/* A device gets a share unless it is this many times slower than the best. */
#define MAX_SPEED_RATIO 10.0
/* A task is tried on another device once the others have spent this many times what that costs. */
#define TRIAL_RATIO 50.0

enum { MAX_DOUBLINGS = 30 };

static bool is_candidate(const wf_query *query, int32_t k)
{
    return query->attempt->candidates >> k & 1;
}

static wf_choice alone_on(const wf_query *query, int32_t k)
{
    wf_choice choice = {.only = k};
    choice.share[k] = 1;
    wf_estimate_choice(query, &choice, NULL);
    return choice;
}

static bool must_be_shared(const wf_query *query)
{
    const wf_options *const options = &query->planner->options;
    return query->launch && options->split && options->chunk &&
           query->work->units > (double)options->chunk;
}

/* Shares the launch in proportion to the devices' speeds. Returns false if only one device would
 * get a share, or if the work is too short to be worth sharing. */
static bool share_by_speed(const wf_query *query, wf_choice *choice)
{
    double best = HUGE_VAL;
    double sum = 0;
    int32_t count = 0;
    *choice = (wf_choice){.only = -1};
    for (int32_t k = 0; k < query->queue->choices.count; k++)
        best = is_candidate(query, k) ? fmin(best, query->alone[k]) : best;
    for (int32_t k = 0; k < query->queue->choices.count; k++) {
        if (!is_candidate(query, k) || query->queue->choices.crowded >> k & 1 ||
            query->alone[k] > MAX_SPEED_RATIO * best)
            continue;
        sum += choice->share[k] = 1 / query->alone[k];
        count++;
    }
    for (int32_t k = 0; k < query->queue->choices.count && count > 1; k++)
        choice->share[k] /= sum;
    return count > 1 && (best > WORTH_TIMING || must_be_shared(query));
}

/* Adds up to two options that share the launch, and returns their number. The queue's last
 * proportions are preferred, since they leave the data where it is. For that reason they are an
 * option even for a launch that is not worth sharing in itself. */
static int32_t add_shared_options(wf_query *query, wf_choice *options)
{
    if (!query->launch || !query->planner->options.split)
        return 0;
    wf_choice fresh;
    const bool has_fresh = share_by_speed(query, &fresh);
    wf_choice *const usual = &options[0];
    *usual = (wf_choice){.only = -1};
    bool has_usual = query->queue->scheduler.has_shares;
    for (int32_t k = 0; k < query->queue->choices.count; k++) {
        usual->share[k] = query->queue->scheduler.shares[k];
        has_usual &= usual->share[k] <= 0 || is_candidate(query, k);
    }
    if ((!has_fresh && !has_usual) || (query->dim = wf_share_dimension(query->launch)) < 0)
        return 0;
    if (has_fresh)
        wf_estimate_choice(query, &fresh, NULL);
    if (has_usual)
        wf_estimate_choice(query, usual, NULL);
    if (has_usual && (!has_fresh || usual->run <= CLEAR_GAIN * fresh.run))
        return 1;
    options[has_usual] = fresh;
    return has_usual + 1;
}

/* Adds this submission's loss to the regret of its buffers, and returns whether the data should now
 * move to the fastest choice. Each move doubles the regret that the next one needs, since a move
 * may be undone again and again, for example by host access. */
static bool has_earned_a_move(const wf_query *query, const wf_choice *first,
                              const wf_choice *fastest)
{
    const wf_buffer *largest = NULL;
    for (size_t k = 0, bytes = 0; k < query->attempt->submission->count; k++) {
        const size_t own = (size_t)wf_buffer_bytes(query->planner->current.slices[k].buffer,
                                                   query->planner->current.slices[k].box);
        largest = own >= bytes ? query->planner->current.slices[k].buffer : largest;
        bytes = own >= bytes ? own : bytes;
    }
    const double price = fastest->finish - first->finish;
    if (!largest || fastest->run * 1.1 > first->run || price > fastest->move)
        return false;
    /* A later try must not add the regret again, nor find it reset by the first try. */
    if (query->attempt->has_counted_regret)
        return query->attempt->has_earned_a_move;
    const wf_hints *const known =
        wf_hints_of(&query->planner->hints, &query->planner->memory, largest);
    const double regret = known->regret + first->run - fastest->run;
    const int32_t moves = known->moves;
    const bool earned = regret >= ldexp(price, moves);
    for (size_t k = 0; k < query->attempt->submission->count && !query->attempt->is_prepare_pass;
         k++) {
        wf_hints *const hints = wf_hints_for_update(&query->planner->hints, &query->planner->memory,
                                                    query->planner->current.slices[k].buffer);
        if (!hints)
            continue;
        hints->regret = earned ? 0 : regret;
        hints->moves = (int32_t)wf_min(moves + earned, MAX_DOUBLINGS);
    }
    query->attempt->has_counted_regret = true;
    query->attempt->has_earned_a_move = earned;
    return earned;
}

static wf_timing *timing_of(const wf_query *query, uint8_t device)
{
    return wf_history_open(&query->planner->scheduler.history, &query->planner->devices,
                           query->work, device);
}

/* Returns a device on which the task is due for a trial run, or NULL. The speed of one body says
 * little about that of another, so each gets a turn. */
static const wf_choice *due_for_trial(const wf_query *query, const wf_choice *options,
                                      int32_t count, const wf_choice *first)
{
    const wf_device_set *const choices = &query->queue->choices;
    const double spent = first->run * timing_of(query, choices->of[first->only])->runs;
    for (const wf_choice *other = options; other < options + count; other++)
        if (!timing_of(query, choices->of[other->only])->runs &&
            !(choices->crowded >> other->only & 1) &&
            spent > TRIAL_RATIO * (other->move + fmin(other->run, first->run)))
            return other;
    return NULL;
}

static const wf_choice *decide(const wf_query *query, const wf_choice *options, int32_t count,
                               const char **why)
{
    const wf_choice *first = options;
    const wf_choice *fastest = options;
    for (const wf_choice *each = options; each < options + count; each++) {
        first = each->finish < first->finish ? each : first;
        fastest = each->run < fastest->run ? each : fastest;
    }
    if (must_be_shared(query) && options[count - 1].only < 0) {
        *why = "the option chunk";
        return &options[count - 1];
    }
    if (has_earned_a_move(query, first, fastest)) {
        *why = "it is faster there, and staying has cost as much as moving the data";
        return fastest;
    }
    const wf_choice *const trial =
        query->launch ? NULL : due_for_trial(query, options, count, first);
    *why = trial ? "it has never been timed there" : "it will finish first there";
    return trial ? trial : first;
}

/* Keeps the reason and the estimates for the trace, which gets only those of the last try. */
static void explain(const wf_query *query, const char *why, const wf_choice *options, int32_t count)
{
    const wf_device *const list = query->planner->devices.list;
    query->attempt->why = why;
    wf_text_free(&query->attempt->estimates);
    for (const wf_choice *each = options; each < options + count; each++)
        wf_text_format(&query->attempt->estimates,
                       "%s%s: done in %.0f us, after %.0f to move and %.0f to run",
                       each > options ? "; " : "",
                       each->only < 0 ? "shared" : list[query->queue->choices.of[each->only]].name,
                       each->finish / 1000, each->move / 1000, each->run / 1000);
}

void wf_choice_trace(wf_attempt *attempt)
{
    if (!attempt->event) {
        wf_text_free(&attempt->estimates);
        return;
    }
    const wf_planner *const planner = attempt->queue->planner;
    const wf_device *const list = planner->devices.list;
    const bool was_chosen = wf_has_a_choice(attempt);
    wf_text where = {0};
    wf_text_add(&where, list[was_chosen ? attempt->assignments[0].device : attempt->device].name);
    for (int32_t k = 1; k < attempt->assignment_count; k++)
        wf_text_format(&where, "+%s", list[attempt->assignments[k].device].name);
    const wf_trace_fact facts[] = {
        {"device", where.data ? where.data : "", 0},
        {"why", was_chosen ? attempt->why : "the others cannot run it", 0},
        {"estimates", attempt->estimates.data ? attempt->estimates.data : "", 0}};
    wf_trace_decision(planner->memory.row, &(wf_decision){wf_submission_name(attempt->submission),
                                                          "placement", facts, WF_COUNT(facts)});
    wf_text_free(&where);
    wf_text_free(&attempt->estimates);
}

/* Decides whether to time this run. If the work has been submitted a few times and still has no
 * timing, asks once for the retry action WF_AWAIT_TIMING. Otherwise a submitter that runs far ahead
 * would have all its work placed by guesses. */
static weft_status time_or_await(const wf_query *query, wf_assignment *assignment)
{
    wf_timing *const timing = assignment->timing = timing_of(query, assignment->device);
    const bool is_settled = atomic_load(&timing->speed.samples) >= WF_SETTLED_SAMPLES;
    if (!is_settled || timing->runs % WF_TIMED_ONE_IN == 0 ||
        (double)atomic_load(&timing->speed.cost) * query->work->units > WORTH_TIMING)
        assignment->speed = &timing->speed;
    const int64_t at_once =
        !query->launch && assignment->device == WF_HOST ? query->planner->options.threads : 1;
    if (wf_timing_is_measured(timing) || timing->was_awaited || timing->runs < 2 * at_once ||
        wf_inside_task() || query->attempt->is_prepare_pass)
        return WEFT_OK;
    timing->was_awaited = true;
    query->attempt->retry_action = WF_AWAIT_TIMING;
    query->attempt->awaited = timing->first_run;
    return WEFT_ERR_TASK;
}

weft_status wf_choose_devices(wf_attempt *attempt, wf_launch *launch)
{
    if (wf_repeats_short_work(attempt, launch))
        return WEFT_OK;
    wf_query query; /* It is large, so `alone` is set only for the candidates. */
    query.attempt = attempt;
    query.queue = attempt->queue;
    query.planner = query.queue->planner;
    query.launch = launch;
    query.work = wf_attempt_size(attempt, launch);
    if (launch)
        wf_launch_narrow(launch, &launch->op.range);
    const bool traces = query.planner->memory.row && !attempt->is_prepare_pass;
    if (!must_be_shared(&query) && wf_take_short_work(&query)) {
        if (traces)
            explain(&query, "it is too brief for another device", NULL, 0);
        return WEFT_OK;
    }

    query.now = wf_now();
    query.ready = wf_time_ready(&query);
    wf_choice options[WF_MAX_CHOICES + 2];
    int32_t count = 0;
    uint32_t rest = attempt->candidates;
    do {
        const int32_t k = __builtin_ctz(rest);
        query.alone[k] =
            fmax(wf_history_expect(&query.planner->scheduler.history, &query.planner->devices,
                                   query.work, query.queue->choices.of[k], &query.queue->choices),
                 1);
        options[count++] = alone_on(&query, k);
    } while (rest &= rest - 1);
    count += add_shared_options(&query, options + count);

    const char *why = NULL;
    wf_choice choice = *decide(&query, options, count, &why);
    attempt->assignment_count = 0;
    wf_estimate_choice(&query, &choice, attempt->assignments);
    attempt->device = attempt->assignments[0].device;
    for (int32_t k = 0; k < attempt->assignment_count; k++)
        WF_TRY(time_or_await(&query, &attempt->assignments[k]));
    for (int32_t k = 0; k < query.queue->choices.count && choice.only < 0; k++) {
        query.queue->scheduler.shares[k] = choice.share[k];
        query.queue->scheduler.has_shares = true;
    }
    if (traces)
        explain(&query, why, options, count);
    return WEFT_OK;
}

void wf_choice_commit(const wf_attempt *attempt)
{
    for (int32_t k = 0; k < attempt->assignment_count && attempt->event; k++) {
        const wf_assignment *const assignment = &attempt->assignments[k];
        if (!assignment->timing)
            continue;
        *assignment->load = (wf_load){assignment->free_at, attempt->event};
        assignment->timing->runs++;
        if (!assignment->timing->first_run)
            assignment->timing->first_run = attempt->event;
    }
}
