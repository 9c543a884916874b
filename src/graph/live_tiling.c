/* Forms a time tiling from nodes of the backlog, and looks after those nodes while it runs.
 * backlog.h has the terms and the invariants. */
#include <stdlib.h>
#include <string.h>

#include "device/batch.h"
#include "graph/cancel.h"
#include "graph/traced_tiling.h"

/* Members are sought among this many nodes before and after the leader. These limits, and the two
 * for edges, bound the time for which a leader holds the graph's lock. */
enum { LOOK_BACK = 16, LOOK_AHEAD = 4 * WF_MAX_STAGES, MOST_MISFITS = 4 };
enum { MOST_EDGES = 256, DEEPEST_JOIN = 4 };

enum { LONGEST_NAME = 160 };

typedef struct {
    wf_graph *graph;
    uint32_t count;
    wf_op *ops[WF_MAX_STAGES];
    uint64_t sources[WF_MAX_STAGES]; /* the members whose failure would make each be skipped */
    wf_tiling_search search;
} member_list;

/* The operation of a time tiling is an item, so that a trace can describe it. */
typedef struct {
    wf_item item;
    wf_observer observer;
    member_list members;
    wf_time_tiling_op tiling;
    wf_stage stages[WF_MAX_STAGES];
    wf_stage_op stage_ops[WF_MAX_STAGES];
    char name[LONGEST_NAME];
    int64_t next_tiles[];
} live_tiling;

static wf_backlog_entry *entry_of(const member_list *members, uint32_t k)
{
    return wf_backlog_slot_at(members->graph, members->ops[k]->id)->entry;
}

/* ---- While it runs. Workers call these slots of its observer, under no lock of the graph. */

static void fail(void *self, wf_op *op, weft_status status)
{
    const live_tiling *const live = self;
    const uint32_t k = ((const wf_time_tiling_op *)op->payload)->failed_stage;
    wf_graph *const graph = live->members.graph;
    wf_op_prefix_message(live->members.ops[k]);
    entry_of(&live->members, k)->cause =
        wf_cause_make(&graph->failures, status, wf_graph_serial(graph, live->members.ops[k]->id));
}

/* Only the leader counts as started. A member that is cancelled stops where it is, which is allowed
 * because all that it writes will be spoiled. */
static bool cancels(void *self, wf_op *op)
{
    const live_tiling *const live = self;
    wf_time_tiling_op *const tiling = op->payload;
    for (uint32_t k = 1; k < live->members.count; k++)
        if (wf_has_cancel_mark(live->members.graph, live->members.ops[k]->id))
            atomic_fetch_or(&tiling->stopped, tiling->stages[k].followers);
    return false;
}

static void finished(void *self, wf_op *op)
{
    (void)op;
    live_tiling *const live = self;
    wf_graph *const graph = live->members.graph;
    wf_work_list parked = {0};
    wf_raw_lock_take(&graph->lock);
    for (uint32_t k = 0; k < live->members.count; k++) {
        wf_op *const member = live->members.ops[k];
        if (entry_of(&live->members, k)->is_parked)
            wf_work_push(&parked, &member->work);
        atomic_store(&wf_backlog_slot_at(graph, member->id)->state, WF_HAS_RUN);
    }
    wf_raw_lock_drop(&graph->lock);
    free(live);
    for (wf_work *work; (work = wf_work_pop(&parked));)
        wf_pool_push(graph->devices->pool, work, true);
}

/* ---- Forming it. All of this runs under the graph's lock. */

/* What the predecessors of a node mean for it. */
typedef struct {
    int32_t edges_left;
    bool follows_a_member;
    uint64_t sources;
    const wf_op *awaited; /* the node outside the members at which the search stopped */
} ancestry;

/* Whether nothing but members keeps the node waiting, and none of its inputs is spoiled. A join
 * without edges is finished by a replay, so it counts as waiting. */
