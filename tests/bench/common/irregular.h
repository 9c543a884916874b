/* Two kernels whose subscripts come from data, so that Weft guards them. Their bodies are macros,
 * since the peers run the same text without guards. */
#ifndef BENCH_IRREGULAR_H
#define BENCH_IRREGULAR_H

#include "bench.h"

#define MULTIPLY_PARAMETERS                                                                        \
    (WEFT_IN(int32_t, starts, WEFT_SPAN(i, i + 2)), WEFT_IN(int32_t, columns, WEFT_ALL),           \
     WEFT_IN(double, entries, WEFT_ALL), WEFT_IN(double, p, WEFT_ALL), WEFT_OUT(double, ap, i))

/* The sparse product of the example cg. */
#define MULTIPLY_BODY                                                                              \
    double sum = 0;                                                                                \
    for (int32_t k = starts[i]; k < starts[i + 1]; k++)                                            \
        sum += entries[k] * p[columns[k]];                                                         \
    ap[i] = sum;

#define MOST_NEIGHBOURS 56

WEFT_COMMON(typedef struct { double x, y, z; } vector;)

#define FORCES_PARAMETERS                                                                          \
    (WEFT_IN(int32_t, counts, i), WEFT_IN(int32_t, lists, i, WEFT_ALL),                            \
     WEFT_IN(vector, at, WEFT_ALL), WEFT_OUT(vector, force, i))

/* Lennard-Jones forces from neighbour lists. */
#define FORCES_BODY                                                                                \
    const vector own = at[i];                                                                      \
    vector sum = {0, 0, 0};                                                                        \
    for (int32_t k = 0; k < counts[i]; k++) {                                                      \
        const vector other = at[lists[i][k]];                                                      \
        const double dx = own.x - other.x, dy = own.y - other.y, dz = own.z - other.z;             \
        const double squared = dx * dx + dy * dy + dz * dz;                                        \
        if (squared < 6.25) {                                                                      \
            const double inverse = 1 / squared, sixth = inverse * inverse * inverse;               \
            const double size = 48 * sixth * (sixth - 0.5) * inverse;                              \
            sum.x += size * dx;                                                                    \
            sum.y += size * dy;                                                                    \
            sum.z += size * dz;                                                                    \
        }                                                                                          \
    }                                                                                              \
    force[i] = sum;

WEFT_KERNEL(multiply, (i), MULTIPLY_PARAMETERS, {MULTIPLY_BODY})
WEFT_KERNEL(find_forces, (i), FORCES_PARAMETERS, {FORCES_BODY})

static inline void *allocate(int64_t count, size_t size)
{
    void *const memory = calloc((size_t)count, size);
    require(memory != NULL, "there is not enough memory");
    return memory;
}

/* The five-point Laplacian of a square grid, by rows. */
typedef struct {
    int64_t rows, count;
    int32_t *starts, *columns;
    double *entries, *p;
} sparse_matrix;

static inline sparse_matrix make_matrix(int32_t side)
{
    const int64_t rows = (int64_t)side * side;
    sparse_matrix made = {rows,
                          0,
                          (int32_t *)allocate(rows + 1, sizeof(int32_t)),
                          (int32_t *)allocate(5 * rows, sizeof(int32_t)),
                          (double *)allocate(5 * rows, sizeof(double)),
                          (double *)allocate(rows, sizeof(double))};
    for (int32_t row = 0; row < rows; made.starts[++row] = (int32_t)made.count) {
        const int32_t x = row % side;
        const int32_t near[] = {row - side, x ? row - 1 : -1, row, x < side - 1 ? row + 1 : -1,
                                row + side};
        made.p[row] = row % 13;
        for (int k = 0; k < 5; k++) {
            if (near[k] < 0 || near[k] >= rows)
                continue;
            made.columns[made.count] = near[k];
            made.entries[made.count++] = near[k] == row ? 4 : -1;
        }
    }
    return made;
}

static inline void free_matrix(const sparse_matrix *a)
{
    free(a->starts);
    free(a->columns);
    free(a->entries);
    free(a->p);
}

/* Atoms near the points of a cubic lattice. Each lists those within the root of 5 spacings. */
typedef struct {
    int64_t count;
    int32_t *counts, *lists;
    vector *at;
} atoms;

static inline atoms make_atoms(int32_t side)
{
    const int64_t count = (int64_t)side * side * side;
    const atoms made = {count, (int32_t *)allocate(count, sizeof(int32_t)),
                        (int32_t *)allocate(count * MOST_NEIGHBOURS, sizeof(int32_t)),
                        (vector *)allocate(count, sizeof(vector))};
    for (int32_t i = 0; i < count; i++) {
        const int32_t x = i / side / side, y = i / side % side, z = i % side;
        const vector place = {1.1 * x + 0.01 * (i % 7), 1.1 * y + 0.01 * (i % 5),
                              1.1 * z + 0.01 * (i % 3)};
        made.at[i] = place;
        for (int32_t k = 0; k < 125; k++) {
            const int32_t dx = k / 25 - 2, dy = k / 5 % 5 - 2, dz = k % 5 - 2;
            const int32_t squared = dx * dx + dy * dy + dz * dz;
            if (squared && squared <= 5 && x + dx >= 0 && x + dx < side && y + dy >= 0 &&
                y + dy < side && z + dz >= 0 && z + dz < side)
                made.lists[(int64_t)i * MOST_NEIGHBOURS + made.counts[i]++] =
                    i + (dx * side + dy) * side + dz;
        }
    }
    return made;
}

static inline void free_atoms(const atoms *all)
{
    free(all->counts);
    free(all->lists);
    free(all->at);
}

/* Returns a buffer that Weft has created, with these contents. */
static inline weft_buffer filled(weft_context *context, weft_type type, weft_box shape,
                                 const void *contents)
{
    const weft_buffer made = weft_buffer_create(context, "input", type, shape);
    succeed(weft_put(made, contents));
    return made;
}

/* Contraction may differ between two compilers, so this allows for rounding. */
static inline void require_close(const double *ours, const double *theirs, int64_t count)
{
    for (int64_t k = 0; k < count; k++)
        require(fabs(ours[k] - theirs[k]) <= 1e-9 * (1 + fabs(theirs[k])), "the results differ");
}

#endif
