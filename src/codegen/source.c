#include "codegen/source.h"

#include <inttypes.h>
#include <string.h>
#include <weft/detail/atomic.h>
#include <weft/detail/c_math.h>
#include <weft/detail/combine.h>
#include <weft/detail/each.h>

#include "codegen/fusion.h"
#include "codegen/parts.h"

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

#define C_FUNCTION(R, name, parameters, arguments)                                                 \
    "WEFT_INLINE " #R " " #name #parameters " { return ::" #name #arguments "; }\n",
static const char *const c_math[] = {WEFT_C_MATH_(C_FUNCTION)};

#define AS_A_LINE(...) WEFT_QUOTE_(__VA_ARGS__) "\n",
static const char *const combiners[] = {WEFT_COMBINERS_(AS_A_LINE)};

static void add_lines(wf_text *source, const char *const *lines, size_t count)
{
    for (size_t k = 0; k < count; k++)
        wf_text_add(source, lines[k]);
}

static void add_prelude(wf_text *source, int32_t threads)
{
    wf_text_format(
        source,
        "#define WEFT_THREADS %d\n#define WEFT_MOST_THREADS %d\n#define WEFT_MOVE_RANK %d\n"
        "#define WEFT_PATTERN_BYTES %d\n#define WEFT_SCRATCH_GRAIN %d\n#define "
        "WEFT_ATOMIC_OPERATIONS %s\n",
        threads, (int32_t)wf_max(threads, WF_BLOCK_THREADS), WF_MOVE_RANK, WF_PATTERN_BYTES,
        WEFT_SCRATCH_GRAIN_, WEFT_QUOTE_(WEFT_ATOMIC_OPERATIONS_));
    add_lines(source, prelude, WF_COUNT(prelude));
}

void wf_source_of_builtins(wf_text *source)
{
    add_prelude(source, WF_BLOCK_THREADS);
    add_lines(source, builtins, WF_COUNT(builtins));
}

/* C's NULL, as gcc and as clang spell it, converts to no other pointer in C++. */
static size_t length_of_null(const char *at)
{
    static const char *const spellings[] = {"((void *)0)", "((void*)0)"};
    for (size_t k = 0; k < WF_COUNT(spellings); k++)
        if (strncmp(at, spellings[k], strlen(spellings[k])) == 0)
            return strlen(spellings[k]);
    return 0;
}

/* The preprocessor left the text on one line. Breaking it up again lets the compiler's log quote
 * the statement at fault. */
void wf_add_users_text(wf_text *source, const char *name, const char *text)
{
    wf_text_format(source, "\n#line 1 \"%s\"\n", name);
    char quote = 0;
    int32_t depth = 0;
    for (const char *at = text; *at; at++) {
        const size_t null_length = quote ? 0 : length_of_null(at);
        if (null_length) {
            wf_text_add(source, "(nullptr)");
            at += null_length - 1;
            continue;
        }
        wf_text_append(source, at, 1);
        if (quote && *at == '\\' && at[1])
            wf_text_append(source, ++at, 1);
        else if (quote)
            quote = (char)(*at == quote ? 0 : quote);
        else if (*at == '"' || *at == '\'')
            quote = *at;
        else if (*at == '(' || *at == ')')
            depth += *at == '(' ? 1 : -1;
        else if (!depth && (*at == ';' || *at == '{'))
            wf_text_add(source, "\n");
    }
    wf_text_format(source, "\n#line 1 \"parameters of %s\"\n", name);
}

static void add_common(wf_text *source, const weft_common_ *list)
{
    for (int32_t done = -1;;) {
        const weft_common_ *next = NULL;
        for (const weft_common_ *common = list; common; common = common->next)
            if (common->order > done && (!next || common->order < next->order))
                next = common;
        if (!next)
            return;
        wf_add_users_text(source, "WEFT_COMMON", next->text);
        done = next->order;
    }
}

void wf_add_types(wf_text *source, const weft_kernel_ *kernel)
{
    add_common(source, *kernel->common);
    wf_text_format(source, "#line 1 \"parameters of %s\"\n", kernel->name);
    for (uint32_t k = 0; k < kernel->parameter_count; k++) {
        const weft_parameter_ *const parameter = &kernel->parameters[k];
        wf_text_format(
            source,
            "typedef %s weft_type_%u;\nstatic_assert(sizeof(weft_type_%u) == %" PRIu64
            " && alignof(weft_type_%u) == %u, \"the type of %s differs on the host\");\n",
            parameter->type.name, k, k, parameter->type.size, k, parameter->type.alignment,
            parameter->name);
    }
    wf_text_add(source, "struct weft_args {\n");
    for (uint32_t k = 0; k < kernel->parameter_count; k++) {
        const weft_parameter_ *const parameter = &kernel->parameters[k];
        if (parameter->role == WEFT_ROLE_VALUE_)
            wf_text_format(source, "weft_type_%u p%u;\n", k, k);
        else if (parameter->rank)
            wf_text_format(source, "weft_array<%u> p%u;\n", parameter->rank, k);
        else
            wf_text_format(source, "void *p%u;\n", k);
    }
    wf_text_format(source, "};\nstatic_assert(sizeof(weft_args) == %zu, \"argument layout\");\n",
                   kernel->args_size);
}

