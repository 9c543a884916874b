#include "heat_by_hand.h"

typedef struct {
    int64_t top, bottom, first, last; /* inclusive */
} area;

static inline void update_row(const hand_block *block, const double *restrict u, double *restrict v,
                              int64_t i, int64_t first, int64_t last)
{
    const int64_t pitch = block->columns + 2;
    const double rate = block->rate, keep = 1 - 4 * rate;
#pragma omp simd
    for (int64_t at = i * pitch + first; at <= i * pitch + last; at++)
        v[at] = keep * u[at] + rate * (u[at - pitch] + u[at + pitch] + u[at - 1] + u[at + 1]);
}

static void start_exchange(const hand_block *block, double *u, MPI_Datatype column,
                           MPI_Request requests[8])
{
    const int64_t pitch = block->columns + 2;
    const int count = (int)block->columns;
    double *const top = u + pitch + 1, *const bottom = u + block->rows * pitch + 1;
    MPI_Irecv(top - pitch, count, MPI_DOUBLE, block->up, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(bottom + pitch, count, MPI_DOUBLE, block->down, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Irecv(top - 1, 1, column, block->left, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Irecv(top + count, 1, column, block->right, 0, MPI_COMM_WORLD, &requests[3]);
    MPI_Isend(top, count, MPI_DOUBLE, block->up, 0, MPI_COMM_WORLD, &requests[4]);
    MPI_Isend(bottom, count, MPI_DOUBLE, block->down, 0, MPI_COMM_WORLD, &requests[5]);
    MPI_Isend(top, 1, column, block->left, 0, MPI_COMM_WORLD, &requests[6]);
    MPI_Isend(top + count - 1, 1, column, block->right, 0, MPI_COMM_WORLD, &requests[7]);
}

/* All threads call this. The interior is the part that needs no halo. */
static void take_step(const hand_block *block, double *u, double *v, MPI_Datatype column)
{
    const area in = {2, block->rows - 1, 2, block->columns - 1};
    MPI_Request requests[8];
#pragma omp master
    start_exchange(block, u, column, requests);
#pragma omp for schedule(static) nowait
    for (int64_t i = in.top; i <= in.bottom; i++)
        update_row(block, u, v, i, in.first, in.last);
#pragma omp master
    MPI_Waitall(8, requests, MPI_STATUSES_IGNORE);
#pragma omp barrier
    const area all = {
        in.top - (block->up != MPI_PROC_NULL), in.bottom + (block->down != MPI_PROC_NULL),
        in.first - (block->left != MPI_PROC_NULL), in.last + (block->right != MPI_PROC_NULL)};
#pragma omp for schedule(static)
    for (int64_t i = all.top; i <= all.bottom; i++) {
        if (i < in.top || i > in.bottom) {
            update_row(block, u, v, i, all.first, all.last);
        } else {
            update_row(block, u, v, i, all.first, in.first - 1);
            update_row(block, u, v, i, in.last + 1, all.last);
        }
    }
}

void take_steps_by_hand(const hand_block *block, int64_t steps)
{
    MPI_Datatype column;
    MPI_Type_vector((int)block->rows, 1, (int)block->columns + 2, MPI_DOUBLE, &column);
    MPI_Type_commit(&column);
#pragma omp parallel num_threads(block->threads)
    for (int64_t step = 0; step < steps; step += 2) {
        take_step(block, block->u, block->v, column);
        take_step(block, block->v, block->u, column);
    }
    MPI_Type_free(&column);
}
