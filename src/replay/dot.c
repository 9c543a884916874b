/* Writes a recording as a Graphviz file: its steps and edges, what is fused or tiled, and why other
 * kernels are not fused. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "replay/replay.h"
#include "util/utf8.h"

/* Writes text inside a quoted string, where Graphviz interprets entities and backslash escapes.
 * Invalid UTF-8 and control characters become U+FFFD. */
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
    (void)fprintf(out, "\\nnot fused with the one before:\\n%s", wf_obstacle_words(obstacle->kind));
    if (obstacle->buffer)
        put_text(out, obstacle->buffer->descriptor.name);
}

static void put_tile_end(FILE *out, const wf_graph_ir *ir, const wf_tile_obstacle *obstacle)
{
    (void)fprintf(out, "\\nthe next step is not tiled with these:\\n%s",
                  wf_tile_obstacle_words(obstacle->kind));
    if (wf_tile_obstacle_has_buffer(obstacle))
        put_text(out, ir->buffers[obstacle->buffer]->descriptor.name);
}

static void put_steps(FILE *out, const wf_exec_plan *plan, const wf_step_range *steps)
{
    for (uint32_t k = steps->first; k < steps->first + steps->count; k++) {
        const wf_ir_step *const step = &steps->ir->steps[k];
        (void)fprintf(out, "s%u [label=\"", k);
        put_text(out, wf_submission_name(wf_step_submission(step)));
        if (step->kernel)
            (void)fprintf(out, "\\n%s", wf_box_describe(&step->recorded->range).text);
        if (step->kernel && k && plan->obstacles[k].kind != WF_FUSED)
            put_obstacle(out, &plan->obstacles[k]);
        (void)fputs("\"];\n", out);
    }
}

static void put_dropped_stores(FILE *out, const wf_exec_plan *plan, const wf_step_group *group)
{
    const wf_recipe *const recipe = &group->fusion->recipe;
    uint32_t seen = 0;
    for (uint32_t m = 0; m < recipe->member_count; m++) {
        const wf_ir_step *const step = wf_step_at(&group->steps, m);
        for (uint32_t k = 0; k < step->kernel->buffer_count; k++) {
            const uint32_t array = recipe->members[m].arrays[k];
            const wf_ir_buffer *const buffer = step->arguments[k].buffer;
            if (!(seen >> array & 1) && recipe->arrays[array].is_temporary &&
                !wf_is_elided(&plan->storage, buffer)) {
                (void)fputs("\\nnot stored, since a later step overwrites it: ", out);
                put_text(out, buffer->descriptor.name);
            }
            seen |= 1U << array;
        }
    }
}

static void put_group(FILE *out, const wf_exec_plan *plan, const wf_step_group *group)
{
    const wf_step_range *const steps = &group->steps;
    if (group->fusion)
        (void)fprintf(out, "subgraph cluster_fused_%u {\nlabel=\"fused", steps->first);
    for (uint32_t k = 0; group->fusion && k < steps->ir->buffer_count; k++) {
        if (!plan->storage.is_elided[k] ||
            steps->ir->buffers[k]->first_step - steps->first >= steps->count)
            continue;
        (void)fputs("\\nnever in memory: ", out);
        put_text(out, steps->ir->buffers[k]->descriptor.name);
    }
    if (group->fusion)
        put_dropped_stores(out, plan, group);
    (void)fputs(group->fusion ? "\";\n" : "", out);
    put_steps(out, plan, steps);
    (void)fputs(group->fusion ? "}\n" : "", out);
}

