/* Records the loans of submissions. loans.h explains the design. */
#include <stdlib.h>

#include "memory/fragment.h"
#include "memory/summaries.h"
#include "memory/wrapped/loan_ring.h"
#include "util/error.h"

/* The most records that are added after one call of make_room. */
enum { MAX_ADDED = 4 };

static weft_status start_or_stop_recording(wf_loans *loans)
{
    const bool is_needed =
        loans->column_major_count || (loans->lender_count && loans->has_device_queue);
    if (is_needed && !loans->ring) {
        loans->ring = calloc(1, sizeof *loans->ring);
        if (!loans->ring)
            return wf_no_memory();
        loans->ring->oldest = loans->ring->next = WF_OVERDUE_LOANS + 1;
    }
    loans->is_recording = is_needed;
    return WEFT_OK;
}

void wf_loans_free(wf_loans *loans)
{
    free(loans->ring);
}

weft_status wf_loans_add_buffer(wf_loans *loans, wf_buffer *buffer)
{
    if (buffer->origin != WF_WRAPPED || !wf_buffer_lives_on(buffer, WF_HOST))
        return WEFT_OK;
    buffer->lends = true;
    loans->lender_count++;
    loans->column_major_count += buffer->home != &buffer->host;
    const weft_status status = start_or_stop_recording(loans);
    if (status != WEFT_OK)
        wf_loans_remove_buffer(loans, buffer);
    return status;
}

void wf_loans_remove_buffer(wf_loans *loans, wf_buffer *buffer)
{
    if (!buffer->lends)
        return;
    wf_loans_clear_overdue(buffer);
    buffer->lends = false;
    loans->lender_count--;
    loans->column_major_count -= buffer->home != &buffer->host;
    (void)start_or_stop_recording(loans); /* Only starting can fail. */
}

weft_status wf_loans_expect_devices(wf_loans *loans)
{
    const bool had_one = loans->has_device_queue;
    loans->has_device_queue = true;
    const weft_status status = start_or_stop_recording(loans);
    if (status != WEFT_OK)
        loans->has_device_queue = had_one;
    return status;
}

/* A buffer keeps only the hull of its overdue loans, so that this allocates nothing. */
static void make_overdue(wf_loans *loans, wf_buffer *buffer, const weft_box *box)
{
    if (buffer->overdue.link) {
        wf_box_enclose(&buffer->overdue.box, box);
        return;
    }
    buffer->overdue.box = *box;
    buffer->overdue.next = loans->overdue;
    buffer->overdue.link = &loans->overdue;
    if (loans->overdue)
        loans->overdue->overdue.link = &buffer->overdue.next;
    loans->overdue = buffer;
}

void wf_loans_clear_overdue(wf_buffer *buffer)
{
    if (!buffer->overdue.link)
        return;
    *buffer->overdue.link = buffer->overdue.next;
    if (buffer->overdue.next)
        buffer->overdue.next->overdue.link = buffer->overdue.link;
    buffer->overdue.link = NULL;
}

void wf_loans_assume_lent(wf_loans *loans, wf_buffer *buffer)
{
    if (buffer->lends && !wf_box_empty(wf_buffer_shape(buffer)))
        make_overdue(loans, buffer, wf_buffer_shape(buffer));
}

wf_buffer *wf_loan_resolve(const wf_loans *loans, const wf_loan_record *loan, weft_box *box)
{
    const wf_memory *const memory =
        (const wf_memory *)(const void *)((const char *)loans - offsetof(wf_memory, loans));
    wf_buffer *const buffer = wf_memory_find(memory, &loan->slice);
    if (!buffer || !buffer->lends)
        return NULL;
    wf_slice_decode(buffer, &loan->slice, box);
    return buffer;
}

/* The record of a submission's set comes before the records of its loans, so they must all leave
 * the ring together. Otherwise a set that has left would hold loans that are not overdue. */
static void retire_oldest_submission(wf_loans *loans)
{
    wf_loan_ring *const ring = loans->ring;
    do {
        const wf_loan_record *const record = wf_loan_record_of(loans, ring->oldest);
        weft_box box;
        wf_buffer *const buffer = record->is_loan ? wf_loan_resolve(loans, record, &box) : NULL;
        if (buffer)
            make_overdue(loans, buffer, &box);
        ring->oldest++;
    } while (ring->oldest < ring->next &&
             !wf_loan_record_of(loans, ring->oldest)->starts_submission);
}

static inline void make_room(wf_loans *loans)
{
    while (loans->ring->next - loans->ring->oldest > WF_LOAN_RECORDS - MAX_ADDED)
        retire_oldest_submission(loans);
}

static inline wf_loan_set add_record(wf_loans *loans, wf_loan_record record)
{
    loans->ring->records[loans->ring->next % WF_LOAN_RECORDS] = record;
    return loans->ring->next++;
}

