/* Sums up what was fused and tiled, and what stood in the way. */
#include <string.h>

#include "tools/trace/costs/costs.h"

typedef WF_ARRAY(uint32_t) name_list;

/* One note, for all the operations that have it. `like` has no lists. */
typedef struct {
    wf_loop_entry like;
    wf_loop_obstacle obstacle;
    name_list names;
} sighting;

/* What a first pass finds out about all notes on the same submissions. */
typedef struct {
    double times;
    uint32_t why;
    bool may_share; /* an entry: all of them give that reason, and blame no submission */
} tally;

/* The pools number the tallies, the entries, and the names and the obstacles of all entries.
 * `places` has the place of each obstacle in its entry. */
typedef struct {
    wf_cost_report *report;
    wf_pool tallied, entries, names, obstacles;
    WF_ARRAY(tally) tallies;
    WF_ARRAY(uint32_t) places;
} loop_index;

typedef void note_visitor(loop_index *index, const sighting *seen);

/* Returns the name of the first wait that the operation's submitter began after submitting it, if
 * that was before the operation ended. */
static uint32_t wait_during(const wf_run *run, const wf_operation *operation)
{
    enum { LOOK_AHEAD = 64 };
    const wf_row *const row = &run->rows.at[operation->by];
    const uint32_t end = row->first_activity + row->activity_count;
    uint32_t lo = row->first_activity;
    for (uint32_t hi = end; lo < hi;) {
        const uint32_t middle = lo + (hi - lo) / 2;
        if (run->activities.at[middle].start < operation->submitted)
            lo = middle + 1;
        else
            hi = middle;
    }
    for (uint32_t k = lo; k < end && k < lo + LOOK_AHEAD; k++)
        if (run->activities.at[k].kind == WF_WAIT && run->activities.at[k].start <= operation->end)
            return run->activities.at[k].name;
    return WF_NO_NAME;
}

static name_list split_names(wf_run *run, uint32_t names)
{
    static const char plus[] = " + ";
    name_list list = {0};
    for (const char *at = wf_name(run, names), *end = at; end; at = end ? end + strlen(plus) : at) {
        end = strstr(at, plus);
        const uint32_t name = wf_name_add(run, at, end ? (size_t)(end - at) : strlen(at));
        WF_PUSH(list) = name;
    }
    return list;
}

static int compare_numbers(const void *first, const void *second)
{
    return wf_compare(*(const uint32_t *)first, *(const uint32_t *)second);
}

/* The order of the names does not count, since the tiles of a loop may start with any of them.
 * `names` may be NULL. */
static uint32_t number_in(wf_pool *pool, const wf_loop_entry *like, const name_list *names,
                          uint32_t why)
{
    name_list key = {0};
    for (uint32_t k = 0; names && k < names->count; k++)
        WF_PUSH(key) = names->at[k];
    WF_SORT(key, compare_numbers);
    WF_PUSH(key) = why;
    WF_PUSH(key) = like->device;
    WF_PUSH(key) = like->is_tiling + 2U * like->is_recorded + 4U * like->is_applied;
    const uint32_t number = wf_pool_add(pool, key.at, key.count * sizeof *key.at);
    free(key.at);
    return number;
}

/* `count` operations have the note, and `example` is one of them. */
static sighting read_note(wf_run *run, const wf_run_note *note, uint32_t example, double count)
{
    const wf_operation *const operation = &run->operations.at[example];
    sighting seen = {{.device = wf_row_of(run, operation)->device,
                      .example = example,
                      .is_tiling = note->is_tiling,
                      .is_recorded = note->is_recorded,
                      .is_applied = note->submissions > 1,
                      .times = count * note->times,
                      .submissions = count * note->times * note->submissions,
                      .bytes = count * note->bytes},
                     {note->by, note->why, note->buffer, false, 0},
                     split_names(run, note->names)};
    if (note->awaits_program) {
        seen.obstacle.by = (wf_place){wait_during(run, operation), WF_NO_NAME, 0};
        seen.obstacle.is_wait = seen.obstacle.by.name != WF_NO_NAME;
    }
    return seen;
}

