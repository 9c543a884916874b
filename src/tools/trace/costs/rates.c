/* Groups the operations by their kernels, and compares their rates with the device's limits. */
#include <math.h>
#include <string.h>

#include "tools/trace/costs/costs.h"
#include "tools/trace/words.h"

const char *const wf_bound_words[] = {"", "memory", "cache", "arithmetic"};

double wf_memory_bandwidth(const wf_run_limits *limits)
{
    return limits->bandwidths[limits->count - 1];
}

/* The measured sizes double, so the nearest is at least three quarters of the data. */
double wf_best_bandwidth(const wf_run_limits *limits, double bytes)
{
    double best = 0;
    for (uint32_t k = 0; k < limits->count; k++)
        if (k + 1 == limits->count || limits->sizes[k] >= 0.75 * bytes)
            best = fmax(best, limits->bandwidths[k]);
    return best;
}

wf_bound wf_bound_of(const wf_rated_group *group)
{
    wf_bound bound = WF_NO_BOUND;
    for (wf_bound each = WF_MEMORY_BOUND; each <= WF_ARITHMETIC_BOUND; each++)
        if (!group->lacks_limits && group->least_time[each] > group->least_time[bound])
            bound = each;
    return bound;
}

double wf_share_of_limit(const wf_rated_group *group)
{
    double least = 0;
    for (size_t k = 0; k < WF_COUNT(group->least_time); k++)
        least += group->least_time[k];
    return wf_bound_of(group) && group->time > 0 ? least / group->time : 0;
}

const char *wf_manner_of(const wf_rated_group *group)
{
    if (group->is_batch)
        return "one batch";
    if (group->is_tiled)
        return group->is_fused ? "fused and tiled" : group->is_recorded ? "tiled" : "tiled live";
    return group->is_fused ? "fused" : group->is_recorded ? "replayed" : "live";
}

/* Tiles run in a cache, however large their data is. The launches of a batch run one by one. */
static void compare_with_limits(const wf_run *run, const wf_cost_use *use,
                                const wf_rated_group *own, wf_rated_group *group)
{
    const double noticeably_faster = 1.2;
    const uint16_t process = run->operations.at[use->longest].process;
    const uint32_t found = wf_index_find(&run->costs.limits_index, wf_key(process, use->device));
    const wf_run_limits *const limits = found == WF_NONE ? NULL : &run->costs.limits.at[found];
    if (!wf_has_limits(limits)) {
        group->lacks_limits = true;
        return;
    }
    double launches = 0, data = 0;
    WF_EACH_PART (part, &run->costs, use->cost) {
        launches += own->is_batch ? part->launches : 0;
        data += part->data;
    }
    const double bandwidth =
        wf_best_bandwidth(limits, own->is_tiled ? 0 : data / fmax(launches, 1));
    const double moving = own->bytes / bandwidth;
    const double computing = own->flops[0] / limits->flops[0] + own->flops[1] / limits->flops[1];
    const wf_bound bound = computing > moving ? WF_ARITHMETIC_BOUND
                           : bandwidth > noticeably_faster * wf_memory_bandwidth(limits)
                               ? WF_CACHE_BOUND
                               : WF_MEMORY_BOUND;
    group->least_time[bound] += 1e9 * use->whole_count * fmax(moving, computing);
}

/* Returns the figures of one operation, without its members. */
static wf_rated_group describe(const wf_run *run, const wf_cost_use *use)
{
    const char *const category = wf_name(run, run->operations.at[use->longest].category);
    wf_rated_group own = {.device = use->device,
                          .longest = use->longest,
                          .is_batch = strcmp(category, "replay") == 0,
                          .bytes = use->cost->bytes};
    WF_EACH_PART (part, &run->costs, use->cost) {
        own.is_recorded |= part->is_recorded;
        own.accuracy = part->accuracy > own.accuracy ? part->accuracy : own.accuracy;
        own.flops[0] += part->flops[0];
        own.flops[1] += part->flops[1];
    }
    WF_EACH_NOTE (note, &run->costs, use->cost)
        *(note->is_tiling ? &own.is_tiled : &own.is_fused) |=
            note->submissions > 1 && !own.is_batch;
    return own;
}

static int compare_places(const void *first, const void *second)
{
    return memcmp(first, second, sizeof(wf_place));
}

