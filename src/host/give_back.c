/* The last step of a wait: wrapped memory that the work used becomes the program's again. */
#include "memory/wrapped/give_back.h"

#include "graph/scope.h"
#include "host/host.h"
#include "util/clock.h"
#include "util/error.h"

static bool is_map(const void *self, wf_ref hold)
{
    const wf_planner *const planner = self;
    for (const wf_mapping *mapping = planner->mappings; mapping; mapping = mapping->next)
        if (mapping->hold == hold)
            return true;
    return false;
}

/* One pass over the memory to give back. It runs on the waiting thread, under the lock. */
typedef void pass_function(wf_planner *planner, const void *what, wf_give_back *pass);

/* The first pass starts the downloads, and the second drops the other replicas once those have
 * arrived. What the second pass leaves was used by another thread's submission during the wait.
 * There is no third pass, so that a busy thread cannot keep the wait from ending. */
static weft_status run_passes(wf_planner *planner, pass_function *run, const void *what,
                              int64_t deadline, const wf_cause **failure)
{
    wf_graph *const graph = &planner->graph;
    wf_give_back pass = {.memory = &planner->memory, .is_map = is_map, .self = planner};
    weft_status status = WEFT_OK;
    wf_graph_lock(graph);
    run(planner, what, &pass);
    if (pass.status == WEFT_OK && pass.awaited.count) {
        status = wf_unlock_and_wait(planner, &pass.awaited, deadline);
        wf_graph_lock(graph);
        pass.is_second_pass = true;
        if (status == WEFT_OK)
            run(planner, what, &pass);
    }
    if (pass.status != WEFT_OK) {
        wf_set_message("wrapped memory was not all written back: %s", wf_message());
        pass.failure = wf_cause_make(&graph->failures, pass.status, graph->serial);
    }
    wf_graph_unlock(graph);
    wf_refs_free(&pass.awaited);
    *failure = pass.failure;
    return status;
}

static void pass_over_loans(wf_planner *planner, const void *what, wf_give_back *pass)
{
    (void)planner;
    wf_give_back_set(pass, *(const wf_loan_set *)what);
}

weft_status wf_give_back_loans(wf_planner *planner, wf_loan_set loans, int64_t deadline,
                               const wf_cause **failure)
{
    return run_passes(planner, pass_over_loans, &loans, deadline, failure);
}

static void pass_over_slice(wf_planner *planner, const void *what, wf_give_back *pass)
{
    wf_buffer *const buffer = wf_memory_find(&planner->memory, what);
    wf_slice slice;
    if (!buffer || !buffer->lends || buffer->home == &buffer->host ||
        wf_planner_resolve(planner, what, &slice) != WEFT_OK)
        return;
    pass->spares_loans = true;
    if (!wf_box_empty(slice.box))
        wf_give_back_box(pass, buffer, slice.box);
}

weft_status wf_end_host_access(wf_planner *planner, const weft_buffer *handle, weft_status status)
{
    if (!planner->memory.loans.column_major_count || handle->status != WEFT_OK ||
        (wf_inside_task() && !wf_has_worker(&planner->graph)))
        return status;
    const wf_cause *failure = NULL;
    if (status == WEFT_OK) {
        WF_TRY(run_passes(planner, pass_over_slice, handle, WF_FOREVER, &failure));
        return wf_cause_to_message(failure);
    }
    wf_kept_message kept;
    wf_message_keep(&kept);
    (void)run_passes(planner, pass_over_slice, handle, WF_FOREVER, &failure);
    wf_message_restore(&kept);
    return status;
}

void wf_queue_assume_loans(wf_queue *queue, bool *has_assumed)
{
    wf_memory *const memory = &queue->planner->memory;
    const uint32_t count = queue->pending.count;
    if (!queue->nested.count &&
        (!count || wf_refs_items(&queue->pending)[count - 1] == queue->newest_awaited))
        return;
    for (uint32_t k = 0; k < memory->entry_count && !*has_assumed; k++)
        if (memory->entries[k].buffer && memory->entries[k].buffer->last_user)
            wf_loans_assume_lent(&memory->loans, memory->entries[k].buffer);
    *has_assumed = true;
    queue->loans.all = wf_loans_unite(&memory->loans, queue->loans.all, WF_OVERDUE_LOANS);
}
