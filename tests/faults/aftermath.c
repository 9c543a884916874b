#include "aftermath.h"

weft_status get_if_possible(slice which)
{
    const int64_t count = volume(which.box);
    uint32_t *const dense = arena_alloc((size_t)count * sizeof *dense);
    const weft_status status = weft_get(handle_of(which), dense);
    CHECK(status != WEFT_OK || !which.of->refused_on);
    for (int64_t n = 0; status == WEFT_OK && n < count && check_value(which, n, dense[n]);)
        n++;
    return status;
}

static void mark_failed_writes(void)
{
    for (const write_note *write = now.first_write; write; write = write->next) {
        const bool has_failed =
            write->event.status != WEFT_OK || !went_well(weft_event_wait(write->event));
        now.owes_a_report |= has_failed;
        const slice written = write->written;
        for (int64_t n = 0, count = volume(written.box); n < count; n++)
            written.of->spoiled[nth_cell(written, n)] = has_failed;
    }
}

/* A copy that failed while the fault lasted may have belonged to an eviction, which loses the
 * data. */
static bool may_be_lost(void)
{
    return now.what->flags & EVICTS && (now.kind == DEVICE_COPY || now.kind == HOST_MEMORY) &&
           (strstr(weft_error(), "transfer") || strstr(weft_error(), "keeping track"));
}

/* Checks each row, in runs of elements that are either all valid or all possibly spoiled. */
static void check_readable(array *of)
{
    const int last = of->shape.rank - 1;
    const int64_t width = extent_of(of->shape, last), count = volume(of->shape);
    if (get_if_possible(whole(of)) == WEFT_OK)
        return;
    for (int64_t first = 0, end = 0; first < count && !case_has_failed(); first = end) {
        for (end = first + 1; end % width && of->spoiled[end] == of->spoiled[first];)
            end++;
        const point corner = nth_point(of->shape, first);
        slice run = whole(of);
        for (int d = 0; d <= last; d++)
            run.box.dim[d] =
                (struct weft_interval){corner.at[d], corner.at[d] + (d == last ? end - first : 1)};
        if (!went_well(get_if_possible(run)) && !CHECK(of->spoiled[first] || may_be_lost()))
            note("%s was valid", describe(run));
    }
}

static void check_healing(weft_queue *queue, array *of)
{
    const step steps[] = {step_of(FILL, whole(of), whole(of)), step_of(MIX, whole(of), whole(of))};
    for (size_t k = 0; k < COUNT_OF(steps); k++) {
        CHECK_OK(submit_step(queue, &steps[k]).status);
        apply_step(&steps[k]);
    }
    CHECK_OK(get_if_possible(whole(of)));
}

static void check_all_written_back(void)
{
    for (int k = 0; k < now.array_count; k++)
        if (!now.arrays[k]->released && now.arrays[k]->host)
            check_host(whole(now.arrays[k]));
}

/* The fault should also hit the work in flight, so that work is given time to run. */
void inspect_and_close(void)
{
    for (int k = 0; k < now.queue_count; k++)
        try_wait(now.queues[k]);
    stop_failing();
    mark_failed_writes();
    for (int k = 0; k < now.queue_count; k++)
        try_wait(now.queues[k]);
    CHECK(now.has_had_a_report || !now.owes_a_report);

    /* A submission that was refused because its queue is missing is reported only by the close.
     * Until then its outputs cannot be read. */
    const bool has_all_queues = now.queue_count > 0 && !now.lacks_a_queue;
    weft_queue *const fresh = weft_queue_create(now.context, "cpu", 0);
    for (int k = 0; k < now.array_count && has_all_queues && !case_has_failed(); k++) {
        if (now.arrays[k]->released)
            continue;
        check_readable(now.arrays[k]);
        check_healing(now.kind == DEVICE_MEMORY || k % 2 ? fresh : now.queues[0], now.arrays[k]);
    }
    if (went_well(weft_close(now.context)))
        check_all_written_back();
}

void close_at_once(void)
{
    if (went_well(weft_close(now.context)))
        check_all_written_back();
}
