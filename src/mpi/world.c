/* Opening and closing a context on all ranks. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mpi/machine.h"

static const char *counter(void *self, size_t nth, int64_t *value)
{
    static const char *const names[] = {[WF_BYTES_SENT] = "bytes_sent",
                                        [WF_BYTES_RECEIVED] = "bytes_received",
                                        [WF_MESSAGES_SENT] = "messages_sent"};
    wf_world *const world = self;
    if (nth >= WF_COUNT(names))
        return NULL;
    *value = atomic_load(&world->post.tallies[nth]);
    return names[nth];
}

static void poll(void *self)
{
    wf_post_nudge(&((wf_world *)self)->post);
}

/* MPI_Finalize calls this first of all, and so does the close, by deleting the attribute. */
static int on_finalise(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)comm;
    (void)key;
    (void)extra;
    wf_world *const world = value;
    if (world->is_open)
        wf_post_abandon(&world->post);
    return MPI_SUCCESS;
}

static weft_status close_world(void *self)
{
    wf_world *const world = self;
    if (!world->is_open)
        return WEFT_OK;
    (void)weft_wait(world->queue); /* gets and maps have reported its failures */
    if (world->post.is_finalised)
        return wf_post_close(&world->post);
    world->is_open = false;
    (void)MPI_Comm_delete_attr(MPI_COMM_SELF, world->finaliser);
    (void)MPI_Comm_free_keyval(&world->finaliser);
    char reason[WF_MOST_ENCLOSED];
    const weft_status agreed = wf_agree_to_close(world);
    (void)snprintf(reason, sizeof reason, "%s", weft_error());
    const weft_status closed = wf_post_close(&world->post);
    return agreed == WEFT_OK ? closed : wf_mpi_fail(agreed, "%s", reason);
}

static void free_world(void *self)
{
    wf_world *const world = self;
    wf_post_free(&world->post);
    wf_itinerary_free(&world->plan);
    while (world->spreads)
        wf_spread_free(world->spreads);
    for (wf_showing *showing; (showing = world->showings); free(showing))
        world->showings = showing->next;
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
    WF_TRY(wf_post_init(&world->post, own));
    world->plan.rank = world->post.rank;
    world->plan.ranks = world->post.ranks;
    return wf_find_gpu_support(world);
}

static weft_status furnish(wf_world *world)
{
    world->queue = weft_queue_create(world->context, "cpu", 0);
    if (!world->queue)
        return WEFT_ERR_NO_MEMORY;
    world->token = weft_token_create(world->context, "the ranks");
    WF_TRY(world->token.status);
    wf_services()->distribute(world->token, world);
    world->checks = strcmp(weft_option(world->context, "check"), "1") == 0;
    world->post.is_traced = strcmp(weft_option(world->context, "trace"), "off") != 0;
    return wf_post_open(&world->post, world->context);
}

/* Every rank learns the failure of the first that has one. If any checks, all compare calls. */
static weft_status compare_outcomes(MPI_Comm comm, weft_status status, bool *checks)
{
    int rank = 0;
    (void)MPI_Comm_rank(comm, &rank);
    int least[] = {status == WEFT_OK ? INT32_MAX : rank, !*checks};
    WF_TRY(wf_wire_check(MPI_Allreduce(MPI_IN_PLACE, least, 2, MPI_INT, MPI_MIN, comm)));
    *checks = !least[1];
    if (least[0] == INT32_MAX)
        return WEFT_OK;
    char reason[WF_MOST_ENCLOSED];
    (void)snprintf(reason, sizeof reason, "%s", weft_error());
    WF_TRY(wf_wire_check(MPI_Bcast(reason, sizeof reason, MPI_CHAR, least[0], comm)));
    return status != WEFT_OK ? status : wf_mpi_invalid("on rank %d, %s", least[0], reason);
}

/* The ranks have just left a collective, so they leave this one close together. */
static weft_status match_clocks(const wf_world *world)
{
    WF_TRY(wf_wire_check(MPI_Barrier(world->post.comm)));
    return weft_trace_set_rank(world->context, world->post.rank, world->post.ranks);
}

static weft_status watch_for_finalise(wf_world *world)
{
    WF_TRY(wf_wire_check(
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalise, &world->finaliser, NULL)));
    WF_TRY(wf_wire_check(MPI_Comm_set_attr(MPI_COMM_SELF, world->finaliser, world)));
    world->is_open = true;
    return WEFT_OK;
}

/* Takes the communicator over. Once there is a context, that owns the world. */
static weft_status open_on(MPI_Comm own, const char *options, int *argc, char **argv,
                           weft_context **opened)
{
    wf_world *const world = calloc(1, sizeof *world);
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
                                 .close = close_world,
                                 .free = free_world};
    bool checks = false;
    weft_status status = wf_find_place(own, &extension);
    if (!world) {
        status = compare_outcomes(own, wf_mpi_no_memory(), &checks);
        (void)MPI_Comm_free(&own);
        return status;
    }
    const weft_status inited = init_world(world, own);
    status = status == WEFT_OK ? inited : status;
    if (status == WEFT_OK)
        world->context = wf_services()->open(&extension, options, argc, argv);
    status = world->context ? furnish(world) : status == WEFT_OK ? WEFT_ERR_INVALID : status;
    status = compare_outcomes(own, status, &world->checks);
    status = status == WEFT_OK ? match_clocks(world) : status;
    status = status == WEFT_OK ? watch_for_finalise(world) : status;
    if (status == WEFT_OK) {
        *opened = world->context;
        return WEFT_OK;
    }
    char reason[WF_MOST_ENCLOSED];
    (void)snprintf(reason, sizeof reason, "%s", weft_error());
    wf_post_stop_thread(&world->post);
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
        status = open_on(own, options, argc, argv, &context);
    }
    return wf_mpi_blame(function, status) == WEFT_OK ? context : wf_services()->no_context();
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
