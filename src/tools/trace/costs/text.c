/* The sections of the report for a terminal. */
#include <math.h>
#include <string.h>

#include "tools/trace/costs/costs.h"
#include "tools/trace/words.h"

enum { LINE = 96, NAME = 28, MOST_ENTRIES = 12, MOST_MEMBERS = 8, MOST_OBSTACLES = 3 };

static wf_words flop_words(double flops, const char *unit)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P"};
    size_t k = 0;
    for (; flops >= 999.5 && k + 1 < WF_COUNT(prefixes); k++)
        flops /= 1000;
    const int decimals = !k || flops >= 99.95 ? 0 : flops >= 9.995 ? 1 : 2;
    wf_words words;
    (void)snprintf(words.text, sizeof words.text, "%.*f %s%s", decimals, flops, prefixes[k], unit);
    return words;
}

/* Keeps the end of a long path, since that tells files apart. */
static wf_words source_words(const wf_run *run, const wf_place *place)
{
    enum { LONGEST = 40 };
    const char *const path = wf_name(run, place->file);
    const char *shown = path;
    while (strlen(shown) > LONGEST && strchr(shown + 1, '/'))
        shown = strchr(shown + 1, '/');
    wf_words words = {""};
    if (*path)
        (void)snprintf(words.text, sizeof words.text, "%s%.320s:%u", shown == path ? "" : "...",
                       wf_visible(shown, (size_t)2 * LONGEST).text, place->line);
    return words;
}

/* Takes over the text, and breaks it between words. Later lines are indented a little more. */
static void put_paragraph(FILE *out, int indent, char *text)
{
    size_t column = 0;
    for (char *rest = text, *word; (word = strsep(&rest, " "));) {
        const bool breaks = column && column + 1 + wf_width(word) > LINE;
        const int spaces = breaks ? indent + 2 : column ? 1 : indent;
        (void)fprintf(out, "%s%*s%s", breaks ? "\n" : "", spaces, "", word);
        column = (breaks ? 0 : column) + (size_t)spaces + wf_width(word);
    }
    (void)putc('\n', out);
    free(text);
}

static void put_rest(FILE *out, int indent, uint32_t count, uint32_t shown)
{
    if (count > shown)
        (void)fprintf(out, "%*sand %s more\n", indent, "", wf_count_words(count - shown).text);
}

static void put_limits(FILE *out, const wf_cost_report *report)
{
    const wf_run *const run = report->run;
    wf_index shown = {0};
    WF_EACH (const wf_run_limits, limits, run->costs.limits) {
        const uint32_t known = shown.keys.count;
        const wf_words device = wf_visible(wf_name(run, limits->device), NAME);
        if (wf_index_of(&shown, limits->device) != known)
            continue;
        if (!wf_has_limits(limits)) {
            put_paragraph(out, 2,
                          wf_formatted("%s could not be measured: %s", device.text,
                                       wf_visible(wf_name(run, limits->why), 80).text));
            continue;
        }
        put_paragraph(
            out, 2,
            wf_formatted("%s reaches %s in memory and %s in a cache, and %s in single and %s in "
                         "double precision.",
                         device.text, wf_rate_words(wf_memory_bandwidth(limits), 1e9).text,
                         wf_rate_words(wf_best_bandwidth(limits, 0), 1e9).text,
                         flop_words(limits->flops[0], "flop/s").text,
                         flop_words(limits->flops[1], "flop/s").text));
    }
    bool is_unmeasured = false;
    WF_EACH (const wf_rated_group, group, report->groups)
        is_unmeasured |= wf_index_find(&shown, group->device) == WF_NONE;
    if (is_unmeasured)
        (void)fputs(
            "  To measure the limits of the devices, run the program with WEFT_ROOFLINE=1.\n", out);
    wf_index_free(&shown);
}