static inline bool is_known_to_hold(const wf_loans *loans, wf_loan_set set, wf_loan_set part)
{
    const wf_loan_record *const record = wf_loan_record_of(loans, set);
    return set == part || wf_loan_set_is_empty(loans, part) ||
           (record && !record->is_loan && (record->parts[0] == part || record->parts[1] == part));
}

/* The ring must have room. The set `grows` is kept even if it is empty, because it may get loans
 * later. */
static inline wf_loan_set unite(wf_loans *loans, wf_loan_set other, wf_loan_set grows)
{
    if (is_known_to_hold(loans, grows, other))
        return grows;
    return add_record(loans, (wf_loan_record){.parts = {other, grows}});
}

wf_loan_set wf_loans_unite(wf_loans *loans, wf_loan_set a, wf_loan_set b)
{
    if (!a || !b)
        return a ? a : b;
    make_room(loans);
    return wf_loan_set_is_empty(loans, b) ? a : unite(loans, a, b);
}

static void start_submission(wf_loans *loans, wf_loan_set first)
{
    loans->ring->current = add_record(
        loans, (wf_loan_record){.parts = {wf_loan_set_is_empty(loans, first) ? 0 : first},
                                .starts_submission = true});
}

/* Makes room for a few records, and returns the record of the current submission. A submission that
 * has more boxes than the ring holds continues in a second record. */
static inline wf_loan_record *continue_submission(wf_loans *loans)
{
    make_room(loans);
    if (WF_UNLIKELY(!wf_loan_record_of(loans, loans->ring->current)))
        start_submission(loans, WF_OVERDUE_LOANS);
    return wf_loan_record_of(loans, loans->ring->current);
}

/* Adds `set` to the set of the current submission. The ring must have room. */
static inline void include(wf_loans *loans, wf_loan_record *submission, wf_loan_set set)
{
    if (is_known_to_hold(loans, loans->ring->current, set))
        return;
    if (!submission->parts[0])
        submission->parts[0] = set;
    else if (!is_known_to_hold(loans, submission->parts[1], set))
        submission->parts[1] = unite(loans, submission->parts[1], set);
}

void wf_loans_begin(wf_loans *loans, const wf_queue_loans *queue)
{
    make_room(loans);
    start_submission(loans, queue->followed);
}

void wf_loans_follow(wf_loans *loans, wf_ref event)
{
    wf_loan_record *const submission = continue_submission(loans);
    include(loans, submission, wf_loans_of_event(loans, event));
}

/* Returns the loan of the use's box. A loop that uses one box repeatedly shares one loan, until a
 * wait ends that loan. */
static wf_loan_set lend(wf_loans *loans, const wf_use *use, wf_loan_set latest)
{
    const wf_buffer *const buffer = use->buffer;
    const wf_memory *const memory = WF_CONTAINER(loans, wf_memory, loans);
    weft_buffer slice = {.index_ = buffer->index,
                         .generation_ = memory->entries[buffer->index].generation};
    wf_slice_encode(buffer, use->box, &slice);
    wf_loan_record *const submission = continue_submission(loans);
    const wf_loan_record *const last = wf_loan_record_of(loans, latest);
    const bool is_shared =
        last && last->is_loan && last->slice.lo_ == slice.lo_ && last->slice.hi_ == slice.hi_;
    const wf_loan_set loan =
        is_shared ? latest : add_record(loans, (wf_loan_record){.slice = slice, .is_loan = true});
    /* A writer follows the fragment's users, and their set holds the shared loan already. */
    if (!is_shared || use->mode == WEFT_READ)
        include(loans, submission, loan);
    return loan;
}

/* Removes the current submission from a set of users. Otherwise a submission that reads a box and
 * then writes it would contain its own set. */
static inline wf_loan_set without_current(const wf_loans *loans, wf_loan_set users)
{
    const wf_loan_record *const record = wf_loan_record_of(loans, users);
    const bool ends_with_current = record && !record->is_loan && !record->starts_submission &&
                                   record->parts[1] == loans->ring->current;
    return ends_with_current ? record->parts[0] : users;
}

/* An empty set is replaced by zero now. If it were kept until it left the ring, it would come to
 * stand for all overdue loans. */
static inline wf_loan_set drop_if_empty(const wf_loans *loans, wf_loan_set set)
{
    return set != loans->ring->current && wf_loan_set_is_empty(loans, set) ? 0 : set;
}

/* The loans of the last writers of all fragments at or below the cell. */
static wf_loan_set writer_loans_of(wf_loans *loans, wf_cell *cell)
{
    if (!cell->height) {
        wf_fragment *const fragment = wf_fragment_of(cell);
        return fragment->writer_loans = drop_if_empty(loans, fragment->writer_loans);
    }
    wf_fragment_summary *const summary = wf_fragment_summary_of(cell);
    if (summary && summary->knows_writer_loans)
        return summary->writer_loans = drop_if_empty(loans, summary->writer_loans);
    const wf_loan_set first = writer_loans_of(loans, cell->child[0]);
    const wf_loan_set all = wf_loans_unite(loans, first, writer_loans_of(loans, cell->child[1]));
    if (summary) {
        summary->writer_loans = all;
        summary->knows_writer_loans = true;
    }
    return all;
}

