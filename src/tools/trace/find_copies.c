/* Copies that are needless or slow. Their cost is the time for which nothing computed meanwhile. */
#include <math.h>
#include <string.h>

#include "tools/trace/analysis.h"
#include "tools/trace/words.h"

#define FEWEST_TRIPS 2.5

/* The copies of one buffer to one device, or from it. */
typedef struct {
    double bytes, exposed;
    wf_bounds hull;
    uint32_t last; /* copy */
} way;

typedef struct {
    uint32_t buffer, device;
    way in, out;
    way evicted; /* these are not in `out` */
} traffic;

typedef WF_ARRAY(traffic) traffics;

static void add_to_way(const wf_run *run, way *sum, const wf_copy *copy)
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
            add_to_way(run,
                       arrives             ? &sum->in
                       : copy->is_eviction ? &sum->evicted
                                           : &sum->out,
                       copy);
        }
    }
    wf_index_free(&index);
    return list;
}

/* How often each element went that way, on average. */
static double trips_of(const wf_run *run, const traffic *sum, const way *one)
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

/* A halo goes both ways too, but not the same elements. */
static void find_bounces(wf_analysis *analysis, const traffics *list)
{
    const wf_run *const run = analysis->run;
    wf_index told = {0};
    WF_EACH (const traffic, sum, *list) {
        const double trips = fmin(trips_of(run, sum, &sum->in), trips_of(run, sum, &sum->out));
        if (trips < FEWEST_TRIPS || !overlap(&sum->in.hull, &sum->out.hull))
            continue;
        const double cost = (sum->in.exposed + sum->out.exposed) * (1 - 1 / trips);
        if (!wf_is_worth_telling(analysis, cost) || wf_index_find(&told, sum->buffer) != WF_NONE)
            continue;
        wf_index_of(&told, sum->buffer);
        const uint32_t name = run->buffers.at[sum->buffer].name;
        const wf_copy *const in = &run->copies.at[sum->in.last], *const out =
                                                                     &run->copies.at[sum->out.last];
        const wf_words here = wf_visible(wf_name(run, sum->device), 16),
                       there = wf_visible(wf_name(run, out->to), 16);
        wf_add_finding(
            analysis,
            (wf_finding){
                "bounce", cost, name, out->operation,
                wf_formatted("Buffer %s bounces between %s and %s", wf_quoted(run, name).text,
                             there.text, here.text),
                wf_formatted("It makes about %s round trips, %s in all: to %s for %s, and "
                             "to %s for %s.",
                             wf_count_words(trips).text,
                             wf_size_words(sum->in.bytes + sum->out.bytes).text, here.text,
                             wf_quoted(run, in->needed_by).text, there.text,
                             wf_quoted(run, out->needed_by).text),
                wf_formatted("Run both steps on one device: use one queue, and write a task "
                             "that has only a .cpu body as a kernel. Or pass the smallest "
                             "slice that each step needs.")});
    }
    wf_index_free(&told);
}

typedef struct {
    uint32_t device, worst; /* the traffic that cost most */
    double evictions, evicted, reloaded, cost, worst_cost;
} pressure;

static void tell_thrashing(wf_analysis *analysis, const pressure *on, const traffic *worst)
{
    const wf_run *const run = analysis->run;
    const uint32_t name = run->buffers.at[worst->buffer].name;
    double peak = 0;
    WF_EACH (const wf_memory_sample, sample, run->memory)
        peak = sample->device == on->device ? fmax(peak, sample->bytes) : peak;
    wf_add_finding(
        analysis,
        (wf_finding){"thrashing", on->cost, name, run->copies.at[worst->in.last].operation,
                     wf_formatted("The memory of %s is thrashing",
                                  wf_visible(wf_name(run, on->device), 16).text),
                     wf_formatted("With at most %s in use, %s pushed out %s, and %s had to come "
                                  "back. Buffer %s came about %s times.",
                                  wf_size_words(peak).text,
                                  wf_counted(on->evictions, "eviction", "evictions").text,
                                  wf_size_words(on->evicted).text, wf_size_words(on->reloaded).text,
                                  wf_quoted(run, name).text,
                                  wf_count_words(trips_of(run, worst, &worst->in)).text),
                     wf_formatted("Raise device_memory if it is set, release buffers sooner, or do "
                                  "all the work on one part of the data before the next.")});
}

