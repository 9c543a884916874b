/* Where a submission runs when its queue has several devices: where it will finish first.
 *
 * Taken alone, that would never move data to a faster device that needs many steps to repay the
 * move. So buffers remember the time lost by staying, and move once that has reached the price. */
#include <math.h>

#include "plan/brief.h"
#include "util/clock.h"

/* Work this long is timed every time, which costs a few microseconds. */
#define WORTH_TIMING 100000.0
/* The gain that is worth a change of proportions. */
#define CLEAR_GAIN 1.25
/* A device gets a share unless it is this many times slower than the best. */
#define MOST_UNEQUAL 10.0
/* A task is tried on another device once the others have spent this many times what that costs. */
#define TRIAL_RATIO 50.0

enum { MOST_DOUBLINGS = 30 };

static bool is_candidate(const wf_question *q, int32_t k)
{
    return q->attempt->candidates >> k & 1;
}

static wf_choice alone_on(const wf_question *q, int32_t k)
{
    wf_choice choice = {.only = k};
    choice.share[k] = 1;
    wf_weigh(q, &choice, NULL);
    return choice;
}

static bool must_be_shared(const wf_question *q)
{
    const wf_options *const options = &q->planner->options;
    return q->launch && options->split && options->chunk && q->work->units > (double)options->chunk;
}

