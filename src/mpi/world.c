/* Opening and closing a context on all ranks. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mpi/machine.h"
#include "util/clock.h"

/* By default, a context that has waited this long for other ranks reports what it waits for. */
#define PATIENCE (60 * WF_SECOND)

static const char *counter(void *self, size_t nth, int64_t *value)
{
    static const char *const names[] = {[WF_BYTES_SENT] = "bytes_sent",
                                        [WF_BYTES_RECEIVED] = "bytes_received",
                                        [WF_MESSAGES_SENT] = "messages_sent"};
    wf_world *const world = self;
    if (nth >= WF_COUNT(names))
        return NULL;
    *value = atomic_load(&world->engine.counters[nth]);
    return names[nth];
}

static void poll(void *self)
{
    wf_progress_try_advance(&((wf_world *)self)->engine);
}

static void format_signature(const wf_signature *signature, char *text, size_t size)
{
    char words[WF_CALL_TEXT_SIZE];
    wf_signature_describe(signature, words);
    (void)snprintf(text, size, "%s", words);
}

static bool describe_call(void *self, uint64_t call, char *text, size_t size)
{
    wf_checksum checksum;
    wf_signature signature;
    const bool is_known =
        wf_call_history_find(&((wf_world *)self)->engine.history, call, &checksum, &signature);
    if (is_known)
        format_signature(&signature, text, size);
    return is_known;
}

static uint64_t describe_wait(void *self, char *text, size_t size)
{
    wf_signature signature;
    const uint64_t number =
        wf_call_history_find_wait(&((wf_world *)self)->engine.history, &signature);
    if (number)
        format_signature(&signature, text, size);
    return number;
}

static void begin_wait(wf_world *world, const char *function)
{
    wf_signature signature;
    wf_signature_start(&signature, WF_SAY_FUNCTION);
    wf_signature_add_label(&signature, function);
    wf_call_history_begin_wait(&world->engine.history, &signature);
}

/* MPI calls this when the attribute on MPI_COMM_SELF is deleted. That is the first thing that
 * MPI_Finalize does, and the close does it too. */
static int on_finalise(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)comm;
    (void)key;
    (void)extra;
    wf_world *const world = value;
    if (world->is_open) {
        begin_wait(world, "MPI_Finalize");
        wf_progress_abandon(&world->engine);
        wf_call_history_end_wait(&world->engine.history);
    }
    return MPI_SUCCESS;
}

/* Only weft_close calls this. The handlers that run at process exit must not, because weft_wait may
 * write to wrapped memory, which may be gone by then. */
static weft_status close_world(void *self)
{
    wf_world *const world = self;
    if (!world->is_open)
        return WEFT_OK;
    (void)weft_wait(world->queue); /* Gets and maps have already reported this queue's failures. */
    if (world->engine.is_finalised)
        return wf_progress_close(&world->engine);
    world->is_open = false;
    (void)MPI_Comm_delete_attr(MPI_COMM_SELF, world->finaliser);
    (void)MPI_Comm_free_keyval(&world->finaliser);
    char reason[WF_MAX_INLINE];
    const weft_status agreed = wf_agree_to_close(world);
    (void)snprintf(reason, sizeof reason, "%s", weft_error());
    begin_wait(world, "weft_close");
    const weft_status closed = wf_progress_close(&world->engine);
    wf_call_history_end_wait(&world->engine.history);
    return agreed == WEFT_OK ? closed : wf_mpi_fail(agreed, "%s", reason);
}

static void free_world(void *self)
{
    wf_world *const world = self;
    wf_progress_free(&world->engine);
    wf_comm_plan_free(&world->plan);
    while (world->distributions)
        wf_distribution_free(world->distributions);
    for (wf_mpi_mapping *mapping; (mapping = world->mappings); free(mapping))
        world->mappings = mapping->next;
    free(world->sequences.table);
    (void)pthread_mutex_destroy(&world->sequences.lock);
    (void)pthread_mutex_destroy(&world->lock);
    free(world);
}

