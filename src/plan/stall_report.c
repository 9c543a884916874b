/* The words for a stall: first its causes, and then what waits for them. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "graph/survey.h"
#include "plan/extension.h"
#include "plan/host.h"
#include "plan/stall.h"
#include "util/utf8.h"

enum { MOST_LINES = 20 }; /* of each section */

typedef struct {
    const wf_planner *planner;
    wf_text *text;
    size_t lines; /* of the present section, with those left out */
} writer;

/* A name can neither forge a line nor steer the terminal. */
static void add_name(wf_text *text, const char *name)
{
    wf_text_add(text, "'");
    for (size_t left = strlen(name), step = 0; left; left -= step, name += step) {
        const unsigned char first = (unsigned char)name[0];
        step = wf_utf8_length(name, left);
        const bool is_control = first < ' ' || first == 0x7f ||
                                (step == 2 && first == 0xc2 && (unsigned char)name[1] < 0xa0);
        if (step && !is_control && first != '\\' && first != '\'') {
            wf_text_append(text, name, step);
        } else {
            wf_text_format(text, "\\x%02x", first);
            step = 1;
        }
    }
    wf_text_add(text, "'");
}

static void add_message(wf_text *text, const wf_outside_node *message)
{
    const weft_route_ *const route = &message->route;
    if (!route->sends && !route->receives) {
        wf_text_add(text, "the MPI exchange ");
        add_name(text, message->name);
        return;
    }
    wf_text_format(text, "the MPI message %s rank %" PRId32, route->sends ? "to" : "from",
                   route->peer);
    if (route->tag >= 0)
        wf_text_format(text, " with tag %" PRId32, route->tag);
}

static void add_hold(const writer *w, const wf_pending *hold)
{
    const wf_mapping *mapping = w->planner->mappings;
    while (mapping && mapping->hold != hold->ref)
        mapping = mapping->next;
    wf_slice slice;
    if (!mapping || wf_planner_resolve(w->planner, &mapping->handle, &slice) != WEFT_OK) {
        wf_text_add(w->text, "a get, put, map or write-back");
        return;
    }
    wf_text_format(w->text, "the map of %s of buffer ", wf_box_describe(slice.box).text);
    add_name(w->text, slice.buffer->name);
}

static void add_node(const writer *w, const wf_pending *node)
{
    const wf_op op = {.kind = node->op->kind, .payload = node->op->payload};
    wf_span span;
    if (op.kind == WF_OP_HOLD && node->op->venue == WF_ON_OUTSIDE) {
        add_message(w->text, op.payload);
    } else if (op.kind == WF_OP_HOLD) {
        add_hold(w, node);
    } else if (op.kind == WF_OP_BATCH) {
        wf_text_add(w->text, "a replay");
    } else if (op.kind == WF_OP_PIN) { /* it may finish meanwhile, and its pin be freed */
        wf_text_add(w->text, "the pinning of a buffer");
    } else if (wf_op_describe(&op, &span)) {
        wf_text_format(w->text, "%s ", span.category);
        add_name(w->text, span.name);
        if (span.chunks)
            wf_text_format(w->text, " (chunk %u of %u)", span.chunk + 1, span.chunks);
    } else {
        wf_text_add(w->text, op.kind == WF_OP_FREE ? "the freeing of a buffer"
                                                   : "a flush or the end of a submission");
    }
}

static void add_prefix(const writer *w)
{
    wf_text_add(w->text, "weft: ");
    if (w->planner->devices.processes > 1)
        wf_text_format(w->text, "rank %" PRId32 ": ", w->planner->devices.process);
}

/* Returns false if the section is full. */
static bool start_line(writer *w)
{
    if (++w->lines > MOST_LINES)
        return false;
    add_prefix(w);
    wf_text_add(w->text, "  ");
    return true;
}

static void end_section(writer *w)
{
    if (w->lines > MOST_LINES) {
        add_prefix(w);
        wf_text_format(w->text, "  and %zu more\n", w->lines - MOST_LINES);
    }
    w->lines = 0;
}

static bool is_running(const wf_cpu *cpu, wf_ref node)
{
    wf_activity activity;
    for (int32_t k = 0; wf_cpu_activity(cpu, k, &activity); k++)
        if (activity.node == node)
            return true;
    return false;
}

static void add_running(writer *w)
{
    wf_activity activity;
    wf_activity last = {0};
    for (int32_t k = 0; wf_cpu_activity(w->planner->devices.cpu, k, &activity); k++) {
        if (!activity.node || (activity.node == last.node && strcmp(activity.name, last.name) == 0))
            continue;
        last = activity;
        if (!start_line(w))
            continue;
        wf_text_format(w->text, "%s ", activity.category);
        add_name(w->text, activity.name);
        wf_text_add(w->text, " is running on cpu\n");
    }
}

/* What has begun, and is in other hands than a worker's. */
static void add_begun(writer *w, const wf_pending *node)
{
    const bool is_hold = node->op->kind == WF_OP_HOLD;
    const bool is_programs = is_hold && node->op->venue != WF_ON_OUTSIDE;
    if (node->blocker || !node->is_issued || (is_programs && !node->held_up) || !start_line(w))
        return;
    add_node(w, node);
    if (is_hold)
        wf_text_add(w->text, is_programs ? " is open\n" : " has not completed\n");
    else
        wf_text_format(w->text, " is running on %s\n",
                       w->planner->devices.list[node->op->device].name);
}

static void add_ready(writer *w, const wf_pending *node)
{
    if (node->blocker || node->is_issued || node->lacks_input ||
        is_running(w->planner->devices.cpu, node->ref) || !start_line(w))
        return;
    add_node(w, node);
    if (node->op->device != WF_HOST)
        wf_text_format(w->text, " waits for %s, or is being issued to it\n",
                       w->planner->devices.list[node->op->device].name);
    else if (node->is_member)
        wf_text_add(w->text, " waits for a worker, or for its turn at a commutative update\n");
    else if (node->op->venue == WF_ON_TEAM)
        wf_text_add(w->text, " waits for enough workers to make a team\n");
    else
        wf_text_add(w->text, " waits for a worker\n");
}

static void add_waiter(writer *w, const wf_pending *node)
{
    if (!node->blocker || node->op->kind == WF_OP_JOIN || !start_line(w))
        return;
    add_node(w, node);
    wf_text_add(w->text, " waits for ");
    add_node(w, node->blocker);
    if (node->root != node->blocker) {
        wf_text_add(w->text, ", and so for ");
        add_node(w, node->root);
    }
    wf_text_add(w->text, "\n");
}

void wf_stall_report(const wf_planner *planner, wf_text *report)
{
    static void (*const sections[])(writer *, const wf_pending *) = {add_begun, add_ready,
                                                                     add_waiter};
    writer w = {planner, report, 0};
    wf_pending *nodes = NULL;
    size_t count = 0;
    report->failed |= wf_graph_survey(&planner->graph, &nodes, &count) != WEFT_OK;
    if (count) {
        add_prefix(&w);
        wf_text_format(report, "no progress for %s s\n",
                       wf_options_get(&planner->options, "stall"));
        add_running(&w);
        end_section(&w);
    }
    for (size_t k = 0; k < WF_COUNT(sections); k++) {
        for (const wf_pending *node = nodes; node < nodes + count; node++)
            sections[k](&w, node);
        end_section(&w);
    }
    free(nodes);
}
