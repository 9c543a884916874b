/* Findings about copies that are needless or slow. A copy's cost is its exposed time: the part
 * during which nothing computed. */
#include <math.h>
#include <string.h>

#include "tools/trace/analysis/analysis.h"
#include "tools/trace/words.h"

#define FEWEST_TRIPS 2.5

/* The copies of one buffer to one device, or from it. */
typedef struct {
    double bytes, exposed;
    wf_bounds hull;
    uint32_t last; /* the index of the last copy */
} direction;

typedef struct {
    uint32_t buffer, device;
    direction in, out;
    direction evicted, awaited; /* for evictions, and for waits; these are not in `out` */
    bool is_reported_as_given_back;
} traffic;

typedef WF_ARRAY(traffic) traffics;

static void add_to_direction(const wf_run *run, direction *sum, const wf_copy *copy)
{
    const wf_bounds box = wf_bounds_of(run, copy->buffer, copy->box);
    if (sum->hull.count != box.count)
        sum->hull = box;
    for (uint32_t k = 0; k < box.count; k++)
        sum->hull.at[k] = (k % 2 ? fmax : fmin)(sum->hull.at[k], box.at[k]);
    sum->bytes += run->operations.at[copy->operation].bytes;
    sum->exposed += copy->exposed;
    sum->last = (uint32_t)(copy - run->copies.at);
}

static bool is_for_a_wait(const wf_run *run, const wf_copy *copy)
{
    static const char *const waits[] = {"weft_wait", "weft_wait_for", "weft_event_wait",
                                        "weft_queue_destroy"};
    for (size_t k = 0; k < sizeof waits / sizeof *waits; k++)
        if (strcmp(wf_name(run, copy->needed_by), waits[k]) == 0)
            return true;
    return false;
}

static traffics list_traffic(const wf_run *run)
{
    traffics list = {0};
    wf_index index = {0};
    WF_EACH (const wf_copy, copy, run->copies) {
        const wf_operation *const operation = &run->operations.at[copy->operation];
        for (int32_t arrives = 0;
             arrives < 2 && operation->kind == WF_TRANSFER && operation->has_run; arrives++) {
            const uint32_t device = arrives ? copy->to : copy->from;
            if (strcmp(wf_name(run, device), "cpu") == 0)
                continue;
            const uint32_t nth = wf_index_of(&index, (uint64_t)device << 32 | copy->buffer);
            if (nth >= list.count)
                WF_PUSH(list) = (traffic){.buffer = copy->buffer, .device = device};
            traffic *const sum = &list.at[nth];
            add_to_direction(run,
                             arrives                    ? &sum->in
                             : copy->is_eviction        ? &sum->evicted
                             : is_for_a_wait(run, copy) ? &sum->awaited
                                                        : &sum->out,
                             copy);
        }
    }
    wf_index_free(&index);
    return list;
}

/* Returns how often each element was copied in that direction, on average. */
static double trips_of(const wf_run *run, const traffic *sum, const direction *one)
{
    return wf_ratio(one->bytes,
                    wf_bounds_volume(&one->hull) * run->buffers.at[sum->buffer].element_size);
}

static bool overlap(const wf_bounds *a, const wf_bounds *b)
{
    for (uint32_t k = 0; k + 1 < a->count && a->count == b->count; k += 2)
        if (fmax(a->at[k], b->at[k]) >= fmin(a->at[k + 1], b->at[k + 1]))
            return false;
    return a->count == b->count;
}

/* The name of the loop's work: what the last upload was for, or what the last download fetched. */
static uint32_t name_of_loop(const wf_run *run, const traffic *sum)
{
    if (sum->in.bytes > 0)
        return run->copies.at[sum->in.last].needed_by;
    const wf_copy *const copy = &run->copies.at[sum->awaited.last];
    WF_EACH_LINK (link, run, &run->operations.at[copy->operation])
        if (wf_computes(&run->operations.at[link->from]))
            return run->operations.at[link->from].name;
    return copy->needed_by;
}

static wf_example example_of(const wf_run *run, const wf_copy *copy)
{
    return wf_example_of(run, copy->operation, copy->operation);
}

