/* Usage: misuse uninitialised | funneled | finalises
 * Uses MPI in a way that Weft cannot work with, and prints what it is told. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft/mpi.h>

static int finalise_too_soon(weft_context *ctx)
{
    weft_queue *const q = weft_queue_create(ctx, NULL, 0);
    const weft_event never = weft_mpi_receive(q, weft_token_create(ctx, "never"), 0, 0);
    MPI_Finalize();
    if (weft_event_wait(never) == WEFT_OK ||
        weft_event_wait(weft_mpi_send(q, weft_token_create(ctx, "late"), 0, 0)) == WEFT_OK ||
        weft_close(ctx) == WEFT_OK)
        return EXIT_FAILURE;
    puts(weft_error());
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    const char *const how = argc == 2 ? argv[1] : "";
    const bool initialises = strcmp(how, "uninitialised") != 0;
    int level = strcmp(how, "funneled") == 0 ? MPI_THREAD_FUNNELED : MPI_THREAD_MULTIPLE;
    if (initialises)
        MPI_Init_thread(NULL, NULL, level, &level);
    weft_context *const ctx = weft_mpi_open(MPI_COMM_WORLD, "threads=1,device=cpu");
    if (ctx && strcmp(how, "finalises") == 0)
        return finalise_too_soon(ctx);
    puts(ctx ? "this MPI gives MPI_THREAD_MULTIPLE unasked" : weft_error());
    if (ctx)
        weft_close(ctx);
    if (initialises)
        MPI_Finalize();
    return EXIT_SUCCESS;
}