static tally *tally_for(loop_index *index, const sighting *seen)
{
    const uint32_t nth = number_in(&index->tallied, &seen->like, &seen->names, WF_NONE);
    if (nth >= index->tallies.count)
        WF_PUSH(index->tallies) = (tally){0, seen->obstacle.why, !seen->like.is_applied};
    return &index->tallies.at[nth];
}

static void tally_note(loop_index *index, const sighting *seen)
{
    tally *const own = tally_for(index, seen);
    own->times += seen->like.times;
    own->may_share &= !seen->obstacle.by.name && seen->obstacle.why == own->why;
}

/* A live launch that ran only once is not part of a loop. */
static void add_note(loop_index *index, const sighting *seen)
{
    wf_cost_report *const report = index->report;
    const wf_loop_entry *const like = &seen->like;
    const wf_loop_obstacle obstacle = seen->obstacle;
    const tally own = *tally_for(index, seen);
    if (own.times < 2 && !like->is_recorded && !like->is_applied)
        return;
    const uint32_t nth = own.may_share ? number_in(&index->entries, like, NULL, own.why)
                                       : number_in(&index->entries, like, &seen->names, WF_NONE);
    if (nth >= report->loops.count)
        WF_PUSH(report->loops) =
            (wf_loop_entry){like->device,      like->example,    like->is_tiling,
                            like->is_recorded, like->is_applied, .times = 0};
    wf_loop_entry *const entry = &report->loops.at[nth];
    entry->times += like->times;
    entry->submissions += like->submissions;
    entry->bytes += like->bytes;
    WF_EACH (const uint32_t, name, seen->names) {
        const uint32_t key[] = {nth, *name}, known = index->names.items.count;
        if (wf_pool_add(&index->names, key, sizeof key) == known)
            WF_PUSH(entry->names) = *name;
    }

    const uint32_t key[] = {nth,          obstacle.by.name, obstacle.by.file, obstacle.by.line,
                            obstacle.why, obstacle.buffer};
    const uint32_t number = wf_pool_add(&index->obstacles, key, sizeof key);
    if (number >= index->places.count) {
        WF_PUSH(index->places) = entry->obstacles.count;
        WF_PUSH(entry->obstacles) = obstacle;
    }
    entry->obstacles.at[index->places.at[number]].times += like->times;
}

static void visit_note(loop_index *index, note_visitor *visit, const wf_run_note *note,
                       uint32_t example, double count)
{
    const sighting seen = read_note(index->report->run, note, example, count);
    visit(index, &seen);
    free(seen.names.at);
}

static void visit_notes(loop_index *index, note_visitor *visit)
{
    const wf_run *const run = index->report->run;
    WF_EACH (const wf_cost_use, use, index->report->uses)
        WF_EACH_NOTE (note, &run->costs, use->cost)
            visit_note(index, visit, note, use->longest, use->count);
    WF_EACH (const wf_run_note, note, run->costs.notes)
        if (note->operation != WF_NONE && run->operations.at[note->operation].has_run)
            visit_note(index, visit, note, note->operation, 1);
}

static int compare_obstacles(const void *first, const void *second)
{
    const wf_loop_obstacle *const a = first, *const b = second;
    return wf_compare(b->times, a->times);
}

static int compare_entries(const void *first, const void *second)
{
    const wf_loop_entry *const a = first, *const b = second;
    return a->bytes != b->bytes       ? wf_compare(b->bytes, a->bytes)
           : a->example != b->example ? wf_compare(a->example, b->example)
                                      : wf_compare(a->is_tiling, b->is_tiling);
}

void wf_find_loops(wf_cost_report *report)
{
    loop_index index = {.report = report};
    visit_notes(&index, tally_note);
    visit_notes(&index, add_note);
    WF_EACH (wf_loop_entry, entry, report->loops)
        WF_SORT(entry->obstacles, compare_obstacles);
    WF_SORT(report->loops, compare_entries);
    wf_pool_free(&index.entries);
    wf_pool_free(&index.names);
    wf_pool_free(&index.obstacles);
    wf_pool_free(&index.tallied);
    free(index.tallies.at);
    free(index.places.at);
}