/* `title` is the member's name, or the manner of a group that has no other member. */
static void put_member(FILE *out, const wf_run *run, const wf_rated_member *member,
                       const char *title)
{
    static const char *const counts[] = {"", " and ", " and about ",
                                         " and an unknown number of flop"};
    const double launches = fmax(member->launches, 1);
    const wf_words source = source_words(run, &member->of);
    const bool has_count = member->accuracy == WF_EXACT_COUNT || member->accuracy == WF_ROUGH_COUNT;
    put_paragraph(out, 6,
                  wf_formatted("%s%s%s: %s of %s%s%s", title, *source.text ? ", " : "", source.text,
                               wf_counted(member->launches, "launch", "launches").text,
                               wf_size_words(member->bytes / launches).text,
                               counts[member->accuracy],
                               has_count ? flop_words(member->flops / launches, "flop").text : ""));
}

static void put_group(FILE *out, const wf_run *run, const wf_rated_group *group)
{
    const double flops = group->flops[0] + group->flops[1];
    const bool has_flops = group->accuracy != WF_UNKNOWN_COUNT && flops > 0 && group->time > 0;
    char intensity[32] = "-";
    if (has_flops && group->bytes > 0)
        (void)snprintf(intensity, sizeof intensity, "%.3g", flops / group->bytes);
    (void)fprintf(out, "  %s %s %s %10s %12s %7s", wf_padded(wf_name(run, group->name), NAME).text,
                  wf_padded(wf_name(run, group->device), 7).text, wf_time_column(group->time).text,
                  wf_rate_words(group->bytes, group->time).text,
                  has_flops ? flop_words(1e9 * flops / group->time, "flop/s").text : "-",
                  intensity);
    if (wf_bound_of(group))
        (void)fprintf(out, " %5s of %s", wf_share_words(wf_share_of_limit(group), 1).text,
                      wf_bound_words[wf_bound_of(group)]);
    (void)putc('\n', out);
    if (group->members.count > 1)
        (void)fprintf(out, "    %s:\n", wf_manner_of(group));
    for (uint32_t k = 0; k < group->members.count && k < MOST_MEMBERS; k++)
        put_member(out, run, &group->members.at[k],
                   group->members.count > 1
                       ? wf_visible(wf_name(run, group->members.at[k].of.name), NAME).text
                       : wf_manner_of(group));
    put_rest(out, 6, group->members.count, MOST_MEMBERS);
}

static void put_roofline(FILE *out, const wf_cost_report *report)
{
    if (!report->groups.count)
        return;
    (void)fprintf(out, "\n%-30s %-7s %9s %10s %12s %7s  %s\n", "Roofline", "device", "time",
                  "bandwidth", "arithmetic", "flop/B", "limit reached");
    for (uint32_t k = 0; k < report->groups.count && k < MOST_ENTRIES; k++)
        put_group(out, report->run, &report->groups.at[k]);
    put_rest(out, 2, report->groups.count, MOST_ENTRIES);
    put_limits(out, report);
}

static char *names_of(const wf_run *run, const wf_loop_entry *entry)
{
    char *names = wf_formatted("%s", "");
    for (uint32_t k = 0; k < entry->names.count && k <= MOST_MEMBERS; k++) {
        char *const longer =
            k == MOST_MEMBERS
                ? wf_formatted("%s and %u more", names, entry->names.count - k)
                : wf_formatted("%s%s%s", names,
                               !k                  ? ""
                               : entry->is_applied ? " + "
                                                   : ", ",
                               wf_visible(wf_name(run, entry->names.at[k]), NAME).text);
        free(names);
        names = longer;
    }
    return names;
}

