/* Weft on several MPI ranks. Link with `pkg-config --libs weft-mpi`; doc/mpi.md has the rules.
 *
 * A call marked "Collective" is made by every rank, in the same order and outside tasks. So is
 * every submission, get, put and map that names a distributed buffer, and the close. */
#ifndef WEFT_MPI_H
#define WEFT_MPI_H

#include <mpi.h>
#include <weft.h>

/* Collective, and blocks. As weft_open, for the ranks of an intracommunicator, which is duplicated.
 * MPI must have been initialised with MPI_THREAD_MULTIPLE, and be finalised only after weft_close.
 * Ranks on one machine take different cores and GPUs. If one rank fails, all return NULL.
 * weft_counter has "bytes_sent", "bytes_received" and "messages_sent" too, for this rank. */
WEFT_API weft_context *weft_mpi_open(MPI_Comm comm, const char *options);

/* Likewise for weft_open_with_arguments. */
WEFT_API weft_context *weft_mpi_open_with_arguments(MPI_Comm comm, const char *options, int *argc,
                                                    char **argv);

/* ---- Distributed buffers */

/* Collective. As weft_buffer_create, but each rank stores one block. `grid` gives the number of
 * blocks along each dimension, and their product is the number of ranks; entries of 0 are chosen,
 * as nearly equal as can be. NULL cuts the first dimension only. Ranks count through the grid in
 * row-major order. */
WEFT_API weft_buffer weft_mpi_buffer_create(weft_context *context, const char *name, weft_type type,
                                            weft_box shape, const int32_t *grid);

/* The part of a distributed slice that a rank stores, in the slice's indices. It may be empty. Its
 * own `rank` field is 0 on failure. */
WEFT_API weft_box weft_mpi_block(weft_buffer buffer, int32_t rank);

/* Collective, and blocks. As weft_map, but shows only the calling rank's weft_mpi_block, and sends
 * nothing. End it with weft_unmap(buffer). */
WEFT_API weft_status weft_mpi_map_block(weft_buffer buffer, weft_mode mode, weft_view *out);

/* Collective. As weft_copy, between a distributed slice and an ordinary one of the root's. The
 * other ranks' ordinary slice is ignored, and may be zeroed. */
WEFT_API weft_event weft_mpi_gather(weft_queue *queue, weft_buffer to, weft_buffer from,
                                    int32_t root);
WEFT_API weft_event weft_mpi_scatter(weft_queue *queue, weft_buffer to, weft_buffer from,
                                     int32_t root);

/* ---- Messages. Each is a submission on ordinary slices of any size, and occupies no worker. A
 * slice that is spoiled arrives as its failure. */

/* The nth send to a rank with a tag meets that rank's nth receive from the sender with that tag.
 * A tag is any number from 0. The slices have equally many bytes. A token makes an empty message.
 */
WEFT_API weft_event weft_mpi_send(weft_queue *queue, weft_buffer buffer, int32_t to, int32_t tag);
WEFT_API weft_event weft_mpi_receive(weft_queue *queue, weft_buffer buffer, int32_t from,
                                     int32_t tag);

/* Collective. Copies the root's slice into that of every other rank. The slices have equally many
 * bytes. */
WEFT_API weft_event weft_mpi_broadcast(weft_queue *queue, weft_buffer buffer, int32_t root);

/* Collective. Combines the ranks' `from`, element by element, and gives all the same bits. The
 * slices have one shape and one type: float, double, or an integer of 32 or 64 bits. They are the
 * same slice, or do not overlap. */
WEFT_API weft_event weft_mpi_all_reduce(weft_queue *queue, weft_buffer to, weft_buffer from,
                                        weft_operator how);

#endif
