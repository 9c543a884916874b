#include "plan/recorded_boxes.h"

#include <search.h>
#include <stdlib.h>

#include "plan/capture.h"
#include "plan/launch.h"
#include "util/error.h"

_Atomic int64_t wf_open_recordings;

typedef struct {
    uint64_t key; /* the buffer's index and generation */
    wf_cell *read, *written;
} buffer_boxes;

/* One box that a submission touches. */
typedef struct {
    uint64_t key;
    const char *name;
    const weft_box *box;
    bool is_written;
} box_access;

/* Called on the thread that calls visit_boxes, under the graph's lock. */
typedef weft_status box_visitor(void *self, const box_access *access);

static weft_status visit_resolved(wf_planner *planner, const wf_submission *submission,
                                  const wf_footprint *footprints, box_visitor *visit, void *self)
{
    for (size_t k = 0; k < submission->count; k++) {
        const weft_access *const given = &submission->accesses[k];
        wf_slice slice;
        /* The submission's own checks refuse a bad handle, with a better message. */
        if (given->mode == WEFT_SCRATCH_ ||
            wf_planner_resolve(planner, &given->buffer, &slice) != WEFT_OK)
            continue;
        const uint32_t pieces =
            footprints ? wf_footprint_pieces(&footprints[k]) : !wf_box_empty(slice.box);
        for (uint32_t nth = 0; nth < pieces; nth++) {
            weft_box box = *slice.box;
            if (footprints)
                wf_footprint_piece(&footprints[k], nth, &box);
            const box_access access = {(uint64_t)given->buffer.index_ << 32 |
                                           given->buffer.generation_,
                                       slice.buffer->name, &box, (given->mode & WEFT_WRITE) != 0};
            WF_TRY(visit(self, &access));
        }
    }
    return WEFT_OK;
}

static weft_status visit_boxes(wf_planner *planner, const wf_submission *submission,
                               box_visitor *visit, void *self)
{
    wf_launch launch;
    const bool is_kernel = submission->kind == WF_SUBMIT_KERNEL;
    if (is_kernel)
        WF_TRY(wf_launch_check(planner, submission, &launch));
    wf_graph_lock(&planner->graph);
    const weft_status status =
        visit_resolved(planner, submission, is_kernel ? launch.footprints : NULL, visit, self);
    wf_graph_unlock(&planner->graph);
    return status;
}

static int compare_keys(const void *one, const void *other)
{
    const buffer_boxes *const a = one;
    const buffer_boxes *const b = other;
    return (a->key > b->key) - (a->key < b->key);
}

static buffer_boxes *find_buffer(const wf_recorded_boxes *boxes, uint64_t key)
{
    buffer_boxes *const *const found =
        tfind(&(buffer_boxes){.key = key}, &boxes->buffers, compare_keys);
    return found ? *found : NULL;
}

static bool has_this_thread(const wf_recorded_boxes *boxes)
{
    for (size_t k = boxes->thread_count; k > 0; k--)
        if (boxes->threads[k - 1] == wf_thread_id())
            return true;
    return false;
}

static weft_status add_this_thread(wf_recorded_boxes *boxes)
{
    if (has_this_thread(boxes))
        return WEFT_OK;
    uint64_t *const threads = realloc(boxes->threads, (boxes->thread_count + 1) * sizeof *threads);
    if (!threads)
        return wf_no_memory();
    threads[boxes->thread_count++] = wf_thread_id();
    boxes->threads = threads;
    return WEFT_OK;
}

weft_status wf_recorded_boxes_open(wf_recorded_boxes *boxes)
{
    WF_TRY(add_this_thread(boxes));
    wf_open_recordings++;
    return WEFT_OK;
}

static void free_cell(wf_cell *cell)
{
    free(cell);
}

static void free_buffer(void *entry)
{
    buffer_boxes *const buffer = entry;
    if (buffer->read)
        wf_tree_free(buffer->read, free_cell);
    if (buffer->written)
        wf_tree_free(buffer->written, free_cell);
    free(buffer);
}