static void find_thrashing(wf_analysis *analysis, const traffics *list)
{
    const wf_run *const run = analysis->run;
    WF_ARRAY(pressure) devices = {0};
    wf_index device_index = {0}, victims = {0};
    WF_EACH (const wf_verdict, verdict, run->verdicts) {
        if (strcmp(wf_name(run, verdict->category), "eviction") != 0)
            continue;
        const uint32_t nth = wf_index_of(&device_index, verdict->device);
        if (nth >= devices.count)
            WF_PUSH(devices) = (pressure){.device = verdict->device};
        devices.at[nth].evictions++;
        devices.at[nth].evicted += verdict->bytes;
        wf_index_of(&victims, (uint64_t)verdict->device << 32 | verdict->name);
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
        if (list->count && wf_is_worth_telling(analysis, on->cost))
            tell_thrashing(analysis, on, &list->at[on->worst]);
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
    /* Where the run has pinned copies too, they tell how much faster those are. */
    const bool is_known = bytes[0] > 0 && time[0] > 0;
    const double cost =
        fmin(exposed, analysis->spent[WF_SPENT_COPYING]) *
        (is_known ? 1 - wf_ratio(wf_ratio(bytes[1], time[1]), wf_ratio(bytes[0], time[0])) : 1);
    if (!worst || !wf_is_worth_telling(analysis, cost))
        return;
    const uint32_t name = run->buffers.at[worst->buffer].name;
    wf_add_finding(
        analysis,
        (wf_finding){
            "unpinned", cost, name, worst->operation,
            wf_formatted("Copies go through unpinned memory"),
            wf_formatted(
                "%s, of %s in all, had to be staged, and ran at %s%s%s. The longest "
                "is of buffer %s.",
                wf_counted(count, "copy", "copies").text, wf_size_words(bytes[1]).text,
                wf_rate_words(bytes[1], time[1]).text, is_known ? "; pinned ones ran at " : "",
                is_known ? wf_rate_words(bytes[0], time[0]).text : "", wf_quoted(run, name).text),
            wf_formatted("Get the host memory from weft_host_alloc, and wrap that. A copy "
                         "that changes the layout is staged even then.")});
}

/* Only for a run in which nothing was cut, and each step waits for all of the one before. */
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
        if (strcmp(finding->kind, "bounce") == 0 || strcmp(finding->kind, "thrashing") == 0)
            return;
    if (!worst || !wf_is_worth_telling(analysis, cost) ||
        !wf_is_worth_telling(analysis, worst->exposed))
        return;
    const uint32_t name = run->buffers.at[worst->buffer].name;
    wf_add_finding(
        analysis,
        (wf_finding){"no_overlap", cost, name, worst->operation,
                     wf_formatted("Copies and compute take turns"),
                     wf_formatted("The run waits %s for copies, such as %s for buffer %s, and no "
                                  "launch was cut into chunks that could overlap them.",
                                  wf_time_words(copying).text, wf_time_words(worst->exposed).text,
                                  wf_quoted(run, name).text),
                     wf_formatted("Leave the option split on, and call weft_flush before waiting. "
                                  "Weft cuts only kernels with narrow subscripts: cut tasks into "
                                  "slices yourself.")});
}

void wf_find_needless_copies(wf_analysis *analysis)
{
    const traffics list = list_traffic(analysis->run);
    find_bounces(analysis, &list);
    find_thrashing(analysis, &list);
    find_unpinned(analysis);
    find_no_overlap(analysis);
    free(list.at);
}
