/* The report, for programs and for the page. doc/tracing.md lists its keys. */
#include <math.h>

#include "tools/trace/output/output.h"

enum { MAX_STEPS = 10000 };

/* Objects in lists take one line each. */
typedef struct {
    FILE *out;
    const wf_run *run;
    const char *separator;
    bool is_in_item;
} writer;

static void put_key(writer *to, const char *key)
{
    (void)fprintf(to->out, "%s\"%s\": ", to->separator, key);
    to->separator = to->is_in_item ? ", " : ",\n  ";
}

static void put_number(writer *to, const char *key, double number)
{
    put_key(to, key);
    (void)fprintf(to->out, "%.15g", isfinite(number) ? number : 0);
}

static void put_seconds(writer *to, const char *key, double nanoseconds)
{
    put_number(to, key, rint(nanoseconds) / 1e9);
}

static void put_text(writer *to, const char *key, const char *text)
{
    put_key(to, key);
    wf_put_json(to->out, text);
}

static void put_name(writer *to, const char *key, uint32_t name)
{
    put_text(to, key, wf_name(to->run, name));
}

static void put_flag(writer *to, const char *key, bool value)
{
    put_key(to, key);
    (void)fputs(value ? "true" : "false", to->out);
}

static void begin_list(writer *to, const char *key)
{
    put_key(to, key);
    (void)putc('[', to->out);
}

static void begin_item(writer *to)
{
    (void)fputs(to->is_in_item ? "},\n    {" : "\n    {", to->out);
    to->separator = "";
    to->is_in_item = true;
}

static void end_list(writer *to)
{
    (void)fputs(to->is_in_item ? "}\n  ]" : "]", to->out);
    to->separator = ",\n  ";
    to->is_in_item = false;
}

static void put_totals(writer *to, const wf_analysis *analysis)
{
    const wf_run *const run = analysis->run;
    double records = 0, dependencies = 0, bytes = 0;
    WF_EACH (const wf_process, process, run->processes) {
        records += process->dropped_records;
        dependencies += process->dropped_dependencies;
    }
    WF_EACH (const wf_message, message, run->messages)
        bytes += message->sent.bytes;
    put_flag(to, "complete", wf_is_complete(run));
    put_number(to, "dropped_records", records);
    put_number(to, "dropped_dependencies", dependencies);
    put_number(to, "ranks", run->processes.count);
    put_number(to, "tasks", analysis->tasks);
    put_number(to, "operations", analysis->operations);
    put_number(to, "failed", analysis->failed);
    put_number(to, "skipped", analysis->skipped);
    put_seconds(to, "makespan_s", run->makespan);
    put_seconds(to, "critical_path_s", analysis->span);
    put_seconds(to, "work_s", analysis->work);
    put_number(to, "work_over_span", wf_ratio(analysis->work, analysis->span));
    put_seconds(to, "copy_s", analysis->copy_time);
    put_number(to, "copy_hidden_fraction", wf_ratio(analysis->hidden_time, analysis->copy_time));
    const wf_overlap *const overlap = &analysis->overlap;
    put_text(to, "overlap", overlap->summary ? overlap->summary : "");
    put_seconds(to, "overlap_s", overlap->together);
    put_seconds(to, "overlap_in_turn_s", overlap->in_turn);
    put_seconds(to, "overlap_limit_s", overlap->limit);
    put_number(to, "copy_both_ways_fraction", overlap->both_ways);
    put_number(to, "compute_beside_copy_fraction", overlap->beside_copies);
    put_number(to, "messages", run->messages.count);
    put_number(to, "message_bytes", bytes);
    put_number(to, "unmatched_messages", run->unmatched.count);
    begin_list(to, "time_spent");
    for (wf_spending on = 0; on < WF_SPENDING_COUNT; on++) {
        begin_item(to);
        put_text(to, "on", wf_spending_names[on].key);
        put_text(to, "description", wf_spending_names[on].words);
        put_seconds(to, "time_s", analysis->spent[on]);
    }
    end_list(to);
}

