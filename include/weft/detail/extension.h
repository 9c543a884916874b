/* The interface between libweft and libweft-mpi, which is called the extension here. Programs must
 * not use it. Any change gives it a new version, and the two libraries must have the same version.
 *
 * The extension opens a context, and creates distributed buffers. Every submission and host access
 * that names such a buffer is passed to the extension. The extension breaks it into pieces that
 * this process runs, and into external operations, which the extension completes itself. */
#ifndef WEFT_DETAIL_EXTENSION_H
#define WEFT_DETAIL_EXTENSION_H

#include <pthread.h>
#include <stdbool.h>
#include <weft/detail/launch.h>
#include <weft/task.h>

enum { WEFT_EXTENSION_VERSION_ = 2 };

typedef enum {
    WEFT_CALL_KERNEL_,
    WEFT_CALL_FILL_,
    WEFT_CALL_COPY_,
    WEFT_CALL_MOVE_,  /* a prefetch or a flush */
    WEFT_CALL_WHOLE_, /* a task, a scan or a sort, which has no range */
} weft_call_kind_;

/* Describes one access of a call. For scratch space, the slice is empty and the handle is
 * zeroed. */
typedef struct {
    void *distributed; /* the pointer given to `distribute`; NULL for an ordinary buffer */
    weft_buffer whole;
    const char *name;
    weft_type type;
    bool is_token;
    weft_mode mode; /* WEFT_READ, WEFT_WRITE or WEFT_UPDATE */
    weft_box slice;
    const weft_parameter_ *parameter; /* NULL unless the call is a kernel */
} weft_operand_;

typedef struct {
    uint32_t indices; /* a bit for each index that the subscript uses */
    bool is_stepped;  /* it divides an index; otherwise it is affine */
    bool is_span;     /* its two operands are bounds, and not a centre and a radius */
    bool is_periodic, is_all;
} weft_subscript_;

/* A submission as the extension sees it. It is valid until the callback `submit` returns. */
typedef struct {
    weft_call_kind_ kind;
    const char *name;
    bool is_prepare_pass; /* the call must be checked, but nothing may be added */
    bool is_inside_task;
    const char *device;    /* the queue's device; NULL for the CPU, or if there are several */
    uint8_t device_number; /* 0 if `device` is NULL */
    const weft_access *accesses;
    size_t count;
    const void *args;
    const weft_task *task;
    const weft_kernel_ *kernel;
    const weft_box *range;
    uint32_t pattern; /* Each kind of scan and sort has its own number. It is 0 for other calls. */
    bool is_scan;
    int32_t scan_operator;

    /* The service `examine` sets these. */
    const weft_operand_ *operands;
    const weft_subscript_ *subscripts; /* of all of a kernel's arrays, in order */
} weft_call_;

/* Work for this process: the call itself with other accesses, or a copy on the call's queue. The
 * accesses of a kernel must keep their shapes. */
typedef struct {
    bool is_copy;
    bool is_all; /* nothing else will be added for the call */
    bool is_urgent;
    const weft_access *accesses;
    const weft_box *range;
} weft_piece_;

enum { WEFT_EXTERNAL_VIEWS_ = 2 };

/* The process that an operation waits for, for the report of a stall. A zeroed struct means several
 * processes, or none. */
typedef struct {
    bool sends, receives;
    int32_t peer;
    int32_t tag;   /* negative for the extension's own messages */
    uint64_t call; /* for `describe_call`, or 0 */
} weft_route_;

/* An operation that is ordered like a task, and that the extension runs and ends. */
typedef struct weft_external_ {
    /* Called once, on any thread and without the graph's lock, when the operation's predecessors
     * have finished. It must not block, and must not be NULL. */
    void (*start)(struct weft_external_ *self);
    weft_route_ route;

    /* libweft sets these before it calls `start`. If `status` is not WEFT_OK, the operation has
     * already failed, because its input comes from work that failed. */
    weft_view view[WEFT_EXTERNAL_VIEWS_];
    weft_event event;
    weft_status status;
    int code;
    const char *message; /* valid until the context closes */
    void *node_, *planner_;
} weft_external_;

enum { WEFT_GPU_VENDORS_ = 2, WEFT_MOST_GPUS_ = 32, WEFT_GPU_ID_SIZE_ = 32 };

/* The GPUs of one vendor that a process sees, by ordinal. A GPU's `id` is the same in every
 * process. */
typedef struct {
    int32_t count;
    uint8_t id[WEFT_MOST_GPUS_][WEFT_GPU_ID_SIZE_];
} weft_gpu_list_;

/* The GPUs of one vendor that this process should use. If the struct is zeroed, `neighbour` in
 * weft_extension_ decides. */
typedef struct {
    int32_t first;     /* the ordinal meant by a device name without a number */
    uint32_t ordinals; /* a bit for each GPU that the device `any` includes */
} weft_gpu_share_;

/* What the extension gives libweft. No callback may be NULL. Unless its comment says otherwise, a
 * callback runs on the thread that made the public call, without the graph's lock. */
