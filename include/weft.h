/* Weft: a task-graph runtime for C. This is the one header that programs include.
 *
 * A program gives the result that it would give if all submissions of a context ran one at a time,
 * in the order in which they were submitted. These rules hold for the whole interface:
 *
 * - Every function is thread-safe. A function that fails leaves its reason in weft_error().
 * - A function that returns a weft_event is a submission. It returns without waiting for its work,
 *   and copies what it needs of its arguments.
 * - A submission is "refused" if it fails at the call. The event's status then gives the reason,
 *   and no data changes. The queue's next weft_wait reports a refusal or a later failure.
 * - Work that fails "spoils" the data that it writes. Later work that reads spoiled data is
 *   skipped, and fails with the same cause.
 * - A function marked "Blocks" may wait. It returns WEFT_ERR_DEADLOCK where it would wait for work
 *   that the calling task, or the calling thread's own weft_map, is delaying. A task may wait only
 *   in its `.cpu` body, and only in its own context: see doc/fork-join.md.
 * - A NULL handle is refused, and so is a buffer that has failed, was released, or belongs to
 *   another context. The error names the first cause.
 * - A queue or graph that was destroyed, or whose context was closed, is freed memory and must not
 *   be used.
 * - Names that end in an underscore are internal to the headers. Programs must not use them. */
#ifndef WEFT_H
#define WEFT_H

#include <weft/buffer.h>
#include <weft/context.h>
#include <weft/derivative.h>
#include <weft/graph.h>
#include <weft/half.h>
#include <weft/kernel.h>
#include <weft/library.h>
#include <weft/patterns.h>
#include <weft/policy.h>
#include <weft/queue.h>
#include <weft/random.h>
#include <weft/task.h>
#include <weft/team.h>
#include <weft/trace.h>
#include <weft/types.h>

#endif