static void put_operation(writer *to, const wf_operation *operation)
{
    put_number(to, "rank", to->run->processes.at[operation->process].rank);
    put_number(to, "id", (double)wf_id_of(to->run, operation));
}

static void put_findings(writer *to, const wf_analysis *analysis)
{
    begin_list(to, "findings");
    WF_EACH (const wf_finding, finding, analysis->findings) {
        begin_item(to);
        put_text(to, "kind", finding->kind);
        put_seconds(to, "cost_s", finding->cost);
        put_name(to, "subject", finding->subject);
        put_text(to, "title", finding->title);
        put_text(to, "evidence", finding->evidence);
        put_text(to, "advice", finding->advice);
        put_seconds(to, "from_s", finding->example.start);
        put_seconds(to, "to_s", finding->example.end);
        if (finding->example.operation != WF_NONE)
            put_operation(to, &to->run->operations.at[finding->example.operation]);
    }
    end_list(to);
}

static void put_critical_path(writer *to, const wf_analysis *analysis)
{
    uint32_t count = 0;
    begin_list(to, "critical_path");
    WF_EACH (const uint32_t, index, analysis->critical) {
        const wf_operation *const step = &to->run->operations.at[*index];
        if (!step->has_run || count++ >= MAX_STEPS)
            continue;
        begin_item(to);
        put_name(to, "name", step->name);
        put_name(to, "category", step->category);
        put_operation(to, step);
        put_seconds(to, "start_s", step->start);
        put_seconds(to, "time_s", wf_length(step));
    }
    end_list(to);
    put_number(to, "critical_path_operations", count);
}

static void put_rows(writer *to, const wf_analysis *analysis)
{
    const wf_run *const run = analysis->run;
    begin_list(to, "rows");
    WF_EACH (const uint32_t, index, run->shown_rows) {
        const wf_row *const row = &run->rows.at[*index];
        if (row->role == WF_PLANNER_ROW)
            continue;
        begin_item(to);
        put_name(to, "name", row->name);
        put_number(to, "rank", run->processes.at[row->process].rank);
        put_seconds(to, "busy_s", analysis->row_busy[*index]);
        put_seconds(to, "idle_s", run->makespan - analysis->row_busy[*index]);
    }
    end_list(to);
}

static void put_kernels(writer *to, const wf_analysis *analysis)
{
    begin_list(to, "kernels");
    WF_EACH (const wf_group_total, group, analysis->groups) {
        if (!wf_group_computes(to->run, group))
            continue;
        begin_item(to);
        put_name(to, "name", group->name);
        put_name(to, "category", group->category);
        put_name(to, "device", group->device);
        put_number(to, "runs", group->launches);
        put_number(to, "operations", group->count);
        put_seconds(to, "time_s", group->time);
        put_seconds(to, "critical_s", group->critical_time);
        put_number(to, "bytes", group->bytes);
        put_number(to, "bytes_per_s", rint(1e9 * wf_ratio(group->bytes, group->time)));
    }
    end_list(to);
}

static void put_buffers(writer *to, const wf_analysis *analysis)
{
    begin_list(to, "buffers");
    WF_EACH (const wf_buffer_total, buffer, analysis->buffers) {
        begin_item(to);
        put_name(to, "name", buffer->name);
        put_number(to, "bytes_up", buffer->up);
        put_number(to, "bytes_down", buffer->down);
        put_number(to, "bytes_peer", buffer->peer);
        put_number(to, "bytes_evicted", buffer->evicted);
        put_number(to, "copies", buffer->copies);
        put_seconds(to, "time_s", buffer->time);
    }
    end_list(to);
}

void wf_write_report_json(FILE *out, const wf_analysis *analysis)
{
    writer to = {out, analysis->run, "{\n  ", false};
    put_totals(&to, analysis);
    put_findings(&to, analysis);
    put_critical_path(&to, analysis);
    put_rows(&to, analysis);
    put_kernels(&to, analysis);
    put_buffers(&to, analysis);
    wf_write_costs_json(out, analysis->run);
    (void)fputs("\n}\n", out);
}
