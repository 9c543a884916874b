#include "findings.h"

#include <inttypes.h>
#include <stdlib.h>

#include "compiler/analysis/proof.h"
#include "compiler/compiler.h"

enum { MOST_PARAMETERS = 8 };

typedef struct {
    weft_kernel_ kernel;
    weft_parameter_ parameters[MOST_PARAMETERS];
    int64_t args[MOST_PARAMETERS][1 + 2 * WEFT_MAX_RANK];
    weft_box range;
} text_launch;

/* Returns a copy of the text up to one of the characters, and moves past that. */
static const char *word(const char **text, const char *ends)
{
    *text += strspn(*text, " ");
    const size_t length = strcspn(*text, ends);
    const char *const found = formatted("%.*s", (int)length, *text);
    *text += length + ((*text)[length] != 0);
    return found;
}

static int64_t number(const char **text, const char *ends)
{
    return strtoll(word(text, ends), NULL, 0);
}

/* Each text that uses `particle` defines it with this size. */
static weft_type type_named(const char *name)
{
    const size_t size = !strcmp(name, "uint8_t")                            ? 1
                        : !strcmp(name, "int") || !strcmp(name, "unsigned") ? 4
                        : !strcmp(name, "particle")                         ? 32
                                                                            : 8;
    weft_type type = WEFT_TYPE(long);
    type.name = name;
    type.size = (uint32_t)size;
    type.alignment = (uint32_t)(size < 8 ? size : 8);
    return type;
}

static void add_parameter(text_launch *l, const char *item)
{
    int64_t *const argument = l->args[l->kernel.parameter_count];
    weft_parameter_ *const parameter = &l->parameters[l->kernel.parameter_count++];
    parameter->offset = (size_t)((char *)argument - (char *)l->args);
    if (strchr(item, '[')) {
        const char *const role = word(&item, " ");
        parameter->role = role[0] == 'o' ? WEFT_ROLE_OUT_
                          : role[2]      ? WEFT_ROLE_INOUT_
                                         : WEFT_ROLE_IN_;
    }
    parameter->type = type_named(word(&item, " "));
    parameter->name = word(&item, "[=");
    if (parameter->role == WEFT_ROLE_VALUE_)
        argument[0] = number(&item, "");
    for (; *item; item += *item == '[') {
        const char *dimension = word(&item, "]");
        argument[1 + parameter->rank] = number(&dimension, "|");
        parameter->subscript[parameter->rank++] = *dimension ? dimension : "weft_all_()";
    }
}

/* A refusal's message would show these bounds. */
static void no_reach(const void *args, const int64_t *index, weft_reach_ *out)
{
    (void)args, (void)index;
    memset(out, 0, MOST_PARAMETERS * WEFT_MAX_RANK * sizeof *out);
}

static double no_scratch(const void *args)
{
    (void)args;
    return 0;
}

static void read_launch(text_launch *l, const char *text)
{
    while (*text) {
        text += strspn(text, " ");
        if (!strncmp(text, "scratch", strlen("scratch"))) {
            l->kernel.scratch = no_scratch;
            l->kernel.scratch_text = text + strlen("scratch");
            return;
        }
        const char *item = word(&text, ";");
        if (strchr(item, ' ')) {
            add_parameter(l, item);
            continue;
        }
        struct weft_interval *const indices = &l->range.dim[l->range.rank++];
        l->kernel.index[l->kernel.rank++] = word(&item, "=");
        indices->lo = number(&item, ":");
        indices->hi = number(&item, "");
    }
}

static void add_footprint(wf_text *text, const weft_kernel_ *kernel, const wf_derived *found)
{
    if (found->form == WF_ALL) {
        wf_text_add(text, "[*]");
        return;
    }
    bool is_first = true;
    wf_text_add(text, found->form == WF_PERIODIC ? "[~" : "[");
    for (uint32_t d = 0; d < kernel->rank; d++) {
        if (found->slope[d] && found->slope[d] != 1)
            wf_text_format(text, is_first ? "%" PRId64 : "%+" PRId64, found->slope[d]);
        if (found->slope[d])
            wf_text_format(text, "%s%s", found->slope[d] == 1 && !is_first ? "+" : "",
                           kernel->index[d]);
        is_first &= !found->slope[d];
    }
    if (found->least || found->greatest || is_first)
        wf_text_format(text, is_first ? "%" PRId64 : "%+" PRId64, found->least);
    if (found->greatest != found->least)
        wf_text_format(text, ":%" PRId64, found->greatest);
    if (found->divisor != 1)
        wf_text_format(text, "/%" PRId64, found->divisor);
    wf_text_add(text, "]");
}

static bool is_guarded(const wf_body_summary *summary, const wf_proof *proof, const wf_array *array)
{
    uint64_t bits = 0;
    for (uint32_t k = 0; k < summary->access_count; k++)
        if (summary->accesses[k].array == array)
            bits |= UINT64_C(1) << (summary->sites[summary->accesses[k].site->id].guard - 1);
    for (uint32_t k = 0; k < summary->inner_count; k++)
        if (wf_lvalue_root(summary->inner[k].site)->array == array)
            bits |= UINT64_C(1) << (summary->sites[summary->inner[k].site->id].guard - 1);
    return proof->guarded & bits;
}

static const char *describe(const text_launch *l, const wf_body_summary *summary)
{
    wf_proof proof;
    wf_derived derived[MOST_PARAMETERS * WEFT_MAX_RANK];
    struct weft_interval interior[WEFT_MAX_RANK];
    if (wf_prove(summary, &l->kernel, l->args, &l->range, &proof, derived, interior) != WEFT_OK)
        return "refused";
    wf_text text = {0};
    for (uint32_t k = 0, s = 0; k < summary->program->array_count; k++) {
        const wf_array *const array = &summary->program->arrays[k];
        wf_text_format(&text, "%s%s", k ? ", " : "", array->name);
        for (uint32_t d = 0; d < array->rank && !array->is_scratch; d++, s++)
            if (array->declared[d].form == WF_ALL)
                add_footprint(&text, &l->kernel, &derived[s]);
        wf_text_format(&text, "%s%s%s%s%s", is_guarded(summary, &proof, array) ? " guarded" : "",
                       proof.may_race >> k & 1 ? " races" : "",
                       proof.accumulated >> k & 1 ? " sum" : "",
                       proof.team_accumulated >> k & 1 ? " team sum" : "",
                       proof.overwritten >> k & 1 ? " overwritten" : "");
    }
    const char *const line = formatted("%s", text.data);
    wf_text_free(&text);
    return line;
}

const char *findings(const char *launch, const char *common, const char *body)
{
    weft_common_ block = {.text = common};
    weft_common_ *const blocks = &block;
    text_launch l = {.kernel = {.name = "text",
                                .body = body,
                                .scratch_text = "",
                                .common = &blocks,
                                .reach = no_reach}};
    l.kernel.parameters = l.parameters;
    read_launch(&l, launch);
    wf_program program = {0};
    wf_body_summary summary;
    const bool is_read = wf_parse_kernel(&l.kernel, &program) == WEFT_OK &&
                         wf_summarize(&l.kernel, &program, &summary) == WEFT_OK;
    const char *const line = is_read ? describe(&l, &summary) : formatted("%s", weft_error());
    wf_arena_free(&program.arena);
    return line;
}
