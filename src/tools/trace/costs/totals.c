/* Sums the operations by their cost, and the phases of gradients. */
#include "tools/trace/costs/costs.h"

/* An operation that failed may have stopped anywhere, so its time says nothing. */
static void find_uses(wf_cost_report *report)
{
    const wf_run *const run = report->run;
    wf_index index = {0};
    WF_EACH (const wf_operation, operation, run->operations) {
        if (!operation->cost || !operation->has_run || operation->failed)
            continue;
        const uint32_t own = (uint32_t)(operation - run->operations.at);
        const uint32_t device = wf_row_of(run, operation)->device;
        const uint32_t nth = wf_index_of(&index, (uint64_t)device << 32 | operation->cost);
        if (nth >= report->uses.count)
            WF_PUSH(report->uses) =
                (wf_cost_use){&run->costs.costs.at[operation->cost - 1], device, .longest = own};
        wf_cost_use *const use = &report->uses.at[nth];
        use->count++;
        use->whole_count += 1 - (double)operation->cut_off;
        use->time += wf_length(operation);
        if (wf_length(operation) > wf_length(&run->operations.at[use->longest]))
            use->longest = own;
    }
    wf_index_free(&index);
}

/* A gradient that is derived again, or on another rank, counts as the same. */
static wf_gradient_total *total_for(wf_cost_report *report, wf_pool *keys, uint32_t gradient)
{
    const wf_run_gradient *const tape = &report->run->costs.gradients.at[gradient];
    const double key[] = {tape->output, tape->input, tape->tape, tape->whole_tape};
    const uint32_t nth = wf_pool_add(keys, key, sizeof key);
    if (nth >= report->gradients.count)
        WF_PUSH(report->gradients) = (wf_gradient_total){.tape = *tape};
    return &report->gradients.at[nth];
}

static void add_to_gradients(wf_cost_report *report, wf_pool *keys, const wf_cost_use *use)
{
    const wf_run_costs *const all = &report->run->costs;
    const wf_run_part *first = NULL;
    double count = 0;
    bool is_shared = false;
    WF_EACH_PART (part, all, use->cost) {
        first = first ? first : part;
        is_shared |= part->gradient != first->gradient || part->phase != first->phase;
        count++;
    }
    WF_EACH_PART (part, all, use->cost) {
        if (part->gradient == WF_NONE)
            continue;
        wf_gradient_total *const total = total_for(report, keys, part->gradient);
        const double time =
            use->time * (use->cost->bytes > 0 ? part->bytes / use->cost->bytes : 1 / count);
        total->time[part->phase] += time;
        total->shared_time += is_shared ? time : 0;
        total->steps[part->phase] += use->count * part->launches;
        total->runs += use->count * part->gradient_ends;
    }
}

wf_cost_report wf_cost_report_make(wf_run *run)
{
    wf_cost_report report = {.run = run};
    find_uses(&report);
    wf_find_rates(&report);
    wf_find_loops(&report);
    wf_pool keys = {0};
    WF_EACH (const wf_cost_use, use, report.uses)
        add_to_gradients(&report, &keys, use);
    wf_pool_free(&keys);
    return report;
}

void wf_cost_report_free(wf_cost_report *report)
{
    WF_EACH (wf_rated_group, group, report->groups)
        free(group->members.at);
    WF_EACH (wf_loop_entry, entry, report->loops) {
        free(entry->names.at);
        free(entry->obstacles.at);
    }
    free(report->uses.at);
    free(report->groups.at);
    free(report->loops.at);
    free(report->gradients.at);
}