static const char *const_of(const weft_parameter_ *parameter)
{
    return parameter->role == WEFT_ROLE_IN_ ? "const " : "";
}

#define WITH_EARLY_STARTS(statement)                                                               \
    "#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900\n" statement "\n#endif\n"

/* It comes as late as it can. It would not hold back a load through a `restrict` pointer. */
#define AWAIT_PREDECESSOR                                                                          \
    WITH_EARLY_STARTS("asm volatile(\"griddepcontrol.wait;\" ::: \"memory\");")

/* It follows the wait. Ahead of that, a tiny kernel of a chain takes a fifth longer on an H100. */
#define LET_NEXT_START WITH_EARLY_STARTS("asm volatile(\"griddepcontrol.launch_dependents;\");")

static void add_signature(wf_text *source, const weft_kernel_ *kernel, wf_variant variant)
{
    wf_text_add(source, "extern \"C\" __global__ void __launch_bounds__(WEFT_THREADS");
    if (variant.min_blocks)
        wf_text_format(source, ", %d", variant.min_blocks);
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
                           variant.aliased || variant.is_chained ? "" : "__restrict__", k);
    }
    if (variant.has_seams)
        wf_text_format(source, ",\nconst weft_seams<%u> weft_seam", subscripts);
    wf_text_add(source, ")\n{\n");
}

void wf_add_array(wf_text *source, const weft_parameter_ *parameter, uint32_t k,
                  const wf_variant *variant, uint8_t unit, uint32_t first_subscript)
{
    wf_text_format(source, "const weft_%srows<%sweft_type_%u, %u",
                   variant->has_seams ? "seamed_"
                   : unit             ? "strided_"
                                      : "",
                   const_of(parameter), k, parameter->rank);
    if (unit)
        wf_text_format(source, ", %d", unit - 1);
    wf_text_format(source, "> %s = {weft_base_%u, weft_given.p%u.pitch, 0", parameter->name, k, k);
    if (variant->has_seams)
        wf_text_format(source, ", weft_given.p%u.extent, weft_seam.of + %u", k, first_subscript);
    wf_text_add(source, "};\n");
}

/* These names exist only inside the body, where they cannot hide CUDA's own from the code above. */
void wf_add_scalars(wf_text *source, const weft_kernel_ *kernel, uint32_t inner)
{
    const uint32_t last = kernel->rank - 1;
    for (uint32_t d = 0; d <= last; d++)
        wf_text_format(source, "const int64_t %s = weft_at[%u];\n", kernel->index[d],
                       d == last    ? inner
                       : d == inner ? last
                                    : d);
    for (uint32_t k = 0; k < kernel->parameter_count; k++) {
        const weft_parameter_ *const parameter = &kernel->parameters[k];
        if (parameter->role == WEFT_ROLE_VALUE_)
            wf_text_format(source, "const weft_type_%u &%s = weft_given.p%u;\n", k, parameter->name,
                           k);
        else if (parameter->rank)
            wf_text_format(source, "const int64_t *const weft_extent_%s = weft_given.p%u.extent;\n",
                           parameter->name, k);
    }
}

static void add_body(wf_text *source, const weft_kernel_ *kernel, const wf_variant *variant)
{
    wf_add_scalars(source, kernel, variant->inner);
    const uint8_t *unit = variant->unit;
    for (uint32_t k = 0, s = 0; k < kernel->parameter_count; s += kernel->parameters[k++].rank) {
        const weft_parameter_ *const parameter = &kernel->parameters[k];
        const char *const name = parameter->name;
        if (parameter->role == WEFT_ROLE_VALUE_)
            continue;
        if (variant->packed >> (unit - variant->unit) & 1)
            wf_text_format(source,
                           "const weft_own_element<%sweft_type_%u> %s = {weft_element_%u};\n",
                           const_of(parameter), k, name, k);
        else if (parameter->rank)
            wf_add_array(source, parameter, k, variant, *unit, s);
        else
            wf_text_format(source, "weft_type_%u *const %s = &weft_partial_%u;\n", k, name, k);
        unit++;
    }
    if (kernel->scratch)
        wf_text_format(source, "unsigned weft_scratch_used = 0;\n%s\n", kernel->scratch_text);
    wf_text_add(source, "{");
    wf_add_users_text(source, kernel->name, kernel->body);
    wf_text_add(source, "}");
}

