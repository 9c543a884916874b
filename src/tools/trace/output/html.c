/* Writes one self-contained HTML page. It holds the files of page/, the report, and the run as
 * tables of numbers, which page/model.js reads. */
#include <math.h>
#include <stddef.h>
#include <string.h>

#include "tools/trace/output/output.h"

/* The build makes a string of each line. */
static const char *const frame[] = {
#include "tools/trace/page/frame.inc"
};
static const char *const style[] = {
#include "tools/trace/page/style.inc"
};
static const char *const script[] = {
#include "tools/trace/page/script.inc"
};

static void put_numbers(FILE *out, bool is_first, const double *numbers, size_t count)
{
    for (size_t k = 0; k < count; k++)
        (void)fprintf(out, is_first && !k ? "%lld" : ",%lld",
                      llround(fmin(fmax(numbers[k], -0x1p62), 0x1p62)));
}

/* Writes one flat list with the given numbers of each item of an array. */
#define PUT_TABLE(key, type, item, array, ...)                                                     \
    do {                                                                                           \
        (void)fputs(",\n\"" key "\":[", out);                                                      \
        WF_EACH (const type, item, array) {                                                        \
            const double numbers[] = {__VA_ARGS__};                                                \
            put_numbers(out, item == (array).at, numbers, WF_COUNT(numbers));                      \
        }                                                                                          \
        (void)putc(']', out);                                                                      \
    } while (0)

static double index_or_none(uint32_t index)
{
    return index == WF_NONE ? -1 : (double)index;
}

static void put_pools(FILE *out, const wf_run *run)
{
    (void)fputs("\"names\":[", out);
    for (uint32_t k = 0; k < run->names.items.count; k++) {
        (void)fputs(k ? "," : "", out);
        wf_put_json(out, wf_name(run, k));
    }
    (void)fputs("],\n\"boxes\":[", out);
    for (uint32_t k = 0; k < run->boxes.items.count; k++) {
        const wf_bounds bounds = wf_bounds_of(run, WF_NONE, k);
        (void)fputs(k ? ",[" : "[", out);
        put_numbers(out, true, bounds.at, bounds.count);
        (void)putc(']', out);
    }
    (void)fputs("],\n\"paths\":[", out);
    WF_EACH (const wf_process, process, run->processes) {
        (void)fputs(process == run->processes.at ? "" : ",", out);
        wf_put_json(out, process->path);
    }
    (void)putc(']', out);
}

static void put_operations(FILE *out, const wf_run *run)
{
    PUT_TABLE("operations", wf_operation, each, run->operations, (double)wf_id_of(run, each),
              each->process, each->kind, each->name, each->category,
              each->is_critical + 2 * each->failed + 4 * each->skipped, each->submitted,
              each->start - each->submitted, wf_length(each), each->by,
              index_or_none(each->first_span), each->first_link, each->link_count, each->first_use,
              each->use_count, index_or_none(each->copy), wf_bytes_touched(run, each),
              each->iterations, each->chunk, each->chunks);
    PUT_TABLE("links", wf_link, link, run->links, link->from, link->cause,
              index_or_none(link->buffer), link->box);
    PUT_TABLE("uses", wf_run_use, use, run->uses, use->buffer, use->mode, use->box);
    PUT_TABLE("copies", wf_copy, copy, run->copies, copy->buffer, copy->box, copy->from, copy->to,
              copy->needed_by, copy->is_eviction);
    PUT_TABLE("buffers", wf_run_buffer, buffer, run->buffers, buffer->name, buffer->shape,
              buffer->element_size);
}

static void put_timeline(FILE *out, const wf_run *run)
{
    PUT_TABLE("processes", wf_process, process, run->processes, process->rank, process->program,
              process->is_complete);
    PUT_TABLE("rows", wf_row, row, run->rows, row->name, row->process, row->role, row->device);
    PUT_TABLE("shownRows", uint32_t, index, run->shown_rows, *index);
    PUT_TABLE("spans", wf_run_span, span, run->spans, span->row, span->start,
              span->end - span->start, span->operation);
    PUT_TABLE("activities", wf_activity, each, run->activities, each->row, each->start,
              each->end - each->start, each->kind, each->name, index_or_none(each->operation),
              each->was_cached);
    PUT_TABLE("ranges", wf_activity, range, run->ranges, range->row, range->start,
              range->end - range->start, range->name, range->depth);
    PUT_TABLE("decisions", wf_run_decision, each, run->decisions, each->row, each->time, each->name,
              each->category, each->device, each->why, each->bytes, each->dirty_bytes);
    PUT_TABLE("memory", wf_memory_sample, sample, run->memory, sample->process, sample->device,
              sample->time, sample->bytes);
    PUT_TABLE("messages", wf_message, each, run->messages, each->sent.bytes, each->received.peer,
              each->sent.row, index_or_none(each->sent.operation), each->sent.time, each->sent.peer,
              each->received.row, index_or_none(each->received.operation), each->received.time);
    PUT_TABLE("unmatched", wf_message_end, end, run->unmatched, end->bytes, end->is_sent, end->peer,
              end->row, index_or_none(end->operation), end->time);
}

static void put_terms(FILE *out)
{
    (void)fputs(",\n\"terms\":[", out);
    for (size_t k = 0; k < WF_TERM_COUNT; k++) {
        (void)fputs(k ? ",[" : "[", out);
        wf_put_json(out, wf_terms[k].category);
        (void)putc(',', out);
        wf_put_json(out, wf_terms[k].meaning);
        (void)putc(']', out);
    }
    (void)putc(']', out);
}

static void put_data(FILE *out, const wf_analysis *analysis)
{
    (void)putc('{', out);
    put_pools(out, analysis->run);
    put_operations(out, analysis->run);
    put_timeline(out, analysis->run);
    PUT_TABLE("critical", uint32_t, index, analysis->critical, *index);
    PUT_TABLE("examples", wf_finding, each, analysis->findings, each->example.start,
              each->example.end - each->example.start, index_or_none(each->example.operation),
              index_or_none(each->example.other), index_or_none(each->example.row),
              index_or_none(each->example.activity));
    put_terms(out);
    wf_write_costs_for_page(out, analysis->run);
    (void)fputs(",\n\"report\":", out);
    wf_write_report_json(out, analysis);
    (void)fputs("}\n", out);
}

static void put_lines(FILE *out, const char *const *lines, size_t count)
{
    for (size_t k = 0; k < count; k++)
        (void)fputs(lines[k], out);
}

void wf_write_html(FILE *out, const wf_analysis *analysis)
{
    for (size_t k = 0; k < WF_COUNT(frame); k++) {
        if (strstr(frame[k], "@STYLE@"))
            put_lines(out, style, WF_COUNT(style));
        else if (strstr(frame[k], "@DATA@"))
            put_data(out, analysis);
        else if (strstr(frame[k], "@SCRIPT@"))
            put_lines(out, script, WF_COUNT(script));
        else
            (void)fputs(frame[k], out);
    }
}
