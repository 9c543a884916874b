/* Graphs that are derived from other graphs. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api/handles.h"
#include "autodiff/autodiff.h"

/* One call of weft_graph_tangent or weft_graph_adjoint. */
typedef struct derivation {
    struct derivation *next;
    wf_differentiation wanted;
} derivation;

/* An amendment is made to `recorded`, and the derivations are then repeated in order. */
struct wf_graph_origin {
    wf_replayable recorded;
    derivation *first;
    wf_arena arena;
};

void wf_graph_origin_free(wf_graph_origin *origin)
{
    if (!origin)
        return;
    wf_replayable_free(&origin->recorded);
    wf_arena_free(&origin->arena);
    free(origin);
}

static weft_status add_derivation(wf_graph_origin *origin, const wf_differentiation *wanted)
{
    derivation **link = &origin->first;
    while (*link)
        link = &(*link)->next;
    weft_dual *const duals =
        WF_TAKE(&origin->arena, weft_dual, wanted->input_count + wanted->output_count);
    WF_TRY(wf_check_allocated(duals ? *link = WF_TAKE(&origin->arena, derivation, 1) : NULL));
    (*link)->wanted = *wanted;
    (*link)->wanted.inputs = memcpy(duals, wanted->inputs, wanted->input_count * sizeof *duals);
    (*link)->wanted.outputs =
        memcpy(duals + wanted->input_count, wanted->outputs, wanted->output_count * sizeof *duals);
    return WEFT_OK;
}

/* Free *made even after a failure. */
static weft_status copy_origin(const weft_graph *graph, wf_graph_origin **made)
{
    const wf_replayable *const from = graph->origin ? &graph->origin->recorded : &graph->replayable;
    if (!(*made = calloc(1, sizeof **made)))
        return wf_no_memory();
    wf_replayable_init(&(*made)->recorded, from->replays, from->planner);
    WF_TRY(wf_recording_clone(&(*made)->recorded.recording, from->planner, &from->recording));
    for (const derivation *each = graph->origin ? graph->origin->first : NULL; each;
         each = each->next)
        WF_TRY(add_derivation(*made, &each->wanted));
    return WEFT_OK;
}

/* What looks taken may be a cache that gives way, so at least half of the memory counts as free. */
static int64_t tape_memory(wf_planner *planner, uint8_t device)
{
    if (planner->options.tape_memory)
        return planner->options.tape_memory;
    int64_t total = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    int64_t unused = sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE);
    if (wf_devices_gpu(&planner->devices, device)) {
        wf_graph_lock(&planner->graph);
        total = wf_memory_limit(&planner->memory, device);
        unused = total - planner->memory.heaps[device].held;
        wf_graph_unlock(&planner->graph);
    }
    return wf_max(unused, total / 2) / 2;
}

weft_status wf_check_duals(const weft_dual *inputs, size_t input_count, const weft_dual *outputs,
                           size_t output_count)
{
    enum { MAX_DUALS = 4096 };
    if (!input_count || !inputs || !output_count || !outputs)
        return wf_invalid("there are no %s", input_count && inputs ? "outputs" : "inputs");
    return input_count <= MAX_DUALS && output_count <= MAX_DUALS
               ? WEFT_OK
               : wf_invalid("there are too many inputs or outputs: the limit is %d of each",
                            MAX_DUALS);
}

static weft_status derive(weft_graph *graph, wf_differentiation *wanted, weft_graph *derived)
{
    wf_planner *const planner = graph->replayable.planner;
    WF_TRY(
        wf_check_duals(wanted->inputs, wanted->input_count, wanted->outputs, wanted->output_count));
    wanted->tape_memory = tape_memory(planner, graph->device);
    derived->device = graph->device;
    WF_TRY(wf_differentiate(planner, &graph->replayable.recording, wanted,
                            &derived->replayable.recording));
    WF_TRY(copy_origin(graph, &derived->origin));
    return add_derivation(derived->origin, wanted);
}

static weft_graph *derive_or_refuse(const char *function, weft_graph *graph,
                                    wf_differentiation wanted)
{
    if (wf_prefix_message(function, wf_graph_check(graph)) != WEFT_OK)
        return wf_null_handle(WF_GRAPH_HANDLE, NULL);
    weft_context *const context = wf_context_with_id(graph->context_id);
    weft_graph *const derived = wf_graph_new(context);
    wf_replayable_enter(&graph->replayable);
    const weft_status status = derived ? derive(graph, &wanted, derived) : wf_no_memory();
    wf_graph_leave(graph);
    if (wf_prefix_message(function, status) == WEFT_OK)
        return derived;
    weft_graph_destroy(derived);
    return wf_null_handle(WF_GRAPH_HANDLE, context);
}

weft_graph *weft_graph_tangent(weft_graph *graph, const weft_dual *inputs, size_t input_count,
                               const weft_dual *outputs, size_t output_count)
{
    return derive_or_refuse(
        __func__, graph,
        (wf_differentiation){false, input_count, output_count, inputs, outputs, 0});
}

weft_graph *weft_graph_adjoint(weft_graph *graph, const weft_dual *inputs, size_t input_count,
                               const weft_dual *outputs, size_t output_count)
{
    return derive_or_refuse(
        __func__, graph, (wf_differentiation){true, input_count, output_count, inputs, outputs, 0});
}

static weft_status repeat_derivations(const wf_graph_origin *origin, wf_recording *derived)
{
    wf_planner *const planner = origin->recorded.planner;
    for (const derivation *each = origin->first; each; each = each->next) {
        wf_recording earlier = *derived;
        *derived = (wf_recording){0};
        const weft_status status = wf_differentiate(
            planner, each == origin->first ? &origin->recorded.recording : &earlier, &each->wanted,
            derived);
        wf_recording_free(&earlier, planner);
        WF_TRY(status);
    }
    return WEFT_OK;
}

weft_status wf_amend_derived(weft_graph *graph, uint64_t id, const wf_submission *submission)
{
    wf_graph_origin *amended = NULL;
    wf_recording derived = {0};
    weft_status status = copy_origin(graph, &amended);
    if (status == WEFT_OK)
        status = wf_replayable_amend(&amended->recorded, id, submission);
    if (status == WEFT_OK)
        status = repeat_derivations(amended, &derived);
    if (status == WEFT_OK)
        status = wf_replayable_replace(&graph->replayable, &derived);
    wf_recording_free(&derived, graph->replayable.planner);
    wf_graph_origin_free(status == WEFT_OK ? graph->origin : amended);
    graph->origin = status == WEFT_OK ? amended : graph->origin;
    return status;
}
