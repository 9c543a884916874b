/* The parts of libweft-mpi that need no MPI, for more ranks than a test can start. */
#include <stdlib.h>

#include "../../support/harness.h"
#include "mpi/plan/local_storage.h"
#include "mpi/transport/collectives.h"

enum { MOST_RANKS = 70, PARTS = 128, BYTES_PER_PART = 4096 };

/* For each part, a rank's data is a hash of what has been combined there, and in which order. */
typedef struct {
    wf_step steps[WF_MAX_STEPS];
    int32_t count, done;
    uint64_t parts[PARTS], sent[WF_MAX_STEPS][PARTS];
} player;

static void take(player *self, const wf_step *step, const uint64_t *theirs)
{
    for (int64_t k = step->received.lo / BYTES_PER_PART; k < step->received.hi / BYTES_PER_PART;
         k++) {
        const uint64_t first = step->merging == WF_MINE_FIRST ? self->parts[k] : theirs[k];
        const uint64_t second = step->merging == WF_MINE_FIRST ? theirs[k] : self->parts[k];
        self->parts[k] = step->merging == WF_REPLACE ? theirs[k] : wf_mix(first) + second;
    }
}

/* Returns whether the rank's next step could be taken. */
static bool advance(player *all, int32_t rank)
{
    player *const self = &all[rank];
    const wf_step *const step = &self->steps[self->done];
    const player *sender = step->from == WF_NO_PEER ? NULL : &all[step->from];
    for (int32_t k = 0; sender && k < sender->count && k <= sender->done; k++) {
        const wf_step *const other = &sender->steps[k];
        if (other->to != rank || other->phase != step->phase)
            continue;
        CHECK(other->sent.lo == step->received.lo && other->sent.hi == step->received.hi);
        take(self, step, sender->sent[k]);
        sender = NULL;
    }
    if (!sender)
        memcpy(self->sent[++self->done], self->parts, sizeof self->parts);
    return !sender;
}

/* A root of -1 means an all-reduce. Returns the value that every rank ends with in every part. */
static uint64_t play(player *all, int32_t ranks, int32_t root, int64_t parts)
{
    for (int32_t rank = 0; rank < ranks; rank++) {
        player *const self = &all[rank];
        self->done = 0;
        self->count =
            root < 0
                ? wf_steps_of_all_reduce(self->steps, rank, ranks, parts, BYTES_PER_PART)
                : wf_steps_of_broadcast(self->steps, rank, ranks, root, parts * BYTES_PER_PART);
        for (int64_t k = 0; k < parts; k++)
            self->sent[0][k] = self->parts[k] = (uint64_t)rank + 1;
    }
    for (bool has_moved = true; has_moved;) {
        has_moved = false;
        for (int32_t rank = 0; rank < ranks; rank++)
            has_moved |= all[rank].done < all[rank].count && advance(all, rank);
    }
    for (int32_t rank = 0; rank < ranks; rank++) {
        CHECK_EQ(all[rank].done, all[rank].count);
        for (int64_t k = 0; k < parts; k++)
            CHECK(all[rank].parts[k] == all[0].parts[0]);
    }
    return all[0].parts[0];
}

TEST(collectives_end_and_agree_on_any_number_of_ranks)
{
    player *const all = scratch(MOST_RANKS * sizeof *all);
    for (int32_t ranks = 1; ranks <= MOST_RANKS; ranks++) {
        CHECK(play(all, ranks, -1, 1) == play(all, ranks, -1, PARTS - 3));
        CHECK_EQ(play(all, ranks, ranks / 3, 1), ranks / 3 + 1);
    }
}

TEST(open_entries_of_a_grid_are_chosen_evenly)
{
    const weft_box shape = weft_shape(9, 9, 9);
    const struct {
        int32_t ranks, wanted[3], counts[3];
    } cases[] = {{4096, {0, 0, 0}, {16, 16, 16}},
                 {24, {0, 0, 0}, {4, 3, 2}},
                 {30, {0, 1, 0}, {6, 1, 5}},
                 {97, {0, 0, 0}, {97, 1, 1}},
                 {64, {2, 0, 0}, {2, 8, 4}}};
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        wf_grid grid;
        CHECK_OK(wf_grid_make(&shape, cases[k].wanted, cases[k].ranks, &grid));
        CHECK_EQ(memcmp(grid.count, cases[k].counts, sizeof cases[k].counts), 0);
    }
}

/* With g blocks in a row, both ends of a periodic row fit in storage that is g / (g - 1) times as
 * long as one block's. */
TEST(folded_rows_keep_a_periodic_halo_apart_and_stay_short)
{
    for (int32_t count = 2; count <= 4096; count += 1 + count / 3) {
        const int64_t extent = 1000 * (int64_t)count + count / 2;
        const weft_box shape = weft_shape(4, extent);
        wf_grid grid;
        CHECK_OK(wf_grid_make(&shape, (const int32_t[]){1, count}, count, &grid));
        for (int32_t rank = 0; rank<count; rank += count / 2> 1 ? count / 2 - 1 : 1) {
            const weft_box block = wf_grid_block_of(&grid, rank);
            wf_local_storage held;
            wf_local_storage_init(&held, &grid, &block);
            const int64_t first = (block.dim[1].lo - 6 + extent) % extent;
            const weft_box footprint =
                weft_span(0, 4, first, first + wf_box_extent(&block, 1) + 12);
            for (uint32_t nth = 0; nth < wf_wrap_count(&footprint, &shape); nth++) {
                const weft_box piece = wf_piece_of(&footprint, &shape, nth);
                wf_local_storage_extend(&held, &grid, &piece);
            }
            char *const taken = scratch((size_t)held.pitch[1]);
            for (int64_t j = footprint.dim[1].lo; j < footprint.dim[1].hi; j++)
                CHECK(!taken[j % extent % held.pitch[1]]++);
            CHECK(held.pitch[1] <= 1100 * (int64_t)count / (count - 1));
        }
    }
}
