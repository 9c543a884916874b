/* How far copies overlap computing and each other, and how far they could. */
#include <math.h>
#include <string.h>

#include "tools/trace/analysis/analysis.h"
#include "tools/trace/words.h"

static void find_hidden_time(wf_analysis *analysis)
{
    wf_run *const run = analysis->run;
    wf_cover *const computing = wf_zeroed(run->processes.count, sizeof *computing);
    WF_EACH (const wf_run_span, span, run->spans) {
        const wf_operation *const operation = &run->operations.at[span->operation];
        if (wf_computes(operation))
            wf_cover_add(&computing[operation->process], span->start, span->end);
    }
    for (uint32_t k = 0; k < run->processes.count; k++)
        wf_cover_close(&computing[k]);
    WF_EACH (wf_copy, copy, run->copies) {
        const wf_operation *const operation = &run->operations.at[copy->operation];
        if (operation->kind != WF_TRANSFER)
            continue;
        const double hidden =
            wf_cover_within(&computing[operation->process], operation->start, operation->end);
        copy->exposed = wf_length(operation) - hidden;
        analysis->copy_time += wf_length(operation);
        analysis->hidden_time += hidden;
    }
    for (uint32_t k = 0; k < run->processes.count; k++)
        free(computing[k].at);
    free(computing);
}

static uint16_t process_that_copies_most(const wf_run *run)
{
    double *const times = wf_zeroed(run->processes.count, sizeof *times);
    uint16_t most = 0;
    WF_EACH (const wf_copy, copy, run->copies) {
        const wf_operation *const operation = &run->operations.at[copy->operation];
        times[operation->process] += operation->kind == WF_TRANSFER ? wf_length(operation) : 0;
        most = times[operation->process] > times[most] ? operation->process : most;
    }
    free(times);
    return most;
}

/* A stage of a pipeline: the computing on one device, or the copies from one memory to another.
 * Different stages can run at the same time. */
typedef struct {
    uint32_t from, to; /* names of devices; for computing, `from` is WF_NONE */
    wf_cover busy;
} stage;

typedef WF_ARRAY(stage) stages;

static stages list_stages(const wf_run *run, uint16_t process)
{
    stages list = {0};
    wf_index index = {0};
    WF_EACH (const wf_run_span, span, run->spans) {
        const wf_operation *const operation = &run->operations.at[span->operation];
        const bool copies = operation->kind == WF_TRANSFER && operation->copy != WF_NONE;
        if (operation->process != process || (!copies && !wf_computes(operation)))
            continue;
        const uint32_t from = copies ? run->copies.at[operation->copy].from : WF_NONE;
        const uint32_t to =
            copies ? run->copies.at[operation->copy].to : run->rows.at[span->row].device;
        const uint32_t nth = wf_index_of(&index, (uint64_t)from << 32 | to);
        if (nth >= list.count)
            WF_PUSH(list) = (stage){from, to, {0}};
        wf_cover_add(&list.at[nth].busy, span->start, span->end);
    }
    wf_index_free(&index);
    return list;
}

static bool is_host(const wf_run *run, uint32_t device)
{
    return device != WF_NONE && strcmp(wf_name(run, device), "cpu") == 0;
}

static char *stage_words(const wf_run *run, const stage *one)
{
    const wf_words to = wf_visible(wf_name(run, one->to), 16);
    if (one->from == WF_NONE)
        return wf_formatted("the computing on %s", to.text);
    const wf_words from = wf_visible(wf_name(run, one->from), 16);
    return is_host(run, one->from) ? wf_formatted("the uploads to %s", to.text)
           : is_host(run, one->to) ? wf_formatted("the downloads from %s", from.text)
                                   : wf_formatted("the copies from %s to %s", from.text, to.text);
}

/* The times for which each kind of work was running. */
enum { UP, DOWN, COPYING, COMPUTING, ANY, KIND_COUNT };