/* The order of the kernels does not count, since the tiles of a loop may start with any of them. */
static uint32_t number_of_group(wf_pool *keys, const wf_run *run, const wf_cost_use *use,
                                const wf_rated_group *own)
{
    WF_ARRAY(wf_place) places = {0};
    WF_EACH_PART (part, &run->costs, use->cost)
        WF_PUSH(places) = part->of;
    WF_SORT(places, compare_places);
    uint32_t kept = 0;
    WF_EACH (const wf_place, place, places)
        if (!kept || compare_places(place, &places.at[kept - 1]) != 0)
            places.at[kept++] = *place;
    places.count = kept;
    WF_PUSH(places) = (wf_place){own->device, own->is_recorded + 2U * own->is_batch,
                                 own->is_fused + 2U * own->is_tiled};
    const uint32_t number = wf_pool_add(keys, places.at, places.count * sizeof *places.at);
    free(places.at);
    return number;
}

/* `members` numbers the members of all groups, and `places` has the place of each in its group. */
typedef struct {
    wf_pool groups, members;
    WF_ARRAY(uint32_t) places;
} group_index;

static void add_use(wf_cost_report *report, group_index *index, const wf_cost_use *use)
{
    const wf_run *const run = report->run;
    const wf_rated_group own = describe(run, use);
    if (own.accuracy == WF_NO_KERNEL)
        return;
    const uint32_t nth = number_of_group(&index->groups, run, use, &own);
    if (nth >= report->groups.count) {
        wf_rated_group empty = own;
        empty.bytes = empty.flops[0] = empty.flops[1] = 0;
        WF_PUSH(report->groups) = empty;
    }
    wf_rated_group *const group = &report->groups.at[nth];
    group->accuracy = own.accuracy > group->accuracy ? own.accuracy : group->accuracy;
    group->time += use->time;
    group->bytes += use->whole_count * own.bytes;
    group->flops[0] += use->whole_count * own.flops[0];
    group->flops[1] += use->whole_count * own.flops[1];
    if (wf_length(&run->operations.at[use->longest]) >
        wf_length(&run->operations.at[group->longest]))
        group->longest = use->longest;
    compare_with_limits(run, use, &own, group);
    WF_EACH_PART (part, &run->costs, use->cost) {
        const uint32_t key[] = {nth, part->of.name, part->of.file, part->of.line};
        const uint32_t number = wf_pool_add(&index->members, key, sizeof key);
        if (number >= index->places.count) {
            WF_PUSH(index->places) = group->members.count;
            WF_PUSH(group->members) = (wf_rated_member){.of = part->of};
        }
        wf_rated_member *const member = &group->members.at[index->places.at[number]];
        member->accuracy = part->accuracy > member->accuracy ? part->accuracy : member->accuracy;
        member->launches += use->count * part->launches;
        member->bytes += use->whole_count * part->bytes;
        member->flops += use->whole_count * (part->flops[0] + part->flops[1]);
    }
}

static void name_group(wf_run *run, wf_rated_group *group)
{
    enum { MOST_NAMES = 8 };
    char *name = wf_formatted("%s", "");
    for (uint32_t k = 0; k < group->members.count && k <= MOST_NAMES; k++) {
        char *const longer = k == MOST_NAMES
                                 ? wf_formatted("%s + %u more", name, group->members.count - k)
                                 : wf_formatted("%s%s%s", name, k ? " + " : "",
                                                wf_name(run, group->members.at[k].of.name));
        free(name);
        name = longer;
    }
    group->name = wf_name_add(run, name, strlen(name));
    free(name);
}

static int compare_groups(const void *first, const void *second)
{
    const wf_rated_group *const a = first, *const b = second;
    return a->time != b->time ? wf_compare(b->time, a->time) : wf_compare(a->longest, b->longest);
}

void wf_find_rates(wf_cost_report *report)
{
    group_index index = {0};
    WF_EACH (const wf_cost_use, use, report->uses)
        add_use(report, &index, use);
    WF_EACH (wf_rated_group, group, report->groups)
        name_group(report->run, group);
    WF_SORT(report->groups, compare_groups);
    wf_pool_free(&index.groups);
    wf_pool_free(&index.members);
    free(index.places.at);
}
