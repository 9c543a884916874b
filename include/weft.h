/* Weft: a task-graph runtime for C. This is the one header that programs include.
 *
 * The result of a program is what running every submission of a context one at a time, in
 * submission order, would give. Every function is thread-safe. A function that fails leaves its
 * reason in weft_error(). A function marked "Blocks" returns WEFT_ERR_DEADLOCK inside a task, and
 * where it would wait for work that the calling thread's own weft_map holds up. */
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