static void put_segment(FILE *out, const wf_exec_plan *plan, const wf_segment *segment)
{
    (void)fprintf(out, "subgraph cluster_batch_%u {\nlabel=\"one batch\";\n", segment->steps.first);
    for (uint32_t k = segment->first_work; k < segment->end_work; k++) {
        const wf_unit *const unit = &segment->units[k];
        const bool is_framed = unit->skew || unit->tile_end.kind;
        if (is_framed)
            (void)fprintf(out, "subgraph cluster_tiled_%u {\nlabel=\"%s", unit->groups->steps.first,
                          unit->skew ? "tile by tile" : "not tiled");
        if (unit->tile_end.kind)
            put_tile_end(out, segment->steps.ir, &unit->tile_end);
        (void)fputs(is_framed ? "\";\n" : "", out);
        for (uint32_t n = 0; n < (unit->skew ? unit->skew->count : 1); n++)
            put_group(out, plan, &unit->groups[n]);
        (void)fputs(is_framed ? "}\n" : "", out);
    }
    (void)fputs("}\n", out);
}

/* The name of a buffer that causes the edge between two steps. */
static const char *name_of_shared(const wf_ir_step *earlier, const wf_ir_step *later,
                                  bool carries_data)
{
    for (const wf_ir_access *a = earlier->accesses; a < earlier->accesses + earlier->access_count;
         a++)
        for (const wf_ir_access *b = later->accesses; b < later->accesses + later->access_count;
             b++)
            if (a->buffer && a->buffer == b->buffer && wf_box_overlaps(a->box, b->box) &&
                (carries_data ? a->mode & WEFT_WRITE && b->mode & WEFT_READ
                              : (a->mode | b->mode) & WEFT_WRITE))
                return a->buffer->descriptor.name;
    return "";
}

/* Draws at most one edge between two steps, and prefers a data edge. For that, last[s] is 1 plus
 * the latest step that has got an edge from step s. */
static void put_edges(FILE *out, const wf_graph_ir *ir, const wf_hazards *hazards, uint32_t *last)
{
    for (uint32_t k = 0; k < ir->step_count; k++) {
        for (int32_t data = 1; data >= 0; data--) {
            WF_FOR_DEPENDENCES (dependence, hazards, k) {
                if (dependence->is_piece || dependence->carries_data != data ||
                    last[dependence->index] == k + 1)
                    continue;
                last[dependence->index] = k + 1;
                (void)fprintf(out, "s%u -> s%u [%slabel=\"", (uint32_t)dependence->index, k,
                              data ? "" : "style=dashed, ");
                put_text(out, name_of_shared(&ir->steps[dependence->index], &ir->steps[k], data));
                (void)fputs("\"];\n", out);
            }
        }
    }
}

static weft_status write_file(const wf_graph_ir *ir, const wf_exec_plan *plan, wf_arena *arena,
                              const char *path)
{
    wf_hazards hazards;
    uint32_t *const last = WF_TAKE(arena, uint32_t, ir->step_count);
    WF_TRY(wf_check_allocated(last));
    WF_TRY(wf_hazards_find(&hazards, arena, &(wf_step_range){ir, 0, ir->step_count}, NULL));
    FILE *const out = fopen(path, "we");
    if (!out)
        return wf_fail(WEFT_ERR_SYSTEM, "cannot write '%s': %s", path, strerror(errno));
    (void)fputs("digraph recording {\nnode [shape=box];\n", out);
    for (const wf_partition *one = plan->partitions; one < plan->partitions + plan->partition_count;
         one++) {
        if (one->segment)
            put_segment(out, plan, one->segment);
        else
            put_steps(out, plan, &one->steps);
    }
    put_edges(out, ir, &hazards, last);
    (void)fputs("}\n", out);
    const bool has_failed = ferror(out);
    return fclose(out) || has_failed
               ? wf_fail(WEFT_ERR_SYSTEM, "cannot write '%s': %s", path, strerror(errno))
               : WEFT_OK;
}

weft_status wf_replayable_write_dot(wf_replayable *graph, const wf_queue *queue, const char *path)
{
    wf_exec_plan *plan = NULL;
    wf_arena arena = {0};
    WF_TRY(wf_replayable_get_plan(graph, wf_exec_plan_key_for(queue, 1), &plan));
    const weft_status status = write_file(&graph->ir, plan, &arena, path);
    wf_arena_free(&arena);
    return status;
}