static void put_obstacle(FILE *out, const wf_run *run, const wf_loop_entry *entry,
                         const wf_loop_obstacle *obstacle)
{
    const wf_words source = source_words(run, &obstacle->by);
    const char *const cause = obstacle->is_wait    ? "the program waited in "
                              : !obstacle->by.name ? ""
                              : entry->is_applied  ? "ended by "
                                                   : "prevented by ";
    put_paragraph(
        out, 6,
        wf_formatted("%s%s%s%s%s%s%s%s%s",
                     entry->obstacles.count > 1 ? wf_count_words(obstacle->times).text : "",
                     entry->obstacles.count > 1 ? " x " : "", cause,
                     obstacle->by.name ? wf_quoted(run, obstacle->by.name).text : "",
                     *source.text ? " at " : "", source.text, obstacle->by.name ? ": " : "",
                     wf_visible(wf_name(run, obstacle->why), 80).text,
                     obstacle->buffer ? wf_quoted(run, obstacle->buffer).text : ""));
}

static void put_loop(FILE *out, const wf_run *run, const wf_loop_entry *entry)
{
    char *const names = names_of(run, entry);
    char *const depth =
        entry->is_applied && entry->times > 0
            ? wf_formatted(", with %.3g submissions each", entry->submissions / entry->times)
            : NULL;
    put_paragraph(out, 2,
                  wf_formatted("%s%s: %s (%s on %s, %s%s)", entry->is_applied ? "" : "not ",
                               entry->is_tiling ? "tiled" : "fused", names,
                               entry->is_recorded ? "replayed" : "live",
                               wf_visible(wf_name(run, entry->device), NAME).text,
                               wf_counted(entry->times, "time", "times").text, depth ? depth : ""));
    free(names);
    free(depth);
    for (uint32_t k = 0; k < entry->obstacles.count && k < MOST_OBSTACLES; k++)
        put_obstacle(out, run, entry, &entry->obstacles.at[k]);
    put_rest(out, 6, entry->obstacles.count, MOST_OBSTACLES);
}

static void put_gradient(FILE *out, const wf_run *run, const wf_gradient_total *total)
{
    const wf_run_gradient *const tape = &total->tape;
    const double time = total->time[0] + total->time[1] + total->time[2];
    (void)fprintf(out, "\nGradient of %s%s with respect to %s%s: %s\n",
                  wf_quoted(run, tape->output).text, tape->outputs > 1 ? " and others" : "",
                  wf_quoted(run, tape->input).text, tape->inputs > 1 ? " and others" : "",
                  wf_counted(total->runs, "run", "runs").text);
    for (wf_phase phase = 0; phase < WF_PHASES; phase++)
        (void)fprintf(out, "  %-12s %s %4s   in %s\n", wf_phase_words[phase],
                      wf_time_column(total->time[phase]).text,
                      wf_share_words(total->time[phase], time).text,
                      wf_counted(total->steps[phase], "step", "steps").text);
    (void)fprintf(out, "  %-12s %9s", "tape", wf_size_words(tape->tape).text);
    if (tape->whole_tape > tape->tape)
        (void)fprintf(out, "        for a limit of %s; with nothing recomputed it would take %s",
                      wf_size_words(tape->tape_limit).text, wf_size_words(tape->whole_tape).text);
    (void)fprintf(out, "\n  %-12s %9s\n", "derivatives", wf_size_words(tape->derivatives).text);
    if (total->shared_time > 0)
        put_paragraph(out, 2,
                      wf_formatted("%s of the time is in fusions or tiles with several phases, and "
                                   "is divided by their bytes. Set fuse=0 to time each phase.",
                                   wf_share_words(total->shared_time, time).text));
}

void wf_write_costs(FILE *out, wf_run *run)
{
    wf_cost_report report = wf_cost_report_make(run);
    put_roofline(out, &report);
    if (report.loops.count)
        (void)fputs("\nFusion and tiling\n", out);
    for (uint32_t k = 0; k < report.loops.count && k < MOST_ENTRIES; k++)
        put_loop(out, run, &report.loops.at[k]);
    put_rest(out, 2, report.loops.count, MOST_ENTRIES);
    for (uint32_t k = 0; k < report.gradients.count && k < MOST_ENTRIES; k++)
        put_gradient(out, run, &report.gradients.at[k]);
    put_rest(out, 0, report.gradients.count, MOST_ENTRIES);
    wf_cost_report_free(&report);
}
