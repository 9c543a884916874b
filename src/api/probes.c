/* The kernels that measure a device's limits. They are made from text, so that the host's code is
 * optimised for this machine however the library itself was built. */
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "api/handles.h"
#include "api/limits.h"
#include "kernel/text.h"
#include "util/clock.h"

/* Each figure is the best of several trials, and each trial takes at least this long. */
#define SHORTEST_TRIAL (4 * WF_MILLISECOND)
enum { BANDWIDTH_TRIALS = 5, ARITHMETIC_TRIALS = 20, MOST_LAUNCHES = 1 << 14 };

/* This many independent chains keep the arithmetic units busy, and still fit in 16 registers. */
enum { CHAINS = 12, LINKS = 32, ARITHMETIC_ELEMENTS = 1 << 20 };

#define SMALLEST_DATA (INT64_C(1) << 18)
#define USUAL_LARGEST_DATA (INT64_C(1) << 28)

/* The kernel has one array, x. */
static weft_status make_kernel(const char *name, const char *body, bool is_double,
                               const wf_kernel **kernel)
{
    const weft_parameter_ x = {.name = "x",
                               .type = is_double ? WEFT_TYPE(double) : WEFT_TYPE(float),
                               .role = WEFT_ROLE_INOUT_,
                               .rank = 1,
                               .basic = is_double ? WEFT_BASIC_DOUBLE_ : WEFT_BASIC_FLOAT_};
    const weft_kernel_ draft = {.name = name,
                                .body = body,
                                .rank = 1,
                                .parameter_count = 1,
                                .parameters = &x,
                                .file = name,
                                .flags = WEFT_CONTRACTS_};
    return wf_kernel_from_text(&draft, "", kernel);
}

/* Each link is one multiplication and one addition. The values tend to 2, so none is subnormal. */
static weft_status make_arithmetic(bool is_double, const wf_kernel **kernel)
{
    const char *const suffix = is_double ? "" : "f";
    wf_text body = {0};
    wf_text_add(&body, "{ ");
    for (int32_t k = 0; k < CHAINS; k++)
        wf_text_format(&body, "%s a%d = x[i0] + %d; ", is_double ? "double" : "float", k, k);
    for (int32_t k = 0; k < CHAINS * LINKS; k++)
        wf_text_format(&body, "a%d = a%d * 0.51%s + 0.98%s; ", k % CHAINS, k % CHAINS, suffix,
                       suffix);
    for (int32_t k = 0; k < CHAINS; k++)
        wf_text_format(&body, "%s a%d ", k ? "+" : "x[i0] =", k);
    wf_text_add(&body, "; }");
    const weft_status status =
        body.failed ? wf_no_memory() : make_kernel("weft_peak", body.data, is_double, kernel);
    wf_text_free(&body);
    return status;
}

static weft_status time_launches(weft_queue *queue, const wf_kernel *kernel, weft_buffer x,
                                 int64_t launches, int64_t *time)
{
    const weft_box range = weft_buffer_shape(x);
    const int64_t start = wf_now();
    for (int64_t k = 0; k < launches; k++) {
        int64_t args[3 + WEFT_DERIVED_ROOM_(1, 1)] = {0};
        (void)weft_launch_kernel(queue, kernel->written, &range, args, &x);
    }
    const weft_status status = weft_wait(queue);
    *time = wf_max(wf_now() - start, 1);
    return status;
}

/* Sets *rate to the elements that the kernel goes through in a second. The first launch, which
 * compiles and finds memory, is not timed. */
static weft_status measure(weft_context *context, weft_queue *queue, const wf_kernel *kernel,
                           int64_t elements, int32_t trials, double *rate)
{
    const weft_buffer x =
        weft_buffer_create(context, "x", kernel->parameters->type, weft_shape(elements));
    int64_t time = 0;
    weft_status status = time_launches(queue, kernel, x, 1, &time);
    *rate = 0;
    for (int64_t launches = 1, trial = 0; trial < trials && status == WEFT_OK;) {
        status = time_launches(queue, kernel, x, launches, &time);
        *rate = fmax(*rate, (double)(launches * elements) * WF_SECOND / (double)time);
        if (time < SHORTEST_TRIAL && launches < MOST_LAUNCHES)
            launches *= 2;
        else
            trial++;
    }
    (void)weft_buffer_release(x);
    return status;
}

/* The largest data must be far larger than all caches together. */
static int64_t largest_data(weft_context *context, const char *device)
{
    enum { FOR_EACH_CORE = 32 << 20, SHARE_OF_MEMORY = 8 };
    const int64_t cores = strcmp(device, "cpu") == 0 ? context->planner.options.threads : 0;
    return wf_min(wf_max(USUAL_LARGEST_DATA, cores * FOR_EACH_CORE),
                  sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / SHARE_OF_MEMORY);
}

/* An update in place moves no byte that is not counted, as a store to another array would. If the
 * device cannot hold some size, the smaller ones stand. */
static weft_status measure_bandwidths(weft_context *context, weft_queue *queue, int64_t largest,
                                      wf_device_limits *limits)
{
    const wf_kernel *kernel = NULL;
    WF_TRY(make_kernel("weft_bandwidth", "{ x[i0] += 1; }", true, &kernel));
    for (int64_t size = SMALLEST_DATA; size <= largest && limits->count < WF_MAX_BANDWIDTHS;
         size *= 2) {
        double rate = 0;
        const weft_status status = measure(context, queue, kernel, size / (int64_t)sizeof(double),
                                           BANDWIDTH_TRIALS, &rate);
        if (status != WEFT_OK)
            return limits->count && status == WEFT_ERR_NO_MEMORY ? WEFT_OK : status;
        limits->sizes[limits->count] = size;
        limits->bandwidths[limits->count++] = (int64_t)(2 * sizeof(double) * rate);
    }
    return WEFT_OK;
}

weft_status wf_measure_limits(weft_context *context, const char *device, wf_device_limits *limits)
{
    weft_queue *const queue = weft_queue_create(context, device, 0);
    *limits = (wf_device_limits){.count = 0};
    WF_TRY(measure_bandwidths(context, queue, largest_data(context, device), limits));
    const int64_t elements = wf_min(
        ARITHMETIC_ELEMENTS, limits->sizes[wf_max(limits->count - 1, 0)] / (int64_t)sizeof(double));
    for (size_t k = 0; k < WF_COUNT(limits->flops); k++) {
        const wf_kernel *kernel = NULL;
        double rate = 0;
        WF_TRY(make_arithmetic(k == 1, &kernel));
        WF_TRY(measure(context, queue, kernel, elements, ARITHMETIC_TRIALS, &rate));
        limits->flops[k] = (int64_t)((2 * CHAINS * LINKS + 2 * (CHAINS - 1)) * rate);
    }
    return WEFT_OK;
}
