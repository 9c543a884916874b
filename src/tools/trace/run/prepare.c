/* Prepares a run for analysis: sorts the events that were read, and puts them on one clock. */
#include <math.h>
#include <string.h>

#include "tools/trace/run/run.h"

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* A row's role is worked out from its name. */
static void find_role(wf_run *run, wf_row *row)
{
    static const struct {
        const char *start;
        wf_role role;
    } of_the_host[] = {{"worker ", WF_WORKER_ROW},
                       {"serial", WF_SERIAL_ROW},
                       {"held ", WF_HELD_ROW},
                       {"planner", WF_PLANNER_ROW}},
      of_a_device[] = {{" up", WF_UP_ROW},
                       {" staged up", WF_UP_ROW},
                       {" down", WF_DOWN_ROW},
                       {" staged down", WF_DOWN_ROW},
                       {" small", WF_SMALL_ROW}};
    if (!row->name) {
        char text[32];
        row->name =
            wf_name_add(run, text, (size_t)snprintf(text, sizeof text, "row %.0f", row->tid));
    }
    const char *const name = wf_name(run, row->name);
    const size_t word = strcspn(name, " ");
    const bool is_of_a_device = memchr(name, ':', word) != NULL;
    row->device = is_of_a_device ? wf_name_add(run, name, word) : wf_name_add(run, "cpu", 3);
    row->role = is_of_a_device ? WF_COMPUTE_ROW : WF_THREAD_ROW;
    row->is_staged = is_of_a_device && starts_with(name + word, " staged");
    for (size_t k = 0; k < WF_COUNT(of_the_host) && !is_of_a_device; k++)
        if (starts_with(name, of_the_host[k].start))
            row->role = (uint8_t)of_the_host[k].role;
    for (size_t k = 0; k < WF_COUNT(of_a_device) && is_of_a_device; k++)
        if (starts_with(name + word, of_a_device[k].start))
            row->role = (uint8_t)of_a_device[k].role;
}

static int compare_spans(const void *first, const void *second)
{
    const wf_run_span *const a = first, *const b = second;
    return a->row != b->row       ? wf_compare(a->row, b->row)
           : a->start != b->start ? wf_compare(a->start, b->start)
                                  : wf_compare(a->operation, b->operation);
}

static int compare_activities(const void *first, const void *second)
{
    const wf_activity *const a = first, *const b = second;
    return a->row != b->row ? wf_compare(a->row, b->row) : wf_compare(a->start, b->start);
}

static int compare_samples(const void *first, const void *second)
{
    const wf_memory_sample *const a = first, *const b = second;
    return a->process != b->process ? wf_compare(a->process, b->process)
           : a->device != b->device ? wf_compare(a->device, b->device)
                                    : wf_compare(a->time, b->time);
}

static void note_submitters(wf_run *run)
{
    const uint32_t get = wf_name_add(run, "weft_get", 8), put = wf_name_add(run, "weft_put", 8);
    WF_EACH (wf_operation, operation, run->operations) {
        if (operation->by == WF_NONE)
            operation->by = run->processes.at[operation->process].main_row;
        if (operation->kind == WF_HOLD && (operation->name == get || operation->name == put))
            WF_PUSH(run->activities) = (wf_activity){
                operation->start, operation->end, operation->by, operation->name, WF_NONE, 0,
                WF_ACCESS,        false};
    }
}

static void sort_by_row(wf_run *run)
{
    WF_SORT(run->spans, compare_spans);
    for (uint32_t k = run->spans.count; k-- > 0;) {
        const wf_run_span *const span = &run->spans.at[k];
        wf_operation *const operation = &run->operations.at[span->operation];
        run->rows.at[span->row].first_span = k;
        run->rows.at[span->row].span_count++;
        if (operation->first_span == WF_NONE ||
            span->start <= run->spans.at[operation->first_span].start)
            operation->first_span = k;
    }
    WF_SORT(run->activities, compare_activities);
    for (uint32_t k = run->activities.count; k-- > 0;) {
        run->rows.at[run->activities.at[k].row].first_activity = k;
        run->rows.at[run->activities.at[k].row].activity_count++;
    }
    WF_SORT(run->ranges, compare_activities);
    WF_SORT(run->memory, compare_samples);
}

