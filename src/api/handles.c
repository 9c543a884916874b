/* The registry of open contexts, and the checks of handles. */
#include "api/handles.h"

#include "api/exit.h"

enum { MAX_CONTEXTS = 1024 };

/* A context's id combines its slot with the number of contexts opened so far. So the id of a closed
 * context does not match a later context in the same slot. */
static struct {
    _Atomic uint32_t id;
    _Atomic(weft_context *) context;
} slots[MAX_CONTEXTS];

static wf_lock closing;

/* For each kind of handle, why this thread last failed to create one. */
static _Thread_local struct {
    uint64_t ticket;
    uint32_t context_id;
} last_null[WF_GRAPH_HANDLE + 1];

/* Runs in the child of a fork, which has none of the contexts' threads. The memory of the contexts
 * is kept, so that their handles can still be read, and refused. */
static void forget_contexts(void)
{
    wf_saved_messages_unlock();
    wf_contexts_unlock();
    wf_exit_reset_after_fork();
    for (size_t k = 0; k < MAX_CONTEXTS; k++) {
        atomic_store(&slots[k].id, 0);
        atomic_store(&slots[k].context, NULL);
    }
}

static void watch_forks(void)
{
    (void)pthread_atfork(wf_saved_messages_lock, wf_saved_messages_unlock, forget_contexts);
}

weft_status wf_context_register(weft_context *context)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static _Atomic uint32_t opened;
    (void)pthread_once(&once, watch_forks);
    const uint32_t number = atomic_fetch_add(&opened, 1) % (UINT32_MAX / MAX_CONTEXTS) + 1;
    for (uint32_t k = 0; k < MAX_CONTEXTS; k++) {
        weft_context *none = NULL;
        if (atomic_compare_exchange_strong(&slots[k].context, &none, context)) {
            context->planner.id = number * MAX_CONTEXTS + k;
            atomic_store(&slots[k].id, context->planner.id);
            wf_exit_install_handlers();
            return WEFT_OK;
        }
    }
    return wf_fail(WEFT_ERR_NO_MEMORY, "%d contexts are open, which is the limit", MAX_CONTEXTS);
}

void wf_context_unregister(const weft_context *context)
{
    wf_contexts_lock();
    atomic_store(&slots[context->planner.id % MAX_CONTEXTS].id, 0);
    atomic_store(&slots[context->planner.id % MAX_CONTEXTS].context, NULL);
    wf_contexts_unlock();
}

void wf_contexts_lock(void)
{
    wf_lock_take(&closing);
}

bool wf_contexts_try_lock(void)
{
    return wf_raw_lock_try(&closing);
}

void wf_contexts_unlock(void)
{
    wf_lock_drop(&closing);
}

weft_context *wf_context_next(uint32_t *place)
{
    while (*place < MAX_CONTEXTS) {
        weft_context *const context = wf_context_with_id(atomic_load(&slots[(*place)++].id));
        if (context)
            return context;
    }
    return NULL;
}

weft_context *wf_context_with_id(uint32_t id)
{
    return id && atomic_load(&slots[id % MAX_CONTEXTS].id) == id
               ? atomic_load(&slots[id % MAX_CONTEXTS].context)
               : NULL;
}

void *wf_null_handle(wf_handle_kind kind, const weft_context *context)
{
    last_null[kind].ticket = wf_message_save();
    last_null[kind].context_id = context ? context->planner.id : 0;
    return NULL;
}

weft_context *wf_context_without_queue(void)
{
    return wf_context_with_id(last_null[WF_QUEUE_HANDLE].context_id);
}

static weft_status refuse(wf_handle_kind kind, const void *handle)
{
    static const char *const names[] = {"context", "queue", "graph"};
    if (handle)
        return wf_invalid("the %s is gone: it was closed, or stayed with the parent of a fork",
                          names[kind]);
    if (!last_null[kind].ticket)
        return wf_invalid("the %s is NULL", names[kind]);
    wf_message_recall(last_null[kind].ticket);
    return wf_invalid("the %s is NULL; before that, %s", names[kind], wf_message());
}

bool wf_context_is_open(const weft_context *context)
{
    for (size_t k = 0; k < MAX_CONTEXTS && context; k++)
        if (atomic_load(&slots[k].context) == context)
            return true;
    return false;
}

weft_status wf_context_check(const weft_context *context)
{
    return wf_context_is_open(context) ? WEFT_OK : refuse(WF_CONTEXT_HANDLE, context);
}

weft_status wf_queue_check(const weft_queue *queue)
{
    return queue && wf_context_with_id(queue->context_id) ? WEFT_OK
                                                          : refuse(WF_QUEUE_HANDLE, queue);
}

weft_status wf_graph_check(const weft_graph *graph)
{
    return graph && wf_context_with_id(graph->context_id) ? WEFT_OK
                                                          : refuse(WF_GRAPH_HANDLE, graph);
}
