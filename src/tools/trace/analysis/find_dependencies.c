/* Findings about dependencies that may be false. Each kind is removed from the graph. Its cost
 * is how much shorter the critical path becomes, as far as the machine has spare capacity to
 * gain from that. */
#include <math.h>

#include "tools/trace/analysis/analysis.h"
#include "tools/trace/words.h"

enum { FEWEST_LINKS = 2, FEWEST_WHOLE_LINKS = 3, CANDIDATES = 3, FEWEST_ELEMENTS = 2 };

/* No core reads or writes this many bytes in a nanosecond. */
#define IMPOSSIBLE_RATE 200.0

/* The steps of the critical path that a filter would take out, by buffer. */
typedef struct {
    uint32_t buffer, links;
    uint32_t from, to; /* the two operations of the first such link */
    uint32_t step;     /* the place of `to` on the critical path */
    double time;       /* of the operations that waited */
} suspect;

typedef WF_ARRAY(suspect) suspects;

static int compare_suspects(const void *first, const void *second)
{
    const suspect *const a = first, *const b = second;
    return a->time != b->time ? wf_compare(b->time, a->time) : wf_compare(a->buffer, b->buffer);
}

static suspects list_suspects(const wf_analysis *analysis, wf_link_filter *filter,
                              const void *context)
{
    const wf_run *const run = analysis->run;
    suspects list = {0};
    wf_index index = {0};
    for (uint32_t k = 1; k < analysis->critical.count; k++) {
        const uint32_t from = analysis->critical.at[k - 1], to = analysis->critical.at[k];
        const wf_operation *const operation = &run->operations.at[to];
        WF_EACH_LINK (link, run, operation) {
            if (link->from != from || !filter(run, operation, link, context))
                continue;
            const uint32_t nth = wf_index_of(&index, link->buffer);
            if (nth >= list.count)
                WF_PUSH(list) = (suspect){link->buffer, 0, from, to, k, 0};
            list.at[nth].links++;
            list.at[nth].time += wf_length(operation);
            break;
        }
    }
    wf_index_free(&index);
    WF_SORT(list, compare_suspects);
    return list;
}

static double gain_of(const wf_analysis *analysis, double shorter_span)
{
    return analysis->span - fmax(shorter_span, wf_lower_bound(analysis));
}

static wf_words name_of(const wf_run *run, uint32_t operation)
{
    return wf_quoted(run, run->operations.at[operation].name);
}

/* Joins are not drawn, so the example is the nearest work on each side of the suspect's link. */
static wf_example example_of(const wf_analysis *analysis, const suspect *found)
{
    const wf_run *const run = analysis->run;
    const uint32_t *const path = analysis->critical.at;
    uint32_t before = found->step - 1, after = found->step;
    while (before && !run->operations.at[path[before]].has_run)
        before--;
    while (after + 1 < analysis->critical.count && !run->operations.at[path[after]].has_run)
        after++;
    return wf_example_of(run, path[after], path[before]);
}

/* The caller frees the text. */
static char *example_words(const wf_run *run, const wf_example *example)
{
    return wf_formatted("For example, %s waits for %s, and the two run %s.",
                        name_of(run, example->operation).text, name_of(run, example->other).text,
                        wf_interval_words(example->start, example->end).text);
}

/* ---- Reused temporaries. A buffer that is overwritten could be a new buffer instead. */

static bool overwrites(const wf_run *run, const wf_operation *operation, uint32_t buffer)
{
    bool writes = false;
    WF_EACH_USE (use, run, operation) {
        if (use->buffer == buffer && use->mode & WF_READS)
            return false;
        writes |= use->buffer == buffer;
    }
    return writes && run->buffers.at[buffer].element_size > 0;
}

/* Looking through very many accesses for each link would take too long. */
enum { MAX_USES = 256 };

static bool is_reuse(const wf_run *run, const wf_operation *operation, const wf_link *link,
                     const void *context)
{
    (void)context;
    return (link->cause == WF_WAR || link->cause == WF_WAW) && operation->use_count <= MAX_USES &&
           overwrites(run, operation, link->buffer);
}

