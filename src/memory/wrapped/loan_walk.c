/* Visits the loans of a set. A visit empties the records whose loans have all ended, so the cost of
 * the next visit depends only on what has been submitted since. */
#include "memory/wrapped/loan_ring.h"

/* The state of a depth-first walk. The ring's scratch space holds the stack at its start, and the
 * finished records at its end. A record is in only one of the two, so they cannot meet. */
typedef struct {
    wf_loans *loans;
    wf_loan_visitor *visit;
    void *self;
    size_t depth, done_from;
    size_t open_count; /* the open loans that were found in the ring */
    bool has_met_overdue;
} walk;

static void visit_overdue(walk *w)
{
    w->has_met_overdue = true;
    for (wf_buffer *buffer = w->loans->overdue, *next = NULL; buffer; buffer = next) {
        next = buffer->overdue.next;
        if (w->visit(w->self, buffer, &buffer->overdue.box))
            wf_loans_clear_overdue(buffer);
    }
}

static void visit_loan(walk *w, wf_loan_record *loan)
{
    weft_box box;
    wf_buffer *const buffer = wf_loan_resolve(w->loans, loan, &box);
    if (buffer && !w->visit(w->self, buffer, &box)) {
        w->open_count++;
        return;
    }
    if (buffer && buffer->overdue.link && wf_box_contains(&box, &buffer->overdue.box))
        wf_loans_clear_overdue(buffer);
    *loan = (wf_loan_record){.is_visited = true};
}

/* Returns whether the set was put on the stack. */
static bool enter(walk *w, wf_loan_set set)
{
    if (wf_loan_set_is_empty(w->loans, set))
        return false;
    wf_loan_record *const record = wf_loan_record_of(w->loans, set);
    if (!record && !w->has_met_overdue)
        visit_overdue(w);
    if (!record || record->is_visited)
        return false;
    record->is_visited = true;
    w->loans->ring->walk[w->depth++] = set;
    return true;
}

static void walk_from(walk *w, wf_loan_set root)
{
    wf_loan_set *const scratch = w->loans->ring->walk;
    for (enter(w, root); w->depth;) {
        const wf_loan_set set = scratch[w->depth - 1];
        wf_loan_record *const record = wf_loan_record_of(w->loans, set);
        if (record->is_loan) {
            visit_loan(w, record);
        } else if (enter(w, record->parts[0]) || enter(w, record->parts[1])) {
            continue;
        } else {
            for (size_t k = 0; k < WF_COUNT(record->parts); k++)
                if (wf_loan_set_is_empty(w->loans, record->parts[k]))
                    record->parts[k] = 0;
        }
        w->depth--;
        scratch[--w->done_from] = set;
    }
}

/* A loop may keep some boxes in use during each of its waits. The unions above those loans would
 * then accumulate, and each wait would walk them all. So this points the visited unions at one
 * short list of the loans that are still open. A set gains only loans that have been waited for
 * already. */
static void shorten(const walk *w)
{
    wf_loans *const loans = w->loans;
    const wf_loan_set *const visited = loans->ring->walk;
    wf_loan_set open = w->has_met_overdue && loans->overdue ? WF_OVERDUE_LOANS : 0;
    for (size_t k = w->done_from; k < WF_LOAN_RECORDS; k++) {
        const wf_loan_record *const record = wf_loan_record_of(loans, visited[k]);
        if (!record || record->is_loan) /* The new unions may have pushed it out of the ring. */
            open = wf_loans_unite(loans, open, visited[k]);
    }
    for (size_t k = w->done_from; k < WF_LOAN_RECORDS; k++) {
        wf_loan_record *const record = wf_loan_record_of(loans, visited[k]);
        if (record && !record->is_loan && !wf_loan_set_is_empty(loans, visited[k])) {
            record->parts[0] = open;
            record->parts[1] = 0;
        }
    }
}

void wf_loans_visit(wf_loans *loans, wf_loan_set set, wf_loan_visitor *visit, void *self)
{
    enum { FEW_UNIONS = 32, UNIONS_FOR_A_LOAN = 8 };
    walk w = {.loans = loans, .visit = visit, .self = self, .done_from = WF_LOAN_RECORDS};
    walk_from(&w, set);
    size_t kept = 0;
    for (size_t k = w.done_from; k < WF_LOAN_RECORDS; k++) {
        wf_loan_record_of(loans, loans->ring->walk[k])->is_visited = false;
        kept += !wf_loan_set_is_empty(loans, loans->ring->walk[k]);
    }
    const bool are_all_over = !w.open_count && !(w.has_met_overdue && loans->overdue);
    if (kept > (are_all_over ? 0 : FEW_UNIONS + UNIONS_FOR_A_LOAN * w.open_count))
        shorten(&w);
}
