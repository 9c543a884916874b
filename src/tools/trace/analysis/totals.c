/* Sums by row, resource, kernel and buffer. */
#include <math.h>
#include <string.h>

#include "tools/trace/analysis/analysis.h"

bool wf_is_complete(const wf_run *run)
{
    WF_EACH (const wf_process, process, run->processes)
        if (!process->is_complete)
            return false;
    return true;
}

static void count_operations(wf_analysis *analysis)
{
    const wf_run *const run = analysis->run;
    WF_EACH (const wf_operation, operation, run->operations) {
        analysis->operations += operation->has_run;
        analysis->failed += operation->failed;
        analysis->skipped += operation->skipped ? operation->tasks : 0;
        if (!operation->skipped)
            analysis->tasks +=
                operation->is_planned ? operation->tasks : operation->kind == WF_TASK;
        analysis->work += operation->kind == WF_HOLD ? wf_length(operation) : 0;
    }
    WF_EACH (const wf_run_span, span, run->spans)
        if (run->operations.at[span->operation].kind != WF_HOLD)
            analysis->work += span->end - span->start;
}

static void add_spans(const wf_run *run, const wf_row *row, wf_cover *cover)
{
    for (uint32_t k = row->first_span; k < row->first_span + row->span_count; k++)
        wf_cover_add(cover, run->spans.at[k].start, run->spans.at[k].end);
}

/* A thread of the program's is busy while it neither waits nor stalls. */
static double busy_time(const wf_run *run, const wf_row *row)
{
    const bool is_thread = row->role == WF_THREAD_ROW && !row->span_count;
    double covered = 0, until = 0;
    for (uint32_t k = 0; k < (is_thread ? row->activity_count : row->span_count); k++) {
        const wf_activity *const activity =
            is_thread ? &run->activities.at[row->first_activity + k] : NULL;
        if (activity && activity->kind > WF_STALL)
            continue;
        const double start = activity ? activity->start : run->spans.at[row->first_span + k].start;
        const double end =
            fmin(activity ? activity->end : run->spans.at[row->first_span + k].end, run->makespan);
        covered += fmax(end - fmax(start, until), 0);
        until = fmax(until, end);
    }
    return is_thread ? run->makespan - covered : covered;
}

/* Work on a device's streams may have filled the device, so their load is the time for which any
 * was busy. */
static void total_rows(wf_analysis *analysis)
{
    const wf_run *const run = analysis->run;
    analysis->row_busy = wf_zeroed(run->rows.count, sizeof *analysis->row_busy);
    analysis->resource_of_row = wf_zeroed(run->rows.count, sizeof *analysis->resource_of_row);
    wf_cover *const covers = wf_zeroed(run->rows.count, sizeof *covers);
    wf_index index = {0};
    for (uint32_t k = 0; k < run->rows.count; k++) {
        const wf_row *const row = &run->rows.at[k];
        const uint32_t nth = wf_index_of(&index, (uint64_t)row->device << 32 |
                                                     (uint32_t)row->process << 8 | row->role);
        if (nth >= analysis->resources.count)
            WF_PUSH(analysis->resources) =
                (wf_resource){row->device, 0, row->process, row->role, 0};
        analysis->resource_of_row[k] = nth;
        analysis->row_busy[k] = busy_time(run, row);
        analysis->resources.at[nth].rows++;
        if (row->role == WF_WORKER_ROW)
            analysis->resources.at[nth].load += analysis->row_busy[k];
        else if (row->role > WF_WORKER_ROW && row->role != WF_HELD_ROW)
            add_spans(run, row, &covers[nth]);
    }
    for (uint32_t k = 0; k < analysis->resources.count; k++) {
        wf_resource *const resource = &analysis->resources.at[k];
        resource->load = resource->load / resource->rows + wf_cover_close(&covers[k]);
        free(covers[k].at);
    }
    free(covers);
    wf_index_free(&index);
}

static int compare_groups(const void *first, const void *second)
{
    const wf_group_total *const a = first, *const b = second;
    return a->time != b->time ? wf_compare(b->time, a->time) : wf_compare(a->longest, b->longest);
}

