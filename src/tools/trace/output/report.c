/* The report, for a terminal. */
#include <math.h>
#include <string.h>

#include "tools/trace/output/output.h"

enum { LINE = 96, NAME = 28, MAX_LINES = 12, MAX_ROWS = 40, MAX_STEPS = 12, BAR = 20 };

void wf_write_warnings(FILE *out, const wf_run *run, const char *prefix)
{
    WF_EACH (const wf_process, process, run->processes) {
        const wf_words path = wf_visible(process->path, 80);
        if (!process->is_complete)
            (void)fprintf(out,
                          "%s%s is incomplete: the program was killed or did not close its "
                          "context, or the disk was full.\n",
                          prefix, path.text);
        if (process->dropped_records > 0 || process->dropped_dependencies > 0)
            (void)fprintf(
                out, "%s%s has dropped %s and %s.\n", prefix, path.text,
                wf_counted(process->dropped_records, "record", "records").text,
                wf_counted(process->dropped_dependencies, "dependency", "dependencies").text);
    }
}

static void put_wrapped(FILE *out, const char *indent, const char *text)
{
    size_t column = strlen(indent);
    (void)fputs(indent, out);
    for (bool is_first = true; *text; is_first = false) {
        const size_t length = strcspn(text, " ");
        const bool breaks = !is_first && column + 1 + length > LINE;
        if (breaks)
            column = (size_t)fprintf(out, "\n%*s", (int)strlen(indent), "") - 1;
        column += (size_t)fprintf(out, "%s%.*s", is_first || breaks ? "" : " ", (int)length, text);
        text += length + (text[length] != '\0');
    }
    (void)putc('\n', out);
}

static void put_bar(FILE *out, double part, double whole)
{
    const long filled = lround(BAR * fmin(wf_ratio(part, whole), 1));
    (void)fprintf(out, " %4s%s%.*s\n", wf_share_words(part, whole).text, filled > 0 ? "  " : "",
                  (int)(filled > 0 ? filled : 0), "####################");
}

static void put_rest(FILE *out, uint32_t count, uint32_t shown)
{
    if (count > shown)
        (void)fprintf(out, "  and %s more\n", wf_count_words(count - shown).text);
}

static void put_summary(FILE *out, const wf_analysis *analysis)
{
    const wf_run *const run = analysis->run;
    (void)fprintf(out, "%s", wf_visible(run->processes.at->path, 80).text);
    if (run->processes.count > 1)
        (void)fprintf(out, " and %s",
                      wf_counted(run->processes.count - 1, "more rank", "more ranks").text);
    (void)fprintf(out, ": %s, as %s\n", wf_counted(analysis->tasks, "task", "tasks").text,
                  wf_counted(analysis->operations, "operation", "operations").text);
    wf_write_warnings(out, run, "");
    if (analysis->failed > 0 || analysis->skipped > 0)
        (void)fprintf(out, "%s failed, and %s skipped.\n",
                      wf_counted(analysis->failed, "operation", "operations").text,
                      wf_counted(analysis->skipped, "task was", "tasks were").text);
    (void)fprintf(out, "\n  makespan         %9s\n", wf_time_column(run->makespan).text);
    (void)fprintf(out, "  critical path    %9s   %s of the makespan\n",
                  wf_time_column(analysis->span).text,
                  wf_share_words(analysis->span, run->makespan).text);
    (void)fprintf(out, "  work over span   %9.2f   from %s of work\n",
                  wf_ratio(analysis->work, analysis->span), wf_time_words(analysis->work).text);
    if (analysis->overlap.summary)
        (void)fprintf(out, "  overlap          %9s   of its limit\n",
                      wf_share_words(analysis->overlap.limit, analysis->overlap.together).text);
    double bytes = 0;
    WF_EACH (const wf_message, message, run->messages)
        bytes += message->sent.bytes;
    if (run->message_ends.count)
        (void)fprintf(out, "  messages         %9s   with %s\n",
                      wf_count_words(run->messages.count).text, wf_size_words(bytes).text);
    if (run->unmatched.count)
        (void)fprintf(out,
                      "  unmatched        %9s   sends and receives: give the files of all ranks\n",
                      wf_count_words(run->unmatched.count).text);
    if (analysis->overlap.summary) {
        (void)fputs("\nOverlap\n", out);
        put_wrapped(out, "  ", analysis->overlap.summary);
    }

    (void)fputs("\nWhere the time went\n", out);
    for (wf_spending on = 0; on < WF_SPENDING_COUNT; on++) {
        if (analysis->spent[on] <= 0 || analysis->spent[on] < run->makespan / 200)
            continue;
        (void)fprintf(out, "  %-39s %9s", wf_spending_names[on].words,
                      wf_time_column(analysis->spent[on]).text);
        put_bar(out, analysis->spent[on], run->makespan);
    }
}

static int compare_critical(const void *first, const void *second)
{
    const wf_group_total *const a = first, *const b = second;
    return a->critical_time != b->critical_time ? wf_compare(b->critical_time, a->critical_time)
                                                : wf_compare(a->longest, b->longest);
}

