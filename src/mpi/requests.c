/* The submissions of <weft/mpi.h>. Each is submitted as a task that names the world's token. So
 * it has a policy, and can be recorded and refused, like any other task. Since the token is
 * distributed, libweft hands the task to submit.c instead of running it. */
#include <stdio.h>

#include "mpi/world.h"

static const weft_task tasks[] = {
    [WF_SEND] = {.name = "weft_mpi_send", .cpu = wf_request_body},
    [WF_RECEIVE] = {.name = "weft_mpi_receive", .cpu = wf_request_body},
    [WF_BROADCAST] = {.name = "weft_mpi_broadcast", .cpu = wf_request_body},
    [WF_ALL_REDUCE] = {.name = "weft_mpi_all_reduce", .cpu = wf_request_body},
    [WF_GATHER] = {.name = "weft_mpi_gather", .cpu = wf_request_body},
    [WF_SCATTER] = {.name = "weft_mpi_scatter", .cpu = wf_request_body}};

typedef struct {
    wf_request request;
    wf_world *world;
    size_t count;
    weft_access accesses[3];
} message_task;

/* If `status` is a failure, the task names a failed token. That makes libweft refuse the task
 * with the thread's error message. */
static weft_event submit(weft_queue *queue, message_task *task, weft_status status)
{
    const weft_services_ *const services = wf_services();
    if (!services)
        return (weft_event){.status = WEFT_ERR_INVALID};
    task->accesses[task->count++] =
        weft_read(status == WEFT_OK ? task->world->token : services->no_buffer(NULL, status));
    return weft_submit_list(queue, &tasks[task->request.kind], &task->request, sizeof task->request,
                            task->accesses, task->count);
}

static weft_status find_world(weft_queue *queue, message_task *task, const char *role)
{
    void *self = NULL;
    if (!wf_services())
        return WEFT_ERR_INVALID;
    WF_TRY(wf_services()->self_of_queue(queue, &self));
    task->world = self;
    const int32_t ranks = task->world->engine.ranks;
    if (task->request.peer < 0 || task->request.peer >= ranks)
        return wf_mpi_invalid("the %s is %d, and the ranks are 0 to %d", role, task->request.peer,
                              ranks - 1);
    return WEFT_OK;
}

static weft_status describe_ordinary(const message_task *task, weft_buffer buffer,
                                     weft_operand_ *operand)
{
    void *self = NULL;
    WF_TRY(wf_services()->self_of_buffer(buffer, &self));
    if (self != task->world)
        return wf_mpi_invalid("the buffer belongs to another context");
    WF_TRY(wf_services()->describe(buffer, operand));
    return operand->distributed
               ? wf_mpi_invalid("buffer '%s' is distributed, where an ordinary one is needed",
                                operand->name)
               : WEFT_OK;
}

static weft_status check_message(weft_queue *queue, message_task *task, const char *role)
{
    weft_operand_ operand;
    WF_TRY(find_world(queue, task, role));
    if (task->request.tag < 0)
        return wf_mpi_invalid("the tag is %d, and must not be negative", task->request.tag);
    return describe_ordinary(task, task->accesses[0].buffer, &operand);
}

weft_event weft_mpi_send(weft_queue *queue, weft_buffer buffer, int32_t to, int32_t tag)
{
    message_task task = {{.kind = WF_SEND, .peer = to, .tag = tag}, NULL, 1, {weft_read(buffer)}};
    return submit(queue, &task, check_message(queue, &task, "receiver"));
}

weft_event weft_mpi_receive(weft_queue *queue, weft_buffer buffer, int32_t from, int32_t tag)
{
    message_task task = {
        {.kind = WF_RECEIVE, .peer = from, .tag = tag}, NULL, 1, {weft_write(buffer)}};
    return submit(queue, &task, check_message(queue, &task, "sender"));
}

weft_event weft_mpi_broadcast(weft_queue *queue, weft_buffer buffer, int32_t root)
{
    message_task task = {{.kind = WF_BROADCAST, .peer = root}, NULL, 1, {weft_write(buffer)}};
    const weft_status status = check_message(queue, &task, "root");
    if (task.world && task.world->engine.rank == root)
        task.accesses[0].mode = WEFT_READ;
    return submit(queue, &task, status);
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

static weft_status check_all_reduce(weft_queue *queue, message_task *task)
{
    weft_operand_ from;
    weft_operand_ to;
    WF_TRY(find_world(queue, task, "root"));
    WF_TRY(describe_ordinary(task, task->accesses[0].buffer, &from));
    WF_TRY(describe_ordinary(task, task->accesses[1].buffer, &to));
    WF_TRY(check_alike(&to, &from));
    if ((uint32_t)task->request.how > WEFT_MAXIMUM)
        return wf_mpi_invalid("%d is no weft_operator", (int)task->request.how);
    if (!wf_combiner_of(&from.type))
        return wf_mpi_invalid("buffer '%s' holds %s, which is not float, double or a 32- or 64-bit "
                              "integer",
                              from.name, from.type.name);
    if (to.whole.index_ != from.whole.index_ || !wf_box_overlaps(&to.slice, &from.slice))
        return WEFT_OK;
    if (!wf_box_equal(&to.slice, &from.slice))
        return wf_mpi_invalid("%s and %s of buffer '%s' overlap", wf_box_describe(&to.slice).text,
                              wf_box_describe(&from.slice).text, to.name);
    task->accesses[0].mode = WEFT_UPDATE;
    task->count = 1;
    return WEFT_OK;
}

weft_event weft_mpi_all_reduce(weft_queue *queue, weft_buffer to, weft_buffer from,
                               weft_operator how)
{
    message_task task = {
        {.kind = WF_ALL_REDUCE, .how = how}, NULL, 2, {weft_read(from), weft_write(to)}};
    return submit(queue, &task, check_all_reduce(queue, &task));
}

/* The other ranks cannot know that the root's slice is invalid. So the root still takes part,
 * and sends the error. */
static weft_status check_rooted(weft_queue *queue, message_task *task, weft_access ordinary)
{
    weft_operand_ distributed;
    weft_operand_ whole;
    wf_world *world = NULL;
    wf_request *const request = &task->request;
    WF_TRY(find_world(queue, task, "root"));
    WF_TRY(wf_describe_distributed(task->accesses[0].buffer, &world, &distributed));
    if (task->world->engine.rank != request->peer)
        return WEFT_OK;
    request->status = describe_ordinary(task, ordinary.buffer, &whole);
    request->status =
        request->status == WEFT_OK ? check_alike(&whole, &distributed) : request->status;
    if (request->status == WEFT_OK)
        task->accesses[task->count++] = ordinary;
    else
        (void)snprintf(request->root_error, sizeof request->root_error,
                       "%s has a bad slice at the root: %s", tasks[request->kind].name,
                       weft_error());
    return WEFT_OK;
}

weft_event weft_mpi_gather(weft_queue *queue, weft_buffer to, weft_buffer from, int32_t root)
{
    message_task task = {{.kind = WF_GATHER, .peer = root}, NULL, 1, {weft_read(from)}};
    return submit(queue, &task, check_rooted(queue, &task, weft_write(to)));
}

weft_event weft_mpi_scatter(weft_queue *queue, weft_buffer to, weft_buffer from, int32_t root)
{
    message_task task = {{.kind = WF_SCATTER, .peer = root}, NULL, 1, {weft_write(to)}};
    return submit(queue, &task, check_rooted(queue, &task, weft_read(from)));
}