static weft_status check_mpi(MPI_Comm comm)
{
    int has_begun = 0;
    int has_ended = 0;
    int level = MPI_THREAD_SINGLE;
    int is_inter = 0;
    (void)MPI_Initialized(&has_begun);
    (void)MPI_Finalized(&has_ended);
    if (!has_begun || has_ended)
        return wf_mpi_invalid(has_ended ? "MPI has been finalised"
                                        : "MPI is not initialised: call MPI_Init_thread with "
                                          "MPI_THREAD_MULTIPLE first");
    (void)MPI_Query_thread(&level);
    if (level < MPI_THREAD_MULTIPLE)
        return wf_mpi_invalid("MPI's thread level is %s, and Weft's threads need "
                              "MPI_THREAD_MULTIPLE: ask MPI_Init_thread for that",
                              level == MPI_THREAD_SERIALIZED ? "MPI_THREAD_SERIALIZED"
                              : level == MPI_THREAD_FUNNELED ? "MPI_THREAD_FUNNELED"
                                                             : "MPI_THREAD_SINGLE");
    if (comm == MPI_COMM_NULL)
        return wf_mpi_invalid("the communicator is MPI_COMM_NULL");
    WF_TRY(wf_wire_check(MPI_Comm_test_inter(comm, &is_inter)));
    return is_inter ? wf_mpi_invalid("the communicator is an intercommunicator") : WEFT_OK;
}

static weft_status init_world(wf_world *world, MPI_Comm own)
{
    pthread_mutexattr_t recursive;
    (void)pthread_mutexattr_init(&recursive);
    (void)pthread_mutexattr_settype(&recursive, PTHREAD_MUTEX_RECURSIVE);
    (void)pthread_mutex_init(&world->lock, &recursive);
    (void)pthread_mutexattr_destroy(&recursive);
    (void)pthread_mutex_init(&world->sequences.lock, NULL);
    WF_TRY(wf_progress_init(&world->engine, own));
    world->plan.rank = world->engine.rank;
    world->plan.ranks = world->engine.ranks;
    return wf_find_gpu_support(world->takes_memory_of);
}

static weft_status create_resources(wf_world *world)
{
    world->queue = weft_queue_create(world->context, "cpu", 0);
    if (!world->queue)
        return WEFT_ERR_NO_MEMORY;
    world->token = weft_token_create(world->context, "the ranks");
    WF_TRY(world->token.status);
    wf_services()->distribute(world->token, world);
    world->checks = strcmp(weft_option(world->context, "check"), "1") == 0;
    world->engine.is_traced = strcmp(weft_option(world->context, "trace"), "off") != 0;
    return wf_progress_open(&world->engine, world->context);
}

/* Tells every rank the failure of the lowest rank that has one. Also sets *checks on all ranks
 * if it is set on any. */
static weft_status compare_outcomes(MPI_Comm comm, weft_status status, bool *checks)
{
    int rank = 0;
    (void)MPI_Comm_rank(comm, &rank);
    int least[] = {status == WEFT_OK ? INT32_MAX : rank, !*checks};
    WF_TRY(wf_wire_check(MPI_Allreduce(MPI_IN_PLACE, least, 2, MPI_INT, MPI_MIN, comm)));
    *checks = !least[1];
    if (least[0] == INT32_MAX)
        return WEFT_OK;
    char reason[WF_MAX_INLINE];
    (void)snprintf(reason, sizeof reason, "%s", weft_error());
    WF_TRY(wf_wire_check(MPI_Bcast(reason, sizeof reason, MPI_CHAR, least[0], comm)));
    return status != WEFT_OK ? status : wf_mpi_invalid("on rank %d, %s", least[0], reason);
}

/* The ranks have just left a collective, so they leave this barrier at nearly the same time.
 * weft-trace aligns their clocks by that. */
static weft_status match_clocks(const wf_world *world)
{
    WF_TRY(wf_wire_check(MPI_Barrier(world->engine.comm)));
    return weft_trace_set_rank(world->context, world->engine.rank, world->engine.ranks);
}

