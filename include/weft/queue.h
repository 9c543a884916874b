/* Queues and events. */
#ifndef WEFT_QUEUE_H
#define WEFT_QUEUE_H

#include <stdbool.h>
#include <weft/types.h>

/* A flag for a queue in which each submission starts after the one before has finished. */
#define WEFT_IN_ORDER 1U

/* Creates a queue. `device` is "cpu", "openmp", "serial", "cuda[:N]", "hip[:N]", "sim[:N]", "gpu",
 * "auto", "any", or several names joined by '+'. NULL means the value of the option `device`.
 * `flags` is 0 or WEFT_IN_ORDER. Returns NULL on failure. The context owns the queue. */
WEFT_API weft_queue *weft_queue_create(weft_context *context, const char *device, unsigned flags);

/* Blocks. Does what weft_wait does, and then releases the queue, unless the wait itself was
 * refused. A recording that has not ended is discarded. */
WEFT_API weft_status weft_queue_destroy(weft_queue *queue);

/* Returns the full name of the queue's device, such as "cuda:0" or "cpu+cuda:0", or NULL on
 * failure. The string lasts as long as the queue. */
WEFT_API const char *weft_queue_device(weft_queue *queue);

/* Sets the priority of the queue's later submissions, from -WEFT_MAX_PRIORITY to WEFT_MAX_PRIORITY.
 * The default is 0. Among the work that is ready, the highest priority starts first. Priorities
 * change no result, and never interrupt running work. */
WEFT_API weft_status weft_queue_set_priority(weft_queue *queue, int32_t priority);

/* Makes the queue's later submissions start after `event` has finished. The event must belong to
 * the same context. It only orders the submissions: they still run if it fails. If this call is
 * refused, the queue's next wait reports that too. */
WEFT_API weft_status weft_queue_after(weft_queue *queue, weft_event event);

/* Blocks. Waits for the queue's submissions so far, and for any that tasks make to it meanwhile.
 * Returns the earliest failure or refusal that has not been reported yet, and marks them all as
 * reported.
 *
 * The wait then gives back each box of wrapped host memory that was used by this work, or by work
 * that it depends on. The program may then read and write that box, whichever device did the work.
 * A box that an unfinished submission or a map still uses is left for a later wait. If a copy back
 * to the host fails, the wait returns that failure. Buffers from weft_buffer_wrap_const, and
 * buffers given to weft_buffer_keep_on_device, stay where they are.
 *
 * Inside a task, the call waits only for what that task has submitted, and for what those tasks
 * have submitted in turn. It returns their first failure, and marks nothing as reported. */
WEFT_API weft_status weft_wait(weft_queue *queue);

/* Blocks. Like weft_wait, but returns WEFT_ERR_TIMEOUT if the work, or the copies that give its
 * memory back, have not finished after `seconds`. They then continue, and nothing is marked as
 * reported. With 0 or less, the call starts those copies if the work has finished, but does not
 * wait. INFINITY means no limit, and NaN is invalid. */
WEFT_API weft_status weft_wait_for(weft_queue *queue, double seconds);

/* Cancels all of the queue's submissions so far that have not started. The call never blocks, and a
 * task may make it. Cancelled work keeps its place in the order: once its predecessors have
 * finished, it fails with WEFT_ERR_CANCELLED and spoils what it writes. Launches stop between
 * chunks, and replays between steps. Running work continues, and so does work that a GPU's driver
 * already has. Later submissions run as usual. */
WEFT_API weft_status weft_queue_cancel(weft_queue *queue);

/* Blocks. Waits for the event's submission and returns its outcome, without marking it as reported.
 * Like weft_wait, it gives back the wrapped memory of that submission and of the work that it
 * depends on. */
WEFT_API weft_status weft_event_wait(weft_event event);

/* Blocks. Like weft_event_wait, with a time limit as in weft_wait_for. WEFT_ERR_TIMEOUT always
 * means that the limit was reached, since no submission has that outcome. */
WEFT_API weft_status weft_event_wait_for(weft_event event, double seconds);

/* Blocks. Like weft_event_wait, and also sets *code to what the task's body returned. For a
 * submission that was skipped, that is the code of the body that caused the failure. *code is 0 if
 * no body failed. */
WEFT_API weft_status weft_event_code(weft_event event, int *code);

/* Never blocks. Sets *done to whether the submission has finished and, if it has, returns its
 * outcome. An invalid event counts as done, so that a loop on it ends. The call moves no data, and
 * gives no wrapped memory back. To poll for that, call weft_event_wait_for with a limit of 0. */
WEFT_API weft_status weft_event_query(weft_event event, bool *done);

#endif