void wf_add_reduction(wf_text *source, const weft_parameter_ *parameter, uint32_t k)
{
    static const char *const extremes[][2] = {
        {WEFT_QUOTE_(WEFT_MOST_(weft_t_)), WEFT_QUOTE_(WEFT_LESSER_(weft_a_, weft_b_))},
        {WEFT_QUOTE_(WEFT_LEAST_(weft_t_)), WEFT_QUOTE_(WEFT_GREATER_(weft_a_, weft_b_))}};
    if (parameter->role == WEFT_ROLE_SUM_) {
        wf_text_format(source, "typedef weft_sum<weft_type_%u> weft_how_%u;\n", k, k);
    } else {
        const char *const *const texts = parameter->role == WEFT_ROLE_REDUCE_
                                             ? parameter->subscript
                                             : extremes[parameter->role == WEFT_ROLE_MAX_];
        wf_text_format(
            source,
            "weft_type_%u weft_identity_%u() { typedef weft_type_%u weft_t_; return %s; }\n"
            "weft_type_%u weft_combine_%u(weft_type_%u weft_a_, weft_type_%u weft_b_) { return %s; "
            "}\n"
            "typedef weft_how<weft_type_%u, weft_identity_%u, weft_combine_%u> weft_how_%u;\n",
            k, k, k, texts[0], k, k, k, k, texts[1], k, k, k, k);
    }
}

static void add_merge(wf_text *source, uint32_t k, bool is_chained)
{
    wf_text_format(source,
                   "extern \"C\" __global__ void __launch_bounds__(%d) " WF_MERGE_ENTRY
                   "%u(weft_type_%u *result, const weft_type_%u *partials, int64_t count)\n"
                   "{\n%sweft_merge<weft_how_%u>(result, partials, count);\n}\n",
                   WF_BLOCK_THREADS, k, k, k, is_chained ? AWAIT_PREDECESSOR LET_NEXT_START : "",
                   k);
}

/* The body's further parameters, or else the arguments of weft_for_packs after the body. */
static void add_packed(wf_text *source, const weft_kernel_ *kernel, wf_variant variant,
                       bool declares)
{
    for (uint32_t n = 0, k = 0; n < kernel->parameter_count; n++) {
        const weft_parameter_ *const parameter = &kernel->parameters[n];
        if (parameter->role == WEFT_ROLE_VALUE_ || !(variant.packed >> k++ & 1))
            continue;
        if (declares)
            wf_text_format(source, ", %sweft_type_%u *weft_element_%u", const_of(parameter), n, n);
        else
            wf_text_format(source,
                           ", weft_packed<%sweft_type_%u, %d / weft_pack, %d, %d>{weft_base_%u}",
                           const_of(parameter), n, variant.unroll,
                           parameter->role != WEFT_ROLE_OUT_, parameter->role != WEFT_ROLE_IN_, n);
    }
}

void wf_source_of_kernel(wf_text *source, const weft_kernel_ *kernel, wf_variant variant)
{
    /* So one code serves a short launch of it, early or not, live or replayed. */
    variant.is_chained |= variant.unroll == 1 && wf_body_is_simple(kernel);
    add_prelude(source, variant.threads);
    add_lines(source, loops, WF_COUNT(loops));
    add_lines(source, team, WF_COUNT(team));
    wf_text_add(source, "namespace weft {\n");
    add_lines(source, combiners, WF_COUNT(combiners));
    wf_text_add(source, "namespace as_c {\n");
    add_lines(source, c_math, WF_COUNT(c_math));
    wf_text_add(source, "namespace text {\n");
    const wf_fusion *const fusion = wf_fusion_of(kernel);
    if (fusion)
        wf_add_members(source, fusion, &variant);
    else
        wf_add_types(source, kernel);

    wf_text start = {0};
    wf_text finish = {0};
    for (uint32_t k = 0; k < kernel->parameter_count; k++) {
        if (kernel->parameters[k].role < WEFT_ROLE_SUM_)
            continue;
        if (!fusion)
            wf_add_reduction(source, &kernel->parameters[k], k);
        add_merge(source, k, variant.is_chained);
        wf_text_format(&start, "auto weft_partial_%u = weft_how_%u::identity();\n", k, k);
        wf_text_format(&finish, "weft_finish<weft_how_%u>(weft_partial_%u, weft_base_%u);\n", k, k,
                       k);
    }
    const bool reduces = start.length && finish.length;
    const char *const loop = kernel->scratch  ? "teams"
                             : reduces        ? "block"
                             : variant.packed ? "packs"
                                              : "all";
    add_signature(source, kernel, variant);
    wf_text_format(source, "%sweft_for_%s<%d>(weft_whole, [&](const int64_t *weft_at",
                   reduces ? start.data : "", loop, kernel->scratch ? reduces : variant.unroll);
    add_packed(source, kernel, variant, true);
    wf_text_add(source, ") __attribute__((always_inline)) {\n");
    wf_text_add(source, variant.is_chained ? AWAIT_PREDECESSOR : "");
    /* The next kernel takes the card's room while it waits, so only a brief one lets it start. */
    if (variant.is_chained && wf_body_is_simple(kernel))
        wf_text_add(source, LET_NEXT_START);
    if (fusion)
        wf_add_fused_body(source, fusion, &variant);
    else
        add_body(source, kernel, &variant);
    wf_text_add(source, "}");
    add_packed(source, kernel, variant, false);
    wf_text_format(source, ");\n%s}\n}}}\n", reduces ? finish.data : "");
    source->failed |= start.failed || finish.failed;
    wf_text_free(&start);
    wf_text_free(&finish);
}
