#include "tools/trace/run/run.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "util/utf8.h"

void wf_run_free(wf_run *run)
{
    wf_pool_free(&run->names);
    wf_pool_free(&run->boxes);
    wf_index_free(&run->operation_index);
    wf_index_free(&run->row_index);
    wf_index_free(&run->buffer_index);
    wf_run_costs_free(&run->costs);
    void *const arrays[] = {run->processes.at,  run->operations.at,   run->links.at,
                            run->uses.at,       run->copies.at,       run->spans.at,
                            run->activities.at, run->ranges.at,       run->decisions.at,
                            run->memory.at,     run->message_ends.at, run->rows.at,
                            run->buffers.at,    run->messages.at,     run->unmatched.at,
                            run->order.at,      run->shown_rows.at};
    for (size_t k = 0; k < WF_COUNT(arrays); k++)
        free(arrays[k]);
}

bool wf_run_refuse(wf_run *run, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!*run->error)
        (void)vsnprintf(run->error, sizeof run->error, format, arguments);
    va_end(arguments);
    return false;
}

/* A zero byte counts as invalid, since it would end the name early. */
static size_t sound_length(const char *text, size_t left)
{
    return *text ? wf_utf8_length(text, left) : 0;
}

uint32_t wf_name_add(wf_run *run, const char *text, size_t length)
{
    static const char replacement[] = "\xef\xbf\xbd";
    size_t done = 0;
    for (size_t step; done < length && (step = sound_length(text + done, length - done));)
        done += step;
    if (done == length)
        return wf_pool_add(&run->names, text, length);

    char *const mended = wf_zeroed(length, strlen(replacement));
    size_t size = 0;
    for (done = 0; done < length;) {
        const size_t step = sound_length(text + done, length - done);
        const size_t count = step ? step : strlen(replacement);
        memcpy(mended + size, step ? text + done : replacement, count);
        size += count;
        done += step ? step : 1;
    }
    const uint32_t name = wf_pool_add(&run->names, mended, size);
    free(mended);
    return name;
}

wf_bounds wf_bounds_of(const wf_run *run, uint32_t buffer, uint32_t box)
{
    const wf_pooled *const pooled =
        &run->boxes.items
             .at[box == WF_WHOLE && buffer != WF_NONE ? run->buffers.at[buffer].shape : box];
    wf_bounds bounds = {.count = pooled->size / sizeof(double)};
    memcpy(bounds.at, pooled->bytes, pooled->size);
    return bounds;
}

double wf_bounds_volume(const wf_bounds *bounds)
{
    double volume = bounds->count ? 1 : 0;
    for (uint32_t k = 0; k + 1 < bounds->count; k += 2)
        volume *= fmax(bounds->at[k + 1] - bounds->at[k], 0);
    return volume;
}

double wf_bytes_touched(const wf_run *run, const wf_operation *operation)
{
    if (operation->cost && run->costs.costs.at[operation->cost - 1].bytes > 0)
        return run->costs.costs.at[operation->cost - 1].bytes;
    /* The uses of a time tiling are only those of its first launch. */
    if (operation->is_tiled ||
        (operation->bytes > 0 && strcmp(wf_name(run, operation->category), "kernel") == 0))
        return operation->bytes;
    double bytes = 0;
    WF_EACH_USE (use, run, operation) {
        const wf_bounds bounds = wf_bounds_of(run, use->buffer, use->box);
        bytes += wf_bounds_volume(&bounds) * run->buffers.at[use->buffer].element_size *
                 (use->mode == (WF_READS | WF_WRITES) ? 2 : 1);
    }
    return operation->use_count ? bytes : operation->bytes;
}