/* In proportion to the devices' speeds. Returns false if that is one device. */
static bool share_by_speed(const wf_question *q, wf_choice *choice)
{
    double best = HUGE_VAL;
    double sum = 0;
    int32_t count = 0;
    *choice = (wf_choice){.only = -1};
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

/* The lane's proportions come first, since they leave the data where it is. For that reason they
 * are an option even for a launch that is not worth sharing in itself. */
static int32_t add_shared_options(wf_question *q, wf_choice *options)
{
    if (!q->launch || !q->planner->options.split)
        return 0;
    wf_choice fresh;
    const bool has_fresh = share_by_speed(q, &fresh);
    wf_choice *const usual = &options[0];
    *usual = (wf_choice){.only = -1};
    bool has_usual = q->lane->has_shares;
    for (int32_t k = 0; k < q->lane->choices.count; k++) {
        usual->share[k] = q->lane->shares[k];
        has_usual &= usual->share[k] <= 0 || is_candidate(q, k);
    }
    if ((!has_fresh && !has_usual) || (q->dim = wf_share_dimension(q->launch)) < 0)
        return 0;
    if (has_fresh)
        wf_weigh(q, &fresh, NULL);
    if (has_usual)
        wf_weigh(q, usual, NULL);
    if (has_usual && (!has_fresh || usual->run <= CLEAR_GAIN * fresh.run))
        return 1;
    options[has_usual] = fresh;
    return has_usual + 1;
}

/* A move that is undone, by host access perhaps, must be earned twice over the next time. */
static bool has_earned_a_move(const wf_question *q, const wf_choice *first,
                              const wf_choice *fastest)
{
    const wf_buffer *largest = NULL;
    for (size_t k = 0, bytes = 0; k < q->attempt->submission->count; k++) {
        const size_t own =
            (size_t)wf_buffer_bytes(q->planner->slices[k].buffer, q->planner->slices[k].box);
        largest = own >= bytes ? q->planner->slices[k].buffer : largest;
        bytes = own >= bytes ? own : bytes;
    }
    const double price = fastest->finish - first->finish;
    if (!largest || fastest->run * 1.1 > first->run || price > fastest->move)
        return false;
    if (q->attempt->has_regretted) /* another try must not count again, nor find the regret spent */
        return q->attempt->has_earned_a_move;
    const double regret = largest->regret + first->run - fastest->run;
    const int32_t moves = largest->moves;
    const bool earned = regret >= ldexp(price, moves);
    for (size_t k = 0; k < q->attempt->submission->count && !q->attempt->is_rehearsal; k++) {
        q->planner->slices[k].buffer->regret = earned ? 0 : regret;
        q->planner->slices[k].buffer->moves = (int32_t)wf_min(moves + earned, MOST_DOUBLINGS);
    }
    q->attempt->has_regretted = true;
    q->attempt->has_earned_a_move = earned;
    return earned;
}

static wf_record *record_of(const wf_question *q, uint8_t device)
{
    return wf_history_open(&q->planner->history, &q->planner->devices, q->work, device);
}

/* One body says little about another, so each gets a turn. */
static const wf_choice *untried(const wf_question *q, const wf_choice *options, int32_t count,
                                const wf_choice *first)
{
    const wf_device_set *const choices = &q->lane->choices;
    const double spent = first->run * record_of(q, choices->of[first->only])->runs;
    for (const wf_choice *other = options; other < options + count; other++)
        if (!record_of(q, choices->of[other->only])->runs &&
            !(choices->crowded >> other->only & 1) &&
            spent > TRIAL_RATIO * (other->move + fmin(other->run, first->run)))
            return other;
    return NULL;
}

static const wf_choice *decide(const wf_question *q, const wf_choice *options, int32_t count,
                               const char **why)
{
    const wf_choice *first = options;
    const wf_choice *fastest = options;
    for (const wf_choice *each = options; each < options + count; each++) {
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
    const wf_choice *const trial = q->launch ? NULL : untried(q, options, count, first);
    *why = trial ? "it has never been timed there" : "it will finish first there";
    return trial ? trial : first;
}

/* For the trace, which gets only the choice of the last try. */
static void explain(const wf_question *q, const char *why, const wf_choice *options, int32_t count)
{
    const wf_device *const list = q->planner->devices.list;
    q->attempt->why = why;
    wf_text_free(&q->attempt->estimates);
    for (const wf_choice *each = options; each < options + count; each++)
        wf_text_format(&q->attempt->estimates,
                       "%s%s: done in %.0f us, after %.0f to move and %.0f to run",
                       each > options ? "; " : "",
                       each->only < 0 ? "shared" : list[q->lane->choices.of[each->only]].name,
                       each->finish / 1000, each->move / 1000, each->run / 1000);
}

void wf_choice_trace(wf_attempt *attempt)
{
    if (!attempt->event) {
        wf_text_free(&attempt->estimates);
        return;
    }
    const wf_planner *const planner = attempt->lane->planner;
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

/* A submitter that runs far ahead would have everything placed by guesses. */
static weft_status time_or_await(const wf_question *q, wf_assignment *assignment)
{
    wf_record *const record = assignment->record = record_of(q, assignment->device);
    const bool is_settled = atomic_load(&record->speed.samples) >= WF_SETTLED_SAMPLES;
    if (!is_settled || record->runs % WF_TIMED_ONE_IN == 0 ||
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
    if (wf_repeats_brief_work(attempt, launch))
        return WEFT_OK;
    wf_question q; /* `alone` is filled only as far as needed */
    q.attempt = attempt;
    q.lane = attempt->lane;
    q.planner = q.lane->planner;
    q.launch = launch;
    q.work = wf_attempt_size(attempt, launch);
    if (launch)
        wf_launch_narrow(launch, &launch->op.range);
    const bool traces = q.planner->memory.row && !attempt->is_rehearsal;
    if (!must_be_shared(&q) && wf_take_brief_work(&q)) {
        if (traces)
            explain(&q, "it is too brief for another device", NULL, 0);
        return WEFT_OK;
    }

    q.now = wf_now();
    q.ready = wf_time_ready(&q);
    wf_choice options[WF_MOST_CHOICES + 2];
    int32_t count = 0;
    uint32_t rest = attempt->candidates;
    do {
        const int32_t k = __builtin_ctz(rest);
        q.alone[k] = fmax(wf_history_expect(&q.planner->history, &q.planner->devices, q.work,
                                            q.lane->choices.of[k], &q.lane->choices),
                          1);
        options[count++] = alone_on(&q, k);
    } while (rest &= rest - 1);
    count += add_shared_options(&q, options + count);

    const char *why = NULL;
    wf_choice choice = *decide(&q, options, count, &why);
    attempt->assignment_count = 0;
    wf_weigh(&q, &choice, attempt->assignments);
    attempt->device = attempt->assignments[0].device;
    for (int32_t k = 0; k < attempt->assignment_count; k++)
        WF_TRY(time_or_await(&q, &attempt->assignments[k]));
    for (int32_t k = 0; k < q.lane->choices.count && choice.only < 0; k++) {
        q.lane->shares[k] = choice.share[k];
        q.lane->has_shares = true;
    }
    if (traces)
        explain(&q, why, options, count);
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