static void total_groups(wf_analysis *analysis)
{
    const wf_run *const run = analysis->run;
    wf_pool keys = {0};
    WF_EACH (const wf_operation, operation, run->operations) {
        if (!operation->has_run)
            continue;
        const wf_row *const row = wf_row_of(run, operation);
        const uint32_t index = (uint32_t)(operation - run->operations.at);
        const uint32_t key[] = {operation->name, operation->category, row->device};
        const uint32_t nth = wf_pool_add(&keys, key, sizeof key);
        if (nth >= analysis->groups.count)
            WF_PUSH(analysis->groups) = (wf_group_total){.name = key[0],
                                                         .category = key[1],
                                                         .device = key[2],
                                                         .longest = index,
                                                         .is_on_cpu = row->role <= WF_SERIAL_ROW};
        wf_group_total *const group = &analysis->groups.at[nth];
        group->count++;
        group->launches += !operation->chunk;
        group->time += wf_length(operation);
        group->bytes += wf_bytes_touched(run, operation);
        if (!operation->is_tiled && wf_length(operation) < wf_small_time(group, operation)) {
            group->small_count++;
            group->small_time += wf_length(operation);
        }
        group->critical_count += operation->is_critical;
        group->critical_time += operation->is_critical ? wf_length(operation) : 0;
        if (wf_length(operation) > wf_length(&run->operations.at[group->longest]))
            group->longest = index;
    }
    wf_pool_free(&keys);
    WF_SORT(analysis->groups, compare_groups);
}

static int compare_buffers(const void *first, const void *second)
{
    const wf_buffer_total *const a = first, *const b = second;
    const int order = wf_compare(b->up + b->down + b->peer, a->up + a->down + a->peer);
    return order ? order : wf_compare(b->time, a->time);
}

static wf_buffer_total *total_for(wf_analysis *analysis, wf_index *index, uint32_t name)
{
    const uint32_t nth = wf_index_of(index, name);
    if (nth >= analysis->buffers.count)
        WF_PUSH(analysis->buffers) = (wf_buffer_total){.name = name};
    return &analysis->buffers.at[nth];
}

static void total_buffers(wf_analysis *analysis)
{
    const wf_run *const run = analysis->run;
    wf_index index = {0};
    WF_EACH (const wf_copy, copy, run->copies) {
        const wf_operation *const operation = &run->operations.at[copy->operation];
        if (operation->kind != WF_TRANSFER || !operation->has_run)
            continue;
        wf_buffer_total *const total =
            total_for(analysis, &index, run->buffers.at[copy->buffer].name);
        *(strcmp(wf_name(run, copy->from), "cpu") == 0 ? &total->up
          : strcmp(wf_name(run, copy->to), "cpu") == 0 ? &total->down
                                                       : &total->peer) += operation->bytes;
        total->copies++;
        total->time += wf_length(operation);
    }
    WF_EACH (const wf_run_decision, decision, run->decisions)
        if (strcmp(wf_name(run, decision->category), "eviction") == 0)
            total_for(analysis, &index, decision->name)->evicted += decision->bytes;
    wf_index_free(&index);
    WF_SORT(analysis->buffers, compare_buffers);
}

void wf_analyse(wf_analysis *analysis, wf_run *run)
{
    *analysis = (wf_analysis){.run = run};
    count_operations(analysis);
    wf_find_critical_path(analysis);
    total_rows(analysis);
    total_groups(analysis);
    wf_find_overlap(analysis);
    total_buffers(analysis);
    wf_follow_the_run(analysis);
    wf_find_all(analysis);
}

void wf_analysis_free(wf_analysis *analysis)
{
    WF_EACH (wf_finding, finding, analysis->findings) {
        free(finding->title);
        free(finding->evidence);
        free(finding->advice);
    }
    free(analysis->findings.at);
    free(analysis->drains.at);
    free(analysis->own_times.at);
    free(analysis->overlap.summary);
    free(analysis->resources.at);
    free(analysis->buffers.at);
    free(analysis->groups.at);
    free(analysis->critical.at);
    free(analysis->resource_of_row);
    free(analysis->row_busy);
}
