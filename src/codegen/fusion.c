/* The description of a fused kernel, and its source. Each member has a namespace, since members
 * from different files may use one name for different things. */
#include "codegen/fusion.h"

#include <string.h>

#include "codegen/parts.h"

static const char held_element[] =
    "template <class T> struct weft_held { typename weft_plain<T>::type value; };\n"
    "template <class T, int rank> struct weft_held_rows {\n"
    "    T *element;\n"
    "    __forceinline__ decltype(auto) operator[](int64_t) const\n"
    "    {\n"
    "        if constexpr (rank == 1)\n"
    "            return *element;\n"
    "        else\n"
    "            return weft_held_rows<T, rank - 1>{element};\n"
    "    }\n"
    "};\n";

/* Of the subscripts, wf_packable needs to know only the index itself and a constant. */
static weft_parameter_ parameter_for(const wf_fusion *fusion, const wf_fused_array *array)
{
    const wf_member *const member = &fusion->recipe.members[array->member];
    weft_parameter_ made = *wf_fused_parameter(&fusion->recipe, array);
    made.offset += member->args_at;
    if (!made.rank)
        return made;
    const char *const first = made.subscript[0];
    if (array->is_held && strcmp(first, member->kernel->index[0]) == 0)
        made.subscript[0] = fusion->kernel.index[0];
    else if (array->is_held || first[strspn(first, "0123456789")])
        made.subscript[0] = "other";
    made.role = !array->stores ? WEFT_ROLE_IN_ : array->loads ? WEFT_ROLE_INOUT_ : WEFT_ROLE_OUT_;
    return made;
}

void wf_fusion_complete(wf_fusion *fusion)
{
    const wf_recipe *const recipe = &fusion->recipe;
    const wf_member *const last = &recipe->members[recipe->member_count - 1];
    weft_kernel_ *const kernel = &fusion->kernel;
    *kernel = (weft_kernel_){.name = "fused",
                             .body = "",
                             .index = {"index"},
                             .rank = last->kernel->rank,
                             .parameters = fusion->parameters,
                             .args_alignment = alignof(wf_fused_head),
                             .state = &fusion->identity};
    fusion->identity = fusion;
    for (const wf_member *member = recipe->members; member <= last; member++)
        if (member->kernel->args_alignment > kernel->args_alignment)
            kernel->args_alignment = member->kernel->args_alignment;
    kernel->args_size = wf_align(last->args_at + last->kernel->args_size, kernel->args_alignment);
    for (uint32_t k = 0; k < recipe->array_count; k++)
        if (!recipe->arrays[k].is_temporary)
            fusion->parameters[kernel->parameter_count++] =
                parameter_for(fusion, &recipe->arrays[k]);
}

#define FUNCTION_OF_AN_ITERATION "(const weft_args &weft_given, const int64_t *weft_at"

static void add_view(wf_text *source, const weft_parameter_ *parameter, uint32_t n,
                     const wf_fused_array *array, const wf_variant *variant)
{
    wf_text_format(source, "weft_type_%u *const weft_base_%u = (weft_type_%u *)weft_place_%u;\n", n,
                   n, n, n);
    wf_add_array(source, parameter, n, variant, variant->unit[array->place], 0);
}

/* weft_find_n gives the address of the element that parameter n names. */
static void add_finder(wf_text *source, const weft_kernel_ *kernel, const wf_fused_array *array,
                       const wf_variant *variant)
{
    const uint32_t n = array->parameter;
    const weft_parameter_ *const parameter = &kernel->parameters[n];
    wf_text_format(source,
                   "WEFT_INLINE const void *weft_find_%u" FUNCTION_OF_AN_ITERATION
                   ", const void *weft_place_%u)\n{\n",
                   n, n);
    wf_add_scalars(source, kernel, variant->inner);
    add_view(source, parameter, n, array, variant);
    wf_text_format(source, "return &%s", parameter->name);
    for (uint32_t d = 0; d < parameter->rank; d++)
        wf_text_format(source, "[%s]", parameter->subscript[d]);
    wf_text_add(source, ";\n}\n");
}

static void add_runner(wf_text *source, const wf_recipe *recipe, const wf_member *member,
                       const wf_variant *variant)
{
    const weft_kernel_ *const kernel = member->kernel;
    wf_text_add(source, "WEFT_INLINE void weft_run" FUNCTION_OF_AN_ITERATION);
    for (uint32_t n = 0; n < kernel->parameter_count; n++)
        if (kernel->parameters[n].role != WEFT_ROLE_VALUE_)
            wf_text_format(source, ", const void *weft_place_%u", n);
    wf_text_add(source, ")\n{\n");
    wf_add_scalars(source, kernel, variant->inner);
    for (uint32_t n = 0, k = 0; n < kernel->parameter_count; n++) {
        const weft_parameter_ *const parameter = &kernel->parameters[n];
        if (parameter->role == WEFT_ROLE_VALUE_)
            continue;
        const wf_fused_array *const array = &recipe->arrays[member->arrays[k++]];
        if (!parameter->rank)
            wf_text_format(source, "weft_type_%u *const %s = (weft_type_%u *)weft_place_%u;\n", n,
                           parameter->name, n, n);
        else if (array->is_held)
            wf_text_format(
                source,
                "const weft_held_rows<%sweft_type_%u, %u> %s = {(weft_type_%u *)weft_place_%u};\n",
                parameter->role == WEFT_ROLE_IN_ ? "const " : "", n, parameter->rank,
                parameter->name, n, n);
        else
            add_view(source, parameter, n, array, variant);
    }
    wf_text_add(source, "{");
    wf_add_users_text(source, kernel->name, kernel->body);
    wf_text_add(source, "}\n}\n");
}

