/* Creating, querying and releasing distributed buffers. */
#include <stdlib.h>

#include "mpi/world.h"

void wf_distribution_free(wf_distribution *distribution)
{
    *distribution->link = distribution->next;
    if (distribution->next)
        distribution->next->link = distribution->link;
    wf_directory_free(&distribution->directory);
    free(distribution);
}

static weft_status distribute(wf_world *world, weft_buffer buffer, const wf_grid *grid)
{
    wf_distribution *const distribution = calloc(1, sizeof *distribution);
    if (!distribution)
        return wf_mpi_no_memory();
    distribution->grid = *grid;
    distribution->number = world->creations;
    distribution->block = wf_grid_block_of(grid, world->engine.rank);
    wf_local_storage_init(&distribution->storage, grid, &distribution->block);
    distribution->next = world->distributions;
    distribution->link = &world->distributions;
    if (distribution->next)
        distribution->next->link = &distribution->next;
    world->distributions = distribution;
    if (world->engine.ranks > 1) /* This cannot fail, since the buffer has no memory yet. */
        (void)wf_services()->confine(buffer, &distribution->storage.near,
                                     distribution->storage.pitch);
    wf_services()->distribute(buffer, distribution);
    return WEFT_OK;
}

/* The caller holds the world's lock. */
static weft_status agree_and_distribute(wf_world *world, weft_buffer buffer, const weft_box *shape,
                                        const int32_t *wanted)
{
    weft_operand_ made;
    wf_grid grid;
    weft_status status = wf_services()->describe(buffer, &made);
    if (status == WEFT_OK)
        status = wf_grid_make(shape, wanted, world->engine.ranks, &grid);
    if (status != WEFT_OK)
        return wf_agree_on_refusal(world, "weft_mpi_buffer_create", status);
    weft_box places = {.rank = grid.dims};
    for (int32_t d = 0; d < grid.dims; d++)
        places.dim[d].hi = grid.count[d];
    WF_TRY(wf_agree_on_creation(world, &made, &places));
    world->creations++;
    return distribute(world, buffer, &grid);
}

static weft_status create(weft_context *context, const char *name, weft_type type,
                          const weft_box *shape, const int32_t *grid, weft_buffer *buffer)
{
    void *self = NULL;
    WF_TRY(wf_services()->self_of_context(context, &self));
    wf_world *const world = self;
    WF_TRY(wf_world_enter(world, wf_services()->check_may_block() != WEFT_OK));
    *buffer = weft_buffer_create(context, name, type, *shape);
    const weft_status status = agree_and_distribute(world, *buffer, shape, grid);
    (void)pthread_mutex_unlock(&world->lock);
    if (status != WEFT_OK && buffer->status == WEFT_OK)
        (void)weft_buffer_release(*buffer);
    return status;
}

weft_buffer weft_mpi_buffer_create(weft_context *context, const char *name, weft_type type,
                                   weft_box shape, const int32_t *grid)
{
    weft_buffer buffer = {.status = WEFT_ERR_INVALID};
    if (!wf_services())
        return buffer;
    const weft_status status =
        wf_mpi_prefix_message(__func__, create(context, name, type, &shape, grid, &buffer));
    return status == WEFT_OK ? buffer : wf_services()->no_buffer(context, status);
}

/* The caller holds the world's lock. */
static weft_status release(const wf_world *world, weft_buffer buffer)
{
    weft_operand_ operand;
    WF_TRY(wf_services()->describe(buffer, &operand));
    for (const wf_mpi_mapping *mapping = world->mappings; mapping; mapping = mapping->next)
        if (mapping->slice.index_ == buffer.index_)
            return wf_mpi_invalid("buffer '%s' is mapped: unmap it first", operand.name);
    WF_TRY(wf_services()->release(buffer));
    wf_distribution_free(wf_distribution_of(&operand));
    return WEFT_OK;
}

weft_status wf_world_release(void *self, weft_buffer buffer)
{
    wf_world *const world = self;
    (void)pthread_mutex_lock(&world->lock);
    const weft_status status = release(world, buffer);
    (void)pthread_mutex_unlock(&world->lock);
    return status;
}

weft_status wf_describe_distributed(weft_buffer buffer, wf_world **world, weft_operand_ *operand)
{
    void *self = NULL;
    if (!wf_services())
        return WEFT_ERR_INVALID;
    WF_TRY(wf_services()->self_of_buffer(buffer, &self));
    *world = self;
    WF_TRY(wf_services()->describe(buffer, operand));
    return operand->distributed ? WEFT_OK
                                : wf_mpi_invalid("buffer '%s' is not distributed", operand->name);
}

static weft_status find_block(weft_buffer buffer, int32_t rank, weft_box *block)
{
    wf_world *world = NULL;
    weft_operand_ operand;
    WF_TRY(wf_describe_distributed(buffer, &world, &operand));
    if (rank < 0 || rank >= world->engine.ranks)
        return wf_mpi_invalid("the rank is %d, and the ranks are 0 to %d", rank,
                              world->engine.ranks - 1);
    *block = wf_box_shifted(wf_grid_block_of(&wf_distribution_of(&operand)->grid, rank),
                            &operand.slice, -1);
    for (int32_t d = 0; d < block->rank; d++) {
        block->dim[d].lo = wf_clamp(block->dim[d].lo, 0, wf_box_extent(&operand.slice, d));
        block->dim[d].hi = wf_clamp(block->dim[d].hi, 0, wf_box_extent(&operand.slice, d));
    }
    return WEFT_OK;
}

weft_box weft_mpi_block(weft_buffer buffer, int32_t rank)
{
    weft_box block = {0};
    (void)wf_mpi_prefix_message(__func__, find_block(buffer, rank, &block));
    return block;
}
