/* Failures and cancellation within a run: which steps are skipped, and where that is reported. */
#include <string.h>

#include "graph/cancel.h"
#include "replay/execute/run.h"

static wf_run *run_of(wf_batch_op *op)
{
    return (wf_run *)(void *)op;
}

void wf_run_reset(wf_run *run)
{
    wf_binding *const binding = run->binding;
    const wf_segment *const segment = binding->segment;
    if (atomic_exchange(&binding->has_causes, false))
        memset((void *)binding->causes, 0,
               (segment->steps.count + segment->hazards.piece_count) * sizeof(wf_cause *));
    for (const wf_patch *patch = run->patches; patch < run->patches + run->patch_count; patch++) {
        if (memcmp(patch->to, patch->from, patch->size) == 0)
            continue;
        memcpy(patch->to, patch->from, patch->size);
        binding->batch.has_changed = binding->batch.items[patch->item].has_changed = true;
    }
}

static const wf_cause *earlier(const wf_cause *a, const wf_cause *b)
{
    return !a || (b && b->serial < a->serial) ? b : a;
}

/* `at` is a step, or the number of steps plus the index of a piece. */
static void set_cause(wf_run *run, uint32_t at, const wf_cause *cause)
{
    run->binding->causes[at] = cause;
    atomic_store(&run->binding->has_causes, true);
}

void wf_run_check_piece(wf_run *run, uint32_t piece)
{
    wf_failures *const failures = &run->graph->failures;
    const wf_cause *cause = NULL;
    for (uint32_t k = run->source_starts[piece]; k < run->source_starts[piece + 1]; k++)
        cause = earlier(cause, wf_failure_of(failures, run->sources[k]));
    if (!cause)
        return;
    set_cause(run, run->binding->segment->steps.count + piece, cause);
}

/* Counts the nodes that produce the run's inputs and have failed, and finds the earliest cause. */
static uint32_t count_failed_sources(const wf_run *run, const wf_cause **first)
{
    uint32_t count = 0;
    for (uint32_t k = 0; k < run->source_starts[run->binding->segment->hazards.piece_count]; k++) {
        const wf_cause *const cause = wf_failure_of(&run->graph->failures, run->sources[k]);
        *first = earlier(*first, cause);
        count += cause != NULL;
    }
    return count;
}

static bool begin(wf_batch_op *op)
{
    wf_run *const run = run_of(op);
    wf_run_reset(run);
    if (wf_failures_any(&run->graph->failures))
        run->failed_sources = count_failed_sources(run, &(const wf_cause *){NULL});
    for (uint32_t k = 0; k < run->binding->segment->hazards.piece_count; k++)
        wf_run_check_piece(run, k);
    return atomic_load(&run->binding->has_causes) || wf_is_cancelled(run->graph, run->node->id);
}

/* Tells the queue, and keeps the earliest cause for the run's own event. */
static void report_failure(wf_run *run, uint32_t step, const wf_cause *cause)
{
    wf_failures *const failures = &run->graph->failures;
    wf_report_add(failures, run->report, (wf_report){cause, run->serial + step});
    wf_report_add(failures, &run->first_failure, (wf_report){cause, cause->serial});
}

/* Marks a step as failed or skipped, and its exit with it. */
static void spoil(wf_run *run, const wf_unit *unit, uint32_t step, const wf_cause *cause)
{
    set_cause(run, step, cause);
    report_failure(run, step, cause);
    for (uint32_t k = unit->first_exit; k < unit->first_exit + unit->exit_count; k++)
        if (run->binding->segment->exit_steps[k] == step)
            wf_failures_add(&run->graph->failures, run->exits[k]->id, cause, false);
}

/* Skips the unit's steps that read spoiled data. Returns a bit for each of them. */
static uint64_t skip_spoiled_steps(wf_run *run, const wf_unit *unit)
{
    const wf_segment *const segment = run->binding->segment;
    const wf_cause **const causes = run->binding->causes;
    uint64_t skipped = 0;
    for (uint32_t k = 0; k < unit->count; k++) {
        const wf_cause *cause = NULL;
        WF_FOR_DEPENDENCES (dependence, &segment->hazards, unit->first + k)
            if (dependence->carries_data)
                cause = earlier(
                    cause,
                    causes[(dependence->is_piece ? segment->steps.count : 0) + dependence->index]);
        if (!cause)
            continue;
        spoil(run, unit, unit->first + k, cause);
        skipped |= UINT64_C(1) << k;
        run->skipped++;
    }
    return skipped;
}

