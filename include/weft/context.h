/* Contexts, and what they can say about themselves. */
#ifndef WEFT_CONTEXT_H
#define WEFT_CONTEXT_H

#include <weft/types.h>

/* Opens a context. `options` is "name=value,name=value" or NULL, and wins over the WEFT_NAME
 * environment variables. Returns NULL on failure. */
WEFT_API weft_context *weft_open(const char *options);

/* As weft_open, and takes arguments such as --weft-threads=4 out of `argv`, up to one that is "--".
 * They win over `options`. A failure leaves *argc and `argv` as they were. */
WEFT_API weft_context *weft_open_with_arguments(const char *options, int *argc, char **argv);

/* Blocks. Waits for all work, ends all maps, writes wrapped memory back, and releases the context
 * with its queues, buffers and graphs. Returns the earliest failure or refusal not yet reported,
 * else a failure to write back or to finish the trace. After WEFT_ERR_DEADLOCK from this call
 * itself the context is still open. What a queue is still recording is dropped. No other thread may
 * be using the context. */
WEFT_API weft_status weft_close(weft_context *context);

/* One of "tasks", "launches", "bytes_up", "bytes_down", "bytes_peer" and "device_bytes_peak",
 * or one that <weft/mpi.h> adds. Exact after a wait. Returns -1 on failure. */
WEFT_API int64_t weft_counter(weft_context *context, const char *name);

/* Compiles a text that the option `sources` saved, for a GPU that need not be there, and keeps the
 * code in the context's cache. `target` is such as "gfx90a" or "sm_90". Returns WEFT_ERR_NO_DEVICE
 * if no compiler here knows the target, WEFT_ERR_COMPILE with the compiler's log, and
 * WEFT_ERR_SYSTEM if the cache is on but cannot be written. */
WEFT_API weft_status weft_compile(weft_context *context, const char *source, const char *target);

/* The library's version, such as "1.2.3". */
WEFT_API const char *weft_version(void);

/* The strings below belong to the library and last until the context closes. The functions that
 * take an index count from 0, and return NULL past the end. */

/* The name of each option, such as "threads". */
WEFT_API const char *weft_option_name(int32_t index);

/* The value in effect, as it could be written in weft_open. Returns NULL on failure. */
WEFT_API const char *weft_option(weft_context *context, const char *name);

/* The kinds of device that Weft knows: "cpu", "cuda", "hip", "sim", "openmp", "serial". */
WEFT_API const char *weft_backend_name(int32_t index);

/* The devices present: "cpu" first, then "cuda:0" and so on. "openmp" and "serial" are ways to use
 * the CPU, and are not listed. */
WEFT_API const char *weft_device_name(weft_context *context, int32_t index);

/* One line about a device, named as for weft_queue_create; of several, the first. Returns NULL when
 * the device is not there, and weft_error() says why. */
WEFT_API const char *weft_device_description(weft_context *context, const char *device);

#endif
