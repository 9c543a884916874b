/* The map of cells stays a balanced partition under random splits and joins. */
#include <stdlib.h>

#include "../support/harness.h"
#include "region/map.h"

static uint64_t seed = 1;

static int64_t below(int64_t limit)
{
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)(seed >> 33) % limit;
}

static weft_box random_box(const weft_box *shape)
{
    weft_box box = *shape;
    for (int32_t d = 0; d < box.rank; d++) {
        box.dim[d].lo = below(shape->dim[d].hi);
        box.dim[d].hi = box.dim[d].lo + 1 + below(wf_min(shape->dim[d].hi - box.dim[d].lo, 9));
    }
    return box;
}

static wf_cell *split(wf_map *map, wf_cell *cell, int32_t d, int64_t at)
{
    wf_cell *const upper = malloc(sizeof *upper);
    CHECK_EQ(wf_map_split(map, cell, d, at, upper), WEFT_OK);
    return upper;
}

/* Returns the volume of the cells found. */
static int64_t cut_to(wf_map *map, const weft_box *box)
{
    int64_t volume = 0;
    for (wf_cell *cell = wf_map_first(map, box); cell; cell = wf_map_next(cell, box)) {
        for (int32_t d = 0; d < box->rank; d++) {
            if (cell->box.dim[d].lo < box->dim[d].lo)
                cell = split(map, cell, d, box->dim[d].lo);
            if (cell->box.dim[d].hi > box->dim[d].hi)
                split(map, cell, d, box->dim[d].hi);
        }
        volume += wf_box_volume(&cell->box);
    }
    return volume;
}

static void join(wf_map *map, const weft_box *box)
{
    wf_cell *const kept = wf_map_first(map, box);
    for (wf_cell *gone = wf_map_next(kept, box), *next = NULL; gone; gone = next) {
        next = wf_map_next(gone, box);
        wf_map_absorb(map, kept, gone);
        free(gone);
    }
    CHECK(wf_box_equal(&kept->box, box));
}

static void free_cell(wf_cell *cell)
{
    free(cell);
}

static void check_balance(const wf_map *map)
{
    CHECK(map->root->height <= 1.45 * log2((double)map->count) + 1);
}

TEST(cells_always_cover_a_box_exactly)
{
    const weft_box shapes[] = {weft_shape(5000), weft_shape(90, 70), weft_shape(7, 5, 6, 4, 3, 8)};
    for (size_t k = 0; k < WF_COUNT(shapes); k++) {
        wf_map map;
        wf_map_init(&map, malloc(sizeof(wf_cell)), &shapes[k]);
        for (int32_t round = 0; round < 4000 && !case_has_failed(); round++) {
            const weft_box box = random_box(&shapes[k]);
            CHECK_EQ(cut_to(&map, &box), wf_box_volume(&box));
            if (below(3) == 0)
                join(&map, &box);
            check_balance(&map);
        }
        CHECK_EQ(cut_to(&map, &shapes[k]), wf_box_volume(&shapes[k]));
        join(&map, &shapes[k]);
        CHECK_EQ(map.count, 1);
        wf_map_free(&map, free_cell);
    }
}

TEST(a_sliding_box_keeps_the_tree_shallow)
{
    const weft_box shape = weft_shape(100000);
    wf_map map;
    wf_map_init(&map, malloc(sizeof(wf_cell)), &shape);
    for (int64_t at = 0; at + 3 <= 100000; at++) {
        const weft_box box = weft_span(at, at + 3);
        cut_to(&map, &box);
    }
    CHECK_EQ(map.count, 100000);
    check_balance(&map);
    wf_map_free(&map, free_cell);
}

TEST(runs_of_blocks_tile_their_box)
{
    for (int32_t round = 0; round < 2000; round++) {
        const weft_box shape = round % 2 ? weft_shape(20, 20, 20) : weft_shape(20);
        const weft_box box = random_box(&shape);
        const wf_cut cut = wf_cut_into(&box, 1 + below(50));
        int64_t volume = 0;
        weft_box last = {.rank = box.rank};
        for (int64_t first = 0; first < wf_cut_count(cut, &box);) {
            weft_box run;
            const int64_t count = wf_cut_run(cut, &box, first, 1 + below(4), &run);
            CHECK(wf_box_contains(&box, &run) && !wf_box_overlaps(&run, &last));
            CHECK_EQ(wf_cut_count(cut, &run), count);
            volume += wf_box_volume(&run);
            first += count;
            last = run;
        }
        CHECK_EQ(volume, wf_box_volume(&box));
    }
}

static void check_search(wf_cell *root, const wf_cell *cells, const bool *is_in, size_t count,
                         const weft_box *box)
{
    int64_t missing = 0;
    for (size_t k = 0; k < count; k++)
        missing += is_in[k] && wf_box_overlaps(&cells[k].box, box) ? (int64_t)k + 1 : 0;
    for (const wf_cell *cell = wf_tree_first(root, box); cell; cell = wf_tree_next(cell, box))
        missing -= cell - cells + 1;
    CHECK_EQ(missing, 0);
}

TEST(a_tree_finds_exactly_the_boxes_that_overlap_as_they_come_go_and_are_regrouped)
{
    enum { COUNT = 500 };
    const weft_box shapes[] = {weft_shape(300), weft_shape(60, 50), weft_shape(3, 9, 2, 9, 2, 4)};
    for (const weft_box *shape = shapes; shape < shapes + WF_COUNT(shapes); shape++) {
        wf_cell *const cells = scratch(COUNT * sizeof *cells), *root = NULL;
        bool is_in[COUNT] = {false};
        size_t count = 0;
        for (int32_t round = 0; round < 3000; round++) {
            const int64_t k = below(COUNT);
            if (is_in[k]) {
                wf_tree_remove(&root, &cells[k]);
            } else {
                cells[k].box = random_box(shape);
                CHECK_EQ(wf_tree_insert(&root, &cells[k]), WEFT_OK);
            }
            is_in[k] = !is_in[k];
            count += is_in[k] ? 1 : -1;
            if (round % 200 == 2)
                wf_tree_regroup(&root, count);
            const weft_box box = random_box(shape);
            check_search(root, cells, is_in, COUNT, &box);
            CHECK(!root || root->height <= 1.45 * log2((double)count) + 1);
        }
        for (int64_t k = 0; k < COUNT; k++)
            if (is_in[k])
                wf_tree_remove(&root, &cells[k]);
        CHECK(!root);
    }
}
