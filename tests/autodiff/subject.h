/* The subject of a case: the buffers that its graph uses, and which slices are inputs and outputs.
 * The real numbers in those slices are read and written as flat lists of doubles. */
#ifndef TESTS_AUTODIFF_SUBJECT_H
#define TESTS_AUTODIFF_SUBJECT_H

#include <math.h>
#include <stdlib.h>

#include "../support/numbers.h"
#include "../support/recording.h"

enum { MOST_BUFFERS = 24 };

/* `members` has a letter for each part of an element: 'd' for a double, 'f' for a float, and 'i'
 * for four bytes of an integer. */
typedef struct {
    weft_buffer buffer;
    weft_type type;
    const char *members;
} known_buffer;

typedef struct {
    weft_dual dual[MOST_BUFFERS];
    size_t count;
} dual_list;

typedef struct {
    known_buffer known[MOST_BUFFERS];
    size_t count;
    dual_list inputs, outputs;
    bool has_floats;
    uint64_t random;
} test_subject;

static test_subject subject;

/* Every case starts with this, since the subject outlives the context of the case before. */
static inline void new_subject(void)
{
    subject = (test_subject){.random = 1};
}

static inline double uniform(double lo, double hi)
{
    return lo + (hi - lo) * (double)(next_random(&subject.random) >> 11) * 0x1p-53;
}

static inline int64_t below(int64_t limit)
{
    return (int64_t)(next_random(&subject.random) % (uint64_t)limit);
}

/* A slice has the index of its buffer. */
static inline const known_buffer *known_as(weft_buffer slice)
{
    size_t k = 0;
    while (k + 1 < subject.count && subject.known[k].buffer.index_ != slice.index_)
        k++;
    CHECK(subject.known[k].buffer.index_ == slice.index_);
    return &subject.known[k];
}

typedef struct {
    double *at;
    size_t count;
} reals;

static inline reals new_reals(size_t count)
{
    return (reals){scratch((count + 1) * sizeof(double)), count};
}

static inline reals random_reals(size_t count, double lo, double hi)
{
    const reals made = new_reals(count);
    for (size_t k = 0; k < count; k++)
        made.at[k] = uniform(lo, hi);
    return made;
}

static inline reals equal_reals(size_t count, double value)
{
    const reals made = new_reals(count);
    for (size_t k = 0; k < count; k++)
        made.at[k] = value;
    return made;
}

static inline size_t elements_in(weft_buffer slice)
{
    return (size_t)volume(weft_buffer_shape(slice));
}

static inline size_t reals_in(weft_buffer slice)
{
    size_t count = 0;
    for (const char *member = known_as(slice)->members; *member; member++)
        count += *member != 'i';
    return count * elements_in(slice);
}

static inline char *bytes_of(weft_buffer slice, const known_buffer *like)
{
    char *const bytes = scratch(elements_in(slice) * like->type.size + 1);
    CHECK_OK(weft_get(slice, bytes));
    return bytes;
}

static inline size_t size_of_member(char member)
{
    return member == 'd' ? 8 : 4;
}

static inline double load_member(const char *bytes, char member)
{
    union {
        double d;
        float f;
        int32_t i;
    } number = {0};
    memcpy(&number, bytes, size_of_member(member));
    return member == 'd' ? number.d : member == 'f' ? (double)number.f : (double)number.i;
}

/* These two return where the slice's numbers end in the list. */
static inline double *get_reals(weft_buffer slice, const known_buffer *like, double *to)
{
    const char *bytes = bytes_of(slice, like);
    for (size_t left = elements_in(slice); left; left--)
        for (const char *member = like->members; *member; bytes += size_of_member(*member++))
            if (*member != 'i')
                *to++ = load_member(bytes, *member);
    return to;
}

static inline const double *put_reals(weft_buffer slice, const known_buffer *like,
                                      const double *from)
{
    char *const start = bytes_of(slice, like), *bytes = start;
    for (size_t left = elements_in(slice); left; left--) {
        for (const char *member = like->members; *member; bytes += size_of_member(*member++)) {
            if (*member == 'd')
                memcpy(bytes, from++, sizeof(double));
            else if (*member == 'f')
                memcpy(bytes, &(float){(float)*from++}, sizeof(float));
        }
    }
    CHECK_OK(weft_put(slice, start));
    return from;
}

/* Adds a buffer whose real numbers are random in [lo, hi), and whose integers are zeros. */
static inline weft_buffer elements(weft_type type, const char *members, weft_box shape, double lo,
                                   double hi)
{
    size_t size = 0;
    for (const char *member = members; *member; member++)
        size += size_of_member(*member);
    CHECK_EQ(size, type.size);
    const weft_buffer buffer =
        weft_buffer_create(ctx, formatted("buffer%zu", subject.count), type, shape);
    if (CHECK(subject.count < MOST_BUFFERS))
        subject.known[subject.count++] = (known_buffer){buffer, type, members};
    subject.has_floats |= strchr(members, 'f') != NULL;
    put_reals(buffer, known_as(buffer), random_reals(reals_in(buffer), lo, hi).at);
    return buffer;
}

