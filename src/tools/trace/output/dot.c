/* The task graph, for Graphviz. */
#include <string.h>

#include "tools/trace/output/output.h"

enum { NAME = 40 };

static bool is_shown(const wf_operation *operation)
{
    return operation->has_run || operation->link_count || operation->skipped;
}

static void put_node_name(FILE *out, const wf_run *run, const wf_operation *operation)
{
    if (run->processes.count > 1)
        (void)fprintf(out, "r%u_", run->processes.at[operation->process].rank);
    (void)fprintf(out, "n%llu", (unsigned long long)wf_id_of(run, operation));
}

static void put_node(FILE *out, const wf_run *run, const wf_operation *operation)
{
    static const char *const looks[] = {[WF_JOIN] = "shape=ellipse, fillcolor=\"#f2f2f2\"",
                                        [WF_TASK] = "fillcolor=\"#dbe9fb\"",
                                        [WF_KERNEL] = "fillcolor=\"#d9f2e3\"",
                                        [WF_UPKEEP] = "fillcolor=\"#e8e8e8\"",
                                        [WF_TRANSFER] =
                                            "shape=cds, margin=0.2, fillcolor=\"#fdebd0\"",
                                        [WF_HOLD] = "fillcolor=\"#ebe0f7\""};
    (void)fputs("  ", out);
    put_node_name(out, run, operation);
    (void)fputs(" [label=\"", out);
    wf_put_dot(out, wf_visible(wf_name(run, operation->name), NAME).text);
    if (strcmp(wf_name(run, operation->category), "merge") == 0)
        (void)fputs(" (merge)", out);
    if (operation->chunks)
        (void)fprintf(out, " %u/%u", operation->chunk + 1, operation->chunks);
    if (operation->has_run) {
        (void)fprintf(out, "\\n%s, ", wf_time_words(wf_length(operation)).text);
        wf_put_dot(out, wf_row_words(run, wf_row_of(run, operation)).text);
    }
    (void)fprintf(out, "%s\", %s%s];\n",
                  operation->failed    ? "\\nfailed"
                  : operation->skipped ? "\\nskipped"
                                       : "",
                  looks[operation->kind],
                  operation->is_critical ? ", color=\"#c62828\", penwidth=2" : "");
}

void wf_write_dot(FILE *out, const wf_analysis *analysis)
{
    const wf_run *const run = analysis->run;
    uint32_t *const critical_before = wf_zeroed(run->operations.count, sizeof *critical_before);
    for (uint32_t k = 1; k < analysis->critical.count; k++)
        critical_before[analysis->critical.at[k]] = analysis->critical.at[k - 1] + 1;
    (void)fputs("digraph weft {\n"
                "  node [shape=box, style=\"filled,rounded\", fontname=Helvetica, fontsize=11];\n"
                "  edge [fontname=Helvetica, fontsize=9, color=\"#666666\"];\n",
                out);
    WF_EACH (const uint32_t, index, run->order) {
        const wf_operation *const operation = &run->operations.at[*index];
        if (!is_shown(operation))
            continue;
        put_node(out, run, operation);
        WF_EACH_LINK (link, run, operation) {
            if (!is_shown(&run->operations.at[link->from]))
                continue;
            (void)fputs("  ", out);
            put_node_name(out, run, &run->operations.at[link->from]);
            (void)fputs(" -> ", out);
            put_node_name(out, run, operation);
            (void)fputs(" [label=\"", out);
            wf_put_dot(out, link->cause == WF_BY_JOIN ? "" : wf_link_words(run, link).text);
            const bool carries_data =
                link->cause == WF_RAW || link->cause == WF_BY_COPY || link->cause == WF_BY_MESSAGE;
            (void)fprintf(
                out, "\"%s%s];\n", carries_data ? "" : ", style=dashed",
                critical_before[*index] == link->from + 1 ? ", color=\"#c62828\", penwidth=2" : "");
        }
    }
    (void)fputs("}\n", out);
    free(critical_before);
}