static void report_given_back(wf_analysis *analysis, const traffic *sum, double trips,
                              double uploaded, double cost)
{
    const wf_run *const run = analysis->run;
    const uint32_t name = run->buffers.at[sum->buffer].name;
    const wf_example example =
        example_of(run, &run->copies.at[sum->awaited.bytes > 0 ? sum->awaited.last : sum->in.last]);
    wf_add_finding(
        analysis,
        (wf_finding){
            "given_back", cost, name, example,
            wf_formatted("The loop of %s pays for wrapped buffer %s at each wait",
                         wf_quoted(run, name_of_loop(run, sum)).text, wf_quoted(run, name).text),
            wf_formatted("Waits gave its memory back to the program about %s times. For that, %s "
                         "came down from %s, and %s went up again. One such copy runs %s.",
                         wf_count_words(trips).text, wf_size_words(sum->awaited.bytes).text,
                         wf_visible(wf_name(run, sum->device), 16).text,
                         wf_size_words(uploaded).text,
                         wf_interval_words(example.start, example.end).text),
            wf_formatted("If the program does not touch that memory inside the loop, call "
                         "weft_buffer_keep_on_device on the buffer, or wait only after the loop. "
                         "If nothing writes it, use weft_buffer_wrap_const.")});
}

/* A wait downloads what the device wrote. It also drops what the device only read, which the
 * trace records as a decision. The next round of the loop then uploads that data again. */
static void find_given_back(wf_analysis *analysis, const traffics *list)
{
    const wf_run *const run = analysis->run;
    WF_ARRAY(double) dropped = {0}; /* bytes, by device and name */
    wf_index index = {0};
    WF_EACH (const wf_run_decision, decision, run->decisions) {
        if (strcmp(wf_name(run, decision->category), "give_back") != 0)
            continue;
        const uint32_t nth = wf_index_of(&index, (uint64_t)decision->device << 32 | decision->name);
        if (nth >= dropped.count)
            WF_PUSH(dropped) = 0;
        dropped.at[nth] += decision->bytes;
    }
    WF_EACH (traffic, sum, *list) {
        const uint32_t nth =
            wf_index_find(&index, (uint64_t)sum->device << 32 | run->buffers.at[sum->buffer].name);
        if (!dropped.count || nth == WF_NONE)
            continue;
        const double ups = fmax(trips_of(run, sum, &sum->in), 1);
        const double downs = fmax(trips_of(run, sum, &sum->awaited), 1);
        const double uploaded = fmin(dropped.at[nth], sum->in.bytes * (1 - 1 / ups));
        const double share = wf_ratio(uploaded, sum->in.bytes);
        const double trips = fmax(1 + share * ups, downs);
        const double cost = sum->in.exposed * share + sum->awaited.exposed * (1 - 1 / downs);
        sum->is_reported_as_given_back =
            trips >= FEWEST_TRIPS && wf_is_worth_reporting(analysis, cost);
        if (sum->is_reported_as_given_back)
            report_given_back(analysis, sum, trips, uploaded, cost);
    }
    free(dropped.at);
    wf_index_free(&index);
}

/* A halo is also copied in both directions, but with different elements, so the boxes must
 * overlap. */
static void find_bounces(wf_analysis *analysis, const traffics *list)
{
    const wf_run *const run = analysis->run;
    wf_index reported = {0};
    WF_EACH (const traffic, sum, *list) {
        const double trips = fmin(trips_of(run, sum, &sum->in), trips_of(run, sum, &sum->out));
        if (trips < FEWEST_TRIPS || sum->is_reported_as_given_back ||
            !overlap(&sum->in.hull, &sum->out.hull))
            continue;
        const double cost = (sum->in.exposed + sum->out.exposed) * (1 - 1 / trips);
        if (!wf_is_worth_reporting(analysis, cost) ||
            wf_index_find(&reported, sum->buffer) != WF_NONE)
            continue;
        wf_index_of(&reported, sum->buffer);
        const uint32_t name = run->buffers.at[sum->buffer].name;
        const wf_copy *const in = &run->copies.at[sum->in.last], *const out =
                                                                     &run->copies.at[sum->out.last];
        const wf_words here = wf_visible(wf_name(run, sum->device), 16),
                       there = wf_visible(wf_name(run, out->to), 16);
        const wf_example example = wf_example_of(run, out->operation, in->operation);
        wf_add_finding(
            analysis,
            (wf_finding){
                "bounce", cost, name, example,
                wf_formatted("Buffer %s bounces between %s and %s", wf_quoted(run, name).text,
                             there.text, here.text),
                wf_formatted("It makes about %s round trips, %s in all: to %s for %s, and "
                             "to %s for %s. The last trip runs %s.",
                             wf_count_words(trips).text,
                             wf_size_words(sum->in.bytes + sum->out.bytes).text, here.text,
                             wf_quoted(run, in->needed_by).text, there.text,
                             wf_quoted(run, out->needed_by).text,
                             wf_interval_words(example.start, example.end).text),
                wf_formatted("Run both steps on one device: use one queue, and write a task "
                             "that has only a .cpu body as a kernel. Or pass the smallest "
                             "slice that each step needs.")});
    }
    wf_index_free(&reported);
}

