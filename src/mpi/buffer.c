/* The life of a distributed buffer. */
#include <stdlib.h>

#include "mpi/world.h"

void wf_spread_free(wf_spread *spread)
{
    *spread->link = spread->next;
    if (spread->next)
        spread->next->link = spread->link;
    wf_ledger_free(&spread->ledger);
    free(spread);
}

static weft_status distribute(wf_world *world, weft_buffer buffer, const wf_grid *grid)
{
    wf_spread *const spread = calloc(1, sizeof *spread);
    if (!spread)
        return wf_mpi_no_memory();
    spread->grid = *grid;
    spread->number = world->creations;
    spread->block = wf_grid_block_of(grid, world->post.rank);
    wf_holding_start(&spread->holding, grid, &spread->block);
    spread->next = world->spreads;
    spread->link = &world->spreads;
    if (spread->next)
        spread->next->link = &spread->next;
    world->spreads = spread;
    if (world->post.ranks > 1) /* this cannot fail, as it has no memory yet */
        (void)wf_services()->confine(buffer, &spread->holding.near, spread->holding.pitch);
    wf_services()->distribute(buffer, spread);
    return WEFT_OK;
}

/* Under the world's lock. */
static weft_status spread_out(wf_world *world, weft_buffer buffer, const weft_box *shape,
                              const int32_t *wanted)
{
    weft_operand_ made;
    wf_grid grid;
    weft_status status = wf_services()->describe(buffer, &made);
    if (status == WEFT_OK)
        status = wf_grid_make(shape, wanted, world->post.ranks, &grid);
    if (status != WEFT_OK) {
        WF_TRY(wf_agree(world, "a weft_mpi_buffer_create that is refused: %s", weft_error()));
        return status;
    }
    weft_box places = {.rank = grid.dims};
    for (int32_t d = 0; d < grid.dims; d++)
        places.dim[d].hi = grid.count[d];
    WF_TRY(wf_agree(world, "weft_mpi_buffer_create of '%s', %s of %s on the grid %s", made.name,
                    wf_box_describe(shape).text, made.type.name, wf_box_describe(&places).text));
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
    const weft_status status = spread_out(world, *buffer, shape, grid);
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
        wf_mpi_blame(__func__, create(context, name, type, &shape, grid, &buffer));
    return status == WEFT_OK ? buffer : wf_services()->no_buffer(context, status);
}

/* Under the world's lock. */
static weft_status release(const wf_world *world, weft_buffer buffer)
{
    weft_operand_ operand;
    WF_TRY(wf_services()->describe(buffer, &operand));
    for (const wf_showing *showing = world->showings; showing; showing = showing->next)
        if (showing->slice.index_ == buffer.index_)
            return wf_mpi_invalid("buffer '%s' is mapped: unmap it first", operand.name);
    WF_TRY(wf_services()->release(buffer));
    wf_spread_free(wf_spread_of(&operand));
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

weft_status wf_describe_spread(weft_buffer buffer, wf_world **world, weft_operand_ *operand)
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
    WF_TRY(wf_describe_spread(buffer, &world, &operand));
    if (rank < 0 || rank >= world->post.ranks)
        return wf_mpi_invalid("the rank is %d, and the ranks are 0 to %d", rank,
                              world->post.ranks - 1);
    *block =
        wf_box_shifted(wf_grid_block_of(&wf_spread_of(&operand)->grid, rank), &operand.slice, -1);
    for (int32_t d = 0; d < block->rank; d++) {
        block->dim[d].lo = wf_clamp(block->dim[d].lo, 0, wf_box_extent(&operand.slice, d));
        block->dim[d].hi = wf_clamp(block->dim[d].hi, 0, wf_box_extent(&operand.slice, d));
    }
    return WEFT_OK;
}

weft_box weft_mpi_block(weft_buffer buffer, int32_t rank)
{
    weft_box block = {0};
    (void)wf_mpi_blame(__func__, find_block(buffer, rank, &block));
    return block;
}
