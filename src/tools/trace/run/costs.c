#include "tools/trace/run/costs.h"

const char *const wf_accuracy_words[] = {"", "exact", "rough", "unknown"};
const char *const wf_phase_words[] = {"forward", "recomputed", "reverse"};

void wf_run_costs_free(wf_run_costs *costs)
{
    wf_index_free(&costs->cost_index);
    wf_index_free(&costs->gradient_index);
    wf_index_free(&costs->limits_index);
    free(costs->costs.at);
    free(costs->parts.at);
    free(costs->notes.at);
    free(costs->gradients.at);
    free(costs->limits.at);
}
