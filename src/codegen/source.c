#include "codegen/source.h"

#include <inttypes.h>
#include <string.h>
#include <weft/detail/atomic.h>

#include "codegen/parts.h"
#include "kernel/fusion.h"
#include "util/error.h"
#include "util/thread.h"

static const char *const prelude[] = {
#include "codegen/prelude.inc"
};

static const char *const loops[] = {
#include "codegen/loops.inc"
};

static const char *const team[] = {
#include "codegen/team.inc"
};

static const char *const builtins[] = {
#include "codegen/builtin.inc"
};

static const char *const library[] = {
#include "codegen/library.inc"
};

static const char *const complex_numbers[] = {
#include "codegen/complex.inc"
};

static const char *const sums[] = {
#include "codegen/sums.inc"
};

static void add_lines(wf_text *source, const char *const *lines, size_t count)
{
    for (size_t k = 0; k < count; k++)
        wf_text_add(source, lines[k]);
}

static void add_prelude(wf_text *source, int32_t threads)
{
    wf_text_format(
        source,
        "#define WEFT_THREADS %d\n#define WEFT_MAX_THREADS %d\n#define WEFT_MOVE_RANK %d\n"
        "#define WEFT_PATTERN_BYTES %d\n#define WEFT_ATOMIC_OPERATIONS %s\n",
        threads, (int32_t)wf_max(threads, WF_BLOCK_THREADS), WF_MOVE_RANK, WF_PATTERN_BYTES,
        WEFT_QUOTE_(WEFT_ATOMIC_OPERATIONS_));
    add_lines(source, prelude, WF_COUNT(prelude));
}

void wf_source_of_builtins(wf_text *source)
{
    add_prelude(source, WF_BLOCK_THREADS);
    add_lines(source, builtins, WF_COUNT(builtins));
}

/* Tests for a boundary cost a GPU little, so they alone get no second copy of the body. */
static bool has_interior(const wf_kernel *kernel)
{
    return kernel->interior_at && kernel->summary->subscript_wrap_count;
}

/* Defines weft_type_k for each parameter, and weft_args. */
static void add_written(wf_text *source, const wf_kernel *kernel, const wf_variant *variant)
{
    wf_emit_options options = wf_gpu_emit_options(kernel, "weft_k", variant);
    for (uint32_t k = 0, array = 0; k < kernel->buffer_count;
         array += kernel->buffers[k++]->rank != 0) {
        if (!kernel->buffers[k]->rank)
            continue;
        options.held |= (variant->packed >> k & 1) << array;
        options.unit[array] = variant->unit[k];
    }
    options.held |= kernel->sums.in_registers;
    options.located = options.is_private = kernel->sums.in_registers;
    options.atomic &= ~kernel->sums.in_registers;
    options.dense = kernel->sums.in_tables;
    options.has_interior = has_interior(kernel);
    wf_emit_kernel(source, kernel, &options);
    for (uint32_t k = 0; k < kernel->parameter_count; k++) {
        wf_text_format(source, "typedef weft_k_type_%u weft_type_%u;\n", k, k);
        if (wf_is_reduction(kernel->parameters[k].role))
            wf_add_reduction(source, "weft_k", kernel, k, k);
    }
    wf_text_add(source, "typedef weft_k_args weft_args;\n");
}

wf_emit_options wf_gpu_emit_options(const wf_kernel *kernel, const char *prefix,
                                    const wf_variant *variant)
{
    return (wf_emit_options){.prefix = prefix,
                             .is_for_gpu = true,
                             .unrolls =
                                 kernel->summary->subscript_wrap_count && wf_can_unroll(kernel),
                             .atomic = kernel->proof.accumulated | kernel->proof.team_accumulated,
                             .crosses_boundary = variant->crosses_boundary};
}

static const char *const_of(const weft_parameter_ *parameter)
{
    return parameter->role == WEFT_ROLE_IN_ ? "const " : "";
}

#define WITH_EARLY_STARTS(statement)                                                               \
    "#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900\n" statement "\n#endif\n"

/* Waits for the previous kernel to end. The wait is placed as late as possible. It would not delay
 * a load through a `restrict` pointer, so a variant that may start early has no such pointers. */
#define AWAIT_PREDECESSOR                                                                          \
    WITH_EARLY_STARTS("asm volatile(\"griddepcontrol.wait;\" ::: \"memory\");")

/* Lets the next kernel start. This comes after the wait: placed before the wait, it makes each tiny
 * kernel of a dependent sequence take a fifth longer on an H100. */
#define LET_NEXT_START WITH_EARLY_STARTS("asm volatile(\"griddepcontrol.launch_dependents;\");")

/* AMD's compute unit (a work-group processor in RDNA) has four execution units. A wavefront has 64
 * lanes up to gfx9, and 32 after that. */