typedef struct {
    uint32_t device, worst; /* the traffic that cost most */
    double evictions, evicted, reloaded, cost, worst_cost;
} pressure;

static void report_thrashing(wf_analysis *analysis, const pressure *on, const traffic *worst)
{
    const wf_run *const run = analysis->run;
    const uint32_t name = run->buffers.at[worst->buffer].name;
    const wf_example example = example_of(run, &run->copies.at[worst->in.last]);
    double peak = 0;
    WF_EACH (const wf_memory_sample, sample, run->memory)
        peak = sample->device == on->device ? fmax(peak, sample->bytes) : peak;
    wf_add_finding(
        analysis,
        (wf_finding){"thrashing", on->cost, name, example,
                     wf_formatted("The memory of %s is thrashing",
                                  wf_visible(wf_name(run, on->device), 16).text),
                     wf_formatted("With at most %s in use, %s pushed out %s, and %s had to come "
                                  "back. Buffer %s came about %s times, last %s.",
                                  wf_size_words(peak).text,
                                  wf_counted(on->evictions, "eviction", "evictions").text,
                                  wf_size_words(on->evicted).text, wf_size_words(on->reloaded).text,
                                  wf_quoted(run, name).text,
                                  wf_count_words(trips_of(run, worst, &worst->in)).text,
                                  wf_interval_words(example.start, example.end).text),
                     wf_formatted("Raise device_memory if it is set, release buffers sooner, or do "
                                  "all the work on one part of the data before the next.")});
}

static void find_thrashing(wf_analysis *analysis, const traffics *list)
{
    const wf_run *const run = analysis->run;
    WF_ARRAY(pressure) devices = {0};
    wf_index device_index = {0}, victims = {0};
    WF_EACH (const wf_run_decision, decision, run->decisions) {
        if (strcmp(wf_name(run, decision->category), "eviction") != 0)
            continue;
        const uint32_t nth = wf_index_of(&device_index, decision->device);
        if (nth >= devices.count)
            WF_PUSH(devices) = (pressure){.device = decision->device};
        devices.at[nth].evictions++;
        devices.at[nth].evicted += decision->bytes;
        wf_index_of(&victims, (uint64_t)decision->device << 32 | decision->name);
    }
    WF_EACH (const traffic, sum, *list) {
        const uint64_t victim = (uint64_t)sum->device << 32 | run->buffers.at[sum->buffer].name;
        if (!devices.count || wf_index_find(&victims, victim) == WF_NONE || sum->in.bytes <= 0)
            continue;
        const double again = fmax(1 - 1 / fmax(trips_of(run, sum, &sum->in), 1), 0);
        const double cost = (sum->in.exposed + sum->evicted.exposed) * again;
        pressure *const on = &devices.at[wf_index_find(&device_index, sum->device)];
        on->reloaded += sum->in.bytes * again;
        on->cost += cost;
        if (cost > on->worst_cost) {
            on->worst_cost = cost;
            on->worst = (uint32_t)(sum - list->at);
        }
    }
    WF_EACH (const pressure, on, devices)
        if (list->count && wf_is_worth_reporting(analysis, on->cost))
            report_thrashing(analysis, on, &list->at[on->worst]);
    free(devices.at);
    wf_index_free(&device_index);
    wf_index_free(&victims);
}