void wf_recorded_boxes_close(wf_recorded_boxes *boxes)
{
    if (boxes->threads)
        wf_open_recordings--;
    tdestroy(boxes->buffers, free_buffer);
    free(boxes->threads);
    *boxes = (wf_recorded_boxes){0};
}

static weft_status find_or_add_buffer(wf_recorded_boxes *boxes, uint64_t key, buffer_boxes **buffer)
{
    *buffer = find_buffer(boxes, key);
    if (*buffer)
        return WEFT_OK;
    *buffer = malloc(sizeof **buffer);
    if (*buffer)
        **buffer = (buffer_boxes){.key = key};
    if (*buffer && tsearch(*buffer, &boxes->buffers, compare_keys))
        return WEFT_OK;
    free(*buffer);
    return wf_no_memory();
}

/* Whether one box of the tree contains this box. A time loop names the same few boxes again and
 * again, and those need not be stored twice. Only the first few overlapping boxes are tried, so
 * that the cost stays low where very many overlap. */
static bool seems_covered(wf_cell *tree, const weft_box *box)
{
    const wf_cell *cell = wf_tree_first(tree, box);
    for (int32_t tries = 8; cell && tries > 0; tries--, cell = wf_tree_next(cell, box))
        if (wf_box_contains(&cell->box, box))
            return true;
    return false;
}

static weft_status add_box(void *self, const box_access *access)
{
    wf_recorded_boxes *const boxes = self;
    if (!boxes->threads)
        return WEFT_OK;
    buffer_boxes *buffer = NULL;
    WF_TRY(add_this_thread(boxes));
    WF_TRY(find_or_add_buffer(boxes, access->key, &buffer));
    wf_cell **const tree = access->is_written ? &buffer->written : &buffer->read;
    if (seems_covered(*tree, access->box))
        return WEFT_OK;
    wf_cell *const cell = malloc(sizeof *cell);
    if (cell)
        *cell = (wf_cell){.box = *access->box};
    if (cell && wf_tree_insert(tree, cell) == WEFT_OK)
        return WEFT_OK;
    free(cell);
    return wf_no_memory();
}

weft_status wf_recorded_boxes_add(wf_recorded_boxes *boxes, wf_planner *planner,
                                  const wf_submission *submission)
{
    return visit_boxes(planner, submission, add_box, boxes);
}

static weft_status check_box(void *self, const box_access *access)
{
    const wf_planner *const planner = self;
    for (wf_capture_state *capture = planner->captures; capture; capture = capture->next) {
        const buffer_boxes *const buffer =
            has_this_thread(&capture->boxes) ? find_buffer(&capture->boxes, access->key) : NULL;
        if (!buffer)
            continue;
        const wf_cell *const written = wf_tree_first(buffer->written, access->box);
        const wf_cell *const read =
            access->is_written ? wf_tree_first(buffer->read, access->box) : NULL;
        if (!written && !read)
            continue;
        capture->boxes.has_refused = true;
        return wf_invalid(
            "it would %s %s of buffer '%s' now, but this thread's open recording %s %s of it "
            "only when it is replayed: move the call outside weft_record_begin and "
            "weft_record_end",
            access->is_written ? "write" : "read", wf_box_describe(access->box).text, access->name,
            written ? "writes" : "reads",
            wf_box_describe(written ? &written->box : &read->box).text);
    }
    return WEFT_OK;
}

weft_status wf_check_against_recordings_slowly(wf_planner *planner, const wf_submission *submission)
{
    /* A GPU body may be called on any thread. What it submits is not part of that thread's own
     * program order. */
    return wf_inside_task() ? WEFT_OK : visit_boxes(planner, submission, check_box, planner);
}

weft_status wf_check_host_access_against_recordings(wf_planner *planner, const char *call,
                                                    weft_buffer buffer, weft_mode mode)
{
    const weft_access access = weft_access_of_(mode, buffer);
    const wf_submission as_task = {.kind = WF_SUBMIT_TASK, .accesses = &access, .count = 1};
    const weft_status status = wf_check_against_recordings(planner, &as_task);
    if (status != WEFT_OK) {
        wf_set_message("%s: %s", call, wf_message());
        wf_refusal_note(planner, &planner->report, status, NULL, 0);
    }
    return status;
}