void wf_source_add_residency(wf_text *source, int32_t threads, int32_t blocks)
{
    enum { EXECUTION_UNITS = 4 };
    const int32_t waves_of_64 = blocks * (int32_t)wf_divide_up(threads, 64);
    const int32_t waves_of_32 = blocks * (int32_t)wf_divide_up(threads, 32);
    wf_text_format(source,
                   "#if !defined(__HIP__)\n#define WEFT_RESIDENCY %d\n"
                   "#elif defined(__GFX8__) || defined(__GFX9__) || __AMDGCN_WAVEFRONT_SIZE == 64\n"
                   "#define WEFT_RESIDENCY %d\n#else\n#define WEFT_RESIDENCY %d\n#endif\n",
                   blocks, (int32_t)wf_divide_up(waves_of_64, EXECUTION_UNITS),
                   (int32_t)wf_divide_up(waves_of_32, EXECUTION_UNITS));
}

static void add_signature(wf_text *source, const wf_kernel *kernel, wf_variant variant)
{
    if (variant.min_blocks)
        wf_source_add_residency(source, variant.threads, variant.min_blocks);
    wf_text_add(source, "extern \"C\" __global__ void __launch_bounds__(WEFT_THREADS");
    if (variant.min_blocks)
        wf_text_add(source, ", WEFT_RESIDENCY");
    wf_text_format(source,
                   ") " WF_ENTRY "%s(const weft_range<%u> weft_whole, const weft_args weft_given",
                   kernel->name, kernel->rank);
    uint32_t subscripts = 0;
    for (uint32_t k = 0; k < kernel->parameter_count; k++) {
        const uint32_t role = kernel->parameters[k].role;
        subscripts += kernel->parameters[k].rank;
        if (role != WEFT_ROLE_VALUE_)
            wf_text_format(source, ",\n%sweft_type_%u *%s weft_base_%u",
                           role == WEFT_ROLE_IN_ ? "const " : "", k,
                           variant.aliased || variant.may_start_early ? "" : "__restrict__", k);
    }
    if (variant.crosses_boundary)
        wf_text_format(source, ",\nconst weft_boundaries<%u> weft_boundary", subscripts);
    wf_text_format(source, "%s%s)\n{\n",
                   kernel->may_fault ? ",\nconst weft_faults weft_report" : "",
                   wf_has_gpu_sums(kernel) ? ",\nconst weft_sum_launch weft_sums" : "");
}

/* This must agree with add_signature. */
uint64_t wf_entry_argument_bytes(const wf_kernel *kernel, bool crosses_boundary)
{
    const uint64_t range_bytes = (2 + 2 * (uint64_t)kernel->rank) * sizeof(int64_t);
    uint64_t bytes = wf_align(range_bytes, kernel->args_alignment) + kernel->args_size;
    for (uint32_t k = 0; k < kernel->parameter_count; k++) {
        const weft_parameter_ *const parameter = &kernel->parameters[k];
        if (parameter->role != WEFT_ROLE_VALUE_)
            bytes += sizeof(void *) +
                     (crosses_boundary ? (uint64_t)parameter->rank * 2 * sizeof(int64_t) : 0);
    }
    return bytes + (kernel->may_fault ? 2 * sizeof(int64_t) : 0) +
           (wf_has_gpu_sums(kernel) ? sizeof(wf_sum_launch) : 0);
}

void wf_add_state(wf_text *source, const char *prefix, const char *args, const wf_kernel *kernel,
                  const wf_variant *variant, uint32_t member)
{
    const uint32_t last = kernel->rank - 1;
    wf_text_format(source, "%s_state %s = {&%s, {", prefix, prefix, args);
    for (uint32_t d = 0; d <= last; d++)
        wf_text_format(source, "weft_at[%u], ",
                       d == last             ? variant->inner
                       : d == variant->inner ? last
                                             : d);
    wf_text_add(source, "}};\n");
    if (kernel->is_team)
        wf_text_format(source, "%s.scratch = weft_scratch();\n", prefix);
    if (variant->crosses_boundary)
        wf_text_format(source, "%s.boundary = weft_boundary.of;\n", prefix);
    if (kernel->may_fault)
        wf_text_format(source, "%s.faults = {weft_report.record, weft_report.member + %u};\n",
                       prefix, member);
}

/* Starts the branch for iterations in the interior. It asks about all 32 iterations that a warp
 * usually has, so that a warp seldom runs both branches. */
