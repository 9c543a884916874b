/* Summaries make it cheap to read many cells of a map again and again.
 *
 * Each cell has a last writer, and the readers since. A read follows the writer of every cell in
 * its box, and becomes a reader of each. So N reads of N cells would cost N * N. As in a segment
 * tree, a branch of the map's tree may therefore have a summary, which stands for all the cells
 * below it:
 *
 *                 [ summary ]        writers: one join of the writers of a, b, c and d
 *                /           \       readers: those who read all of a, b, c and d
 *         [ summary ]     [ summary ]
 *           /     \         /     \
 *          a  ...  b       c  ...  d
 *
 * The cover of a box is the highest summarised branches inside it, and the cells in it that are
 * below none of those. A read uses its cover, and looks no deeper.
 *
 * Three rules keep the dependencies exact:
 * - The readers of a cell are its own, and those of all summaries above it.
 * - Before a cell is written, split or joined, or is asked for all its readers, the summaries above
 *   it are expanded: they hand their readers down, and are deleted.
 * - Below a summary, each branch has a summary too, unless it has only a few cells.
 *
 * An operation is any number but 0. The map's owner says how operations are joined. */
#ifndef WF_REGION_SUMMARY_H
#define WF_REGION_SUMMARY_H

#include "region/map.h"

enum {
    WF_FEWEST_SUMMARISED = 64, /* a map with fewer cells gets no summaries */
    WF_READS_TO_SUMMARISE = 6, /* a cell with fewer readers is not worth a summary */
    WF_MAX_COPIED_READERS = 16 /* a cell that is split joins its readers first if it has more */
};

enum { WF_SUMMARY_READERS = 32, WF_SUMMARY_PLACES = 4 };

/* The cells' contents may be kept in several places, such as memories. Each place has its own
 * writers. */
typedef struct wf_summary {
    uint32_t place_count, reader_count;
    struct {
        const void *place;
        uint64_t writers; /* 0 if there is nothing to follow */
    } places[WF_SUMMARY_PLACES];
    uint64_t readers[WF_SUMMARY_READERS];
} wf_summary;

/* The callbacks of a map's owner, which embeds this struct in its own state. Each is called on the
 * thread that calls a function below, under whatever lock that thread holds to guard the map. Only
 * `pass_down` may be NULL. */
typedef struct wf_summariser {
    wf_map *map;
    const void *place; /* the place from which the cells are read */
    size_t size;       /* the size of a summary, which the owner may extend with its own fields */

    /* Sets *writer to the cell's writer in `place`, which may be 0. Returns false if the cell must
     * not get a summary. `is_hot` says that the cell is already known to be read often. */
    bool (*find_writer)(struct wf_summariser *self, wf_cell *cell, bool is_hot, uint64_t *writer);

    /* Replaces the operations by at most two that stand for them all, or by at most one if they are
     * writers. After a failure the list must still stand for them all. */
    weft_status (*join)(struct wf_summariser *self, uint64_t *operations, uint32_t *count,
                        bool are_writers);

    weft_status (*add_reader)(struct wf_summariser *self, wf_cell *cell, uint64_t reader);

    /* Passes the owner's fields of a summary on to a cell, or to a branch that has a summary. */
    void (*pass_down)(struct wf_summariser *self, const wf_summary *summary, wf_cell *below);
} wf_summariser;

/* If one of the next three functions fails, the rules above still hold. */

/* Gives a summary to each branch inside the box for whose cells `find_writer` returns true. */
weft_status wf_summaries_build(wf_summariser *summariser, const weft_box *box);

/* Expands all summaries above the cells that overlap the box. */
weft_status wf_summaries_expand(wf_summariser *summariser, const weft_box *box);

/* Makes room for one more reader. */
weft_status wf_summary_make_room(wf_summariser *summariser, wf_summary *summary);

/* The summary must have room. */
static inline void wf_summary_add_reader(wf_summary *summary, uint64_t reader)
{
    if (!summary->reader_count || summary->readers[summary->reader_count - 1] != reader)
        summary->readers[summary->reader_count++] = reader;
}

/* Returns the join of the writers in that place. Returns NULL unless the cell is a branch whose
 * summary knows them. */
const uint64_t *wf_summary_writers(const wf_cell *cell, const void *place);

/* Call this when a cell's contents leave a place. The summaries above the cell keep their
 * readers. */
void wf_summaries_forget_writers(const wf_cell *cell);

bool wf_is_summarised(const wf_cell *cell);

/* These walk the cover of a box, in the tree's order. The box must not be empty. NULL ends the
 * walk. The caller may split the current cell during the walk. */
wf_cell *wf_cover_search(wf_cell *cell, const weft_box *box);
wf_cell *wf_cover_search_after(const wf_cell *cell, const weft_box *box);

static inline wf_cell *wf_cover_first(wf_map *map, const weft_box *box)
{
    return map->summary_count ? wf_cover_search(map->root, box) : wf_map_first(map, box);
}

static inline wf_cell *wf_cover_next(const wf_map *map, const wf_cell *cell, const weft_box *box)
{
    return map->summary_count ? wf_cover_search_after(cell, box) : wf_map_next(cell, box);
}

#define WF_FOR_COVER(cell, map, box)                                                               \
    for (wf_cell *cell = wf_cover_first(map, box); cell; cell = wf_cover_next(map, cell, box))

#endif
