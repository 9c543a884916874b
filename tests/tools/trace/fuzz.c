/* For libFuzzer: reads the input as a trace, and again as a second rank, and writes every output.
 * `make fuzz-trace` runs it. */
#include "tools/trace/output/output.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static FILE *nowhere;
    nowhere = nowhere ? nowhere : fopen("/dev/null", "w");
    wf_run run = {0};
    bool is_read = true;
    for (size_t rank = 0; rank <= size % 2 && is_read; rank++) {
        FILE *const file = fmemopen((void *)(uintptr_t)data, size, "rb");
        is_read = file && wf_run_read(&run, file, "input");
        if (file)
            fclose(file);
    }
    if (is_read && wf_run_prepare(&run, size % 3 ? NULL : &(wf_excerpt){1e6, 3e7, NULL})) {
        wf_analysis analysis;
        wf_analyse(&analysis, &run);
        wf_write_report(nowhere, &analysis);
        wf_write_html(nowhere, &analysis);
        wf_write_svg(nowhere, &analysis, 900);
        wf_write_dot(nowhere, &analysis);
        wf_write_diff(nowhere, &analysis, &analysis);
        wf_analysis_free(&analysis);
    }
    wf_run_free(&run);
    return 0;
}
