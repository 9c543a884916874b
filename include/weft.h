/* Weft: a task-graph runtime for C. This is the one header that programs include.
 *
 * The result of a program is what running every submission of a context one at a time, in
 * submission order, would give. Every function is thread-safe. A function that fails leaves its
 * reason in weft_error(). A function marked "Blocks" returns WEFT_ERR_DEADLOCK inside a task, and
 * where it would wait for work that the calling thread's own weft_map holds up.
 *
 * A function that returns a weft_event is a submission: it returns without waiting for its work,
 * and copies what it needs of its arguments. A refusal is in the event's status, and changes no
 * data. The queue's next weft_wait reports a refusal or a later failure.
 *
 * A NULL handle, and a failed, released or foreign buffer, is refused with the first cause. A queue
 * or graph that was destroyed, or whose context was closed, is freed memory and must not be used.
 *
 * Names that end in an underscore are the headers' own, and not for programs. */
#ifndef WEFT_H
#define WEFT_H

#include <weft/buffer.h>
#include <weft/context.h>
#include <weft/graph.h>
#include <weft/kernel.h>
#include <weft/library.h>
#include <weft/patterns.h>
#include <weft/policy.h>
#include <weft/queue.h>
#include <weft/task.h>
#include <weft/team.h>
#include <weft/trace.h>
#include <weft/types.h>

#endif