static void put_critical_path(FILE *out, const wf_analysis *analysis)
{
    const wf_run *const run = analysis->run;
    WF_ARRAY(wf_group_total) groups = {0};
    double count = 0;
    WF_EACH (const wf_group_total, group, analysis->groups) {
        count += group->critical_count;
        if (group->critical_count > 0)
            WF_PUSH(groups) = *group;
    }
    WF_SORT(groups, compare_critical);
    (void)fprintf(out, "\nCritical path: %s\n", wf_counted(count, "operation", "operations").text);
    const bool is_short = count <= MAX_STEPS;
    WF_EACH (const uint32_t, index, analysis->critical) {
        const wf_operation *const step = &run->operations.at[*index];
        if (!is_short || !step->has_run)
            continue;
        (void)fprintf(out, "  %s %s %9s", wf_padded(wf_name(run, step->name), NAME).text,
                      wf_padded(wf_name(run, step->category), 10).text,
                      wf_time_column(wf_length(step)).text);
        put_bar(out, wf_length(step), analysis->span);
    }
    for (uint32_t k = 0; k < groups.count && k < MAX_LINES && !is_short; k++) {
        const wf_group_total *const group = &groups.at[k];
        (void)fprintf(out, "  %s %s %9s x %9s", wf_padded(wf_name(run, group->name), NAME).text,
                      wf_padded(wf_name(run, group->category), 10).text,
                      wf_count_words(group->critical_count).text,
                      wf_time_column(group->critical_time / group->critical_count).text);
        put_bar(out, group->critical_time, analysis->span);
    }
    put_rest(out, groups.count, MAX_LINES);
    for (size_t term = 0; term < WF_TERM_COUNT; term++) {
        bool is_shown = false;
        for (uint32_t k = 0; k < groups.count && k < MAX_LINES; k++)
            is_shown |= strcmp(wf_name(run, groups.at[k].category), wf_terms[term].category) == 0;
        if (is_shown)
            put_wrapped(out, "  * ", wf_terms[term].meaning);
    }
    free(groups.at);
}

static void put_rows(FILE *out, const wf_analysis *analysis)
{
    const wf_run *const run = analysis->run;
    (void)fprintf(out, "\n%-31s %9s %9s\n", "Rows", "busy", "idle");
    uint32_t count = 0, unused = 0;
    WF_EACH (const uint32_t, index, run->shown_rows) {
        const double busy = analysis->row_busy[*index];
        const bool is_unused = run->rows.at[*index].role == WF_WORKER_ROW && busy <= 0;
        unused += is_unused;
        if (run->rows.at[*index].role == WF_PLANNER_ROW || is_unused || count++ >= MAX_ROWS)
            continue;
        (void)fprintf(out, "  %s %9s %9s",
                      wf_padded(wf_row_words(run, &run->rows.at[*index]).text, NAME + 1).text,
                      wf_time_column(busy).text, wf_time_column(run->makespan - busy).text);
        put_bar(out, busy, run->makespan);
    }
    put_rest(out, count, MAX_ROWS);
    if (unused)
        (void)fprintf(out, "  and %s that ran nothing\n",
                      wf_counted(unused, "worker", "workers").text);
}

static void put_kernels(FILE *out, const wf_analysis *analysis)
{
    const wf_run *const run = analysis->run;
    uint32_t count = 0;
    WF_EACH (const wf_group_total, group, analysis->groups) {
        if (!wf_group_computes(run, group) || count++ >= MAX_LINES)
            continue;
        if (count == 1)
            (void)fprintf(out, "\n%-30s %-7s %-7s %9s %9s %9s %10s\n", "Tasks and kernels", "kind",
                          "device", "runs", "time", "each", "bandwidth");
        (void)fprintf(out, "  %s %s %s %9s %9s %9s %10s\n",
                      wf_padded(wf_name(run, group->name), NAME).text,
                      wf_padded(wf_name(run, group->category), 7).text,
                      wf_padded(wf_name(run, group->device), 7).text,
                      wf_count_words(group->launches).text, wf_time_column(group->time).text,
                      wf_time_column(wf_ratio(group->time, group->launches)).text,
                      wf_rate_words(group->bytes, group->time).text);
    }
    put_rest(out, count, MAX_LINES);
}

static void put_buffers(FILE *out, const wf_analysis *analysis)
{
    if (analysis->buffers.count)
        (void)fprintf(out, "\n%-30s %9s %9s %9s %9s %9s %10s\n", "Buffers", "up", "down", "peer",
                      "evicted", "time", "bandwidth");
    for (uint32_t k = 0; k < analysis->buffers.count && k < MAX_LINES; k++) {
        const wf_buffer_total *const buffer = &analysis->buffers.at[k];
        const double sizes[] = {buffer->up, buffer->down, buffer->peer, buffer->evicted};
        (void)fprintf(out, "  %s", wf_padded(wf_name(analysis->run, buffer->name), NAME).text);
        for (size_t nth = 0; nth < WF_COUNT(sizes); nth++)
            (void)fprintf(out, " %9s", sizes[nth] > 0 ? wf_size_words(sizes[nth]).text : "-");
        (void)fprintf(out, " %9s %10s\n", wf_time_column(buffer->time).text,
                      wf_rate_words(buffer->up + buffer->down + buffer->peer, buffer->time).text);
    }
    put_rest(out, analysis->buffers.count, MAX_LINES);
}

void wf_write_report(FILE *out, const wf_analysis *analysis)
{
    put_summary(out, analysis);
    put_critical_path(out, analysis);
    put_rows(out, analysis);
    put_kernels(out, analysis);
    wf_write_costs(out, analysis->run);
    put_buffers(out, analysis);
    (void)fputs("\nFindings\n", out);
    if (!analysis->findings.count)
        (void)fputs("  None: nothing that weft-trace knows of costs 5% of this run.\n", out);
    for (uint32_t k = 0; k < analysis->findings.count; k++) {
        const wf_finding *const finding = &analysis->findings.at[k];
        (void)fprintf(out, "%s%3u. %s: up to %s, %s of the run\n", k ? "\n" : "", k + 1,
                      finding->title, wf_time_words(finding->cost).text,
                      wf_share_words(finding->cost, analysis->run->makespan).text);
        put_wrapped(out, "     ", finding->evidence);
        put_wrapped(out, "     -> ", finding->advice);
    }
}
