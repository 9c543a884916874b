/* The keys of the report as JSON, and the tables of the page. doc/roofline.md lists the keys. */
#include <math.h>

#include "tools/trace/costs/costs.h"
#include "tools/trace/words.h"

/* Each of these writes the comma before its key. */

static void put_number(FILE *out, const char *key, double number)
{
    (void)fprintf(out, ", \"%s\": %.15g", key, isfinite(number) ? number : 0);
}

static void put_seconds(FILE *out, const char *key, double nanoseconds)
{
    put_number(out, key, rint(nanoseconds) / 1e9);
}

static void put_text(FILE *out, const char *key, const char *text)
{
    (void)fprintf(out, ", \"%s\": ", key);
    wf_put_json(out, text);
}

static void put_flag(FILE *out, const char *key, bool value)
{
    (void)fprintf(out, ", \"%s\": %s", key, value ? "true" : "false");
}

/* Starts an item of a list with its first key. Each item of the report's own lists takes a line. */
static void begin_item(FILE *out, bool is_first, bool takes_a_line, const char *key,
                       const char *text)
{
    (void)fprintf(out, "%s%s{\"%s\": ", is_first ? "" : ",",
                  takes_a_line ? "\n    "
                  : is_first   ? ""
                               : " ",
                  key);
    wf_put_json(out, text);
}

static void end_list(FILE *out, uint32_t count)
{
    (void)fputs(count ? "\n  ]" : "]", out);
}

static void put_source(FILE *out, const wf_run *run, const wf_place *place)
{
    if (!place->file)
        return;
    put_text(out, "file", wf_name(run, place->file));
    put_number(out, "line", place->line);
}

static void put_example(FILE *out, const wf_run *run, uint32_t index)
{
    const wf_operation *const operation = &run->operations.at[index];
    put_number(out, "rank", run->processes.at[operation->process].rank);
    put_number(out, "id", (double)wf_id_of(run, operation));
}

static void put_limits(FILE *out, const wf_run *run)
{
    (void)fputs(",\n  \"limits\": [", out);
    WF_EACH (const wf_run_limits, limits, run->costs.limits) {
        begin_item(out, limits == run->costs.limits.at, true, "device",
                   wf_name(run, limits->device));
        put_number(out, "rank", run->processes.at[limits->process].rank);
        if (wf_has_limits(limits)) {
            put_number(out, "memory_bytes_per_s", wf_memory_bandwidth(limits));
            put_number(out, "cache_bytes_per_s", wf_best_bandwidth(limits, 0));
            put_number(out, "single_flops_per_s", limits->flops[0]);
            put_number(out, "double_flops_per_s", limits->flops[1]);
        } else {
            put_text(out, "error", wf_name(run, limits->why));
        }
        (void)putc('}', out);
    }
    end_list(out, run->costs.limits.count);
}

static void put_members(FILE *out, const wf_run *run, const wf_rated_group *group)
{
    (void)fputs(", \"members\": [", out);
    WF_EACH (const wf_rated_member, member, group->members) {
        begin_item(out, member == group->members.at, false, "name", wf_name(run, member->of.name));
        put_source(out, run, &member->of);
        put_number(out, "launches", member->launches);
        put_number(out, "bytes", rint(member->bytes));
        if (member->accuracy != WF_NO_KERNEL) {
            put_number(out, "flops", rint(member->flops));
            put_text(out, "count", wf_accuracy_words[member->accuracy]);
        }
        (void)putc('}', out);
    }
    (void)putc(']', out);
}

static void put_groups(FILE *out, const wf_cost_report *report)
{
    const wf_run *const run = report->run;
    (void)fputs(",\n  \"roofline\": [", out);
    WF_EACH (const wf_rated_group, group, report->groups) {
        const double flops = group->flops[0] + group->flops[1];
        begin_item(out, group == report->groups.at, true, "name", wf_name(run, group->name));
        put_text(out, "device", wf_name(run, group->device));
        put_text(out, "manner", wf_manner_of(group));
        put_example(out, run, group->longest);
        put_seconds(out, "time_s", group->time);
        put_number(out, "bytes", rint(group->bytes));
        put_number(out, "flops", rint(flops));
        put_number(out, "single_flops", rint(group->flops[0]));
        put_text(out, "count", wf_accuracy_words[group->accuracy]);
        put_number(out, "bytes_per_s",
                   group->time > 0 ? rint(1e9 * group->bytes / group->time) : 0);
        put_number(out, "flops_per_s", group->time > 0 ? rint(1e9 * flops / group->time) : 0);
        if (wf_bound_of(group)) {
            put_text(out, "limit", wf_bound_words[wf_bound_of(group)]);
            put_number(out, "fraction_of_limit", wf_share_of_limit(group));
        }
        put_members(out, run, group);
        (void)putc('}', out);
    }
    end_list(out, report->groups.count);
}