/* A copy out of the buffer reads it too. */
static bool is_reuse_or_its_copy(const wf_run *run, const wf_operation *operation,
                                 const wf_link *link, const void *context)
{
    const uint32_t copy = run->operations.at[link->from].copy;
    if (link->cause != WF_BY_COPY || copy == WF_NONE)
        return is_reuse(run, operation, link, context);
    return operation->use_count <= MAX_USES &&
           overwrites(run, operation, run->copies.at[copy].buffer);
}

static void find_reuse(wf_analysis *analysis)
{
    const wf_run *const run = analysis->run;
    const suspects list = list_suspects(analysis, is_reuse, NULL);
    double links = 0;
    WF_EACH (const suspect, each, list)
        links += each->links;
    const double span =
        links >= FEWEST_LINKS ? wf_span_without(run, is_reuse_or_its_copy, NULL) : analysis->span;
    if (list.count && wf_is_worth_reporting(analysis, gain_of(analysis, span))) {
        const uint32_t name = run->buffers.at[list.at->buffer].name;
        char *const others =
            list.count > 1
                ? wf_formatted(" and %s", wf_counted(list.count - 1, "other", "others").text)
                : NULL;
        const wf_example example = example_of(analysis, list.at);
        char *const pair = example_words(run, &example);
        wf_add_finding(
            analysis,
            (wf_finding){
                "reused_temporary", gain_of(analysis, span), name, example,
                wf_formatted("A false dependency through the reused temporary %s",
                             wf_quoted(run, name).text),
                wf_formatted("%s on the critical path, an operation waits only to overwrite %s%s. "
                             "%s With a buffer for each use, the critical path "
                             "would be %s instead of %s.",
                             wf_counted(links, "time", "times").text, wf_quoted(run, name).text,
                             others ? others : "", pair, wf_time_words(span).text,
                             wf_time_words(analysis->span).text),
                wf_formatted("Create a new buffer for each use and release it at once, which "
                             "never blocks; or take turns among a few.")});
        free(others);
        free(pair);
    }
    free(list.at);
}

/* ---- Accesses to whole buffers. What a task really touches is unknown, so any task that names
 * a whole array is suspect. A kernel is suspect only if it has far fewer iterations than the
 * array has elements. */

static double elements_of(const wf_run *run, uint32_t buffer)
{
    const wf_bounds shape = wf_bounds_of(run, buffer, WF_WHOLE);
    return run->buffers.at[buffer].element_size > 0 ? wf_bounds_volume(&shape) : 0;
}

static bool claims_all(const wf_run *run, const wf_operation *operation, uint32_t buffer)
{
    if (!wf_computes(operation) || operation->use_count > MAX_USES)
        return false;
    WF_EACH_USE (use, run, operation) {
        if (use->buffer != buffer || use->box != WF_WHOLE || use->mode == WF_WRITES)
            continue;
        const double elements = elements_of(run, buffer);
        return operation->kind == WF_TASK
                   ? elements >= FEWEST_ELEMENTS
                   : operation->iterations > 0 && 2 * operation->iterations <= elements;
    }
    return false;
}

/* `context` is the one buffer to look at, or NULL. */
static bool is_through_all(const wf_run *run, const wf_operation *operation, const wf_link *link,
                           const void *context)
{
    return link->buffer != WF_NONE && (!context || link->buffer == *(const uint32_t *)context) &&
           (claims_all(run, operation, link->buffer) ||
            claims_all(run, &run->operations.at[link->from], link->buffer));
}