static weft_status watch_for_finalise(wf_world *world)
{
    WF_TRY(wf_wire_check(
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalise, &world->finaliser, NULL)));
    WF_TRY(wf_wire_check(MPI_Comm_set_attr(MPI_COMM_SELF, world->finaliser, world)));
    world->is_open = true;
    return WEFT_OK;
}

/* Becomes the owner of the communicator `own`. Once there is a context, the context owns the
 * world. */
static weft_status open_on(MPI_Comm own, MPI_Comm *machine, const char *options, int *argc,
                           char **argv, weft_context **opened)
{
    wf_world *const world = calloc(1, sizeof *world);
    /* `poll` runs on idle workers. `describe_call` and `describe_wait` run on the thread that looks
     * for stalls, perhaps under the graph's lock. The other hooks run on the thread that made the
     * public call, without that lock. No hook may be NULL. */
    weft_extension_ extension = {.self = world,
                                 .submit = wf_world_submit,
                                 .drop_out = wf_world_drop_out,
                                 .get = wf_world_get,
                                 .put = wf_world_put,
                                 .map = wf_world_map,
                                 .unmap = wf_world_unmap,
                                 .release = wf_world_release,
                                 .counter = counter,
                                 .poll = poll,
                                 .describe_call = describe_call,
                                 .describe_wait = describe_wait,
                                 .close = close_world,
                                 .free = free_world};
    bool checks = false;
    weft_status status = wf_find_place(own, &extension, machine);
    if (!world) {
        status = compare_outcomes(own, wf_mpi_no_memory(), &checks);
        (void)MPI_Comm_free(&own);
        return status;
    }
    const weft_status inited = init_world(world, own);
    status = status == WEFT_OK ? inited : status;
    extension.patience = world->engine.ranks > 1 ? PATIENCE : 0;
    if (status == WEFT_OK)
        world->context = wf_services()->open(&extension, options, argc, argv);
    status = world->context      ? create_resources(world)
             : status == WEFT_OK ? WEFT_ERR_INVALID
                                 : status;
    status = compare_outcomes(own, status, &world->checks);
    if (status == WEFT_OK)
        status = compare_outcomes(own, wf_divide_gpus(*machine, world->context), &world->checks);
    status = status == WEFT_OK ? match_clocks(world) : status;
    status = status == WEFT_OK ? watch_for_finalise(world) : status;
    if (status == WEFT_OK) {
        *opened = world->context;
        return WEFT_OK;
    }
    char reason[WF_MAX_INLINE];
    (void)snprintf(reason, sizeof reason, "%s", weft_error());
    wf_progress_stop_thread(&world->engine);
    if (world->context)
        (void)weft_close(world->context);
    else
        free_world(world);
    return wf_mpi_fail(status, "%s", reason);
}

static weft_context *open_world(const char *function, MPI_Comm comm, const char *options, int *argc,
                                char **argv)
{
    if (!wf_services())
        return NULL;
    MPI_Comm own = MPI_COMM_NULL;
    weft_context *context = NULL;
    weft_status status = wf_services()->check_may_block();
    status = status == WEFT_OK ? check_mpi(comm) : status;
    status = status == WEFT_OK ? wf_wire_check(MPI_Comm_dup(comm, &own)) : status;
    if (status == WEFT_OK) {
        (void)MPI_Comm_set_errhandler(own, MPI_ERRORS_RETURN);
        MPI_Comm machine = MPI_COMM_NULL;
        status = open_on(own, &machine, options, argc, argv, &context);
        if (machine != MPI_COMM_NULL)
            (void)MPI_Comm_free(&machine);
    }
    return wf_mpi_prefix_message(function, status) == WEFT_OK ? context
                                                              : wf_services()->no_context();
}

weft_context *weft_mpi_open(MPI_Comm comm, const char *options)
{
    int none = 0;
    return open_world(__func__, comm, options, &none, NULL);
}

weft_context *weft_mpi_open_with_arguments(MPI_Comm comm, const char *options, int *argc,
                                           char **argv)
{
    return open_world(__func__, comm, options, argc, argv);
}
