#include "cg.h"
#include "memory.h"

enum { MOST_PER_ROW = 5 };

/* Returns the product of p and ap. */
static double multiply(int64_t rows, const int32_t *restrict starts,
                       const int32_t *restrict columns, const double *restrict entries,
                       const double *restrict p, double *restrict ap)
{
    double p_ap = 0;
#pragma omp parallel for reduction(+ : p_ap)
    for (int64_t i = 0; i < rows; i++) {
        double sum = 0;
        for (int32_t k = starts[i]; k < starts[i + 1]; k++)
            sum += entries[k] * p[columns[k]];
        ap[i] = sum;
        p_ap += p[i] * sum;
    }
    return p_ap;
}

/* Returns the square of the new residual. */
static double descend(int64_t rows, double alpha, const double *restrict p,
                      const double *restrict ap, double *restrict x, double *restrict r)
{
    double r_r = 0;
#pragma omp parallel for simd reduction(+ : r_r)
    for (int64_t i = 0; i < rows; i++) {
        x[i] += alpha * p[i];
        r[i] -= alpha * ap[i];
        r_r += r[i] * r[i];
    }
    return r_r;
}

static void update_direction(int64_t rows, double beta, const double *restrict r,
                             double *restrict p)
{
#pragma omp parallel for simd
    for (int64_t i = 0; i < rows; i++)
        p[i] = r[i] + beta * p[i];
}

/* Returns how many entries the row has. */
static int32_t columns_of(int32_t side, int32_t row, int32_t *columns)
{
    const int32_t x = row % side;
    const int32_t neighbours[MOST_PER_ROW] = {row - side, x > 0 ? row - 1 : -1, row,
                                              x < side - 1 ? row + 1 : -1, row + side};
    int32_t count = 0;
    for (int k = 0; k < MOST_PER_ROW; k++)
        if (neighbours[k] >= 0 && neighbours[k] < side * side)
            columns[count++] = neighbours[k];
    return count;
}

/* The entries are written in parallel, so that each lies with the thread that reads it. */
static void write_laplacian(const cg_peer *s, int32_t side)
{
    int32_t unused[MOST_PER_ROW];
    for (int32_t row = 0; row < s->rows; row++)
        s->starts[row + 1] = s->starts[row] + columns_of(side, row, unused);
#pragma omp parallel for
    for (int32_t row = 0; row < side * side; row++) {
        columns_of(side, row, &s->columns[s->starts[row]]);
        for (int32_t k = s->starts[row]; k < s->starts[row + 1]; k++)
            s->entries[k] = s->columns[k] == row ? 4 : -1;
    }
}

static void *create(int64_t side)
{
    const int64_t rows = side * side;
    const size_t bytes = sizeof(double[rows]);
    cg_peer *const s = allocate(sizeof *s);
    *s = (cg_peer){.rows = rows,
                   .starts = allocate(sizeof(int32_t[rows + 1])),
                   .columns = allocate(sizeof(int32_t[rows][MOST_PER_ROW])),
                   .entries = allocate(MOST_PER_ROW * bytes),
                   .b = allocate(bytes),
                   .x = allocate(bytes),
                   .r = allocate(bytes),
                   .p = allocate(bytes),
                   .ap = allocate(bytes)};
    write_laplacian(s, (int32_t)side);
#pragma omp parallel for
    for (int64_t i = 0; i < rows; i++)
        s->p[i] = CG_SOLUTION(i);
    multiply(rows, s->starts, s->columns, s->entries, s->p, s->b);
    return s;
}

static void start(void *state)
{
    cg_peer *const s = state;
    double r_r = 0;
#pragma omp parallel for reduction(+ : r_r)
    for (int64_t i = 0; i < s->rows; i++) {
        s->x[i] = 0;
        s->r[i] = s->p[i] = s->b[i];
        r_r += s->b[i] * s->b[i];
    }
    s->r_r = r_r;
}

static void run(void *state, int steps)
{
    cg_peer *const s = state;
    for (int step = 0; step < steps; step++) {
        const double p_ap = multiply(s->rows, s->starts, s->columns, s->entries, s->p, s->ap);
        const double next_r_r = descend(s->rows, s->r_r / p_ap, s->p, s->ap, s->x, s->r);
        update_direction(s->rows, next_r_r / s->r_r, s->r, s->p);
        s->r_r = next_r_r;
    }
}

const openmp_version cg_openmp = {create, start, run};
