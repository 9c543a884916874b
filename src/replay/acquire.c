/* Windows for a segment, and a binding to them. */
#include "replay/run.h"
#include "util/clock.h"

/* Nanoseconds of transfers from which a pipeline with the flush gains more than a batch. */
#define LONG_TRAVEL 200000.0

/* As the graph admits nodes when it is at its bound. */
#define PATIENCE_FOR_AN_EXIT (100 * WF_MICROSECOND)
enum { MANY_EXITS = 8 };

/* Bodies see rows, and host code does too. */
static bool allows_layout(const wf_occasion *occasion, const wf_segment *segment,
                          const wf_prop *prop)
{
    if (!wf_device_is_real_gpu(
            &occasion->lane->planner->devices.list[occasion->scheme->key.device]))
        return false;
    for (uint32_t k = 0; k < segment->steps.count; k++) {
        const wf_step *const step = wf_stretch_step(&segment->steps, k);
        for (uint32_t n = 0; n < step->touch_count && wf_step_submission(step)->task; n++)
            if (step->touches[n].prop == prop)
                return false;
    }
    return true;
}

static bool list_holdings(const wf_occasion *occasion, wf_segment *segment, size_t *count)
{
    const wf_planner *const planner = occasion->lane->planner;
    for (*count = 0; *count < segment->hazards.holding_count; ++*count) {
        const wf_holding *const holding = &segment->hazards.holdings[*count];
        wf_buffer *const buffer = wf_memory_find(&planner->memory, &holding->prop->handle);
        if (!buffer || buffer->lost)
            return false;
        const wf_order order = wf_buffer_order(buffer, occasion->scheme->key.device);
        const bool is_known = segment->binding && segment->binding->windows[*count].order == order;
        if (order && !is_known && !allows_layout(occasion, segment, holding->prop))
            return false;
        segment->uses[*count] =
            (wf_use){buffer, WEFT_UPDATE, &holding->hull, &holding->hull, NULL, order};
    }
    if (segment->work)
        segment->uses[(*count)++] = (wf_use){segment->work,
                                             WEFT_WRITE,
                                             wf_buffer_shape(segment->work),
                                             wf_buffer_shape(segment->work),
                                             NULL,
                                             0};
    return true;
}

static bool is_better_as_a_pipeline(const wf_occasion *occasion, const wf_segment *segment)
{
    const wf_planner *const planner = occasion->lane->planner;
    if (!occasion->scheme->gpu || !segment->feeds_a_flush || segment->has_elided ||
        !planner->options.split)
        return false;
    double travel = 0;
    for (uint32_t k = 0; k < segment->hazards.piece_count; k++) {
        const wf_piece *const piece = &segment->hazards.pieces[k];
        if (piece->mode & WEFT_READ)
            travel += wf_memory_travel_time(&planner->memory, segment->uses[piece->holding].buffer,
                                            &piece->box, occasion->scheme->key.device);
    }
    return travel > LONG_TRAVEL;
}

/* Drops the lock meanwhile. */
static weft_status bind_anew(const wf_occasion *occasion, wf_segment *segment)
{
    wf_planner *const planner = occasion->lane->planner;
    wf_scheme *const scheme = occasion->scheme;
    wf_binding *binding = NULL;
    WF_TRY(wf_binding_start(segment, &binding));
    wf_graph_unlock(&planner->graph);
    const weft_status status = wf_binding_complete(binding, scheme, planner);
    if (status == WEFT_OK) {
        binding->next = scheme->bindings;
        segment->binding = scheme->bindings = binding;
        wf_scheme_tidy(scheme, planner);
    } else {
        wf_binding_free(binding, scheme->gpu);
    }
    wf_graph_lock(&planner->graph);
    return status;
}

/* An open map, or a message on its way, may itself be waiting for one of the steps, and so must
 * hold up only those that conflict with it. Other threads may evict windows whenever the lock is
 * dropped, so the tries are limited. */
static bool acquire(const wf_occasion *occasion, wf_segment *segment)
{
    enum { MOST_BINDINGS = 3 };
    wf_planner *const planner = occasion->lane->planner;
    const uint8_t device = occasion->scheme->key.device;
    wf_demand demand = {.can_stream = planner->options.split};
    for (int32_t bindings = 0; bindings < MOST_BINDINGS;) {
        size_t count = 0;
        if (planner->mappings || planner->outside_count ||
            wf_check_sound(planner, device) != WEFT_OK ||
            !list_holdings(occasion, segment, &count) || is_better_as_a_pipeline(occasion, segment))
            return false;
        if (count && wf_memory_place(&planner->memory, device, segment->uses, count, &demand)) {
            if (!demand.wanted || wf_memory_is_short(&planner->memory, &demand) ||
                wf_memory_acquire(&planner->memory, &demand) != WEFT_OK)
                return false;
        } else if (segment->binding && wf_binding_fits(segment->binding)) {
            return true;
        } else if (bindings++, bind_anew(occasion, segment) != WEFT_OK) {
            return false;
        }
    }
    return false;
}

/* The graph's own bound allows for only a few nodes at a time. */
static void throttle(wf_graph *graph, const wf_segment *segment)
{
    const int64_t nodes = segment->exit_count + segment->first_real;
    if (segment->binding && nodes > MANY_EXITS && !wf_inside_task() &&
        graph->free_count - graph->free_taken <= nodes) {
        const wf_ref older = segment->binding->runs[1];
        wf_graph_unlock(graph);
        wf_graph_wait(graph, older, wf_now() + nodes * PATIENCE_FOR_AN_EXIT);
        wf_graph_lock(graph);
    }
    wf_graph_throttle(graph);
}

bool wf_segment_run(const wf_occasion *occasion, wf_segment *segment, wf_ref *event)
{
    wf_graph *const graph = &occasion->lane->planner->graph;
    wf_graph_lock(graph);
    if (event)
        throttle(graph, segment);
    const bool runs =
        acquire(occasion, segment) && (!event || wf_run_plan(occasion, segment, event) == WEFT_OK);
    wf_graph_unlock(graph);
    return runs;
}
