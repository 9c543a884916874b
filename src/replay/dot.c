/* A recording as a Graphviz file: its steps and edges, what is fused or tiled, and why not. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "replay/replay.h"
#include "util/utf8.h"

/* Inside quotes. Graphviz reads entities and backslash escapes there. */
static void put_text(FILE *out, const char *text)
{
    for (const char *at = text, *const end = text + strlen(text); at < end;) {
        const size_t length = wf_utf8_length(at, (size_t)(end - at));
        if (*at == '"' || *at == '\\')
            (void)fprintf(out, "\\%c", *at);
        else if (*at == '&' || *at == '\n')
            (void)fputs(*at == '&' ? "&amp;" : "\\n", out);
        else if (!length || (unsigned char)*at < ' ')
            (void)fputs("\xef\xbf\xbd", out);
        else
            (void)fwrite(at, 1, length, out);
        at += length ? length : 1;
    }
}

static void put_obstacle(FILE *out, const wf_obstacle *obstacle)
{
    static const char *const reasons[] = {
        [WF_NO_KERNELS] = "only kernels fuse",
        [WF_FUSION_IS_OFF] = "the option fuse is 0",
        [WF_IS_LIVE] = "one of the two is submitted anew by each replay",
        [WF_HAS_TEAMS] = "one of the two is a team kernel",
        [WF_HAS_ATOMICS] = "one of the two, or its WEFT_COMMON, has atomics",
        [WF_HAS_POLICY] = "their policies differ, or say how to cut the range",
        [WF_OTHER_RANGE] = "the ranges differ",
        [WF_UNRELATED] = "they are independent, and one has a loop or is long",
        [WF_NOT_ELEMENTWISE] = "they do not go element for element through ",
        [WF_NEEDS_RESULT] = "it needs the whole reduction into ",
        [WF_TOO_LARGE] = "the fused kernel would be too large"};
    (void)fprintf(out, "\\nnot fused with the one before:\\n%s", reasons[obstacle->kind]);
    if (obstacle->prop)
        put_text(out, obstacle->prop->like.name);
}

static void put_steps(FILE *out, const wf_scheme *scheme, const wf_stretch *steps)
{
    for (uint32_t k = steps->first; k < steps->first + steps->count; k++) {
        const wf_step *const step = &steps->script->steps[k];
        (void)fprintf(out, "s%u [label=\"", k);
        put_text(out, wf_submission_name(wf_step_submission(step)));
        if (step->facts)
            (void)fprintf(out, "\\n%s", wf_box_describe(&step->entry->range).text);
        if (step->facts && k && scheme->obstacles[k].kind != WF_FUSED)
            put_obstacle(out, &scheme->obstacles[k]);
        (void)fputs("\"];\n", out);
    }
}

static void put_group(FILE *out, const wf_scheme *scheme, const wf_group *group)
{
    const wf_stretch *const steps = &group->steps;
    if (group->fusion)
        (void)fprintf(out, "subgraph cluster_fused_%u {\nlabel=\"fused", steps->first);
    for (uint32_t k = 0; group->fusion && k < steps->script->prop_count; k++) {
        if (!scheme->is_elided[k] ||
            steps->script->props[k]->first_step - steps->first >= steps->count)
            continue;
        (void)fputs("\\nnever in memory: ", out);
        put_text(out, steps->script->props[k]->like.name);
    }
    (void)fputs(group->fusion ? "\";\n" : "", out);
    put_steps(out, scheme, steps);
    (void)fputs(group->fusion ? "}\n" : "", out);
}

static void put_segment(FILE *out, const wf_scheme *scheme, const wf_segment *segment)
{
    (void)fprintf(out, "subgraph cluster_batch_%u {\nlabel=\"one batch\";\n", segment->steps.first);
    for (uint32_t k = segment->first_real; k < segment->end_real; k++) {
        const wf_unit *const unit = &segment->units[k];
        if (unit->skew)
            (void)fprintf(out, "subgraph cluster_tiled_%u {\nlabel=\"tile by tile\";\n",
                          unit->groups->steps.first);
        for (uint32_t n = 0; n < (unit->skew ? unit->skew->count : 1); n++)
            put_group(out, scheme, &unit->groups[n]);
        (void)fputs(unit->skew ? "}\n" : "", out);
    }
    (void)fputs("}\n", out);
}

static const char *name_of_shared(const wf_step *earlier, const wf_step *later, bool carries_data)
{
    for (const wf_touch *a = earlier->touches; a < earlier->touches + earlier->touch_count; a++)
        for (const wf_touch *b = later->touches; b < later->touches + later->touch_count; b++)
            if (a->prop && a->prop == b->prop && wf_box_overlaps(a->box, b->box) &&
                (carries_data ? a->mode & WEFT_WRITE && b->mode & WEFT_READ
                              : (a->mode | b->mode) & WEFT_WRITE))
                return a->prop->like.name;
    return "";
}

/* `last` holds for each step the latest, counted from 1, that has an edge from it. */
static void put_edges(FILE *out, const wf_script *script, const wf_hazards *hazards, uint32_t *last)
{
    for (uint32_t k = 0; k < script->step_count; k++) {
        for (int32_t data = 1; data >= 0; data--) {
            WF_FOR_CUES (cue, hazards, k) {
                if (cue->is_piece || cue->carries_data != data || last[cue->index] == k + 1)
                    continue;
                last[cue->index] = k + 1;
                (void)fprintf(out, "s%u -> s%u [%slabel=\"", (uint32_t)cue->index, k,
                              data ? "" : "style=dashed, ");
                put_text(out, name_of_shared(&script->steps[cue->index], &script->steps[k], data));
                (void)fputs("\"];\n", out);
            }
        }
    }
}

static weft_status write_file(const wf_script *script, const wf_scheme *scheme, wf_arena *arena,
                              const char *path)
{
    wf_hazards hazards;
    uint32_t *const last = WF_TAKE(arena, uint32_t, script->step_count);
    WF_TRY(wf_got(last));
    WF_TRY(wf_hazards_find(&hazards, arena, &(wf_stretch){script, 0, script->step_count}, NULL));
    FILE *const out = fopen(path, "we");
    if (!out)
        return wf_fail(WEFT_ERR_SYSTEM, "cannot write '%s': %s", path, strerror(errno));
    (void)fputs("digraph recording {\nnode [shape=box];\n", out);
    for (const wf_passage *one = scheme->passages; one < scheme->passages + scheme->passage_count;
         one++) {
        if (one->segment)
            put_segment(out, scheme, one->segment);
        else
            put_steps(out, scheme, &one->steps);
    }
    put_edges(out, script, &hazards, last);
    (void)fputs("}\n", out);
    const bool has_failed = ferror(out);
    return fclose(out) || has_failed
               ? wf_fail(WEFT_ERR_SYSTEM, "cannot write '%s': %s", path, strerror(errno))
               : WEFT_OK;
}

weft_status wf_replayable_write_dot(wf_replayable *graph, const wf_lane *lane, const char *path)
{
    wf_scheme *scheme = NULL;
    wf_arena arena = {0};
    WF_TRY(wf_replayable_scheme(graph, wf_scheme_key_for(lane, 1), &scheme));
    const weft_status status = write_file(&graph->script, scheme, &arena, path);
    wf_arena_free(&arena);
    return status;
}
