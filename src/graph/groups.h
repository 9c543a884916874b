/* Commutative updates. A group is a set of host tasks, its members, that update one box in any
 * order but one at a time.
 *
 * A group is identified by its base: a join of the box's earlier users, which every member follows.
 * After each member comes a join of that member and the previous join. The latest such join is the
 * box's writer. A member must hold a claim on each of its groups while it runs. It takes all its
 * claims or none, so members cannot deadlock. */
#ifndef WF_GRAPH_GROUPS_H
#define WF_GRAPH_GROUPS_H

#include "graph/graph.h"

typedef struct {
    const weft_box *box;
    wf_ref base;
    wf_ref last; /* the latest member's join, or 0 */
} wf_group;

/* ---- Under the graph's lock */

/* Sets `base` and `last` if `writer` is the unfinished join of a group on exactly this box. */
bool wf_group_find(const wf_graph *graph, wf_ref writer, wf_group *group);

/* Adds a member that is not yet launched to the group, and makes its join the group's `last`. The
 * caller must have reserved a node for the join. */
void wf_group_admit(wf_graph *graph, wf_group *group, wf_op *member);

/* The node must not be launched yet. The second function is only for a member. It asks whether
 * `box` is the same pointer that one of the member's groups was given. */
bool wf_group_is_member(const wf_graph *graph, wf_ref node);
bool wf_group_commutes(const wf_graph *graph, wf_ref member, const weft_box *box);

/* Whether two unfinished members have a group in common. */
bool wf_members_exclude(const wf_graph *graph, wf_ref one, wf_ref other);

/* ---- Without the graph's lock */

/* Returns false if the member now waits. It then belongs to the thread that drops the claim which
 * blocks it. */
bool wf_claims_take(wf_graph *graph, wf_op *member);

/* Call this before the member finishes. It adds to `granted` the waiters that now hold all their
 * claims. */
void wf_claims_drop(wf_graph *graph, wf_op *member, wf_work_list *granted);

#endif
