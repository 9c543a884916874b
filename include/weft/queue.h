/* Queues and events. */
#ifndef WEFT_QUEUE_H
#define WEFT_QUEUE_H

#include <stdbool.h>
#include <weft/types.h>

/* Each submission starts after the one before has finished. */
#define WEFT_IN_ORDER 1U

/* `device` is "cpu", "openmp", "serial", "cuda[:N]", "hip[:N]", "sim[:N]", "gpu", "auto", "any",
 * several joined by '+', or NULL for the option `device`. `flags` is 0 or WEFT_IN_ORDER. Returns
 * NULL on failure. The context owns the queue. */
WEFT_API weft_queue *weft_queue_create(weft_context *context, const char *device, unsigned flags);

/* Blocks. Does what weft_wait does, then releases the queue, unless the wait itself was refused.
 * What it is still recording is dropped. */
WEFT_API weft_status weft_queue_destroy(weft_queue *queue);

/* The full name of the queue's device, such as "cuda:0" or "cpu+cuda:0". It lasts as long as the
 * queue. Returns NULL on failure. */
WEFT_API const char *weft_queue_device(weft_queue *queue);

/* The priority of the queue's later submissions, within WEFT_MAX_PRIORITY of 0; 0 at first. Of the
 * work that is ready, that of the highest priority starts first. Priorities change no result, and
 * interrupt nothing. */
WEFT_API weft_status weft_queue_set_priority(weft_queue *queue, int32_t priority);

/* The queue's later submissions start after `event`, of the same context, has finished. This
 * orders and no more: the event's failure does not spread. If the call is refused, the queue's next
 * wait reports that too. */
WEFT_API weft_status weft_queue_after(weft_queue *queue, weft_event event);

/* Blocks. Waits for the queue's submissions so far, and for what tasks submit to it meanwhile.
 * Returns the earliest failure or refusal not yet reported, and marks them all reported. Moves no
 * data. */
WEFT_API weft_status weft_wait(weft_queue *queue);

/* Blocks. As weft_wait, but returns WEFT_ERR_TIMEOUT if the work has not finished after `seconds`.
 * The work then goes on, and nothing is marked reported. With 0 or less it only looks, INFINITY is
 * no limit, and NaN is invalid. */
WEFT_API weft_status weft_wait_for(weft_queue *queue, double seconds);

/* Never blocks, and a task may call it. Of the queue's submissions so far, all that has not started
 * never will: it fails with WEFT_ERR_CANCELLED and spoils what it writes, in its turn, once what it
 * follows has finished. Launches stop between chunks, and replays between steps. What is running
 * goes on, as does what a GPU's driver already has. Later submissions run as usual. */
WEFT_API weft_status weft_queue_cancel(weft_queue *queue);

/* Blocks. Returns the outcome of the event's submission, without marking it reported. */
WEFT_API weft_status weft_event_wait(weft_event event);

/* Blocks. As weft_event_wait, with a limit like that of weft_wait_for. No submission has the
 * outcome WEFT_ERR_TIMEOUT. */
WEFT_API weft_status weft_event_wait_for(weft_event event, double seconds);

/* Blocks. As weft_event_wait, and sets *code to what the task's body returned: for a submission
 * that was skipped, the body that was the first cause. It is 0 if no body failed. */
WEFT_API weft_status weft_event_code(weft_event event, int *code);

/* Never blocks. Sets *done, and once that is true returns what weft_event_wait would. An invalid
 * event is done, so that a loop on it ends. */
WEFT_API weft_status weft_event_query(weft_event event, bool *done);

#endif
