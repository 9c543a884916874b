/* Finalises MPI while waiting for a message that no rank sends, and exits without closing. */
#include <weft/mpi.h>

int main(int argc, char **argv)
{
    int level = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    weft_context *const ctx = weft_mpi_open(MPI_COMM_WORLD, "device=cpu");
    weft_queue *const queue = weft_queue_create(ctx, NULL, 0);
    const weft_buffer x = weft_buffer_create(ctx, "x", WEFT_TYPE(int32_t), weft_shape(1));
    if (weft_mpi_receive(queue, x, 0, 1).status != WEFT_OK)
        return 2;
    MPI_Finalize();
    return 0;
}