void wf_add_members(wf_text *source, const wf_fusion *fusion, const wf_variant *variant)
{
    const wf_recipe *const recipe = &fusion->recipe;
    const wf_fused_array *const end = recipe->arrays + recipe->array_count;
    wf_text_add(source, held_element);
    for (uint32_t m = 0; m < recipe->member_count; m++) {
        const weft_kernel_ *const kernel = recipe->members[m].kernel;
        wf_text_format(source, "namespace weft_member_%u {\n", m);
        wf_add_types(source, kernel);
        for (const wf_fused_array *array = recipe->arrays; array < end; array++) {
            if (array->member != m || array->is_temporary)
                continue;
            if (array->is_held)
                add_finder(source, kernel, array, variant);
            else if (!wf_fused_parameter(recipe, array)->rank)
                wf_add_reduction(source, wf_fused_parameter(recipe, array), array->parameter);
        }
        add_runner(source, recipe, &recipe->members[m], variant);
        wf_text_add(source, "}\n");
    }
    for (const wf_fused_array *array = recipe->arrays; array < end; array++) {
        if (!array->is_temporary)
            wf_text_format(source, "typedef weft_member_%u::weft_type_%u weft_type_%u;\n",
                           array->member, array->parameter, array->place);
        if (!wf_fused_parameter(recipe, array)->rank)
            wf_text_format(source, "typedef weft_member_%u::weft_how_%u weft_how_%u;\n",
                           array->member, array->parameter, array->place);
    }
    wf_text_add(source, "struct weft_args {\nconst void *fusion;\nuint64_t skipped;\n");
    for (uint32_t m = 0; m < recipe->member_count; m++)
        wf_text_format(source, "weft_member_%u::weft_args m%u;\n", m, m);
    wf_text_format(source, "};\nstatic_assert(sizeof(weft_args) == %zu, \"argument layout\");\n",
                   fusion->kernel.args_size);
}

static void add_load(wf_text *source, const wf_fused_array *array, uint32_t k, uint32_t packed)
{
    wf_text_format(source, "typedef weft_held<weft_member_%u::weft_type_%u> weft_held_type_%u;\n",
                   array->member, array->parameter, k);
    if (!array->is_temporary) {
        wf_text_format(source, "weft_held_type_%u *const weft_home_%u = (weft_held_type_%u *)", k,
                       k, k);
        if (packed >> array->place & 1)
            wf_text_format(source, "weft_element_%u;\n", array->place);
        else
            wf_text_format(source,
                           "weft_member_%u::weft_find_%u(weft_given.m%u, weft_at, weft_base_%u);\n",
                           array->member, array->parameter, array->member, array->place);
    }
    if (array->loads && !array->is_temporary)
        wf_text_format(source, "weft_held_type_%u weft_held_%u = *weft_home_%u;\n", k, k, k);
    else
        wf_text_format(source, "weft_held_type_%u weft_held_%u = {};\n", k, k);
}

static void add_call(wf_text *source, const wf_recipe *recipe, uint32_t m)
{
    const wf_member *const member = &recipe->members[m];
    wf_text_format(source, "weft_member_%u::weft_run(weft_given.m%u, weft_at", m, m);
    for (uint32_t n = 0, k = 0; n < member->kernel->parameter_count; n++) {
        if (member->kernel->parameters[n].role == WEFT_ROLE_VALUE_)
            continue;
        const wf_fused_array *const array = &recipe->arrays[member->arrays[k++]];
        if (array->is_held)
            wf_text_format(source, ", &weft_held_%td", array - recipe->arrays);
        else
            wf_text_format(source, ", %s_%u",
                           member->kernel->parameters[n].rank ? "weft_base" : "&weft_partial",
                           array->place);
    }
    wf_text_add(source, ");\n");
}

void wf_add_fused_body(wf_text *source, const wf_fusion *fusion, const wf_variant *variant)
{
    const wf_recipe *const recipe = &fusion->recipe;
    for (uint32_t k = 0; k < recipe->array_count; k++)
        if (recipe->arrays[k].is_held)
            add_load(source, &recipe->arrays[k], k, variant->packed);
    for (uint32_t m = 0; m < recipe->member_count; m++) {
        if (variant->is_masked)
            wf_text_format(source, "if (!(weft_given.skipped >> %u & 1))\n", m);
        add_call(source, recipe, m);
    }
    for (uint32_t k = 0; k < recipe->array_count; k++) {
        const wf_fused_array *const array = &recipe->arrays[k];
        if (array->is_held && array->stores && !array->is_temporary)
            wf_text_format(source, "*weft_home_%u = weft_held_%u;\n", k, k);
    }
}