static bool follows_only_members(const member_list *members, const wf_node *node, bool carries_data,
                                 int32_t depth, ancestry *found)
{
    wf_graph *const graph = members->graph;
    for (uint32_t k = 0; k < node->pred_count; k++) {
        const wf_ref pred = wf_node_preds(node)[k];
        const bool is_data = carries_data && k < node->data_count;
        const bool is_finished = wf_graph_finished(graph, pred);
        if (--found->edges_left < 0 || (is_data && wf_failure_of(&graph->failures, pred)))
            return false;
        if (is_finished)
            continue;
        uint32_t nth = members->count;
        while (nth && members->ops[nth - 1]->id != pred)
            nth--;
        found->follows_a_member |= nth != 0;
        found->sources |= nth && is_data ? members->sources[nth - 1] : 0;
        const wf_node *const other = wf_node_at(graph, pred);
        if (!nth && (other->op.kind != WF_OP_JOIN || other->op.device != WF_HOST ||
                     !other->pred_count || depth == DEEPEST_JOIN ||
                     !follows_only_members(members, other, is_data, depth + 1, found))) {
            found->awaited = found->awaited ? found->awaited : &other->op;
            return false;
        }
    }
    return true;
}

/* An exit defers the whole time tiling if its leader needs wrapped memory, and otherwise none of
 * it. That must suit each member. */
static bool exits_like_leader(const member_list *members, wf_ref node, const ancestry *found)
{
    const bool needs_wrapped = wf_slot_at(members->graph, node)->needs_wrapped;
    if (!members->count)
        return true;
    return wf_slot_at(members->graph, members->ops[0]->id)->needs_wrapped
               ? needs_wrapped || found->follows_a_member
               : !needs_wrapped;
}

/* Claims the node if it may become the next member. It does not count as one yet. */
static bool claim(member_list *members, wf_ref ref)
{
    wf_graph *const graph = members->graph;
    wf_node *const node = wf_node_at(graph, ref);
    _Atomic uint32_t *const state = &wf_backlog_slot_at(graph, ref)->state;
    ancestry found = {.edges_left = MOST_EDGES};
    if (wf_graph_finished(graph, ref) || atomic_load(state) != WF_WAITING ||
        atomic_load(&wf_slot_at(graph, ref)->is_cancelled) ||
        !follows_only_members(members, node, true, 0, &found) ||
        !exits_like_leader(members, ref, &found) ||
        !atomic_compare_exchange_strong(state, &(uint32_t){WF_WAITING}, WF_CLAIMED)) {
        members->search.awaited = members->search.awaited ? members->search.awaited : found.awaited;
        return false;
    }
    members->ops[members->count] = &node->op;
    members->sources[members->count] = found.sources | UINT64_C(1) << members->count;
    return true;
}

static void give_up_claim(const member_list *members, uint32_t k)
{
    atomic_store(&wf_backlog_slot_at(members->graph, members->ops[k]->id)->state, WF_WAITING);
}

/* Makes a member of the node that was claimed last, unless the tiler finds an obstacle. */
static bool add_member(member_list *members, wf_tiler *tiler)
{
    const wf_op *const op = members->ops[members->count];
    const wf_backlog_entry *const entry = entry_of(members, members->count);
    const wf_kernel_op *const kernel = op->kind == WF_OP_KERNEL ? op->payload : NULL;
    const weft_box *const range = kernel ? &kernel->range : &entry->move.shape;
    wf_tiler_note_launch(tiler, &(wf_tiled_launch){kernel ? kernel->kernel : NULL,
                                                   kernel ? kernel->args : NULL, range,
                                                   entry->count, entry->operands});
    const wf_tile_obstacle obstacle =
        wf_tiler_add_stage(tiler, range, kernel && kernel->reduces ? &kernel->cut : NULL);
    if (obstacle.kind) {
        if (!members->search.misfit)
            members->search = (wf_tiling_search){op, obstacle, NULL};
        give_up_claim(members, members->count);
        return false;
    }
    members->count++;
    return true;
}

static uint32_t place_in_list(const wf_backlog *backlog, uint64_t number)
{
    uint32_t lo = 0;
    for (uint32_t hi = backlog->count; lo < hi;) {
        const uint32_t middle = lo + (hi - lo) / 2;
        if (backlog->list[middle].number < number)
            lo = middle + 1;
        else
            hi = middle;
    }
    return lo;
}

