/* Random steps, both as Weft runs them and as plain loops. The model test and the fault sweep are
 * made of these steps. */
#ifndef TESTS_MODEL_H
#define TESTS_MODEL_H

#include <stdatomic.h>
#include <stdlib.h>

#include "../support/fixtures.h"
#include "kernels.h"

typedef struct {
    int64_t at[WEFT_MAX_RANK];
} point;

/* The submissions that may have used an element of wrapped memory since the program last owned
 * it. */
typedef struct {
    /* A bit for each queue with such a submission; 0 if the program owns the element. */
    uint8_t queues;
    bool is_last_sole; /* whether all the others have finished once the last has */
    int last;          /* the last one's number in the program */
} borrowers;

/* A buffer, and what it should hold after everything submitted so far. */
typedef struct {
    weft_buffer handle; /* has more rows than `shape` in a sparse program */
    weft_box shape;
    uint32_t *values;
    bool *spoiled;
    bool released, is_temporary;
    bool is_band;                 /* rows of a buffer whose other rows belong to other threads */
    const weft_queue *refused_on; /* the queue of a refused write that is not yet reported */
    uint32_t *host;               /* NULL unless wrapped */
    bool is_on_sim;               /* wraps device memory, which a flush does not update */
    borrowers *borrowed;          /* for each element; NULL unless waits give the memory back */
    int64_t host_size, stride[WEFT_MAX_RANK];
} array;

typedef struct {
    array *of;
    weft_box box;
} slice;

/* One submission. FILL, FLUSH, PREFETCH and SORT use only `to`. */
typedef struct {
    step_kind kind;
    slice to, from;
    weft_box range;
    uint32_t salt;
    bool prefers_plain; /* see launch_kernel */

    /* These are for tasks, and each may be NULL. The task sets `has_run`, and must find the flags
     * in `after` set. They check the order that queues and events promise, which no buffer would
     * show. */
    atomic_bool *has_run;
    const atomic_bool *after[2];
} step;

/* A sparse program uses small boxes of large buffers. So a device gets allocations that overlap,
 * grow and absorb one another, and there are enough fragments to be coalesced. */
extern bool sparse;

/* In a regular program all buffers have one shape, and recordings are mostly kernels over the whole
 * shape. So the kernels fuse, run tile by tile, and stream depth first. */
extern bool regular;
extern weft_box regular_shape;

/* A tiled program is mostly tasks on a few fixed boxes, for which the planner has a fast path. */
extern bool tiled;

/* A small program has few actions, and seldom has a large buffer. */
extern bool small;

enum { ARRAYS = 4, GRAPH_STEPS = 12, GRAPH_TEMPORARIES = 2 };

typedef struct {
    weft_graph *handle;
    step steps[GRAPH_STEPS];
    weft_event events[GRAPH_STEPS];
    array *temporaries[GRAPH_TEMPORARIES];
    int count, temporary_count;
} graph;

/* A device's memory in bytes, or 0 for no limit; and whether launches may be split. */
extern int64_t capacity;
extern bool splits;

/* arena.c. These return zeroed memory and text, which last until the calling thread frees its
 * arena. */
void *arena_alloc(size_t bytes);
const char *text_of(const char *format, ...) __attribute__((format(printf, 1, 2)));
void arena_free(void);

/* Returns the number in an environment variable. */
uint64_t setting(const char *variable, uint64_t otherwise);

/* boxes.c. Each thread has its own random numbers. */
void seed_random(uint64_t seed);
uint32_t random_word(void);
int64_t random_between(int64_t least, int64_t most);
bool one_in(int64_t chances);
weft_box random_box_in(weft_box shape);
weft_box place_randomly(weft_box shape, weft_box within);
int64_t extent_of(weft_box box, int d);
weft_box shape_of(weft_box box);
weft_box unit_like(weft_box box); /* a box of one element, with the same rank */
bool overlap(slice a, slice b);
point nth_point(weft_box box, int64_t n);
const char *describe(slice which);

extern bool is_verbose;
#define LOG(...) (is_verbose ? note(__VA_ARGS__) : (void)0)
void log_step(const char *where, const step *next);

/* Returns the index of a point of the slice in the model's arrays. */
int64_t cell(slice which, point p);
int64_t nth_cell(slice which, int64_t n);
weft_buffer handle_of(slice which);

/* access.c */
slice whole(array *of);
bool check_value(slice which, int64_t n, uint32_t got);
void check_host(slice which);
void check_written_back(array *wrapped);
void get(slice which);
void put(slice which);
void map(slice which, void (*meanwhile)(void));
void release(array *old);

/* ownership.c. A queue is identified by its bit, and a submission by its number. */
void note_borrowing(const step *next, uint8_t queue, int number, bool is_replayed);
void note_queue_wait(array *const *arrays, uint8_t queue);

/* `in_order_queue` is the bit of the submission's queue if that queue is in order, and otherwise
 * 0. */
void note_event_wait(array *const *arrays, int number, uint8_t in_order_queue);

/* submit.c */
weft_event submit_step(weft_queue *queue, const step *next);

/* reference.c */
bool is_spoiled(slice which);
slice written_footprint(const step *next); /* not for a flush or a prefetch */
weft_status apply_step(const step *next);

/* generate.c */
weft_box random_shape(int rank);
bool is_on_a_real_gpu(void);

/* Returns an array that holds zeros and has no handle yet. */
array *blank_array(weft_box shape);

/* The array's handle may be a failed one. */
array *random_array(int rank);
weft_status maybe_change_layout(const array *which);
slice random_slice(array *const *arrays, int count);
step random_step(array *const *arrays, int count, bool may_fail);

/* Returns another commutative update of the same slice, so that the two can form a group. */
step random_member(const step *earlier, array *const *arrays, int count, bool may_fail);

/* `before` may be NULL. */
step regular_step(const step *before, array *const *arrays, int count, bool may_fail);

/* recordings.c. clear_temporaries does to the model's temporaries what a replay does to Weft's. */
void clear_temporaries(const graph *which);
void record_graph(graph *into, weft_queue *queue, array *const *arrays, bool may_fail);
void amend_graph(graph *which, weft_queue *queue, array *const *arrays, bool may_fail);
bool names_released(const graph *which);
weft_status apply_graph(const graph *which);

enum { PADDING = 0x5a5a5a5a };

/* Returns the offset in the wrapped memory of a point of the whole array. */
int64_t host_offset(const array *wrapped, point p);

#endif