static void find_unpinned(wf_analysis *analysis)
{
    const wf_run *const run = analysis->run;
    double bytes[2] = {0}, time[2] = {0}, exposed = 0, count = 0;
    const wf_copy *worst = NULL;
    WF_EACH (const wf_copy, copy, run->copies) {
        const wf_operation *const operation = &run->operations.at[copy->operation];
        const wf_row *const row = operation->has_run ? wf_row_of(run, operation) : NULL;
        if (!row || (row->role != WF_UP_ROW && row->role != WF_DOWN_ROW))
            continue;
        bytes[row->is_staged] += operation->bytes;
        time[row->is_staged] += wf_length(operation);
        count += row->is_staged;
        exposed += row->is_staged ? copy->exposed : 0;
        worst = row->is_staged && (!worst || copy->exposed > worst->exposed) ? copy : worst;
    }
    /* If the run has pinned copies too, they show how much faster those are. */
    const bool is_known = bytes[0] > 0 && time[0] > 0;
    const double cost =
        fmin(exposed, analysis->spent[WF_SPENT_COPYING]) *
        (is_known ? 1 - wf_ratio(wf_ratio(bytes[1], time[1]), wf_ratio(bytes[0], time[0])) : 1);
    if (!worst || !wf_is_worth_reporting(analysis, cost))
        return;
    const uint32_t name = run->buffers.at[worst->buffer].name;
    const wf_example example = example_of(run, worst);
    wf_add_finding(
        analysis,
        (wf_finding){
            "unpinned", cost, name, example, wf_formatted("Copies go through unpinned memory"),
            wf_formatted(
                "%s, of %s in all, had to be staged, and ran at %s%s%s. The costliest "
                "is of buffer %s, %s.",
                wf_counted(count, "copy", "copies").text, wf_size_words(bytes[1]).text,
                wf_rate_words(bytes[1], time[1]).text, is_known ? "; pinned ones ran at " : "",
                is_known ? wf_rate_words(bytes[0], time[0]).text : "", wf_quoted(run, name).text,
                wf_interval_words(example.start, example.end).text),
            wf_formatted("Get the host memory from weft_host_alloc, and wrap that. A copy "
                         "that changes the layout is staged even then.")});
}

/* This applies only to a run in which no launch was cut into chunks, so each step waits for all
 * of the step before. */
static void find_no_overlap(wf_analysis *analysis)
{
    const wf_run *const run = analysis->run;
    const wf_copy *worst = NULL;
    WF_EACH (const wf_operation, operation, run->operations)
        if (operation->chunks)
            return;
    WF_EACH (const wf_copy, copy, run->copies)
        worst = !worst || copy->exposed > worst->exposed ? copy : worst;
    double busiest = 0;
    WF_EACH (const wf_resource, resource, analysis->resources)
        busiest = fmax(busiest, resource->load);
    const double copying = analysis->spent[WF_SPENT_COPYING];
    const double working =
        analysis->spent[WF_SPENT_COMPUTING] + analysis->spent[WF_SPENT_ON_MEMORY];
    const double cost = fmin(copying, copying + working - busiest);
    WF_EACH (const wf_finding, finding, analysis->findings)
        if (strcmp(finding->kind, "bounce") == 0 || strcmp(finding->kind, "thrashing") == 0 ||
            strcmp(finding->kind, "given_back") == 0)
            return;
    if (!worst || !wf_is_worth_reporting(analysis, cost) ||
        !wf_is_worth_reporting(analysis, worst->exposed))
        return;
    const uint32_t name = run->buffers.at[worst->buffer].name;
    const wf_example example = example_of(run, worst);
    wf_add_finding(
        analysis,
        (wf_finding){
            "no_overlap", cost, name, example, wf_formatted("Copies and compute take turns"),
            wf_formatted("The run waits %s for copies, such as %s for the copy of buffer %s %s. No "
                         "launch was cut into chunks that could overlap them.",
                         wf_time_words(copying).text, wf_time_words(worst->exposed).text,
                         wf_quoted(run, name).text,
                         wf_interval_words(example.start, example.end).text),
            wf_formatted("Leave the option split on, and call weft_flush before waiting. "
                         "Weft cuts only kernels with narrow subscripts: cut tasks into "
                         "slices yourself.")});
}

void wf_find_needless_copies(wf_analysis *analysis)
{
    const traffics list = list_traffic(analysis->run);
    find_given_back(analysis, &list);
    find_bounces(analysis, &list);
    find_thrashing(analysis, &list);
    find_unpinned(analysis);
    find_no_overlap(analysis);
    free(list.at);
}