/* A node that cannot be a member is passed over, since it may belong to unrelated work. */
static void find_members(member_list *members, wf_tiler *tiler, const wf_op *leader)
{
    const wf_backlog *const backlog = &members->graph->backlog;
    const int64_t own =
        place_in_list(backlog, wf_backlog_slot_at(members->graph, leader->id)->number);
    wf_tiler_start(tiler, &backlog->caches);
    if (backlog->count < 2 || !claim(members, leader->id) || !add_member(members, tiler))
        return;
    const int64_t end = wf_min(own + LOOK_AHEAD, backlog->count);
    for (int64_t k = wf_max(own - LOOK_BACK, 0), misfits = 0;
         k < end && members->count < WF_MAX_STAGES && misfits < MOST_MISFITS; k++) {
        if (k == own) /* What earlier launches wait for does not concern this loop. */
            members->search = (wf_tiling_search){0};
        if (claim(members, backlog->list[k].node))
            misfits += !add_member(members, tiler);
    }
}

/* Each name appears once, so that a trace has the same name for a loop however deep its tiles. */
static void name_after_members(live_tiling *live)
{
    const char *names[WF_MAX_STAGES];
    size_t length = 0;
    for (uint32_t k = 0; k < live->members.count; k++) {
        wf_span span;
        wf_op_describe(live->members.ops[k], &span);
        names[k] = span.name;
        uint32_t first = 0;
        while (strcmp(names[first], span.name) != 0)
            first++;
        const size_t room = sizeof live->name - length;
        if (first == k && (!k || strlen(span.name) + sizeof " + " <= room))
            length += (size_t)wf_min(
                snprintf(live->name + length, room, "%s%s", k ? " + " : "", span.name),
                (int64_t)room - 1);
    }
}

/* Bytes that are updated count twice, as they do in a trace's figure for a single launch. */
static int64_t footprint_bytes(const wf_backlog_entry *entry)
{
    int64_t bytes = 0;
    for (uint32_t k = 0; k < entry->count; k++) {
        const wf_tiled_operand *const operand = &entry->operands[k];
        bytes += wf_box_volume(&operand->footprint.box) * operand->element_size *
                 (operand->footprint.mode == WEFT_UPDATE ? 2 : 1);
    }
    return bytes;
}

static void fill_in(live_tiling *live, const member_list *members, const wf_skew *skew)
{
    live->members = *members;
    live->observer =
        (wf_observer){.self = live, .fail = fail, .finished = finished, .cancels = cancels};
    live->item.step = (wf_step_op){{.payload = &live->tiling,
                                    .id = members->ops[0]->id,
                                    .kind = WF_OP_TIME_TILING,
                                    .is_step = true},
                                   &live->observer};
    live->tiling.skew = *skew;
    live->tiling.skew.stages = memcpy(live->stages, skew->stages, skew->count * sizeof(wf_stage));
    live->tiling.stages = live->stage_ops;
    live->tiling.name = live->name;
    live->tiling.next_tiles = live->next_tiles;
    for (uint32_t k = 0; k < members->count; k++) {
        const bool is_kernel = members->ops[k]->kind == WF_OP_KERNEL;
        live->stage_ops[k].kernel = is_kernel ? members->ops[k]->payload : NULL;
        live->stage_ops[k].move = is_kernel ? NULL : &entry_of(members, k)->move;
        live->tiling.bytes += footprint_bytes(entry_of(members, k));
        for (uint32_t source = 0; source <= k; source++)
            live->stage_ops[source].followers |= (members->sources[k] >> source & 1) << k;
    }
    entry_of(members, 0)->is_leader = true;
    name_after_members(live);
}

/* Without memory, the nodes simply run one by one. So they do once the process is exiting. */
wf_op *wf_live_tiling_form(wf_graph *graph, wf_op *leader)
{
    wf_backlog *const backlog = &graph->backlog;
    if (atomic_load(&graph->deferral.level) != WF_DEFER_NOTHING ||
        (!backlog->tiler && !(backlog->tiler = malloc(sizeof(wf_tiler)))))
        return NULL;
    const wf_skew *const best = &((const wf_tiler *)backlog->tiler)->best;
    member_list members = {.graph = graph};
    find_members(&members, backlog->tiler, leader);

    live_tiling *const live = members.count && best->count
                                  ? calloc(1, sizeof *live + (size_t)best->bands * sizeof(int64_t))
                                  : NULL;
    const uint32_t cost = graph->trace
                              ? wf_trace_live_tiling(graph, leader, members.ops, members.count,
                                                     live ? best->count : 0, &members.search)
                              : 0;
    while (members.count > (live ? best->count : 0))
        give_up_claim(&members, --members.count);
    if (!live)
        return NULL;
    fill_in(live, &members, best);
    live->item.cost = cost;
    return &live->item.step.op;
}
