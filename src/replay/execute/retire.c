/* Frees plans and bindings once no run uses them. A run may outlive its recorded graph. */
#include <stdlib.h>

#include "replay/execute/binding.h"

void wf_binding_free(wf_binding *binding, wf_gpu *gpu)
{
    if (gpu)
        wf_gpu_free_batch(gpu, &binding->batch);
    wf_arena_free(&binding->arena);
    free(binding);
}

/* Needs the graph lock. The runs of a binding follow each other, so only the latest matters. */
static bool is_idle(const wf_binding *binding, const wf_planner *planner)
{
    return wf_graph_finished(&planner->graph, binding->runs[0]);
}

void wf_exec_plan_free_old_bindings(wf_exec_plan *plan, wf_planner *planner)
{
    for (wf_binding **link = &plan->bindings; *link;) {
        wf_binding *const binding = *link;
        wf_graph_lock(&planner->graph);
        const bool is_done = binding != binding->segment->binding && is_idle(binding, planner);
        wf_graph_unlock(&planner->graph);
        if (is_done) {
            *link = binding->next;
            wf_binding_free(binding, plan->gpu);
        } else {
            link = &binding->next;
        }
    }
}

static bool is_plan_idle(const wf_exec_plan *plan, const wf_planner *planner)
{
    const wf_binding *binding = plan->bindings;
    while (binding && is_idle(binding, planner))
        binding = binding->next;
    return !binding;
}

static void free_plan(wf_exec_plan *plan)
{
    for (wf_binding *binding = plan->bindings, *next = NULL; binding; binding = next) {
        next = binding->next;
        wf_binding_free(binding, plan->gpu);
    }
    wf_arena_free(&plan->arena);
    free(plan);
}

static void push(wf_exec_plan **list, wf_exec_plan *plan)
{
    plan->next = *list;
    *list = plan;
}

/* If a release fails, the workspace is freed when the context closes. */
static void release_workspaces(const wf_exec_plan *plan, wf_planner *planner)
{
    for (uint32_t k = 0; k < plan->partition_count; k++)
        if (plan->partitions[k].segment && plan->partitions[k].segment->workspace)
            (void)wf_memory_release(&planner->memory, plan->partitions[k].segment->workspace);
}

void wf_exec_plans_retire(wf_replays *replays, wf_planner *planner, wf_exec_plan *list)
{
    wf_exec_plan *idle = NULL;
    wf_graph_lock(&planner->graph);
    for (wf_exec_plan *next = NULL; list; list = next) {
        next = list->next;
        release_workspaces(list, planner);
        push(&replays->retired, list);
    }
    for (wf_exec_plan **link = &replays->retired; *link;) {
        wf_exec_plan *const plan = *link;
        if (is_plan_idle(plan, planner)) {
            *link = plan->next;
            push(&idle, plan);
        } else {
            link = &plan->next;
        }
    }
    wf_graph_unlock(&planner->graph);
    for (wf_exec_plan *next = NULL; idle; idle = next) {
        next = idle->next;
        free_plan(idle);
    }
}

void wf_replays_free(wf_replays *replays, wf_planner *planner)
{
    wf_exec_plans_retire(replays, planner, NULL);
    wf_fusions_free(&replays->fusions);
}
