/* What changed from one run to another. */
#include <math.h>
#include <string.h>

#include "tools/trace/output/output.h"

enum { NAME = 28, MAX_LINES = 30 };

/* One name in both runs. */
typedef struct {
    const char *name;
    double amount[2], count[2];
    const char *device[2];
} pair;

typedef struct {
    wf_pool names;
    WF_ARRAY(pair) pairs;
} table;

static pair *pair_for(table *all, const char *name)
{
    const uint32_t nth = wf_pool_add(&all->names, name, strlen(name));
    if (nth >= all->pairs.count)
        WF_PUSH(all->pairs) = (pair){.name = name};
    return &all->pairs.at[nth];
}

static int compare_changes(const void *first, const void *second)
{
    const pair *const a = first, *const b = second;
    const int order =
        wf_compare(fabs(b->amount[1] - b->amount[0]), fabs(a->amount[1] - a->amount[0]));
    return order ? order : strcmp(a->name, b->name);
}

static void put_change(FILE *out, const char *name, const double amount[2],
                       wf_words (*words)(double))
{
    const double change = amount[1] - amount[0];
    char *const signed_change = wf_formatted("%s%s", change > 0 ? "+" : "", words(change).text);
    (void)fprintf(out, "  %s %s %s %s", wf_padded(name, NAME).text,
                  wf_aligned(words(amount[0]).text, 9).text,
                  wf_aligned(words(amount[1]).text, 9).text,
                  wf_aligned(change != 0 ? signed_change : "-", 10).text);
    free(signed_change);
    if (amount[0] > 0 && amount[1] > 0)
        (void)fprintf(out, " %7.2fx", amount[1] / amount[0]);
    else
        (void)fprintf(out, " %8s", amount[1] > 0 ? "new" : amount[0] > 0 ? "gone" : "-");
}

static void put_heading(FILE *out, const char *title)
{
    (void)fprintf(out, "\n%-30s %9s %9s %10s %8s\n", title, "A", "B", "change", "B / A");
}

static void put_table(FILE *out, const char *title, table *all, wf_words (*words)(double),
                      const char *counted)
{
    WF_SORT(all->pairs, compare_changes);
    if (all->pairs.count)
        put_heading(out, title);
    for (uint32_t k = 0; k < all->pairs.count && k < MAX_LINES; k++) {
        const pair *const both = &all->pairs.at[k];
        put_change(out, both->name, both->amount, words);
        if (both->count[0] != both->count[1])
            (void)fprintf(out, "   %s -> %s %s", wf_count_words(both->count[0]).text,
                          wf_count_words(both->count[1]).text, counted);
        if (both->device[0] && both->device[1] && strcmp(both->device[0], both->device[1]) != 0)
            (void)fprintf(out, "   %s -> %s", wf_visible(both->device[0], 16).text,
                          wf_visible(both->device[1], 16).text);
        (void)putc('\n', out);
    }
    if (all->pairs.count > MAX_LINES)
        (void)fprintf(out, "  and %s more\n", wf_count_words(all->pairs.count - MAX_LINES).text);
    wf_pool_free(&all->names);
    free(all->pairs.at);
}

static void put_findings_only_in(FILE *out, const char *title, const wf_analysis *own,
                                 const wf_analysis *other)
{
    WF_EACH (const wf_finding, finding, own->findings) {
        bool is_shared = false;
        WF_EACH (const wf_finding, twin, other->findings)
            is_shared |= strcmp(finding->title, twin->title) == 0;
        if (is_shared)
            continue;
        (void)fprintf(out, "%s  %s: up to %s\n", title, finding->title,
                      wf_time_words(finding->cost).text);
        title = "";
    }
}

void wf_write_diff(FILE *out, const wf_analysis *before, const wf_analysis *after)
{
    const wf_analysis *const sides[] = {before, after};
    table totals = {0}, kernels = {0}, buffers = {0};
    for (size_t side = 0; side < 2; side++) {
        const wf_analysis *const analysis = sides[side];
        const wf_run *const run = analysis->run;
        (void)fprintf(out, "%c: %s, %s\n", "AB"[side], wf_visible(run->processes.at->path, 80).text,
                      wf_counted(analysis->tasks, "task", "tasks").text);
        wf_write_warnings(out, run, "   ");
        pair_for(&totals, "makespan")->amount[side] = run->makespan;
        pair_for(&totals, "critical path")->amount[side] = analysis->span;
        pair_for(&totals, "work")->amount[side] = analysis->work;
        pair_for(&totals, "copies")->amount[side] = analysis->copy_time;
        pair_for(&totals, "left to gain by overlap")->amount[side] =
            analysis->overlap.together - analysis->overlap.limit;
        WF_EACH (const wf_group_total, group, analysis->groups) {
            if (!wf_group_computes(run, group))
                continue;
            pair *const both = pair_for(&kernels, wf_name(run, group->name));
            both->amount[side] += group->time;
            both->count[side] +=
                strcmp(wf_name(run, group->category), "merge") ? group->launches : 0;
            both->device[side] =
                both->device[side] ? both->device[side] : wf_name(run, group->device);
        }
        WF_EACH (const wf_buffer_total, buffer, analysis->buffers) {
            pair *const both = pair_for(&buffers, wf_name(run, buffer->name));
            both->amount[side] = buffer->up + buffer->down + buffer->peer;
            both->count[side] = buffer->copies;
        }
    }
    put_heading(out, "The run");
    WF_EACH (const pair, both, totals.pairs) {
        put_change(out, both->name, both->amount, wf_time_words);
        (void)putc('\n', out);
    }
    wf_pool_free(&totals.names);
    free(totals.pairs.at);
    put_table(out, "Tasks and kernels", &kernels, wf_time_words, "runs");
    put_table(out, "Bytes copied", &buffers, wf_size_words, "copies");
    put_findings_only_in(out, "\nFindings only in A\n", before, after);
    put_findings_only_in(out, "\nFindings only in B\n", after, before);
}
