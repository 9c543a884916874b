/* Usage: gpu-assignment VISIBLE...
 * Each rank takes its own argument as CUDA_VISIBLE_DEVICES. The first rank prints one line, with
 * the devices that `cuda` and `any` mean on each rank. */
#include <stdio.h>
#include <stdlib.h>
#include <weft/mpi.h>

enum { MOST_RANKS = 8, TEXT_SIZE = 128 };

static const char *device_for(weft_context *ctx, const char *name)
{
    weft_queue *const queue = weft_queue_create(ctx, name, 0);
    return queue ? weft_queue_device(queue) : "none";
}

int main(int argc, char **argv)
{
    int level = 0, rank = 0, ranks = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (argc != ranks + 1 || ranks > MOST_RANKS)
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    setenv("CUDA_VISIBLE_DEVICES", argv[rank + 1], 1);

    weft_context *const ctx = weft_mpi_open(MPI_COMM_WORLD, "threads=1");
    char own[TEXT_SIZE] = "", all[MOST_RANKS][TEXT_SIZE];
    snprintf(own, sizeof own, "[%s %s]", device_for(ctx, "cuda"), device_for(ctx, "any"));
    const weft_status status = weft_close(ctx);
    if (status != WEFT_OK)
        fprintf(stderr, "%s\n", weft_error());
    MPI_Gather(own, TEXT_SIZE, MPI_CHAR, all, TEXT_SIZE, MPI_CHAR, 0, MPI_COMM_WORLD);
    for (int k = 0; k < ranks && rank == 0; k++)
        printf("%s%c", all[k], k < ranks - 1 ? ' ' : '\n');
    MPI_Finalize();
    return status == WEFT_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
