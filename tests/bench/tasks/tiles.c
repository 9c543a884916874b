/* Compares empty tasks on the tiles of one 2-D buffer with the same tasks on one buffer per
 * tile. */
#include <string.h>

#include "../common/bench.h"

enum { ACROSS = 100, TILES = ACROSS * ACROSS, TILE_SIDE = 8, SIDE = ACROSS * TILE_SIDE };
enum { SWEEPS = 20, THREADS = 2 };

typedef enum { WHOLE_BUFFERS, KEPT_SLICES, FRESH_SLICES, FORM_COUNT } form;

static uint64_t storage[SIDE * SIDE];
static weft_buffer matrix, tiles[TILES];

/* Touches one element of each tile. The updates do not commute. */
static int update_corner(const weft_frame *frame)
{
    uint64_t *const corner = frame->view[0].ptr;
    uint64_t value = *corner * 3 + 1;
    for (int32_t k = 1; k <= *(const int32_t *)frame->args; k++)
        value = value * 31 + *(const uint64_t *)frame->view[k].ptr;
    *corner = value;
    return 0;
}

static weft_buffer slice_at(int64_t tile)
{
    const int64_t row = tile / ACROSS * TILE_SIDE, column = tile % ACROSS * TILE_SIDE;
    return weft_slice(matrix, weft_span(row, row + TILE_SIDE, column, column + TILE_SIDE));
}

/* The operands are the tile itself, the tile above it, and the tile before it. */
static int64_t operand(int64_t tile, int32_t k)
{
    const int64_t behind = k == 1 ? ACROSS : k == 2;
    return (tile + TILES - behind) % TILES;
}

static void sweep(weft_queue *queue, form how, int32_t reads)
{
    static const weft_task task = {.name = "corner", .cpu = update_corner};
    for (int64_t tile = 0; tile < TILES; tile++) {
        weft_access accesses[3];
        for (int32_t k = 0; k <= reads; k++) {
            const int64_t at = operand(tile, k);
            const weft_buffer part = how == FRESH_SLICES ? slice_at(at) : tiles[at];
            accesses[k] = k ? weft_read(part) : weft_update(part);
        }
        weft_submit_list(queue, &task, &reads, sizeof reads, accesses, 1 + (size_t)reads);
    }
}

static void check_corners(form how, int32_t reads)
{
    static uint64_t wanted[TILES];
    memset(wanted, 0, sizeof wanted);
    for (int64_t step = 0; step < (int64_t)(1 + SWEEPS) * TILES; step++) {
        uint64_t value = wanted[step % TILES] * 3 + 1;
        for (int32_t k = 1; k <= reads; k++)
            value = value * 31 + wanted[operand(step % TILES, k)];
        wanted[step % TILES] = value;
    }
    for (int64_t tile = 0; tile < TILES; tile++) {
        const int64_t corner = how == WHOLE_BUFFERS
                                   ? tile * TILE_SIDE * TILE_SIDE
                                   : (tile / ACROSS * SIDE + tile % ACROSS) * TILE_SIDE;
        require(storage[corner] == wanted[tile], "a tile is wrong");
    }
}

/* Returns the nanoseconds per task, after a first sweep in which the runtime learns the tiles. */
static double time_sweeps(form how, int32_t reads)
{
    memset(storage, 0, sizeof storage);
    char options[48];
    (void)snprintf(options, sizeof options, "device=cpu,threads=%d", THREADS);
    weft_context *const context = weft_open(options);
    weft_queue *const queue = weft_queue_create(context, NULL, 0);
    if (how != WHOLE_BUFFERS)
        matrix = weft_buffer_wrap(context, "matrix", WEFT_TYPE(uint64_t), weft_shape(SIDE, SIDE),
                                  storage);
    for (int64_t tile = 0; tile < TILES; tile++)
        tiles[tile] = how != WHOLE_BUFFERS
                          ? slice_at(tile)
                          : weft_buffer_wrap(context, "tile", WEFT_TYPE(uint64_t),
                                             weft_shape(TILE_SIDE, TILE_SIDE),
                                             storage + tile * TILE_SIDE * TILE_SIDE);
    sweep(queue, how, reads);
    succeed(weft_wait(queue));
    const double start = seconds_now();
    for (int k = 0; k < SWEEPS; k++)
        sweep(queue, how, reads);
    succeed(weft_wait(queue));
    const double seconds = seconds_now() - start;
    succeed(weft_close(context));
    check_corners(how, reads);
    return 1e9 * seconds / SWEEPS / TILES;
}

static void compare(const char *work, int32_t reads)
{
    const int rounds = rounds_or(5);
    double samples[FORM_COUNT][MOST_ROUNDS];
    for (int round = 0; round < rounds; round++)
        for (form how = 0; how < FORM_COUNT; how++)
            samples[how][round] = time_sweeps(how, reads);
    for (form how = KEPT_SLICES; how < FORM_COUNT; how++) {
        char title[96];
        (void)snprintf(title, sizeof title, "%s, %s", work,
                       how == KEPT_SLICES ? "slices kept" : "sliced at each call");
        report_cost(title, "ns", median(samples[how], rounds), "whole buffers",
                    median(samples[WHOLE_BUFFERS], rounds), WITHIN(1.5));
    }
}

int main(void)
{
    compare("update 1 of 10,000", 0);
    compare("read 2 and update 1", 2);
    return EXIT_SUCCESS;
}
