/* Compares the operator of the example dirac with a hand-written kernel, on one rank and one
 * GPU. */
#include <weft/mpi.h>

#include "../../../examples/dirac.h"
#include "../common/bench.h"
#include "dirac_cuda.h"

enum { REPEATS = 50 };
#define ROUNDS rounds_or(7)

/* With this mass the vectors neither vanish nor overflow. */
#define MASS 0.8
#define HOP 0.2

static double time_weft(const lattice *l, weft_buffer u, const weft_buffer v[2], int repeats)
{
    const double start = seconds_now();
    for (int k = 0; k < repeats; k++)
        apply_dirac(l, MASS, HOP, u, v[k % 2], v[1 - k % 2]);
    succeed(weft_wait(l->q));
    return (seconds_now() - start) / repeats;
}

static double time_peer(int variant)
{
    const double start = seconds_now();
    peer_run(variant, MASS, HOP, REPEATS);
    return (seconds_now() - start) / REPEATS;
}

static double *contents_of(const lattice *l, weft_buffer field, int count)
{
    double *const values = malloc((size_t)site_count(l) * (size_t)count * 2 * sizeof(double));
    require(values != NULL, "out of memory");
    succeed(weft_get(field, values));
    return values;
}

/* Weft and the peer start from the same fields, and take two steps with each variant. */
static void load_and_compare(const lattice *l, weft_buffer u, const weft_buffer v[2])
{
    double *const links = contents_of(l, u, LINKS), *const theirs = contents_of(l, v[0], COLOURS);
    peer_load(links, theirs);
    for (int variant = 0; variant < PEER_VARIANTS; variant++)
        peer_run(variant, MASS, HOP, 2);
    peer_store(theirs);
    time_weft(l, u, v, 2 * PEER_VARIANTS);
    double *const ours = contents_of(l, v[0], COLOURS);
    for (int64_t k = 0; k < (int64_t)site_count(l) * COLOURS * 2; k++)
        require(ours[k] != 0 && fabs(ours[k] - theirs[k]) < 1e-12, "the two operators differ");
    free(links);
    free(theirs);
    free(ours);
}

static void compare(const lattice *l)
{
    const weft_buffer u = make_field(l, "U", LINKS);
    const weft_buffer v[] = {make_field(l, "v", COLOURS), make_field(l, "w", COLOURS)};
    set_random_matrices(l, 1, 0.5, u);
    set_random_vectors(l, 2, v[0]);
    load_and_compare(l, u, v);

    double weft[MOST_ROUNDS], peer[PEER_VARIANTS][MOST_ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        weft[round] = time_weft(l, u, v, REPEATS);
        for (int variant = 0; variant < PEER_VARIANTS; variant++)
            peer[variant][round] = time_peer(variant);
    }
    int best = 0;
    for (int variant = 1; variant < PEER_VARIANTS; variant++)
        best = median(peer[variant], ROUNDS) < median(peer[best], ROUNDS) ? variant : best;
    const double ours = median(weft, ROUNDS), theirs = median(peer[best], ROUNDS);
    const double sites = site_count(l) / 1e9;
    char rival[96];
    (void)snprintf(rival, sizeof rival, "CUDA, %s", peer_name(best));
    report_rate("staggered, 32^4 sites, double", "GFLOP/s", FLOPS_PER_SITE * sites / ours, rival,
                FLOPS_PER_SITE * sites / theirs, WITHIN(1.10));
}

int main(void)
{
    int level = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    weft_context *const ctx = weft_mpi_open(MPI_COMM_SELF, NULL);
    require(ctx != NULL, weft_error());
    const lattice l = {ctx, weft_queue_create(ctx, "cuda", 0), PEER_SIDE, PEER_SIDE};
    if (l.q)
        compare(&l);
    else
        leave_out("", weft_error());
    succeed(weft_close(ctx));
    MPI_Finalize();
    return EXIT_SUCCESS;
}