static char *proof_of(const wf_run *run, const suspect *found)
{
    const uint32_t index =
        claims_all(run, &run->operations.at[found->to], found->buffer) ? found->to : found->from;
    const wf_operation *const operation = &run->operations.at[index];
    const double elements = elements_of(run, found->buffer);
    const double bytes = elements * run->buffers.at[found->buffer].element_size;
    if (operation->kind == WF_KERNEL)
        return wf_formatted("%s has %s for its %s elements", name_of(run, index).text,
                            wf_counted(operation->iterations, "iteration", "iterations").text,
                            wf_count_words(elements).text);
    if (operation->has_run && wf_row_of(run, operation)->role <= WF_SERIAL_ROW &&
        bytes > IMPOSSIBLE_RATE * wf_length(operation))
        return wf_formatted("%s took %s, too little to touch all %s", name_of(run, index).text,
                            wf_time_words(wf_length(operation)).text, wf_size_words(bytes).text);
    return wf_formatted("The trace cannot tell whether %s needs all %s", name_of(run, index).text,
                        wf_size_words(bytes).text);
}

static void find_whole_accesses(wf_analysis *analysis)
{
    const wf_run *const run = analysis->run;
    const suspects list = list_suspects(analysis, is_through_all, NULL);
    for (uint32_t k = 0; k < list.count && k < CANDIDATES; k++) {
        const suspect *const found = &list.at[k];
        if (found->links < FEWEST_WHOLE_LINKS)
            continue;
        const double span = wf_span_without(run, is_through_all, &found->buffer);
        if (!wf_is_worth_reporting(analysis, gain_of(analysis, span)))
            continue;
        const uint32_t name = run->buffers.at[found->buffer].name;
        char *const proof = proof_of(run, found);
        const wf_example example = example_of(analysis, found);
        char *const pair = example_words(run, &example);
        wf_add_finding(
            analysis,
            (wf_finding){
                "whole_buffer", gain_of(analysis, span), name, example,
                wf_formatted("A possibly false dependency through the whole of buffer %s",
                             wf_quoted(run, name).text),
                wf_formatted(
                    "%s on the critical path, work waits because an operation names all of "
                    "%s. %s %s. Without these waits, the critical path "
                    "would be %s instead of %s.",
                    wf_counted(found->links, "time", "times").text, wf_quoted(run, name).text, pair,
                    proof, wf_time_words(span).text, wf_time_words(analysis->span).text),
                wf_formatted("Give each task only the part that it touches, with weft_slice. In a "
                             "kernel, put a narrower subscript in place of WEFT_ALL.")});
        free(proof);
        free(pair);
    }
    free(list.at);
}

/* ---- An in-order queue */

static bool is_by_queue(const wf_run *run, const wf_operation *operation, const wf_link *link,
                        const void *context)
{
    (void)run, (void)operation, (void)context;
    return link->cause == WF_BY_QUEUE;
}

static void find_queue_order(wf_analysis *analysis)
{
    const wf_run *const run = analysis->run;
    const suspects list = list_suspects(analysis, is_by_queue, NULL);
    const double span = list.count ? wf_span_without(run, is_by_queue, NULL) : analysis->span;
    if (list.count && wf_is_worth_reporting(analysis, gain_of(analysis, span))) {
        const wf_example example = example_of(analysis, list.at);
        char *const pair = example_words(run, &example);
        wf_add_finding(
            analysis,
            (wf_finding){
                "in_order", gain_of(analysis, span), run->operations.at[list.at->to].name, example,
                wf_formatted("An in-order queue keeps independent work apart"),
                wf_formatted("The queue's order makes %s of the critical path. %s "
                             "By its data alone, the critical path would be "
                             "%s instead of %s.",
                             wf_counted(list.at->links, "step", "steps").text, pair,
                             wf_time_words(span).text, wf_time_words(analysis->span).text),
                wf_formatted("Create the queue without WEFT_IN_ORDER. Order only the tasks "
                             "that have effects outside their buffers, with a token.")});
        free(pair);
    }
    free(list.at);
}

void wf_find_false_dependencies(wf_analysis *analysis)
{
    if (!wf_is_worth_reporting(analysis, gain_of(analysis, 0)))
        return;
    find_reuse(analysis);
    find_whole_accesses(analysis);
    find_queue_order(analysis);
}
