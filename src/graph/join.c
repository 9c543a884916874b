/* The waits of tasks. */
#include "graph/scope.h"
#include "util/clock.h"
#include "util/error.h"

/* A child on another worker often ends within this time, which is about what it costs to pass the
 * worker on and get it back. */
#define SPIN_TIME (10 * WF_MICROSECOND)

/* A cycle of waits is rare, so it is looked for only in a wait that lasts. */
#define TIME_BEFORE_SEARCH (2 * WF_MILLISECOND)

/* Each sleeping task holds a thread. Beyond this many, a task first waits on its worker for a
 * while, so that slow work on a device does not let every other task start and sleep too. */
enum { MANY_SLEEPERS = 256 };

/* A task that cannot have a spare thread tries again, for about two seconds. Once one has
 * given up, the next ones give up quickly. */
enum { MAX_SLEEPERS = 4096, MAX_TRIES = 1000 };

static uint32_t list_sleeper(wf_graph *graph, wf_sleeping_task *own)
{
    wf_graph_lock(graph);
    own->next = graph->scopes.sleepers;
    own->link = &graph->scopes.sleepers;
    if (own->next)
        own->next->link = &own->next;
    graph->scopes.sleepers = own;
    const uint32_t count = ++graph->scopes.sleeper_count;
    wf_graph_unlock(graph);
    return count;
}

/* Needs the lock. */
static void unlist_sleeper(wf_graph *graph, const wf_sleeping_task *own)
{
    *own->link = own->next;
    if (own->next)
        own->next->link = own->link;
    graph->scopes.sleeper_count--;
}

static weft_status explain(weft_status status, const wf_running_body *body)
{
    const char *const name = wf_task_name(body->task);
    if (status == WEFT_ERR_DEADLOCK)
        return wf_fail(status,
                       "task '%s' would wait for work that must follow it, because that work uses "
                       "the task's own data or comes later in an in-order queue",
                       name);
    if (status == WEFT_ERR_NO_MEMORY)
        return wf_fail(status, "task '%s' cannot wait, because too many tasks are waiting", name);
    return status == WEFT_OK ? WEFT_OK
                             : wf_fail(status, "the time is up, and the work has not finished");
}

/* A task that finds a cycle leaves the list at once, so that the others in the cycle do not fail. A
 * wait for a hold never fails. */
static weft_status sleep_until(wf_graph *graph, wf_ref node, uint64_t phase, int64_t deadline)
{
    const wf_running_body *const body = wf_running;
    wf_sleeping_task own = {.body = body, .awaited = node};
    const uint32_t sleepers = list_sleeper(graph, &own);
    const bool is_in_a_hurry =
        sleepers <= MANY_SLEEPERS || wf_pool_has_children(graph->devices->pool, body->worker);
    bool is_suspended = false;
    weft_status status = WEFT_OK;
    for (int32_t tries = 0;; tries++) {
        if (!is_suspended && (tries || is_in_a_hurry) &&
            (sleepers <= MAX_SLEEPERS || phase != WF_FINISHED))
            is_suspended = wf_cpu_suspend_task(graph->devices->cpu, body->op, body->worker);
        const bool is_there = wf_graph_sleep_until(
            graph, node, phase,
            is_suspended && tries ? deadline : wf_min(deadline, wf_now() + TIME_BEFORE_SEARCH));
        wf_graph_lock(graph);
        if (is_there)
            break;
        if (phase == WF_FINISHED && !tries && wf_is_deadlocked(graph, &own))
            status = WEFT_ERR_DEADLOCK;
        else if (phase == WF_FINISHED && !is_suspended && tries &&
                 (tries == MAX_TRIES || graph->scopes.is_exhausted))
            status = WEFT_ERR_NO_MEMORY;
        else if (wf_now() >= deadline)
            status = WEFT_ERR_TIMEOUT;
        if (status != WEFT_OK)
            break;
        wf_graph_unlock(graph);
    }
    unlist_sleeper(graph, &own);
    graph->scopes.is_exhausted = status == WEFT_ERR_NO_MEMORY;
    wf_graph_unlock(graph);
    if (is_suspended)
        wf_cpu_resume_task(graph->devices->cpu, body->op, body->worker);
    return explain(status, body);
}

static __attribute__((noinline)) weft_status wait_slowly(wf_graph *graph, wf_ref node,
                                                         int64_t deadline)
{
    const int64_t until = wf_min(wf_now() + SPIN_TIME, deadline);
    while (!wf_pool_has_children(graph->devices->pool, wf_running->worker) && wf_now() < until) {
        if (wf_graph_query(graph, node))
            return WEFT_OK;
        wf_pause();
    }
    return wf_graph_finished(graph, node) ? WEFT_OK
                                          : sleep_until(graph, node, WF_FINISHED, deadline);
}

/* A child that runs on this stack could not be left at the deadline. */
weft_status wf_task_wait_for(wf_graph *graph, wf_ref node, int64_t deadline)
{
    if (wf_graph_finished(graph, node))
        return WEFT_OK;
    wf_scope *const scope = (wf_scope *)wf_running->ending;
    if (scope && deadline == WF_FOREVER && wf_is_lightweight(node))
        wf_lightweight_run_here(scope, wf_node_at(graph, node));
    return wf_graph_finished(graph, node) ? WEFT_OK : wait_slowly(graph, node, deadline);
}

void wf_task_wait_for_hold(wf_graph *graph, wf_ref hold)
{
    if (!wf_graph_sleep_until(graph, hold, WF_ISSUED, 0))
        (void)sleep_until(graph, hold, WF_ISSUED, WF_FOREVER);
}

/* Children add to the list as they end, so it is read again after each wait. */
static weft_status wait_for_others(wf_scope *scope, int64_t deadline, const wf_cause **failure,
                                   uint64_t *queues)
{
    wf_graph *const graph = scope->graph;
    wf_refs *const others = &scope->others;
    wf_graph_lock(graph);
    while (others->count) {
        const wf_ref newest = wf_refs_items(others)[others->count - 1];
        if (wf_graph_finished(graph, newest)) {
            wf_scope_keep_failure(scope, wf_failure_of(&graph->failures, newest));
            others->count--;
            continue;
        }
        wf_graph_unlock(graph);
        WF_TRY(wf_task_wait_for(graph, newest, deadline));
        wf_graph_lock(graph);
    }
    *failure = scope->failure;
    *queues = scope->queues;
    scope->failure = NULL;
    scope->queues = 0;
    atomic_store(&scope->has_others, false);
    wf_graph_unlock(graph);
    return WEFT_OK;
}

weft_status wf_scope_wait(wf_scope *scope, int64_t deadline, const wf_cause **failure,
                          uint64_t *queues)
{
    wf_graph *const graph = scope->graph;
    while (scope->lightweights) {
        const wf_ref newest = wf_node_at(graph, scope->lightweights)->op.id;
        WF_TRY(wf_task_wait_for(graph, newest, deadline));
        const wf_cause *const cause = wf_failure_of(&graph->failures, newest);
        if (WF_UNLIKELY(cause)) {
            wf_graph_lock(graph);
            /* These share a serial number, and the oldest comes last. */
            scope->failure =
                scope->failure && scope->failure->serial < cause->serial ? scope->failure : NULL;
            wf_scope_keep_failure(scope, cause);
            wf_graph_unlock(graph);
        }
        wf_lightweight_retire(scope);
    }
    return atomic_load(&scope->has_others) ? wait_for_others(scope, deadline, failure, queues)
                                           : WEFT_OK;
}
