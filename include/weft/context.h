/* Contexts, their options and counters, and the list of devices. */
#ifndef WEFT_CONTEXT_H
#define WEFT_CONTEXT_H

#include <weft/types.h>

/* Opens a context. `options` is "name=value,name=value" or NULL, and overrides the environment
 * variables WEFT_NAME. Returns NULL on failure. */
WEFT_API weft_context *weft_open(const char *options);

/* Like weft_open, but also reads arguments such as --weft-threads=4 and removes them from `argv`.
 * It stops at an argument "--". These arguments override `options`. A failure leaves *argc and
 * `argv` unchanged. */
WEFT_API weft_context *weft_open_with_arguments(const char *options, int *argc, char **argv);

/* Blocks. Waits for all work, ends all maps, writes wrapped memory back, and releases the context
 * with its queues, buffers and graphs. A recording that has not ended is discarded. No other thread
 * may be using the context.
 *
 * Returns the earliest failure or refusal that has not been reported yet. If there is none, it
 * returns any failure to write memory back or to finish the trace. If this call itself is refused
 * with WEFT_ERR_DEADLOCK, the context stays open. */
WEFT_API weft_status weft_close(weft_context *context);

/* Returns a counter: "tasks", "tiled", "launches", "bytes_up", "bytes_down", "bytes_peer",
 * "device_bytes_peak", or one that <weft/mpi.h> adds. The value is exact after a wait. Returns -1
 * on failure. */
WEFT_API int64_t weft_counter(weft_context *context, const char *name);

/* Compiles a source text that the option `sources` has saved, and keeps the code in the context's
 * cache. `target` names a GPU architecture, such as "gfx90a" or "sm_90", or for a C source "host"
 * or a level such as "x86-64-v3". No such processor needs to be present. The call fails with:
 * - WEFT_ERR_NO_DEVICE if no installed compiler knows the target;
 * - WEFT_ERR_COMPILE if the text does not compile, with the compiler's log as the message;
 * - WEFT_ERR_SYSTEM if the cache is enabled but cannot be written. */
WEFT_API weft_status weft_compile(weft_context *context, const char *source, const char *target);

/* The library's version, such as "1.2.3". */
WEFT_API const char *weft_version(void);

/* The strings below belong to the library and last until the context closes. The functions that
 * take an index count from 0, and return NULL past the end. */

/* The name of each option, such as "threads". */
WEFT_API const char *weft_option_name(int32_t index);

/* An option's value in effect, as it could be written for weft_open. Returns NULL on failure. */
WEFT_API const char *weft_option(weft_context *context, const char *name);

/* The kinds of device that Weft knows: "cpu", "cuda", "hip", "sim", "openmp", "serial". */
WEFT_API const char *weft_backend_name(int32_t index);

/* The devices present: "cpu" first, then "cuda:0" and so on. "openmp" and "serial" are ways to use
 * the CPU, and are not listed. */
WEFT_API const char *weft_device_name(weft_context *context, int32_t index);

/* A one-line description of a device, which is named as for weft_queue_create. If the name means
 * several devices, the first is described. Returns NULL if the device is not present, and
 * weft_error() then says why. */
WEFT_API const char *weft_device_description(weft_context *context, const char *device);

#endif