static inline weft_buffer doubles_in(weft_box shape, double lo, double hi)
{
    return elements(WEFT_TYPE(double), "d", shape, lo, hi);
}

static inline weft_buffer doubles(int64_t count)
{
    return doubles_in(weft_shape(count), -1, 1);
}

static inline weft_buffer matrix(int64_t rows, int64_t columns)
{
    return doubles_in(weft_shape(rows, columns), -1, 1);
}

static inline weft_buffer floats(int64_t count)
{
    return elements(WEFT_TYPE(float), "f", weft_shape(count), -1, 1);
}

static inline weft_buffer integers_below(int64_t count, int64_t limit)
{
    const weft_buffer buffer = elements(WEFT_TYPE(int32_t), "i", weft_shape(count), 0, 0);
    int32_t *const values = scratch((size_t)count * sizeof *values);
    for (int64_t k = 0; k < count; k++)
        values[k] = (int32_t)below(limit);
    CHECK_OK(weft_put(buffer, values));
    return buffer;
}

static inline weft_buffer doubles_from(reals values)
{
    const weft_buffer buffer = doubles((int64_t)values.count);
    CHECK_OK(weft_put(buffer, values.at));
    return buffer;
}

#define REALS(...)                                                                                 \
    ((reals){(double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / sizeof(double)})
#define DOUBLES(...) doubles_from(REALS(__VA_ARGS__))

/* The subject does not know this buffer, so that a recording may release it. */
static inline weft_buffer temporary(int64_t count)
{
    return weft_buffer_create(ctx, "temporary", WEFT_TYPE(double), weft_shape(count));
}

static inline weft_buffer add_dual(dual_list *list, weft_buffer slice)
{
    const weft_buffer derivative =
        weft_buffer_create(ctx, "derivative", known_as(slice)->type, weft_buffer_shape(slice));
    if (CHECK(list->count < MOST_BUFFERS))
        list->dual[list->count++] = (weft_dual){slice, derivative};
    return slice;
}

/* These give the slice a derivative, and return the slice. */
static inline weft_buffer input(weft_buffer slice)
{
    return add_dual(&subject.inputs, slice);
}

static inline weft_buffer output(weft_buffer slice)
{
    return add_dual(&subject.outputs, slice);
}

static inline weft_buffer in_and_out(weft_buffer slice)
{
    return input(output(slice));
}

static inline size_t reals_in_list(const dual_list *list)
{
    size_t count = 0;
    for (size_t k = 0; k < list->count; k++)
        count += reals_in(list->dual[k].value);
    return count;
}

typedef enum { VALUES, DERIVATIVES } dual_side;

static inline reals get_list(const dual_list *list, dual_side side)
{
    const reals all = new_reals(reals_in_list(list));
    double *to = all.at;
    for (const weft_dual *dual = list->dual; dual < list->dual + list->count; dual++)
        to = get_reals(side == VALUES ? dual->value : dual->derivative, known_as(dual->value), to);
    return all;
}

static inline void put_list(const dual_list *list, dual_side side, reals all)
{
    if (!CHECK_EQ(all.count, reals_in_list(list)))
        return;
    const double *from = all.at;
    for (const weft_dual *dual = list->dual; dual < list->dual + list->count; dual++)
        from =
            put_reals(side == VALUES ? dual->value : dual->derivative, known_as(dual->value), from);
}

/* The contents of all the subject's buffers. */
typedef struct {
    const char *bytes[MOST_BUFFERS];
    size_t count;
} snapshot;

static inline snapshot take_snapshot(void)
{
    snapshot taken = {.count = subject.count};
    for (size_t k = 0; k < taken.count; k++)
        taken.bytes[k] = bytes_of(subject.known[k].buffer, &subject.known[k]);
    return taken;
}

static inline void restore(const snapshot *taken)
{
    for (size_t k = 0; k < taken->count; k++)
        CHECK_OK(weft_put(subject.known[k].buffer, taken->bytes[k]));
}

/* These return NULL if the call is refused. */
static inline weft_graph *tangent_of(weft_graph *graph)
{
    return weft_graph_tangent(graph, subject.inputs.dual, subject.inputs.count,
                              subject.outputs.dual, subject.outputs.count);
}

static inline weft_graph *adjoint_of(weft_graph *graph)
{
    return weft_graph_adjoint(graph, subject.inputs.dual, subject.inputs.count,
                              subject.outputs.dual, subject.outputs.count);
}

/* Returns the limit that the latest refusal of an adjoint asked for, or 0. */
static inline size_t least_tape_memory(void)
{
    const char *const words = strstr(weft_error(), "at least ");
    return words ? strtoull(words + strlen("at least "), NULL, 10) : 0;
}

#endif
