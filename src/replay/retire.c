/* The end of schemes and bindings, which runs in flight may outlive their graph with. */
#include <stdlib.h>

#include "replay/binding.h"

void wf_binding_free(wf_binding *binding, wf_gpu *gpu)
{
    if (gpu)
        wf_gpu_free_batch(gpu, &binding->batch);
    wf_arena_free(&binding->arena);
    free(binding);
}

/* Under the lock. */
static bool is_idle(const wf_binding *binding, const wf_planner *planner)
{
    return wf_graph_finished(&planner->graph, binding->runs[0]);
}

void wf_scheme_tidy(wf_scheme *scheme, wf_planner *planner)
{
    for (wf_binding **link = &scheme->bindings; *link;) {
        wf_binding *const binding = *link;
        wf_graph_lock(&planner->graph);
        const bool is_done = binding != binding->segment->binding && is_idle(binding, planner);
        wf_graph_unlock(&planner->graph);
        if (is_done) {
            *link = binding->next;
            wf_binding_free(binding, scheme->gpu);
        } else {
            link = &binding->next;
        }
    }
}

static bool is_over(const wf_scheme *scheme, const wf_planner *planner)
{
    const wf_binding *binding = scheme->bindings;
    while (binding && is_idle(binding, planner))
        binding = binding->next;
    return !binding;
}

static void free_scheme(wf_scheme *scheme)
{
    for (wf_binding *binding = scheme->bindings, *next = NULL; binding; binding = next) {
        next = binding->next;
        wf_binding_free(binding, scheme->gpu);
    }
    wf_arena_free(&scheme->arena);
    free(scheme);
}

static void push(wf_scheme **list, wf_scheme *scheme)
{
    scheme->next = *list;
    *list = scheme;
}

/* After a failure to release, the close does it. */
static void release_work(const wf_scheme *scheme, wf_planner *planner)
{
    for (uint32_t k = 0; k < scheme->passage_count; k++)
        if (scheme->passages[k].segment && scheme->passages[k].segment->work)
            (void)wf_memory_release(&planner->memory, scheme->passages[k].segment->work);
}

void wf_schemes_retire(wf_replays *replays, wf_planner *planner, wf_scheme *list)
{
    wf_scheme *over = NULL;
    wf_graph_lock(&planner->graph);
    for (wf_scheme *next = NULL; list; list = next) {
        next = list->next;
        release_work(list, planner);
        push(&replays->retired, list);
    }
    for (wf_scheme **link = &replays->retired; *link;) {
        wf_scheme *const scheme = *link;
        if (is_over(scheme, planner)) {
            *link = scheme->next;
            push(&over, scheme);
        } else {
            link = &scheme->next;
        }
    }
    wf_graph_unlock(&planner->graph);
    for (wf_scheme *next = NULL; over; over = next) {
        next = over->next;
        free_scheme(over);
    }
}

void wf_replays_free(wf_replays *replays, wf_planner *planner)
{
    wf_schemes_retire(replays, planner, NULL);
    wf_fusions_free(&replays->fusions);
}