typedef struct {
    void *self;

    /* This process is number `share` of the `sharers` processes that divide the same processors
     * among them. It is number `neighbour` of the `neighbours` processes on its machine, which are
     * assumed to see the same GPUs if the GPUs' identities are not known. */
    int32_t share, sharers, neighbour, neighbours;

    /* If the job has several processes, each writes a trace with its own number in the file
     * name. */
    int32_t process, processes;

    /* Under stall=auto, a wait for other processes is reported after this many nanoseconds. 0 turns
     * that report off. */
    int64_t patience;

    /* Handles a submission that names a distributed buffer. A failure is reported as a refusal. */
    weft_status (*submit)(void *self, weft_call_ *call);

    /* Tells the extension that a submission was refused because its queue could not be created.
     * That may have happened in this process only. */
    void (*drop_out)(void *self, weft_status status);

    /* These replace the public calls for a distributed buffer. */
    weft_status (*get)(void *self, weft_buffer buffer, void *dense);
    weft_status (*put)(void *self, weft_buffer buffer, const void *dense);
    weft_status (*map)(void *self, weft_buffer buffer, weft_mode mode, weft_view *out);
    weft_status (*unmap)(void *self, weft_buffer buffer);
    weft_status (*release)(void *self, weft_buffer buffer);

    /* Returns the name of the nth counter and sets its value, or returns NULL past the last one. */
    const char *(*counter)(void *self, size_t nth, int64_t *value);

    /* Idle workers call this repeatedly before they sleep, several of them at once. */
    void (*poll)(void *self);

    /* These two serve the report of a stall. The thread that watches for stalls calls them, and may
     * hold any lock. `describe_call` returns false if the extension has forgotten the call.
     * `describe_wait` describes the call in which a thread waits for other processes outside the
     * graph. It returns a number that identifies that wait, or 0 if there is none. */
    bool (*describe_call)(void *self, uint64_t call, char *text, size_t size);
    uint64_t (*describe_wait)(void *self, char *text, size_t size);

    /* The thread that closes the context calls `close` once all work has finished, and `free` once
     * the workers have stopped. */
    weft_status (*close)(void *self);
    void (*free)(void *self);
} weft_extension_;

/* The functions that libweft offers the extension. None is NULL. Call them without the graph's
 * lock, which they take as needed. In both directions, the message of a failure is passed through
 * weft_error(). */
typedef struct {
    weft_status (*fail)(weft_status status, const char *message);

    /* These return a failed handle, and keep the thread's error message for whoever uses it. */
    weft_context *(*no_context)(void);
    weft_buffer (*no_buffer)(weft_context *context, weft_status status);

    /* Works as weft_open_with_arguments does. After a failure, no callback is called. */
    weft_context *(*open)(const weft_extension_ *extension, const char *options, int *argc,
                          char **argv);

    /* These return the extension's `self`. They fail for a context that has no extension. */
    weft_status (*self_of_context)(weft_context *context, void **self);
    weft_status (*self_of_queue)(weft_queue *queue, void **self);
    weft_status (*self_of_buffer)(weft_buffer buffer, void **self);

    /* Call these before the first queue on a GPU is created. Each takes an array with one entry for
     * each vendor. A list is empty if the option `device` rules out that vendor's GPUs. */
    void (*list_gpus)(weft_context *context, weft_gpu_list_ *lists);
    void (*set_gpu_shares)(weft_context *context, const weft_gpu_share_ *shares);

    /* ---- Buffers */

    /* Marks a buffer or token that has just been created as distributed. */
    void (*distribute)(weft_buffer buffer, void *distributed);
    weft_status (*describe)(weft_buffer buffer, weft_operand_ *operand);

    /* Declares that from now on this process touches only the box `usual` and a few other elements.
     * Host memory then has `pitch[d]` places along each dimension d > 0, so the indices in use
     * along that dimension must differ modulo pitch[d]. The contents are kept. */
    weft_status (*confine)(weft_buffer buffer, const weft_box *usual, const int64_t *pitch);

    /* Fails if a refused submission would have written the buffer, and has not been reported
     * yet. */
    weft_status (*check_refusals)(weft_buffer buffer);

    /* These work as the public calls do, on this process's own elements. The strides of `put` count
     * elements. */
    weft_status (*put)(weft_buffer buffer, const void *memory, const int64_t *stride);
    weft_status (*map)(weft_buffer buffer, weft_mode mode, weft_view *out);
    weft_status (*unmap)(weft_buffer buffer);
    weft_status (*release)(weft_buffer buffer);

    /* ---- Only inside the callback `submit`. The call's event covers all that is added. */

    /* Makes the checks that need no device. Call it before the other four. */
    weft_status (*examine)(weft_call_ *call);

    /* Computes what a box of a kernel's range touches, as one box for each operand. Each box is
     * counted from the corner of its slice, and extends past the slice's end where it wraps
     * around. */
    weft_status (*footprints)(weft_call_ *call, const weft_box *range, weft_box *boxes);

    /* Evaluates every subscript of a kernel for one iteration. */
    void (*reach)(const weft_call_ *call, const int64_t *at, weft_reach_ *reaches);

    weft_status (*add_piece)(weft_call_ *call, const weft_piece_ *piece);

    /* Adds an external operation. Its views are of the call's device if `on_device` is set, and
     * otherwise of the host's memory. */
    weft_status (*add_external)(weft_call_ *call, weft_external_ *operation, const char *name,
                                const weft_access *accesses, size_t count, bool on_device);

    /* ---- On any thread */

    /* Ends an operation that has started. This may start other operations on the calling thread. */
    void (*finish)(weft_external_ *operation, weft_status status, int code);

    /* Calls `run` while a call's device is the thread's current device. */
    void (*with_device)(weft_context *context, uint8_t device_number, void (*run)(void *),
                        void *argument);

    /* Combines `count` values of a reduction, from first to last. `result` must not be one of
     * them. */
    void (*reduce)(const weft_parameter_ *parameter, const void *values, int64_t count,
                   void *result);

    weft_status (*check_may_block)(void);
    bool (*has_sleeping_worker)(weft_context *context);

    /* Starts a thread that runs on the context's processors, with the program's signals blocked. */
    weft_status (*start_thread)(pthread_t *thread, const char *name, void *(*run)(void *),
                                void *argument);
} weft_services_;

/* Returns NULL unless `version` is the library's own. */
WEFT_API const weft_services_ *weft_extension_services(uint32_t version);

#endif