static void add_interior_branch(wf_text *source, const wf_kernel *kernel)
{
    const uint32_t last = kernel->rank - 1;
    wf_text_format(source,
                   "const long *const weft_ends = weft_given.derived + %zu;\n"
                   "const long weft_first = weft_k.at[%u] - threadIdx.x %% 32;\n"
                   "if (weft_first >= weft_ends[%u] && weft_first + 31 < weft_ends[%u]",
                   (kernel->interior_at - kernel->written->args_size) / sizeof(int64_t), last,
                   2 * last, 2 * last + 1);
    for (uint32_t d = 0; d < last; d++)
        wf_text_format(source,
                       " && weft_k.at[%u] >= weft_ends[%u] && weft_k.at[%u] < weft_ends[%u]", d,
                       2 * d, d, 2 * d + 1);
    wf_text_add(source, ") {\nweft_k.is_interior = 1;\nweft_k_run(&weft_k);\n} else\n");
}

static void add_body(wf_text *source, const wf_kernel *kernel, const wf_variant *variant)
{
    wf_add_state(source, "weft_k", "weft_given", kernel, variant, 0);
    const uint32_t summed = kernel->sums.in_registers | kernel->sums.in_tables;
    for (uint32_t k = 0, array = 0; k < kernel->buffer_count;
         array += kernel->buffers[k++]->rank != 0) {
        const uint32_t n = (uint32_t)(kernel->buffers[k] - kernel->parameters);
        wf_text_format(source, "weft_k.p%u = (weft_type_%u *)%s_%u;\n", n, n,
                       !kernel->buffers[k]->rank  ? "&weft_partial"
                       : variant->packed >> k & 1 ? "weft_element"
                       : summed >> array & 1      ? "weft_private"
                                                  : "weft_base",
                       n);
    }
    if (has_interior(kernel))
        add_interior_branch(source, kernel);
    wf_text_add(source, "weft_k_run(&weft_k);\n");
}

void wf_add_reduction(wf_text *source, const char *prefix, const wf_kernel *kernel, uint32_t n,
                      uint32_t place)
{
    const uint32_t role = kernel->parameters[n].role;
    if (role == WEFT_ROLE_SUM_)
        wf_text_format(source, "typedef weft_sum<%s_type_%u>", prefix, n);
    else if (role == WEFT_ROLE_REDUCE_)
        wf_text_format(source, "typedef weft_how<%s_type_%u, %s_identity_%u, %s_combine_%u>",
                       prefix, n, prefix, n, prefix, n);
    else
        wf_text_format(source, "typedef weft_extreme<%s_type_%u, %d>", prefix, n,
                       role == WEFT_ROLE_MAX_);
    wf_text_format(source, " weft_how_%u;\n", place);
}

static void add_merge(wf_text *source, uint32_t k, bool may_start_early)
{
    wf_text_format(source,
                   "extern \"C\" __global__ void __launch_bounds__(%d) " WF_MERGE_ENTRY
                   "%u(weft_type_%u *result, const weft_type_%u *partials, int64_t count)\n"
                   "{\n%sweft_merge<weft_how_%u>(result, partials, count);\n}\n",
                   WF_BLOCK_THREADS, k, k, k,
                   may_start_early ? AWAIT_PREDECESSOR LET_NEXT_START : "", k);
}

/* Appends an item for each packed array: an extra parameter of the body if `declares` is set, and
 * otherwise the matching argument of weft_for_packs. */
static void add_packed(wf_text *source, const wf_kernel *kernel, wf_variant variant, bool declares)
{
    for (uint32_t n = 0, k = 0; n < kernel->parameter_count; n++) {
        const weft_parameter_ *const parameter = &kernel->parameters[n];
        if (parameter->role == WEFT_ROLE_VALUE_ || !(variant.packed >> k++ & 1))
            continue;
        if (declares)
            wf_text_format(source, ", %sweft_type_%u *weft_element_%u", const_of(parameter), n, n);
        else
            wf_text_format(
                source, ", weft_packed<%sweft_type_%u, %d / weft_pack, %d, %d>{weft_base_%u}",
                const_of(parameter), n, variant.unroll, !(kernel->overwritten >> (k - 1) & 1),
                parameter->role != WEFT_ROLE_IN_, n);
    }
}

/* Defines weft_body, which runs one iteration. */
static void add_iteration(wf_text *source, const wf_kernel *kernel, const wf_variant *variant)
{
    wf_text_add(source, "auto weft_body = [&](const int64_t *weft_at");
    add_packed(source, kernel, *variant, true);
    wf_text_add(source, ") __attribute__((always_inline)) {\n");
    const bool waits = variant->may_start_early && !wf_has_gpu_sums(kernel);
    wf_text_add(source, waits ? AWAIT_PREDECESSOR : "");
    /* The next kernel occupies the device while it waits, so only a short kernel lets it start
     * early. */
    wf_text_add(source, waits && kernel->is_simple ? LET_NEXT_START : "");
    if (wf_fusion_of(kernel))
        wf_add_fused_body(source, wf_fusion_of(kernel), variant);
    else
        add_body(source, kernel, variant);
    wf_text_add(source, "};\n");
}

