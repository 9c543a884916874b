/* The model test: random programs run on Weft and, one step at a time, on plain arrays.
 *
 *     WEFT_TEST_SEED      the first program's seed; the others follow it
 *     WEFT_TEST_PROGRAMS  how many programs each case runs
 *     WEFT_TEST_VERBOSE   if set, each action is printed */
#ifndef TESTS_MODEL_H
#define TESTS_MODEL_H

#include <stdlib.h>

#include "../support/fixtures.h"

/* Kernels other than MIX exist up to this rank. */
enum { FULL_RANK = 3 };

typedef enum {
    MIX,
    STENCIL,
    PERIODIC,
    STRIDED,
    REVERSED,
    SUM,
    MAXIMUM,
    HISTOGRAM,
    KERNEL_KINDS,
    TASK_UPDATE = KERNEL_KINDS,
    TASK_WRITE,
    TASK_COMMUTE,
    FILL,
    COPY,
    FLUSH,
    PREFETCH,
    FAILING,
    STEP_KINDS,
} step_kind;

typedef struct {
    int64_t at[WEFT_MAX_RANK];
} point;

/* A buffer, and what it should hold after everything submitted so far. */
typedef struct {
    weft_buffer handle; /* has more rows than `shape` in a patchy program */
    weft_box shape;
    uint32_t *values;
    bool *spoiled;
    bool released, is_temporary;
    uint32_t *host; /* NULL unless wrapped */
    bool is_on_sim; /* so a flush does not reach it */
    int64_t host_size, stride[WEFT_MAX_RANK];
} array;

typedef struct {
    array *of;
    weft_box box;
} slice;

/* One submission. FILL, FLUSH and PREFETCH use only `to`. */
typedef struct {
    step_kind kind;
    slice to, from;
    weft_box range;
    uint32_t salt;
} step;

/* A patchy program uses small boxes of large buffers. So a device gets windows that overlap, grow
 * and absorb one another, and there are enough fragments to be tidied. */
extern bool patchy;

/* In a regular program all buffers have one shape, and recordings are mostly kernels on all of it.
 * So they fuse, run tile by tile, and stream depth first. */
extern bool regular;
extern weft_box regular_shape;

enum { ARRAYS = 4, GRAPH_STEPS = 12, GRAPH_TEMPORARIES = 2 };

typedef struct {
    weft_graph *handle;
    step steps[GRAPH_STEPS];
    weft_event events[GRAPH_STEPS];
    array *temporaries[GRAPH_TEMPORARIES];
    int count, temporary_count;
} graph;

/* A device's memory in bytes, or 0 for plenty; and whether launches may be split. */
extern int64_t capacity;
extern bool splits;

/* boxes.c */
void seed_random(uint64_t seed);
uint32_t random_word(void);
int64_t random_between(int64_t least, int64_t most);
bool one_in(int64_t chances);
weft_box random_box_in(weft_box shape);
weft_box place_randomly(weft_box shape, weft_box within);
int64_t extent_of(weft_box box, int d);
weft_box shape_of(weft_box box);
bool overlap(slice a, slice b);
point nth_point(weft_box box, int64_t n);
const char *describe(slice which);

#define LOG(...) (getenv("WEFT_TEST_VERBOSE") ? note(__VA_ARGS__) : (void)0)
void log_step(const char *where, const step *next);

/* The index, in the model's arrays, of a point of the slice. */
int64_t cell(slice which, point p);
int64_t nth_cell(slice which, int64_t n);
weft_buffer handle_of(slice which);

/* submit.c */
weft_event submit_step(weft_queue *queue, const step *next);

/* reference.c */
bool is_spoiled(slice which);
weft_status apply_step(const step *next);

/* generate.c */
weft_box random_shape(int rank);
array *random_array(int rank);
void maybe_change_layout(const array *which);
slice random_slice(array *const *arrays, int count);
step random_step(array *const *arrays, int count, bool may_fail);

/* Another commutative update of the same slice, so that the two can form a group. */
step random_member(const step *earlier, array *const *arrays, int count, bool may_fail);

/* `before` may be NULL. */
step regular_step(const step *before, array *const *arrays, int count, bool may_fail);

/* recordings.c */
void record_graph(graph *into, weft_queue *queue, array *const *arrays, bool may_fail);
void amend_graph(graph *which, weft_queue *queue, array *const *arrays, bool may_fail);
bool names_released(const graph *which);
weft_status apply_graph(const graph *which);

enum { PADDING = 0x5a5a5a5a };

/* Where the point of the whole array lies in its wrapped memory. */
int64_t host_offset(const array *wrapped, point p);

#endif