static int compare_rows(const void *first, const void *second, void *context)
{
    const wf_run *const run = context;
    const wf_row *const a = &run->rows.at[*(const uint32_t *)first];
    const wf_row *const b = &run->rows.at[*(const uint32_t *)second];
    if (a->process != b->process)
        return wf_compare(run->processes.at[a->process].rank, run->processes.at[b->process].rank);
    const bool both_of_devices = a->role >= WF_UP_ROW && a->role <= WF_SMALL_ROW &&
                                 b->role >= WF_UP_ROW && b->role <= WF_SMALL_ROW;
    if (both_of_devices && a->device != b->device)
        return strverscmp(wf_name(run, a->device), wf_name(run, b->device));
    return a->role != b->role ? wf_compare(a->role, b->role) : wf_compare(a->tid, b->tid);
}

/* Empty rows are left out, except for the workers of a CPU that had work. */
static void choose_rows(wf_run *run)
{
    bool *const is_used = wf_zeroed(run->rows.count, sizeof *is_used);
    bool *const has_cpu_work = wf_zeroed(run->processes.count, sizeof *has_cpu_work);
    WF_EACH (const wf_activity, range, run->ranges)
        is_used[range->row] = true;
    WF_EACH (const wf_run_decision, decision, run->decisions)
        is_used[decision->row] = true;
    WF_EACH (const wf_message, message, run->messages)
        is_used[message->sent.row] = is_used[message->received.row] = true;
    WF_EACH (const wf_row, row, run->rows)
        has_cpu_work[row->process] |= row->role == WF_WORKER_ROW && row->span_count;
    for (uint32_t k = 0; k < run->rows.count; k++) {
        const wf_row *const row = &run->rows.at[k];
        if (is_used[k] || row->span_count || row->activity_count ||
            (row->role == WF_WORKER_ROW && has_cpu_work[row->process]))
            WF_PUSH(run->shown_rows) = k;
    }
    if (run->shown_rows.count)
        qsort_r(run->shown_rows.at, run->shown_rows.count, sizeof(uint32_t), compare_rows, run);
    free(is_used);
    free(has_cpu_work);
}

static void place_next(wf_run *run, uint32_t index)
{
    wf_operation *const operation = &run->operations.at[index];
    if (!operation->has_run) {
        operation->end = operation->submitted;
        WF_EACH_LINK (link, run, operation)
            if (run->operations.at[link->from].place != WF_NONE)
                operation->end = fmax(operation->end, wf_link_opens_at(run, link));
        operation->start = operation->end;
    }
    operation->place = run->order.count;
    WF_PUSH(run->order) = index;
}

/* A topological sort, depth first and without recursion. Operations that both send and receive
 * can form a cycle, and the link that closes one is left pointing backwards. Unseen operations
 * get no place. */
static void put_in_order(wf_run *run)
{
    typedef struct {
        uint32_t operation, passed;
    } step;
    WF_ARRAY(step) stack = {0};
    bool *const is_met = wf_zeroed(run->operations.count, sizeof *is_met);
    for (uint32_t k = 0; k < run->operations.count; k++) {
        run->operations.at[k].place = WF_NONE;
        is_met[k] = run->operations.at[k].kind == WF_UNSEEN;
    }
    for (uint32_t root = 0; root < run->operations.count; root++) {
        for (uint32_t next = root; next != WF_NONE || stack.count;) {
            if (next != WF_NONE && !is_met[next]) {
                is_met[next] = true;
                WF_PUSH(stack) = (step){next, 0};
            }
            next = WF_NONE;
            if (!stack.count)
                break;
            step *const top = &stack.at[stack.count - 1];
            const wf_operation *const operation = &run->operations.at[top->operation];
            if (top->passed < operation->link_count)
                next = run->links.at[operation->first_link + top->passed++].from;
            else
                place_next(run, stack.at[--stack.count].operation);
        }
    }
    free(stack.at);
    free(is_met);
}

bool wf_run_prepare(wf_run *run, const wf_excerpt *excerpt)
{
    if (!wf_run_check_ranks(run))
        return false;
    WF_EACH (wf_row, row, run->rows)
        find_role(run, row);
    wf_run_match_messages(run);
    if (!wf_run_set_the_clock(run, excerpt))
        return false;
    note_submitters(run);
    sort_by_row(run);
    wf_run_link_messages(run);
    choose_rows(run);
    put_in_order(run);
    return true;
}
