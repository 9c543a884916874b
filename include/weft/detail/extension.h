/* What libweft offers libweft-mpi. Not for programs: any change gives it a new version, and the two
 * libraries must have the same.
 *
 * An extension opens a context, and makes buffers that are distributed. Every submission and host
 * access that names one is handed to the extension, which breaks it into pieces for this process
 * and into operations that it completes from outside. */
#ifndef WEFT_DETAIL_EXTENSION_H
#define WEFT_DETAIL_EXTENSION_H

#include <pthread.h>
#include <stdbool.h>
#include <weft/detail/launch.h>
#include <weft/task.h>

enum { WEFT_EXTENSION_VERSION_ = 1 };

typedef enum {
    WEFT_CALL_KERNEL_,
    WEFT_CALL_FILL_,
    WEFT_CALL_COPY_,
    WEFT_CALL_MOVE_,  /* a prefetch or a flush */
    WEFT_CALL_WHOLE_, /* a task, a scan or a sort: it has no range */
} weft_call_kind_;

/* One for each access. Scratch space has an empty slice and a zeroed handle. */
typedef struct {
    void *distributed; /* what the buffer was created with; NULL for an ordinary one */
    weft_buffer whole;
    const char *name;
    weft_type type;
    bool is_token;
    weft_mode mode; /* one of the plain three */
    weft_box slice;
    const weft_parameter_ *parameter; /* of a kernel */
} weft_operand_;

typedef struct {
    uint32_t indices; /* a bit for each that it has */
    bool is_stepped;  /* it divides an index; else it is affine */
    bool is_span;     /* its two operands are bounds, and not a centre and a radius */
    bool is_periodic, is_all;
} weft_subscript_;

/* A submission. It lasts until the hook returns. */
typedef struct {
    weft_call_kind_ kind;
    const char *name;
    bool is_rehearsal; /* it is only to be examined */
    bool is_inside_task;
    const char *device;    /* the queue's; NULL for the CPU, and for several */
    uint8_t device_number; /* 0 then */
    const weft_access *accesses;
    size_t count;
    const void *args;
    const weft_task *task;
    const weft_kernel_ *kernel;
    const weft_box *range;

    /* Set by `examine`. */
    const weft_operand_ *operands;
    const weft_subscript_ *subscripts; /* of all of a kernel's arrays, in order */
} weft_call_;

/* The call, or a copy on its queue, with other accesses. A kernel's keep their shapes. */
typedef struct {
    bool is_copy;
    bool is_all; /* nothing else will be added for the call */
    bool is_urgent;
    const weft_access *accesses;
    const weft_box *range;
} weft_piece_;

enum { WEFT_OUTSIDE_VIEWS_ = 2 };

/* Whom an operation waits for, in the report of a stall. Zero is several, or nobody. */
typedef struct {
    bool sends, receives;
    int32_t peer;
    int32_t tag; /* negative for the extension's own */
} weft_route_;

/* An operation that is ordered like a task, and that the extension runs and ends. */
typedef struct weft_outside_ {
    /* Called once, on any thread, when what it follows has finished. It must not wait. */
    void (*start)(struct weft_outside_ *self);
    weft_route_ route;

    /* Set by then. Unless `status` is WEFT_OK it has failed already, as what it reads is spoiled.
     */
    weft_view view[WEFT_OUTSIDE_VIEWS_];
    weft_event event;
    weft_status status;
    int code;
    const char *message; /* lasts until the close */
    void *node_, *planner_;
} weft_outside_;