static void add_loop(wf_text *source, const wf_kernel *kernel, const wf_variant *variant)
{
    const char *const loop = kernel->is_team   ? "teams"
                             : kernel->reduces ? "block"
                             : variant->packed ? "packs"
                                               : "all";
    wf_text_format(source, "weft_for_%s<%d>(weft_whole, weft_body", loop,
                   kernel->is_team ? kernel->reduces : variant->unroll);
    add_packed(source, kernel, *variant, false);
    wf_text_add(source, ");\n");
}

static void add_entry(wf_text *source, const wf_kernel *kernel, const wf_variant *variant)
{
    add_signature(source, kernel, *variant);
    /* A thread that runs no iteration may still merge sums, so it too must wait. The launch that
     * merges slabs always starts early, and reads them through no `restrict` pointer. */
    if (wf_has_gpu_sums(kernel)) {
        wf_text_add(source,
                    variant->may_start_early || kernel->sums.in_registers ? AWAIT_PREDECESSOR : "");
        wf_add_sums_start(source, kernel);
    }
    for (uint32_t k = 0; k < kernel->parameter_count; k++)
        if (wf_is_reduction(kernel->parameters[k].role))
            wf_text_format(source, "auto weft_partial_%u = weft_how_%u::identity();\n", k, k);
    add_iteration(source, kernel, variant);
    if (kernel->sums.in_registers)
        wf_add_sum_passes(source, kernel, variant);
    else
        add_loop(source, kernel, variant);
    if (kernel->sums.in_tables)
        wf_add_tables_finish(source, kernel, variant);
    for (uint32_t k = 0; k < kernel->parameter_count; k++)
        if (wf_is_reduction(kernel->parameters[k].role))
            wf_text_format(source, "weft_finish<weft_how_%u>(weft_partial_%u, weft_base_%u);\n", k,
                           k, k);
    wf_text_add(source, "}\n");
}

static bool has_complex_numbers(const wf_kernel *kernel)
{
    const wf_fusion *const fusion = wf_fusion_of(kernel);
    for (uint32_t m = 0; fusion && m < fusion->recipe.member_count; m++)
        if (fusion->recipe.members[m].kernel->summary->program->has_complex)
            return true;
    return !fusion && kernel->summary->program->has_complex;
}

typedef struct {
    wf_text *source;
    const wf_kernel *kernel;
    wf_variant variant;
} request;

static weft_status add_kernel(void *self)
{
    wf_text *const source = ((const request *)self)->source;
    const wf_kernel *const kernel = ((const request *)self)->kernel;
    wf_variant variant = ((const request *)self)->variant;
    /* A simple kernel that is not unrolled always allows an early start. So one compiled variant
     * serves all its short launches, whether they start early or not, and whether they are live or
     * replayed. */
    variant.may_start_early |= variant.unroll == 1 && kernel->is_simple;
    add_prelude(source, variant.threads);
    add_lines(source, loops, WF_COUNT(loops));
    add_lines(source, team, WF_COUNT(team));
    add_lines(source, library, WF_COUNT(library));
    if (has_complex_numbers(kernel))
        add_lines(source, complex_numbers, WF_COUNT(complex_numbers));
    if (wf_has_gpu_sums(kernel))
        add_lines(source, sums, WF_COUNT(sums));
    wf_text_add(source, "namespace weft {\n");
    const wf_fusion *const fusion = wf_fusion_of(kernel);
    if (fusion)
        wf_add_members(source, fusion, &variant);
    else
        add_written(source, kernel, &variant);
    wf_text_format(source, "static_assert(sizeof(weft_args) == %zu, \"argument layout\");\n",
                   kernel->args_size);

    for (uint32_t k = 0; k < kernel->parameter_count; k++)
        if (wf_is_reduction(kernel->parameters[k].role))
            add_merge(source, k, variant.may_start_early);
    add_entry(source, kernel, &variant);
    wf_text_add(source, "}\n");
    return WEFT_OK;
}

weft_status wf_source_of_kernel(wf_text *source, const wf_kernel *kernel, wf_variant variant)
{
    return wf_run_on_large_stack(add_kernel, &(request){source, kernel, variant});
}

weft_status wf_check_gpu_arguments(const wf_kernel *kernel, bool crosses_boundary)
{
    /* A launch adds far less than half the limit to the struct of arguments, so most kernels need
     * no exact count. */
    if (kernel->args_size < WF_MAX_ARGUMENT_BYTES / 2)
        return WEFT_OK;
    const uint64_t bytes = wf_entry_argument_bytes(kernel, crosses_boundary);
    if (bytes <= WF_MAX_ARGUMENT_BYTES)
        return WEFT_OK;
    return wf_invalid("its arguments take %" PRIu64 " bytes on a GPU, and the limit is %d: pass a "
                      "large value in a buffer",
                      bytes, WF_MAX_ARGUMENT_BYTES);
}
