#include "region/summary.h"

#include <stdlib.h>

#include "util/error.h"

/* A branch lower than LOWEST_SUMMARY has too few cells to be worth a summary of its own. */
enum { LOWEST_SUMMARY = 4, MAX_DIRECTLY_BELOW = 1 << LOWEST_SUMMARY };

/* A summary that is expanded joins its readers first, if it has more than this many. */
enum { MAX_HANDED_DOWN = 2 };

const uint64_t *wf_summary_writers(const wf_cell *cell, const void *place)
{
    const wf_summary *const summary = cell->summary;
    for (uint32_t k = 0; summary && k < summary->place_count; k++)
        if (summary->places[k].place == place)
            return &summary->places[k].writers;
    return NULL;
}

/* The branch whose summary would be the first above the cell, or NULL. */
static wf_cell *first_high_branch(const wf_cell *cell)
{
    wf_cell *above = cell->parent;
    while (above && above->height < LOWEST_SUMMARY)
        above = above->parent;
    return above;
}

bool wf_is_summarised(const wf_cell *cell)
{
    const wf_cell *const above = first_high_branch(cell);
    return above && above->summary;
}

void wf_summaries_forget_writers(const wf_cell *cell)
{
    for (wf_cell *above = first_high_branch(cell); above && above->summary; above = above->parent)
        above->summary->place_count = 0;
}

wf_cell *wf_cover_search(wf_cell *cell, const weft_box *box)
{
    if (!wf_box_overlaps(&cell->box, box))
        return NULL;
    if (!cell->height || (cell->summary && wf_box_contains(box, &cell->box)))
        return cell;
    wf_cell *const found = wf_cover_search(cell->child[0], box);
    return found ? found : wf_cover_search(cell->child[1], box);
}

wf_cell *wf_cover_search_after(const wf_cell *cell, const weft_box *box)
{
    for (; cell->parent; cell = cell->parent) {
        wf_cell *const later = cell->parent->child[1];
        wf_cell *const found = later == cell ? NULL : wf_cover_search(later, box);
        if (found)
            return found;
    }
    return NULL;
}

typedef struct {
    uint32_t count;
    uint64_t operations[MAX_DIRECTLY_BELOW];
} writer_list;

/* Lists the writers at or below the cell. Returns false if some cell there must not get a
 * summary. */
static bool list_writers(wf_summariser *summariser, wf_cell *cell, bool is_hot, writer_list *list)
{
    uint64_t writer = 0;
    if (cell->height >= LOWEST_SUMMARY) {
        const uint64_t *const joined = wf_summary_writers(cell, summariser->place);
        if (!joined)
            return false;
        writer = *joined;
    } else if (cell->height) {
        return list_writers(summariser, cell->child[0], is_hot, list) &&
               list_writers(summariser, cell->child[1], is_hot, list);
    } else if (!summariser->find_writer(summariser, cell, is_hot, &writer)) {
        return false;
    }
    if (writer && (!list->count || list->operations[list->count - 1] != writer))
        list->operations[list->count++] = writer;
    return true;
}

static weft_status summarise(wf_summariser *summariser, wf_cell *branch)
{
    const bool is_hot = branch->summary != NULL;
    writer_list list = {0};
    if ((is_hot && branch->summary->place_count == WF_SUMMARY_PLACES) ||
        !list_writers(summariser, branch->child[0], is_hot, &list) ||
        !list_writers(summariser, branch->child[1], is_hot, &list))
        return WEFT_OK;
    WF_TRY(summariser->join(summariser, list.operations, &list.count, true));
    if (!branch->summary) {
        branch->summary = calloc(1, summariser->size);
        if (!branch->summary)
            return wf_no_memory();
        summariser->map->summary_count++;
    }
    wf_summary *const summary = branch->summary;
    summary->places[summary->place_count].place = summariser->place;
    summary->places[summary->place_count++].writers = list.count ? list.operations[0] : 0;
    return WEFT_OK;
}

static weft_status build(wf_summariser *summariser, wf_cell *cell, const weft_box *box)
{
    if (cell->height < LOWEST_SUMMARY || !wf_box_overlaps(&cell->box, box) ||
        wf_summary_writers(cell, summariser->place))
        return WEFT_OK;
    WF_TRY(build(summariser, cell->child[0], box));
    WF_TRY(build(summariser, cell->child[1], box));
    return wf_box_contains(box, &cell->box) ? summarise(summariser, cell) : WEFT_OK;
}

weft_status wf_summaries_build(wf_summariser *summariser, const weft_box *box)
{
    wf_map *const map = summariser->map;
    /* A box within one cell, such as a tile, is usually found without a walk. */
    if (map->count < WF_FEWEST_SUMMARISED || wf_box_contains(&wf_map_first(map, box)->box, box))
        return WEFT_OK;
    return build(summariser, map->root, box);
}

weft_status wf_summary_make_room(wf_summariser *summariser, wf_summary *summary)
{
    return summary->reader_count < WF_SUMMARY_READERS
               ? WEFT_OK
               : summariser->join(summariser, summary->readers, &summary->reader_count, false);
}

static weft_status hand_down(wf_summariser *summariser, const wf_summary *summary, wf_cell *cell)
{
    if (cell->height && !cell->summary) {
        WF_TRY(hand_down(summariser, summary, cell->child[0]));
        return hand_down(summariser, summary, cell->child[1]);
    }
    if (summariser->pass_down)
        summariser->pass_down(summariser, summary, cell);
    for (uint32_t k = 0; k < summary->reader_count; k++) {
        if (!cell->height) {
            WF_TRY(summariser->add_reader(summariser, cell, summary->readers[k]));
            continue;
        }
        WF_TRY(wf_summary_make_room(summariser, cell->summary));
        wf_summary_add_reader(cell->summary, summary->readers[k]);
    }
    return WEFT_OK;
}

static weft_status expand_one(wf_summariser *summariser, wf_cell *branch)
{
    wf_summary *const summary = branch->summary;
    if (summary->reader_count > MAX_HANDED_DOWN)
        WF_TRY(summariser->join(summariser, summary->readers, &summary->reader_count, false));
    WF_TRY(hand_down(summariser, summary, branch->child[0]));
    WF_TRY(hand_down(summariser, summary, branch->child[1]));
    free(summary);
    branch->summary = NULL;
    summariser->map->summary_count--;
    return WEFT_OK;
}

static weft_status expand(wf_summariser *summariser, wf_cell *cell, const weft_box *box)
{
    if (cell->height < LOWEST_SUMMARY || !wf_box_overlaps(&cell->box, box))
        return WEFT_OK;
    if (cell->summary)
        WF_TRY(expand_one(summariser, cell));
    WF_TRY(expand(summariser, cell->child[0], box));
    return expand(summariser, cell->child[1], box);
}

weft_status wf_summaries_expand(wf_summariser *summariser, const weft_box *box)
{
    return summariser->map->summary_count ? expand(summariser, summariser->map->root, box)
                                          : WEFT_OK;
}
