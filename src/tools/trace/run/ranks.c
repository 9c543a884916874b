/* Joins the traces of several processes: aligns their clocks, and matches their messages. */
#include <math.h>

#include "tools/trace/run/run.h"

bool wf_run_check_ranks(wf_run *run)
{
    bool all_have_ranks = true;
    WF_EACH (wf_process, process, run->processes)
        all_have_ranks &= process->has_rank;
    wf_index ranks = {0};
    for (uint32_t k = 0; k < run->processes.count && !*run->error; k++) {
        wf_process *const process = &run->processes.at[k];
        process->has_rank = all_have_ranks;
        process->rank = all_have_ranks ? process->rank : k;
        const uint32_t first = wf_index_of(&ranks, process->rank);
        if (first != k)
            wf_run_refuse(run, "'%s' and '%s' are both rank %u, so they are not of one run",
                          run->processes.at[first].path, process->path, process->rank);
    }
    wf_index_free(&ranks);
    return !*run->error;
}

typedef struct {
    uint32_t from, to;
    wf_message_end end;
} addressed;

static int compare_addresses(const addressed *a, const addressed *b)
{
    return a->from != b->from ? wf_compare(a->from, b->from)
           : a->to != b->to   ? wf_compare(a->to, b->to)
                              : wf_compare(a->end.sequence, b->end.sequence);
}

static int compare_ends(const void *first, const void *second)
{
    const addressed *const a = first, *const b = second;
    const int order = compare_addresses(a, b);
    return order ? order : wf_compare(a->end.time, b->end.time);
}

void wf_run_match_messages(wf_run *run)
{
    WF_ARRAY(addressed) sent = {0}, received = {0};
    WF_EACH (const wf_message_end, end, run->message_ends) {
        const uint32_t own = run->processes.at[end->process].rank;
        if (end->is_sent)
            WF_PUSH(sent) = (addressed){own, end->peer, *end};
        else
            WF_PUSH(received) = (addressed){end->peer, own, *end};
    }
    WF_SORT(sent, compare_ends);
    WF_SORT(received, compare_ends);
    for (uint32_t s = 0, r = 0; s < sent.count || r < received.count;) {
        const int order = s == sent.count       ? 1
                          : r == received.count ? -1
                                                : compare_addresses(&sent.at[s], &received.at[r]);
        if (!order)
            WF_PUSH(run->messages) = (wf_message){sent.at[s].end, received.at[r].end};
        else
            WF_PUSH(run->unmatched) = order < 0 ? sent.at[s].end : received.at[r].end;
        s += order <= 0;
        r += order >= 0;
    }
    free(sent.at);
    free(received.at);
}

/* Ranks leave a barrier at slightly different times. So a process is shifted later if its
 * messages would otherwise arrive before they are sent. The rounds are limited, since drifting
 * clocks may allow no consistent order. */
double *wf_run_clock_shifts(const wf_run *run)
{
    enum { MAX_ROUNDS = 16 };
    double *const shifts = wf_zeroed(run->processes.count, sizeof *shifts);
    for (uint32_t k = 0; k < run->processes.count; k++) {
        const wf_process *const process = &run->processes.at[k];
        shifts[k] =
            process->has_rank ? -process->ranked_at : process->opened - run->processes.at[0].opened;
    }
    bool has_moved = true;
    for (int32_t round = 0; round < MAX_ROUNDS && has_moved; round++) {
        has_moved = false;
        WF_EACH (const wf_message, message, run->messages) {
            const double early = message->sent.time + shifts[message->sent.process] -
                                 message->received.time - shifts[message->received.process];
            if (early > 0 && message->sent.process != message->received.process) {
                shifts[message->received.process] += early;
                has_moved = true;
            }
        }
    }
    return shifts;
}

static int compare_receivers(const void *first, const void *second)
{
    const wf_message *const a = first, *const b = second;
    return a->received.operation != b->received.operation
               ? wf_compare(a->received.operation, b->received.operation)
               : wf_compare(a->sent.time, b->sent.time);
}

/* An operation's links are contiguous, so they move to the end of the array before one is added. */
static void add_link(wf_run *run, wf_operation *operation, wf_link added)
{
    if (operation->first_link + operation->link_count != run->links.count) {
        const uint32_t first = operation->first_link;
        operation->first_link = run->links.count;
        for (uint32_t k = 0; k < operation->link_count; k++) {
            const wf_link link = run->links.at[first + k];
            WF_PUSH(run->links) = link;
        }
    }
    WF_PUSH(run->links) = added;
    operation->link_count++;
}

/* Shows a message on the row of its operation, which says more than the row of the thread that
 * recorded it. */
static void move_to_carrier(const wf_run *run, wf_message_end *end)
{
    if (end->operation != WF_NONE && run->operations.at[end->operation].has_run)
        end->row = run->spans.at[run->operations.at[end->operation].first_span].row;
}

void wf_run_link_messages(wf_run *run)
{
    WF_EACH (wf_message, message, run->messages) {
        move_to_carrier(run, &message->sent);
        move_to_carrier(run, &message->received);
    }
    WF_EACH (wf_message_end, end, run->unmatched)
        move_to_carrier(run, end);
    WF_SORT(run->messages, compare_receivers);
    double *const last_mark = wf_zeroed(run->operations.count, sizeof *last_mark);
    WF_EACH (const wf_message, message, run->messages) {
        const uint32_t sender = message->sent.operation, receiver = message->received.operation;
        if (sender == WF_NONE || receiver == WF_NONE || sender == receiver)
            continue;
        wf_operation *const receiving = &run->operations.at[receiver];
        add_link(run, receiving,
                 (wf_link){sender, WF_NONE, (uint32_t)(message - run->messages.at), WF_BY_MESSAGE});
        receiving->start = fmin(fmax(receiving->start, message->sent.time), receiving->end);
        last_mark[receiver] = INFINITY;
        last_mark[sender] = fmax(last_mark[sender], message->sent.time);
    }
    for (uint32_t k = 0; k < run->operations.count; k++) {
        wf_operation *const operation = &run->operations.at[k];
        if (last_mark[k] > 0 && operation->kind == WF_HOLD)
            operation->end = fmax(fmin(operation->end, last_mark[k]), operation->start);
    }
    free(last_mark);
}
