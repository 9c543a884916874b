/* A context's options, from the environment, the string given to weft_open and the command line. */
#ifndef WF_UTIL_OPTIONS_H
#define WF_UTIL_OPTIONS_H

#include "util/basics.h"

enum { WF_MAX_THREADS = 4096, WF_MAX_ORDINAL = 32 };

typedef enum {
    WF_FAULT_NONE,
    WF_FAULT_ALLOC,
    WF_FAULT_COPY,
    WF_FAULT_LAUNCH,
    WF_FAULT_DEVICE,
} wf_fault_kind;

typedef struct {
    wf_fault_kind kind;
    int64_t nth;
} wf_fault;

typedef enum {
    WF_CPU,
    WF_CUDA,
    WF_HIP,
    WF_SIM,
    WF_OPENMP, /* this and WF_SERIAL are the CPU with a different executor */
    WF_SERIAL,
    WF_FIRST_GPU,
    WF_AUTO,
    WF_ANY,
} wf_device_kind;
enum { WF_BACKEND_COUNT = WF_SERIAL + 1 };

typedef struct {
    wf_device_kind kind;
    int32_t ordinal; /* WF_OWN_ORDINAL if the name has none */
} wf_device_name;
enum { WF_OWN_ORDINAL = -1 };

/* The devices that a queue may use: one name, or several joined by '+'. */
enum { WF_MAX_CHOICES = 32 };

typedef struct {
    int32_t count;
    wf_device_name of[WF_MAX_CHOICES];
} wf_device_names;

typedef struct {
    const char *folder; /* NULL for none */
    int64_t limit;      /* in bytes; 0 for none */
} wf_cache;

/* The value of an option that is `auto`. */
enum { WF_AUTOMATIC = -1 };

enum { WF_OPTION_COUNT = 23 };

/* Zero means no limit, or the default, unless a comment says otherwise. */
typedef struct {
    int64_t threads, device_memory, sim, sim_bandwidth, sim_memory, chunk, cache_block;
    int64_t tape_memory;
    wf_cache cache;
    int64_t stall;     /* in nanoseconds, or WF_AUTOMATIC */
    int64_t exit_wait; /* in nanoseconds */
    int64_t pin;       /* 0, 1 or WF_AUTOMATIC */
    int64_t roofline;  /* the same */
    bool bind, check, split, fuse;
    wf_device_names device;
    wf_fault sim_fault;
    const char *trace, *sources, *cc; /* NULL for none */
    char *text[WF_OPTION_COUNT]; /* each option's value as text; the paths above point into these */
} wf_options;

typedef struct wf_arguments wf_arguments;

/* Call wf_options_free even if this fails. */
weft_status wf_options_read(wf_options *options, const char *string, const wf_arguments *arguments);
void wf_options_free(wf_options *options);

/* A NULL value fails, with a message that the option has no value. */
weft_status wf_options_set(wf_options *options, const char *name, const char *value);
const char *wf_options_get(const wf_options *options, const char *name);
const char *wf_option_name(int32_t index);

/* Whether the variable WEFT_TRACE names this path. If so, every process that a launcher starts has
 * the same path. */
bool wf_is_trace_of_environment(const char *path);

const char *wf_device_kind_name(wf_device_kind kind);
weft_status wf_device_names_parse(const char *text, wf_device_names *names);

#endif
