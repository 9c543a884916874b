/* output/ shows an analysed run in various formats. It reads analysis/ and run/, and changes
 * neither. The caller checks the stream for errors. */
#ifndef WF_TOOLS_TRACE_OUTPUT_OUTPUT_H
#define WF_TOOLS_TRACE_OUTPUT_OUTPUT_H

#include "tools/trace/analysis/analysis.h"
#include "tools/trace/costs/costs.h"
#include "tools/trace/words.h"

void wf_write_report(FILE *out, const wf_analysis *analysis);
void wf_write_report_json(FILE *out, const wf_analysis *analysis);
void wf_write_html(FILE *out, const wf_analysis *analysis);
void wf_write_svg(FILE *out, const wf_analysis *analysis, double width);
void wf_write_dot(FILE *out, const wf_analysis *analysis);
void wf_write_diff(FILE *out, const wf_analysis *before, const wf_analysis *after);

/* In report.c. Writes a line for each file that is incomplete or has dropped something. */
void wf_write_warnings(FILE *out, const wf_run *run, const char *prefix);

/* In terms.c. A category of operations, and what it means. */
typedef struct {
    const char *category, *meaning;
} wf_term;

enum { WF_TERM_COUNT = 7 };

extern const wf_term wf_terms[WF_TERM_COUNT];

/* Whether the group consists of tasks or kernels, and not of Weft's own copies or of holds. */
static inline bool wf_group_computes(const wf_run *run, const wf_group_total *group)
{
    return wf_computes(&run->operations.at[group->longest]);
}

#endif
