/* Host access to distributed slices. A get or a map gives every rank the whole slice, through a
 * temporary ordinary buffer. After a put or a writing map, each rank keeps only the part that it
 * owns. */
#include <stdlib.h>
#include <string.h>

#include "mpi/world.h"

/* Starts a host access. It makes the checks that have the same outcome on every rank. */
static weft_status begin(wf_world *world, const char *function, weft_buffer buffer, weft_mode mode,
                         bool is_local, weft_operand_ *operand)
{
    WF_TRY(wf_services()->check_may_block());
    if (mode < WEFT_READ || mode > WEFT_UPDATE)
        return wf_mpi_invalid("the mode is %d, not WEFT_READ, WEFT_WRITE or WEFT_UPDATE",
                              (int)mode);
    WF_TRY(wf_world_enter(world, false));
    weft_status status = wf_services()->describe(buffer, operand);
    if (status == WEFT_OK)
        status = wf_agree_on_access(world, function, operand, mode, is_local);
    (void)pthread_mutex_unlock(&world->lock);
    return status;
}

static weft_status copy(const wf_world *world, weft_buffer to, weft_buffer from)
{
    wf_world_mark_agreed(true);
    const weft_status status = weft_copy(world->queue, to, from).status;
    /* Clear the mark here too, since libweft may refuse the copy before this library sees it. */
    wf_world_mark_agreed(false);
    return status;
}

static weft_buffer temporary_for(const wf_world *world, const weft_operand_ *operand)
{
    return weft_buffer_create(world->context, operand->name, operand->type,
                              wf_box_shape(&operand->slice));
}

static weft_status outdate(wf_world *world, const weft_operand_ *operand)
{
    (void)pthread_mutex_lock(&world->lock);
    const weft_status status =
        wf_directory_invalidate(&wf_distribution_of(operand)->directory, &operand->slice);
    (void)pthread_mutex_unlock(&world->lock);
    return status;
}

/* Calls weft_get on the temporary copy. The program's own call of weft_get will put that name
 * before a failure's message, so the name is removed here. */
static weft_status get_temporary(weft_buffer temporary, void *dense)
{
    static const char prefix[] = "weft_get: ";
    const weft_status status = weft_get(temporary, dense);
    if (status != WEFT_OK && strncmp(weft_error(), prefix, strlen(prefix)) == 0)
        wf_mpi_set_message("%s", weft_error() + strlen(prefix));
    return status;
}

/* Earlier refusals are checked only after the copy is submitted. Ranks may differ in which
 * refusals they have reported, and every rank must still send its part. */
weft_status wf_world_get(void *self, weft_buffer buffer, void *dense)
{
    wf_world *const world = self;
    weft_operand_ operand;
    WF_TRY(begin(world, "weft_get", buffer, WEFT_READ, false, &operand));
    const weft_buffer all = temporary_for(world, &operand);
    weft_status status = copy(world, all, buffer);
    status = status == WEFT_OK ? wf_services()->check_refusals(buffer) : status;
    status = status == WEFT_OK ? get_temporary(all, dense) : status;
    if (all.status == WEFT_OK)
        (void)weft_buffer_release(all);
    return status;
}

weft_status wf_world_put(void *self, weft_buffer buffer, const void *dense)
{
    wf_world *const world = self;
    weft_operand_ operand;
    WF_TRY(begin(world, "weft_put", buffer, WEFT_WRITE, false, &operand));
    WF_TRY(outdate(world, &operand));
    const weft_box own = weft_mpi_block(buffer, world->engine.rank);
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

static weft_status add_mapping(wf_world *world, wf_mpi_mapping mapped)
{
    wf_mpi_mapping *const mapping = malloc(sizeof *mapping);
    if (!mapping) {
        (void)wf_services()->unmap(mapped.mapped);
        return wf_mpi_no_memory();
    }
    (void)pthread_mutex_lock(&world->lock);
    mapped.next = world->mappings;
    *mapping = mapped;
    world->mappings = mapping;
    (void)pthread_mutex_unlock(&world->lock);
    return WEFT_OK;
}

/* For a writing map, the copy back to the distributed buffer is submitted at once. That copy
 * waits for the unmap, and later work waits for the copy. */
weft_status wf_world_map(void *self, weft_buffer buffer, weft_mode mode, weft_view *out)
{
    wf_world *const world = self;
    weft_operand_ operand;
    WF_TRY(begin(world, "weft_map", buffer, mode, false, &operand));
    const weft_buffer all = temporary_for(world, &operand);
    weft_status status = mode & WEFT_READ ? copy(world, all, buffer) : WEFT_OK;
    status = status == WEFT_OK ? wf_services()->check_refusals(buffer) : status;
    status = status == WEFT_OK ? all.status : status;
    status = status == WEFT_OK ? wf_services()->map(all, mode, out) : status;
    status =
        status == WEFT_OK ? add_mapping(world, (wf_mpi_mapping){NULL, buffer, all, true}) : status;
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
    WF_TRY(wf_describe_distributed(buffer, &world, &operand));
    if (!out)
        return wf_mpi_invalid("the pointer for the view is NULL");
    *out = (weft_view){0};
    WF_TRY(begin(world, "weft_mpi_map_block", buffer, mode, mode == WEFT_READ, &operand));
    if (mode & WEFT_WRITE)
        WF_TRY(outdate(world, &operand));
    const weft_buffer own = weft_slice(buffer, weft_mpi_block(buffer, world->engine.rank));
    WF_TRY(wf_services()->map(own, mode, out));
    return add_mapping(world, (wf_mpi_mapping){NULL, buffer, own, false});
}

weft_status weft_mpi_map_block(weft_buffer buffer, weft_mode mode, weft_view *out)
{
    return wf_mpi_prefix_message(__func__, map_block(buffer, mode, out));
}

static bool is_mapping_of(const wf_mpi_mapping *mapping, const weft_operand_ *operand)
{
    weft_operand_ mapped;
    return mapping->slice.index_ == operand->whole.index_ &&
           wf_services()->describe(mapping->slice, &mapped) == WEFT_OK &&
           wf_box_equal(&mapped.slice, &operand->slice);
}

weft_status wf_world_unmap(void *self, weft_buffer buffer)
{
    wf_world *const world = self;
    weft_operand_ operand;
    WF_TRY(wf_services()->describe(buffer, &operand));
    (void)pthread_mutex_lock(&world->lock);
    wf_mpi_mapping **link = &world->mappings;
    while (*link && !is_mapping_of(*link, &operand))
        link = &(*link)->next;
    wf_mpi_mapping *const mapping = *link;
    if (mapping)
        *link = mapping->next;
    (void)pthread_mutex_unlock(&world->lock);
    if (!mapping)
        return wf_mpi_invalid("%s of buffer '%s' is not mapped",
                              wf_box_describe(&operand.slice).text, operand.name);
    const weft_status status = wf_services()->unmap(mapping->mapped);
    if (mapping->is_copy)
        (void)weft_buffer_release(mapping->mapped);
    free(mapping);
    return status;
}
