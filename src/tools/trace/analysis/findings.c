/* What all findings share. Each has a cost, and is reported only if that cost matters. */
#include <math.h>
#include <string.h>

#include "tools/trace/analysis/analysis.h"

#define SMALLEST_SHARE 0.05
#define SMALLEST_COST 200e3

enum { MAX_OF_A_KIND = 3 };

double wf_lower_bound(const wf_analysis *analysis)
{
    double floor = analysis->spent[WF_SPENT_SUBMITTING];
    WF_EACH (const wf_resource, resource, analysis->resources)
        floor = fmax(floor, resource->load);
    return floor;
}

bool wf_is_worth_reporting(const wf_analysis *analysis, double cost)
{
    return cost >= SMALLEST_COST && cost >= SMALLEST_SHARE * analysis->run->makespan;
}

wf_example wf_example_of(const wf_run *run, uint32_t operation, uint32_t other)
{
    const wf_operation *const a = &run->operations.at[operation], *const b =
                                                                      &run->operations.at[other];
    return (wf_example){fmin(wf_taken_up_at(run, a), wf_taken_up_at(run, b)),
                        fmax(wf_released_at(run, a), wf_released_at(run, b)),
                        operation,
                        other,
                        WF_NONE,
                        WF_NONE};
}

void wf_add_finding(wf_analysis *analysis, wf_finding finding)
{
    finding.cost = fmin(finding.cost, analysis->run->makespan);
    WF_PUSH(analysis->findings) = finding;
}

static int compare_findings(const void *first, const void *second)
{
    const wf_finding *const a = first, *const b = second;
    return a->cost != b->cost ? wf_compare(b->cost, a->cost) : strcmp(a->title, b->title);
}

void wf_find_all(wf_analysis *analysis)
{
    wf_find_false_dependencies(analysis);
    wf_find_needless_copies(analysis);
    wf_find_host_delays(analysis);
    WF_SORT(analysis->findings, compare_findings);

    uint32_t kept = 0;
    WF_EACH (wf_finding, finding, analysis->findings) {
        uint32_t alike = 0;
        for (uint32_t k = 0; k < kept; k++)
            alike += strcmp(analysis->findings.at[k].kind, finding->kind) == 0;
        if (alike < MAX_OF_A_KIND) {
            analysis->findings.at[kept++] = *finding;
            continue;
        }
        free(finding->title);
        free(finding->evidence);
        free(finding->advice);
    }
    analysis->findings.count = kept;
}
