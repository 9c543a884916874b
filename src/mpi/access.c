/* Host access to distributed slices. A get or a map shows every rank all of the slice, by way of an
 * ordinary buffer; of what is put or written there, each rank keeps its own part. */
#include <stdlib.h>

#include "mpi/world.h"

/* The start of each: all that can be refused on every rank alike. */
static weft_status begin(wf_world *world, const char *function, weft_buffer buffer, weft_mode mode,
                         weft_operand_ *operand)
{
    WF_TRY(wf_services()->check_may_block());
    if (mode < WEFT_READ || mode > WEFT_UPDATE)
        return wf_mpi_invalid("the mode is %d, not WEFT_READ, WEFT_WRITE or WEFT_UPDATE",
                              (int)mode);
    WF_TRY(wf_world_enter(world, false));
    weft_status status = wf_services()->describe(buffer, operand);
    if (status == WEFT_OK)
        status = wf_agree_on_access(world, function, operand, mode);
    (void)pthread_mutex_unlock(&world->lock);
    return status;
}

static weft_status copy(const wf_world *world, weft_buffer to, weft_buffer from)
{
    wf_world_vouch();
    return weft_copy(world->queue, to, from).status;
}

static weft_buffer stand_in_for(const wf_world *world, const weft_operand_ *operand)
{
    return weft_buffer_create(world->context, operand->name, operand->type,
                              wf_box_shape(&operand->slice));
}

static weft_status outdate(wf_world *world, const weft_operand_ *operand)
{
    (void)pthread_mutex_lock(&world->lock);
    const weft_status status = wf_ledger_outdate(&wf_spread_of(operand)->ledger, &operand->slice);
    (void)pthread_mutex_unlock(&world->lock);
    return status;
}

/* Refusals count only afterwards: ranks may differ in what they have reported, and all must send.
 */
weft_status wf_world_get(void *self, weft_buffer buffer, void *dense)
{
    wf_world *const world = self;
    weft_operand_ operand;
    WF_TRY(begin(world, "weft_get", buffer, WEFT_READ, &operand));
    const weft_buffer all = stand_in_for(world, &operand);
    weft_status status = copy(world, all, buffer);
    status = status == WEFT_OK ? wf_services()->check_refusals(buffer) : status;
    status = status == WEFT_OK ? weft_get(all, dense) : status;
    if (all.status == WEFT_OK)
        (void)weft_buffer_release(all);
    return status;
}

weft_status wf_world_put(void *self, weft_buffer buffer, const void *dense)
{
    wf_world *const world = self;
    weft_operand_ operand;
    WF_TRY(begin(world, "weft_put", buffer, WEFT_WRITE, &operand));
    WF_TRY(outdate(world, &operand));
    const weft_box own = weft_mpi_block(buffer, world->post.rank);
    if (!dense && !wf_box_empty(&operand.slice))
        return wf_mpi_invalid("the pointer to the dense memory is NULL");
    if (wf_box_empty(&own))
        return WEFT_OK;
    weft_view given = {.rank = own.rank};
    for (int32_t d = 0; d < own.rank; d++)
        given.extent[d] = wf_box_extent(&operand.slice, d);
    given = wf_view_like(&given, (void *)(uintptr_t)dense);
    for (int32_t d = 0; d < own.rank; d++)
        given.ptr =
            (char *)given.ptr + own.dim[d].lo * given.stride[d] * (int64_t)operand.type.size;
    return wf_services()->put(weft_slice(buffer, own), given.ptr, given.stride);
}

static weft_status note_showing(wf_world *world, wf_showing shown)
{
    wf_showing *const showing = malloc(sizeof *showing);
    if (!showing) {
        (void)wf_services()->unmap(shown.shown);
        return wf_mpi_no_memory();
    }
    (void)pthread_mutex_lock(&world->lock);
    shown.next = world->showings;
    *showing = shown;
    world->showings = showing;
    (void)pthread_mutex_unlock(&world->lock);
    return WEFT_OK;
}

/* The copy back is submitted at once. It waits for the unmap, and later work waits for it. */
weft_status wf_world_map(void *self, weft_buffer buffer, weft_mode mode, weft_view *out)
{
    wf_world *const world = self;
    weft_operand_ operand;
    WF_TRY(begin(world, "weft_map", buffer, mode, &operand));
    const weft_buffer all = stand_in_for(world, &operand);
    weft_status status = mode & WEFT_READ ? copy(world, all, buffer) : WEFT_OK;
    status = status == WEFT_OK ? wf_services()->check_refusals(buffer) : status;
    status = status == WEFT_OK ? all.status : status;
    status = status == WEFT_OK ? wf_services()->map(all, mode, out) : status;
    status =
        status == WEFT_OK ? note_showing(world, (wf_showing){NULL, buffer, all, true}) : status;
    if (mode & WEFT_WRITE)
        (void)(status == WEFT_OK ? copy(world, buffer, all) : outdate(world, &operand));
    if (status != WEFT_OK && all.status == WEFT_OK)
        (void)weft_buffer_release(all);
    return status;
}

static weft_status map_block(weft_buffer buffer, weft_mode mode, weft_view *out)
{
    wf_world *world = NULL;
    weft_operand_ operand;
    WF_TRY(wf_describe_spread(buffer, &world, &operand));
    if (!out)
        return wf_mpi_invalid("the pointer for the view is NULL");
    *out = (weft_view){0};
    WF_TRY(begin(world, "weft_mpi_map_block", buffer, mode, &operand));
    if (mode & WEFT_WRITE)
        WF_TRY(outdate(world, &operand));
    const weft_buffer own = weft_slice(buffer, weft_mpi_block(buffer, world->post.rank));
    WF_TRY(wf_services()->map(own, mode, out));
    return note_showing(world, (wf_showing){NULL, buffer, own, false});
}

weft_status weft_mpi_map_block(weft_buffer buffer, weft_mode mode, weft_view *out)
{
    return wf_mpi_blame(__func__, map_block(buffer, mode, out));
}

static bool shows(const wf_showing *showing, const weft_operand_ *operand)
{
    weft_operand_ shown;
    return showing->slice.index_ == operand->whole.index_ &&
           wf_services()->describe(showing->slice, &shown) == WEFT_OK &&
           wf_box_equal(&shown.slice, &operand->slice);
}

weft_status wf_world_unmap(void *self, weft_buffer buffer)
{
    wf_world *const world = self;
    weft_operand_ operand;
    WF_TRY(wf_services()->describe(buffer, &operand));
    (void)pthread_mutex_lock(&world->lock);
    wf_showing **link = &world->showings;
    while (*link && !shows(*link, &operand))
        link = &(*link)->next;
    wf_showing *const showing = *link;
    if (showing)
        *link = showing->next;
    (void)pthread_mutex_unlock(&world->lock);
    if (!showing)
        return wf_mpi_invalid("%s of buffer '%s' is not mapped",
                              wf_box_describe(&operand.slice).text, operand.name);
    const weft_status status = wf_services()->unmap(showing->shown);
    if (showing->is_copy)
        (void)weft_buffer_release(showing->shown);
    free(showing);
    return status;
}