static void put_obstacles(FILE *out, const wf_run *run, const wf_loop_entry *entry)
{
    (void)fputs(", \"obstacles\": [", out);
    WF_EACH (const wf_loop_obstacle, obstacle, entry->obstacles) {
        char *const why = wf_formatted(obstacle->buffer ? "%s'%s'" : "%s%s",
                                       wf_name(run, obstacle->why), wf_name(run, obstacle->buffer));
        begin_item(out, obstacle == entry->obstacles.at, false, "why", why);
        free(why);
        if (obstacle->by.name)
            put_text(out, obstacle->is_wait ? "wait" : "by", wf_name(run, obstacle->by.name));
        put_source(out, run, &obstacle->by);
        put_number(out, "times", obstacle->times);
        (void)putc('}', out);
    }
    (void)putc(']', out);
}

static void put_loops(FILE *out, const wf_cost_report *report)
{
    const wf_run *const run = report->run;
    (void)fputs(",\n  \"loops\": [", out);
    WF_EACH (const wf_loop_entry, entry, report->loops) {
        begin_item(out, entry == report->loops.at, true, "kind",
                   entry->is_tiling ? "tiling" : "fusion");
        put_flag(out, "applied", entry->is_applied);
        (void)fputs(", \"names\": [", out);
        WF_EACH (const uint32_t, name, entry->names) {
            (void)fputs(name == entry->names.at ? "" : ", ", out);
            wf_put_json(out, wf_name(run, *name));
        }
        (void)putc(']', out);
        put_text(out, "device", wf_name(run, entry->device));
        put_flag(out, "recorded", entry->is_recorded);
        put_example(out, run, entry->example);
        put_number(out, "times", entry->times);
        put_number(out, "submissions", entry->submissions);
        put_obstacles(out, run, entry);
        (void)putc('}', out);
    }
    end_list(out, report->loops.count);
}

static void put_gradients(FILE *out, const wf_cost_report *report)
{
    (void)fputs(",\n  \"gradients\": [", out);
    WF_EACH (const wf_gradient_total, total, report->gradients) {
        begin_item(out, total == report->gradients.at, true, "output",
                   wf_name(report->run, total->tape.output));
        put_text(out, "input", wf_name(report->run, total->tape.input));
        put_number(out, "outputs", total->tape.outputs);
        put_number(out, "inputs", total->tape.inputs);
        put_number(out, "runs", total->runs);
        for (wf_phase phase = 0; phase < WF_PHASES; phase++) {
            char key[32];
            (void)snprintf(key, sizeof key, "%s_s", wf_phase_words[phase]);
            put_seconds(out, key, total->time[phase]);
            (void)snprintf(key, sizeof key, "%s_steps", wf_phase_words[phase]);
            put_number(out, key, total->steps[phase]);
        }
        put_seconds(out, "divided_s", total->shared_time);
        put_number(out, "tape_bytes", total->tape.tape);
        put_number(out, "whole_tape_bytes", total->tape.whole_tape);
        put_number(out, "tape_limit_bytes", total->tape.tape_limit);
        put_number(out, "derivative_bytes", total->tape.derivatives);
        (void)putc('}', out);
    }
    end_list(out, report->gradients.count);
}

void wf_write_costs_json(FILE *out, wf_run *run)
{
    wf_cost_report report = wf_cost_report_make(run);
    put_limits(out, run);
    put_groups(out, &report);
    put_loops(out, &report);
    put_gradients(out, &report);
    wf_cost_report_free(&report);
}

/* `costOf` has 1 plus the index of each operation's cost, up to the last that has one. */
void wf_write_costs_for_page(FILE *out, const wf_run *run)
{
    uint32_t end = run->operations.count;
    while (end && !run->operations.at[end - 1].cost)
        end--;
    (void)fputs(",\n\"costOf\":[", out);
    for (uint32_t k = 0; k < end; k++)
        (void)fprintf(out, k ? ",%u" : "%u", run->operations.at[k].cost);
    (void)fputs("],\n\"costs\":[", out);
    WF_EACH (const wf_run_cost, cost, run->costs.costs) {
        (void)fputs(cost == run->costs.costs.at ? "[" : ",[", out);
        WF_EACH_PART (part, &run->costs, cost) {
            begin_item(out, part == &run->costs.parts.at[cost->first_part], false, "name",
                       wf_name(run, part->of.name));
            put_source(out, run, &part->of);
            put_number(out, "flops", part->flops[0] + part->flops[1]);
            put_text(out, "count", wf_accuracy_words[part->accuracy]);
            if (part->gradient != WF_NONE)
                put_text(out, "phase", wf_phase_words[part->phase]);
            (void)putc('}', out);
        }
        (void)putc(']', out);
    }
    (void)putc(']', out);
}