static wf_loan_set *latest_loan_of(wf_cell *cell)
{
    return cell->height ? &wf_fragment_summary_of(cell)->loan : &wf_fragment_of(cell)->loan;
}

static void note_summarised_read(wf_loans *loans, const wf_use *use)
{
    wf_map *const map = &use->buffer->fragments;
    const wf_loan_set loan =
        use->buffer->lends ? lend(loans, use, *latest_loan_of(wf_cover_first(map, use->box))) : 0;
    WF_FOR_COVER(cell, map, use->box)
    {
        const wf_loan_set writers = writer_loans_of(loans, cell);
        include(loans, continue_submission(loans), writers);
        wf_loan_set *const users = cell->height ? &wf_fragment_summary_of(cell)->reader_loans
                                                : &wf_fragment_of(cell)->user_loans;
        *users = unite(loans, *users, loans->ring->current);
        *latest_loan_of(cell) = loan;
    }
}

static void note_use(wf_loans *loans, const wf_use *use)
{
    if (wf_reads_summaries(use)) {
        note_summarised_read(loans, use);
        return;
    }
    wf_fragment *fragment = wf_fragment_first(use->buffer, use->box);
    const wf_loan_set loan = use->buffer->lends ? lend(loans, use, fragment->loan) : 0;
    for (; fragment; fragment = wf_fragment_next(fragment, use->box)) {
        wf_loan_record *const submission = continue_submission(loans);
        const wf_loan_set current = loans->ring->current;
        fragment->loan = loan;
        if (use->mode != WEFT_READ) {
            include(loans, submission, without_current(loans, fragment->user_loans));
            fragment->writer_loans = fragment->user_loans = current;
            continue;
        }
        fragment->writer_loans = drop_if_empty(loans, fragment->writer_loans);
        include(loans, submission, fragment->writer_loans);
        fragment->user_loans = unite(loans, fragment->user_loans, current);
    }
}

static void add_to_queue(wf_loans *loans, wf_queue_loans *queue)
{
    continue_submission(loans);
    const wf_loan_set current = loans->ring->current;
    if (queue->newest == current || wf_loan_set_is_empty(loans, current))
        return;
    queue->all = unite(loans, queue->all, current);
    queue->newest = current;
}

/* The queue gets the loans at once, because a submission that is refused from here on may have
 * copied data to a device. */
void wf_loans_note(wf_loans *loans, wf_queue_loans *queue, const wf_use *uses, size_t count)
{
    if (!count)
        return;
    for (const wf_use *use = uses; use < uses + count; use++)
        if (use->buffer->origin != WF_WRAPPED_CONST)
            note_use(loans, use);
    add_to_queue(loans, queue);
}

void wf_loans_forget_empty(const wf_loans *loans, wf_fragment *fragment)
{
    if (wf_loan_set_is_empty(loans, fragment->user_loans))
        fragment->writer_loans = fragment->user_loans = 0;
}

void wf_loans_end(wf_loans *loans, wf_queue_loans *queue, wf_ref event, bool is_followed)
{
    if (!event)
        return;
    add_to_queue(loans, queue);
    wf_loan_ring *const ring = loans->ring;
    wf_loan_record *const submission = wf_loan_record_of(loans, ring->current);
    submission->event = event;
    submission->same_bucket = ring->events[event % WF_EVENT_BUCKETS];
    ring->events[event % WF_EVENT_BUCKETS] = ring->current;
    if (is_followed)
        queue->followed = ring->current;
}

void wf_loans_share(wf_loans *loans, wf_buffer *buffer, const weft_box *box)
{
    wf_loan_set all = 0;
    WF_FOR_FRAGMENTS (fragment, buffer, box)
        all = wf_loans_unite(loans, all, fragment->user_loans);
    WF_FOR_FRAGMENTS (fragment, buffer, box)
        fragment->writer_loans = fragment->user_loans = all;
}

wf_loan_set wf_loans_of_queue(const wf_loans *loans, wf_queue_loans *queue)
{
    if (queue->all && wf_loan_set_is_empty(loans, queue->all))
        queue->all = 0;
    return queue->all;
}

wf_loan_set wf_loans_of_event(const wf_loans *loans, wf_ref event)
{
    wf_loan_set set = loans->ring->events[event % WF_EVENT_BUCKETS];
    for (const wf_loan_record *record; (record = wf_loan_record_of(loans, set));
         set = record->same_bucket)
        if (record->event == event)
            return wf_loan_set_is_empty(loans, set) ? 0 : set;
    return loans->overdue ? WF_OVERDUE_LOANS : 0;
}
