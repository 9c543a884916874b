/* The submissions of <weft/mpi.h>. Each is a task that names the world's token, so it has a policy,
 * can be recorded and is refused like any other, and then comes to submit.c in place of running. */
#include <stdio.h>

#include "mpi/world.h"

static const weft_task tasks[] = {
    [WF_SEND] = {"weft_mpi_send", wf_request_body, NULL, NULL},
    [WF_RECEIVE] = {"weft_mpi_receive", wf_request_body, NULL, NULL},
    [WF_BROADCAST] = {"weft_mpi_broadcast", wf_request_body, NULL, NULL},
    [WF_ALL_REDUCE] = {"weft_mpi_all_reduce", wf_request_body, NULL, NULL},
    [WF_GATHER] = {"weft_mpi_gather", wf_request_body, NULL, NULL},
    [WF_SCATTER] = {"weft_mpi_scatter", wf_request_body, NULL, NULL}};

typedef struct {
    wf_request request;
    wf_world *world;
    size_t count;
    weft_access accesses[3];
} order;

/* A failed token is what makes libweft refuse it, with the thread's message. */
static weft_event submit(weft_queue *queue, order *placed, weft_status status)
{
    const weft_services_ *const services = wf_services();
    if (!services)
        return (weft_event){.status = WEFT_ERR_INVALID};
    placed->accesses[placed->count++] =
        weft_read(status == WEFT_OK ? placed->world->token : services->no_buffer(NULL, status));
    return weft_submit_list(queue, &tasks[placed->request.verb], &placed->request,
                            sizeof placed->request, placed->accesses, placed->count);
}

static weft_status find_world(weft_queue *queue, order *placed, const char *role)
{
    void *self = NULL;
    if (!wf_services())
        return WEFT_ERR_INVALID;
    WF_TRY(wf_services()->self_of_queue(queue, &self));
    placed->world = self;
    const int32_t ranks = placed->world->post.ranks;
    if (placed->request.peer < 0 || placed->request.peer >= ranks)
        return wf_mpi_invalid("the %s is %d, and the ranks are 0 to %d", role, placed->request.peer,
                              ranks - 1);
    return WEFT_OK;
}

static weft_status describe_ordinary(const order *placed, weft_buffer buffer,
                                     weft_operand_ *operand)
{
    void *self = NULL;
    WF_TRY(wf_services()->self_of_buffer(buffer, &self));
    if (self != placed->world)
        return wf_mpi_invalid("the buffer belongs to another context");
    WF_TRY(wf_services()->describe(buffer, operand));
    return operand->distributed
               ? wf_mpi_invalid("buffer '%s' is distributed, where an ordinary one is needed",
                                operand->name)
               : WEFT_OK;
}

static weft_status check_message(weft_queue *queue, order *placed, const char *role)
{
    weft_operand_ operand;
    WF_TRY(find_world(queue, placed, role));
    if (placed->request.tag < 0)
        return wf_mpi_invalid("the tag is %d, and must not be negative", placed->request.tag);
    return describe_ordinary(placed, placed->accesses[0].buffer, &operand);
}

weft_event weft_mpi_send(weft_queue *queue, weft_buffer buffer, int32_t to, int32_t tag)
{
    order placed = {{.verb = WF_SEND, .peer = to, .tag = tag}, NULL, 1, {weft_read(buffer)}};
    return submit(queue, &placed, check_message(queue, &placed, "receiver"));
}

weft_event weft_mpi_receive(weft_queue *queue, weft_buffer buffer, int32_t from, int32_t tag)
{
    order placed = {{.verb = WF_RECEIVE, .peer = from, .tag = tag}, NULL, 1, {weft_write(buffer)}};
    return submit(queue, &placed, check_message(queue, &placed, "sender"));
}

weft_event weft_mpi_broadcast(weft_queue *queue, weft_buffer buffer, int32_t root)
{
    order placed = {{.verb = WF_BROADCAST, .peer = root}, NULL, 1, {weft_write(buffer)}};
    const weft_status status = check_message(queue, &placed, "root");
    if (placed.world && placed.world->post.rank == root)
        placed.accesses[0].mode = WEFT_READ;
    return submit(queue, &placed, status);
}