typedef struct {
    void *self;

    /* This process is one of `sharers` that divide its processors, and one of `neighbours` on
     * its machine, which divide the GPUs. */
    int32_t share, sharers, neighbour, neighbours;

    /* Where the job has several processes, each writes a trace with its number in the name. */
    int32_t process, processes;

    /* A failure is reported as a refusal. */
    weft_status (*submit)(void *self, weft_call_ *call);

    /* A submission was refused as its queue could not be created, perhaps only in this process. */
    void (*drop_out)(void *self, weft_status status);

    weft_status (*get)(void *self, weft_buffer buffer, void *dense);
    weft_status (*put)(void *self, weft_buffer buffer, const void *dense);
    weft_status (*map)(void *self, weft_buffer buffer, weft_mode mode, weft_view *out);
    weft_status (*unmap)(void *self, weft_buffer buffer);
    weft_status (*release)(void *self, weft_buffer buffer);

    /* The name of the nth counter, or NULL past the end. */
    const char *(*counter)(void *self, size_t nth, int64_t *value);

    /* Called over and over by workers that are out of work, before they sleep. */
    void (*poll)(void *self);

    /* Once all work has finished, and once the workers have stopped. */
    weft_status (*close)(void *self);
    void (*free)(void *self);
} weft_extension_;

/* A failure's message is that of weft_error(), in both directions. */
typedef struct {
    weft_status (*fail)(weft_status status, const char *message);

    /* These keep the thread's message for whoever is given the failed handle. */
    weft_context *(*no_context)(void);
    weft_buffer (*no_buffer)(weft_context *context, weft_status status);

    /* As weft_open_with_arguments. After a failure no hook is called. */
    weft_context *(*open)(const weft_extension_ *extension, const char *options, int *argc,
                          char **argv);

    /* The extension's `self`. They fail for a context that has none. */
    weft_status (*self_of_context)(weft_context *context, void **self);
    weft_status (*self_of_queue)(weft_queue *queue, void **self);
    weft_status (*self_of_buffer)(weft_buffer buffer, void **self);

    /* ---- Buffers */

    /* For a buffer or token that has just been created. */
    void (*distribute)(weft_buffer buffer, void *distributed);
    weft_status (*describe)(weft_buffer buffer, weft_operand_ *operand);

    /* From now on only some elements are touched: those of the box `usual`, and a few others. Host
     * memory has `pitch[d]` places along each dimension d > 0, so the indices in use there must
     * differ modulo that. Contents are kept. */
    weft_status (*confine)(weft_buffer buffer, const weft_box *usual, const int64_t *pitch);

    /* Fails while a refusal that would have written the buffer is unreported. */
    weft_status (*check_refusals)(weft_buffer buffer);

    /* As the public calls, on this process's own elements. A put's strides count elements. */
    weft_status (*put)(weft_buffer buffer, const void *memory, const int64_t *stride);
    weft_status (*map)(weft_buffer buffer, weft_mode mode, weft_view *out);
    weft_status (*unmap)(weft_buffer buffer);
    weft_status (*release)(weft_buffer buffer);

    /* ---- Inside the hook `submit`. The call's event covers all that is added. */

    /* Makes the checks that need no device. It comes before the other three. */
    weft_status (*examine)(weft_call_ *call);

    /* What a box of a kernel's range touches: for each operand a box, counted from its slice's
     * corner and past the slice's end where it wraps round. */
    weft_status (*footprints)(weft_call_ *call, const weft_box *range, weft_box *boxes);

    weft_status (*add_piece)(weft_call_ *call, const weft_piece_ *piece);

    /* The views are of the host's memory, or of the call's device. */
    weft_status (*add_outside)(weft_call_ *call, weft_outside_ *operation, const char *name,
                               const weft_access *accesses, size_t count, bool on_device);

    /* ---- On any thread */

    /* Ends an operation that has started. It may start others, on this thread. */
    void (*finish)(weft_outside_ *operation, weft_status status, int code);

    /* Makes a call's device current around `run`. */
    void (*with_device)(weft_context *context, uint8_t device_number, void (*run)(void *),
                        void *argument);

    /* Combines a reduction's values, from first to last. `result` is none of them. */
    void (*reduce)(const weft_parameter_ *parameter, const void *values, int64_t count,
                   void *result);

    weft_status (*check_may_block)(void);
    bool (*has_sleeping_worker)(weft_context *context);

    /* On the context's processors, and deaf to the program's signals. */
    weft_status (*start_thread)(pthread_t *thread, const char *name, void *(*run)(void *),
                                void *argument);
} weft_services_;

/* NULL unless the version is the library's own. */
WEFT_API const weft_services_ *weft_extension_services(uint32_t version);

#endif
