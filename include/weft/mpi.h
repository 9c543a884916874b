/* Weft on several MPI ranks. Link with `pkg-config --libs weft-mpi`. doc/mpi.md has the rules.
 *
 * A call marked "Collective" must be made by every rank, in the same order and outside tasks.
 * weft_close is collective too, and so is every submission, get, put and map that names a
 * distributed buffer. */
#ifndef WEFT_MPI_H
#define WEFT_MPI_H

#include <mpi.h>
#include <weft.h>

/* Collective, and blocks. Like weft_open, for the ranks of an intracommunicator, which is
 * duplicated. MPI must have been initialised with MPI_THREAD_MULTIPLE, and must be finalised only
 * after weft_close. Ranks on one machine take different cores and GPUs. If one rank fails, all
 * ranks return NULL. weft_counter also offers "bytes_sent", "bytes_received" and "messages_sent",
 * for the calling rank. */
WEFT_API weft_context *weft_mpi_open(MPI_Comm comm, const char *options);

/* Like weft_mpi_open, but reads arguments as weft_open_with_arguments does. */
WEFT_API weft_context *weft_mpi_open_with_arguments(MPI_Comm comm, const char *options, int *argc,
                                                    char **argv);

/* ---- Distributed buffers */

/* Collective. Like weft_buffer_create, but each rank stores one block. `grid` gives the number of
 * blocks along each dimension, and their product is the number of ranks. Weft chooses the entries
 * that are 0, and makes them as nearly equal as it can. A NULL grid divides only the first
 * dimension. Blocks are assigned to ranks in row-major order. */
WEFT_API weft_buffer weft_mpi_buffer_create(weft_context *context, const char *name, weft_type type,
                                            weft_box shape, const int32_t *grid);

/* Returns the part of a distributed slice that an MPI rank stores, in the slice's indices. The part
 * may be empty. On failure the box has no dimensions: its field `rank` is 0. */
WEFT_API weft_box weft_mpi_block(weft_buffer buffer, int32_t rank);

/* Collective, and blocks. Like weft_map, but maps only the calling rank's weft_mpi_block, and sends
 * nothing. End the map with weft_unmap(buffer). */
WEFT_API weft_status weft_mpi_map_block(weft_buffer buffer, weft_mode mode, weft_view *out);

/* Collective. Like weft_copy, between a distributed slice and an ordinary slice on the root. On the
 * other ranks the ordinary slice is ignored, and may be a zeroed handle. */
WEFT_API weft_event weft_mpi_gather(weft_queue *queue, weft_buffer to, weft_buffer from,
                                    int32_t root);
WEFT_API weft_event weft_mpi_scatter(weft_queue *queue, weft_buffer to, weft_buffer from,
                                     int32_t root);

/* ---- Messages. Each is a submission on ordinary slices of any size, and occupies no worker. If
 * the slice to be sent is spoiled, the receiver gets the failure in place of the data. */

/* The nth send to a rank with a given tag matches that rank's nth receive from the sender with that
 * tag. A tag is any number that is not negative. Both slices must have the same size in bytes. A
 * token makes an empty message. */
WEFT_API weft_event weft_mpi_send(weft_queue *queue, weft_buffer buffer, int32_t to, int32_t tag);
WEFT_API weft_event weft_mpi_receive(weft_queue *queue, weft_buffer buffer, int32_t from,
                                     int32_t tag);

/* Collective. Copies the root's slice into the slice of every other rank. All slices must have the
 * same size in bytes. */
WEFT_API weft_event weft_mpi_broadcast(weft_queue *queue, weft_buffer buffer, int32_t root);

/* Collective. Combines the slices `from` of all ranks element by element, and gives every rank the
 * same bits in `to`. The two slices have the same shape and the same type: float, double, or an
 * integer of 32 or 64 bits. They must be the same slice, or not overlap. */
WEFT_API weft_event weft_mpi_all_reduce(weft_queue *queue, weft_buffer to, weft_buffer from,
                                        weft_operator how);

#endif