static void add_cover(wf_cover *sum, const wf_cover *part)
{
    WF_EACH (const wf_interval, interval, *part)
        wf_cover_add(sum, interval->start, interval->end);
}

static double time_in_both(const wf_cover *first, const wf_cover *second)
{
    double time = 0;
    WF_EACH (const wf_interval, interval, *first)
        time += wf_cover_within(second, interval->start, interval->end);
    return time;
}

static char *summary_of(const wf_analysis *analysis, uint16_t process, const stage *busiest,
                        const double lengths[KIND_COUNT])
{
    const wf_run *const run = analysis->run;
    const wf_overlap *const overlap = &analysis->overlap;
    const bool fewer_down = lengths[DOWN] <= lengths[UP];
    char *const rank = wf_formatted("Rank %u copies most. ", run->processes.at[process].rank);
    char *const directions = wf_formatted(
        "%s run beside %s for %s of their time. ", fewer_down ? "Downloads" : "Uploads",
        fewer_down ? "uploads" : "downloads", wf_share_words(overlap->both_ways, 1).text);
    char *const computing =
        wf_formatted("Tasks and kernels run beside a copy for %s of their time. ",
                     wf_share_words(overlap->beside_copies, 1).text);
    char *const limit = stage_words(run, busiest);
    char *const summary = wf_formatted(
        "%s%s%sThe limit is %s, which alone would take %s. Copies and compute took %s, so the run "
        "reached %s of that limit. With no overlap they would take %s.",
        run->processes.count > 1 ? rank : "",
        lengths[UP] > 0 && lengths[DOWN] > 0 ? directions : "",
        lengths[COMPUTING] > 0 ? computing : "", limit, wf_time_words(overlap->limit).text,
        wf_time_words(overlap->together).text,
        wf_share_words(overlap->limit, overlap->together).text,
        wf_time_words(overlap->in_turn).text);
    free(rank);
    free(directions);
    free(computing);
    free(limit);
    return summary;
}

void wf_find_overlap(wf_analysis *analysis)
{
    if (!analysis->run->copies.count)
        return;
    find_hidden_time(analysis);
    if (analysis->copy_time <= 0)
        return;
    const wf_run *const run = analysis->run;
    wf_overlap *const overlap = &analysis->overlap;
    const uint16_t process = process_that_copies_most(run);
    const stages list = list_stages(run, process);
    wf_cover kinds[KIND_COUNT] = {0};
    const stage *busiest = NULL;
    WF_EACH (stage, each, list) {
        const double length = wf_cover_close(&each->busy);
        overlap->in_turn += length;
        busiest = length > overlap->limit ? each : busiest;
        overlap->limit = fmax(overlap->limit, length);
        add_cover(&kinds[ANY], &each->busy);
        add_cover(&kinds[each->from == WF_NONE ? COMPUTING : COPYING], &each->busy);
        if (each->from != WF_NONE && is_host(run, each->from) != is_host(run, each->to))
            add_cover(&kinds[is_host(run, each->from) ? UP : DOWN], &each->busy);
    }
    double lengths[KIND_COUNT];
    for (size_t k = 0; k < KIND_COUNT; k++)
        lengths[k] = wf_cover_close(&kinds[k]);
    overlap->together = lengths[ANY];
    overlap->both_ways =
        wf_ratio(time_in_both(&kinds[UP], &kinds[DOWN]), fmin(lengths[UP], lengths[DOWN]));
    overlap->beside_copies =
        wf_ratio(time_in_both(&kinds[COMPUTING], &kinds[COPYING]), lengths[COMPUTING]);
    if (busiest && lengths[COPYING] > 0)
        overlap->summary = summary_of(analysis, process, busiest, lengths);
    for (size_t k = 0; k < KIND_COUNT; k++)
        free(kinds[k].at);
    WF_EACH (const stage, each, list)
        free(each->busy.at);
    free(list.at);
}
