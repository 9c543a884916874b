/* Groups of host tasks that update one box in any order, one at a time.
 *
 * A group is named by its base: a join of the box's earlier users, which every member follows.
 * After each member comes a join of that member and the join before, which stands as the box's
 * writer. A member that is ready claims all its groups or none, so members cannot deadlock. */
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

/* Adds the join of a member that is not yet launched, as `last`. Its node must be reserved. */
void wf_group_admit(wf_graph *graph, wf_group *group, wf_op *member);

/* For a node that is not yet launched. The second is for a member, and asks for the very pointer
 * that one of its groups had. */
bool wf_group_is_member(const wf_graph *graph, wf_ref node);
bool wf_group_commutes(const wf_graph *graph, wf_ref member, const weft_box *box);

/* ---- Without it */

/* Returns false when the member now waits, and so belongs to whoever drops the claim in its way. */
bool wf_claims_take(wf_graph *graph, wf_op *member);

/* Before the member finishes. Lists the waiters that now hold all their claims. */
void wf_claims_drop(wf_graph *graph, wf_op *member, wf_work_list *granted);

#endif