/* If the run has been cancelled, skips the item's remaining steps and returns true. */
static bool cancel(wf_run *run, uint32_t index)
{
    if (!wf_is_cancelled(run->graph, run->node->id))
        return false;
    const wf_unit *const unit = &run->binding->segment->units[index];
    wf_item *const item = &run->op.batch->items[index];
    const wf_cause *const cause =
        wf_cancel_cause(run->graph, &item->step.op, run->serial + unit->first);
    uint64_t all = 0;
    for (uint32_t k = 0; k < unit->count; k++) {
        all |= UINT64_C(1) << k;
        if (item->skipped >> k & 1)
            continue;
        spoil(run, unit, unit->first + k, cause);
        run->skipped++;
    }
    wf_item_begin(item, all);
    return true;
}

bool wf_run_cancels(wf_run *run, uint32_t item)
{
    const bool is_cancelled = cancel(run, item);
    if (is_cancelled && run->graph->trace)
        wf_graph_trace_not_run(run->graph, &run->op.batch->items[item].step.op);
    return is_cancelled;
}

static bool admits(wf_batch_op *op, uint32_t index)
{
    wf_run *const run = run_of(op);
    const wf_unit *const unit = &run->binding->segment->units[index];
    /* A relaxed load is enough: a failure that matters was stored by something that the item
     * follows. */
    const uint64_t skipped = atomic_load_explicit(&run->binding->has_causes, memory_order_relaxed)
                                 ? skip_spoiled_steps(run, unit)
                                 : 0;
    wf_item_begin(&op->batch->items[index], skipped);
    return (!skipped || (uint32_t)__builtin_popcountll(skipped) < unit->count) &&
           !cancel(run, index);
}

static void fail(wf_batch_op *op, uint32_t index, weft_status status)
{
    wf_run *const run = run_of(op);
    const wf_unit *const unit = &run->binding->segment->units[index];
    const wf_item *const item = &op->batch->items[index];
    const bool is_from_body = wf_is_task_failure(&item->step.op, status);
    if (!is_from_body)
        wf_op_prefix_message(&item->step.op);
    const wf_cause *const cause =
        wf_cause_with_code(&run->graph->failures, status, is_from_body ? wf_task_code() : 0,
                           run->serial + unit->first);
    for (uint32_t k = 0; k < unit->count; k++)
        if (!(item->skipped >> k & 1))
            spoil(run, unit, unit->first + k, cause);
}

static void end(wf_batch_op *op)
{
    wf_run *const run = run_of(op);
    run->replays->steps_run += run->binding->segment->steps.count - run->skipped;
    if (run->first_failure.cause)
        wf_failures_add(&run->graph->failures, run->node->id, run->first_failure.cause, false);
}

static void spoil_all(wf_run *run, const wf_cause *cause)
{
    wf_failures *const failures = &run->graph->failures;
    report_failure(run, 0, cause);
    for (uint32_t k = 0; k < run->binding->segment->exit_count; k++)
        wf_failures_add(failures, run->exits[k]->id, cause, false);
    wf_failures_add(failures, run->node->id, cause, false);
}

static void abandon(wf_batch_op *op, const wf_op *culprit, weft_status status)
{
    wf_run *const run = run_of(op);
    wf_op_prefix_message(culprit ? culprit : run->node);
    spoil_all(run, wf_cause_make(&run->graph->failures, status, run->serial));
}

static void settle(wf_batch_op *op)
{
    wf_run *const run = run_of(op);
    const wf_cause *first = NULL;
    if (count_failed_sources(run, &first) > run->failed_sources)
        spoil_all(run, first);
}

const wf_batch_calls wf_run_calls = {wf_run_start, begin, admits, fail, end, abandon, settle};
