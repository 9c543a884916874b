/* Writes the report of a stall: first the causes, and then the nodes that wait for them. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "graph/scope.h"
#include "graph/snapshot.h"
#include "plan/diagnose/stall.h"
#include "plan/extension.h"
#include "util/clock.h"
#include "util/utf8.h"

enum { MAX_LINES = 20 }; /* of each section */
enum { LONGEST_CALL = 400 };

typedef struct {
    const wf_planner *planner;
    wf_text *text;
    size_t lines; /* the lines of the present section, including those left out */
} writer;

/* Escapes a user's text, so that it can neither forge a line nor control the terminal. `also` lists
 * further bytes to escape. */
static void add_escaped(wf_text *text, const char *words, const char *also)
{
    for (size_t left = strlen(words), step = 0; left; left -= step, words += step) {
        step = wf_utf8_printable_length(words, left);
        if (step && !strchr(also, words[0])) {
            wf_text_append(text, words, step);
        } else {
            wf_text_format(text, "\\x%02x", (unsigned char)words[0]);
            step = 1;
        }
    }
}

static void add_name(wf_text *text, const char *name)
{
    wf_text_add(text, "'");
    add_escaped(text, name, "\\'");
    wf_text_add(text, "'");
}

static void add_message(wf_text *text, const wf_external_node *message)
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
    if (op.kind == WF_OP_HOLD && node->op->executor == WF_ON_EXTERNAL) {
        add_message(w->text, op.payload);
    } else if (op.kind == WF_OP_HOLD) {
        add_hold(w, node);
    } else if (op.kind == WF_OP_BATCH) {
        wf_text_add(w->text, "a replay");
        /* Its payload is not read, since the node may finish meanwhile and free its pin. */
    } else if (op.kind == WF_OP_PIN) {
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
    if (++w->lines > MAX_LINES)
        return false;
    add_prefix(w);
    wf_text_add(w->text, "  ");
    return true;
}

static void end_section(writer *w)
{
    if (w->lines > MAX_LINES) {
        add_prefix(w);
        wf_text_format(w->text, "  and %zu more\n", w->lines - MAX_LINES);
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

/* Weft's own messages mean little to the user without the call that they serve. */
static void add_purpose(const writer *w, const wf_external_node *message)
{
    const weft_extension_ *const extension = &w->planner->extension;
    char call[LONGEST_CALL];
    if (!extension->describe_call(extension->self, message->route.call, call, sizeof call))
        return;
    wf_text_add(w->text, "; it is part of ");
    add_escaped(w->text, call, "");
}

/* Adds a node that has begun, but not on a worker: a hold, or work on a device. */
static void add_begun(writer *w, const wf_pending *node)
{
    const bool is_hold = node->op->kind == WF_OP_HOLD;
    const bool is_programs = is_hold && node->op->executor != WF_ON_EXTERNAL;
    if (node->blocker || !node->is_issued || (is_programs && !node->held_up) || !start_line(w))
        return;
    add_node(w, node);
    if (is_programs) {
        wf_text_add(w->text, " is open");
    } else if (is_hold) {
        wf_text_add(w->text, " has not completed");
        add_purpose(w, node->op->payload);
    } else {
        wf_text_format(w->text, " is running on %s",
                       w->planner->devices.list[node->op->device].name);
    }
    wf_text_add(w->text, "\n");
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
    else if (wf_is_waiting_task(&w->planner->graph, node->ref))
        wf_text_add(w->text, " waits inside its body\n");
    else if (node->is_member)
        wf_text_add(w->text, " waits for a worker, or for its turn at a commutative update\n");
    else if (node->op->executor == WF_ON_TEAM)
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

/* Receives begin long before their data is needed, so a pending message alone is no stall. */
static bool waits_only_on_other_ranks(const wf_pending *nodes, size_t count, bool is_blocked)
{
    bool waits = is_blocked;
    for (const wf_pending *node = nodes; node < nodes + count; node++) {
        if (node->blocker || node->lacks_input)
            continue;
        if (node->op->kind == WF_OP_HOLD)
            waits |= node->op->executor == WF_ON_EXTERNAL;
        else if (node->op->kind != WF_OP_BATCH || node->is_run)
            return false;
    }
    return waits;
}

static void add_blocked_call(writer *w, const char *call)
{
    if (!start_line(w))
        return;
    wf_text_add(w->text, "this rank waits for the others to make the same call: ");
    add_escaped(w->text, call, "");
    wf_text_add(w->text, "\n");
}

void wf_stall_report(const wf_planner *planner, wf_text *report)
{
    static void (*const sections[])(writer *, const wf_pending *) = {add_begun, add_ready,
                                                                     add_waiter};
    writer w = {planner, report, 0};
    wf_pending *nodes = NULL;
    size_t count = 0;
    report->failed |= wf_graph_snapshot(&planner->graph, &nodes, &count) != WEFT_OK;
    const weft_extension_ *const extension = &planner->extension;
    char call[LONGEST_CALL];
    const bool is_blocked =
        extension->self && extension->describe_wait(extension->self, call, sizeof call);
    if (planner->options.stall == WF_AUTOMATIC
            ? !waits_only_on_other_ranks(nodes, count, is_blocked)
            : !count && !is_blocked) {
        free(nodes);
        return;
    }
    add_prefix(&w);
    wf_text_format(report, "no progress for %.10g s\n",
                   (double)wf_stall_limit(planner) / (double)WF_SECOND);
    if (is_blocked)
        add_blocked_call(&w, call);
    add_running(&w);
    end_section(&w);
    for (size_t k = 0; k < WF_COUNT(sections); k++) {
        for (const wf_pending *node = nodes; node < nodes + count; node++)
            sections[k](&w, node);
        end_section(&w);
    }
    free(nodes);
}