static weft_status check_alike(const weft_operand_ *a, const weft_operand_ *b)
{
    const weft_box shapes[] = {wf_box_shape(&a->slice), wf_box_shape(&b->slice)};
    if (a->is_token || b->is_token)
        return wf_mpi_invalid("'%s' is a token, which holds no data", (a->is_token ? a : b)->name);
    if (a->type.size != b->type.size || a->type.alignment != b->type.alignment ||
        a->type.kind_ != b->type.kind_)
        return wf_mpi_invalid("buffer '%s' holds %s, but buffer '%s' holds %s", a->name,
                              a->type.name, b->name, b->type.name);
    if (shapes[0].rank != shapes[1].rank || !wf_box_equal(&shapes[0], &shapes[1]))
        return wf_mpi_invalid("%s of buffer '%s' and %s of buffer '%s' differ in shape",
                              wf_box_describe(&a->slice).text, a->name,
                              wf_box_describe(&b->slice).text, b->name);
    return WEFT_OK;
}

static weft_status check_all_reduce(weft_queue *queue, order *placed)
{
    weft_operand_ from;
    weft_operand_ to;
    WF_TRY(find_world(queue, placed, "root"));
    WF_TRY(describe_ordinary(placed, placed->accesses[0].buffer, &from));
    WF_TRY(describe_ordinary(placed, placed->accesses[1].buffer, &to));
    WF_TRY(check_alike(&to, &from));
    if ((uint32_t)placed->request.how > WEFT_MAXIMUM)
        return wf_mpi_invalid("%d is no weft_operator", (int)placed->request.how);
    if (!wf_combiner_of(&from.type))
        return wf_mpi_invalid("buffer '%s' holds %s, which is not float, double or a 32- or 64-bit "
                              "integer",
                              from.name, from.type.name);
    if (to.whole.index_ != from.whole.index_ || !wf_box_overlaps(&to.slice, &from.slice))
        return WEFT_OK;
    if (!wf_box_equal(&to.slice, &from.slice))
        return wf_mpi_invalid("%s and %s of buffer '%s' overlap", wf_box_describe(&to.slice).text,
                              wf_box_describe(&from.slice).text, to.name);
    placed->accesses[0].mode = WEFT_UPDATE;
    placed->count = 1;
    return WEFT_OK;
}

weft_event weft_mpi_all_reduce(weft_queue *queue, weft_buffer to, weft_buffer from,
                               weft_operator how)
{
    order placed = {
        {.verb = WF_ALL_REDUCE, .how = how}, NULL, 2, {weft_read(from), weft_write(to)}};
    return submit(queue, &placed, check_all_reduce(queue, &placed));
}

/* The other ranks cannot know that the root's slice is bad, so it takes part all the same. */
static weft_status check_rooted(weft_queue *queue, order *placed, weft_access ordinary)
{
    weft_operand_ spread;
    weft_operand_ whole;
    wf_world *world = NULL;
    wf_request *const request = &placed->request;
    WF_TRY(find_world(queue, placed, "root"));
    WF_TRY(wf_describe_spread(placed->accesses[0].buffer, &world, &spread));
    if (placed->world->post.rank != request->peer)
        return WEFT_OK;
    request->status = describe_ordinary(placed, ordinary.buffer, &whole);
    request->status = request->status == WEFT_OK ? check_alike(&whole, &spread) : request->status;
    if (request->status == WEFT_OK)
        placed->accesses[placed->count++] = ordinary;
    else
        (void)snprintf(request->complaint, sizeof request->complaint,
                       "%s has a bad slice at the root: %s", tasks[request->verb].name,
                       weft_error());
    return WEFT_OK;
}

weft_event weft_mpi_gather(weft_queue *queue, weft_buffer to, weft_buffer from, int32_t root)
{
    order placed = {{.verb = WF_GATHER, .peer = root}, NULL, 1, {weft_read(from)}};
    return submit(queue, &placed, check_rooted(queue, &placed, weft_write(to)));
}

weft_event weft_mpi_scatter(weft_queue *queue, weft_buffer to, weft_buffer from, int32_t root)
{
    order placed = {{.verb = WF_SCATTER, .peer = root}, NULL, 1, {weft_write(to)}};
    return submit(queue, &placed, check_rooted(queue, &placed, weft_read(from)));
}
