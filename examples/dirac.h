/* Staggered fermions on a periodic lattice in four dimensions, in double precision.
 *
 *     (D v)(x) = 1/2 sum over mu of eta_mu(x) [U_mu(x) v(x + mu) - U_mu(x - mu)^+ v(x - mu)]
 *
 * where eta_mu(x) is -1 to the sum of the coordinates before the mu-th, and U is in SU(3). */
#ifndef EXAMPLES_DIRAC_H
#define EXAMPLES_DIRAC_H

#include <weft.h>

/* A field has this many complex numbers at each site. The links are four matrices, row by row. */
enum { COLOURS = 3, MATRIX = 9, LINKS = 4 * MATRIX };

/* The cost of one application of m + D at one site: the customary count of operations, and the
 * bytes of four links, one vector read and one vector written. */
enum { FLOPS_PER_SITE = 582, BYTES_PER_SITE = 16 * (LINKS + 2 * COLOURS) };

typedef struct {
    weft_context *ctx;
    weft_queue *q;
    int64_t side, time; /* both even */
} lattice;

static inline weft_box sites_of(const lattice *l)
{
    return weft_shape(l->time, l->side, l->side, l->side);
}

static inline double site_count(const lattice *l)
{
    return (double)(l->time * l->side * l->side * l->side);
}

/* ---- dirac_fields.c. Random fields depend on the seed and the site, and not on the ranks. */

/* Collective. Creates a field with `count` complex numbers at each site. */
weft_buffer make_field(const lattice *l, const char *name, int64_t count);

void set_random_vectors(const lattice *l, uint64_t seed, weft_buffer v);

/* `u` holds the links, or one matrix at each site. A roughness of 0 gives unit matrices. */
void set_random_matrices(const lattice *l, uint64_t seed, double roughness, weft_buffer u);

/* v(x) = exp(i p x) times one colour vector. */
void set_plane_wave(const lattice *l, const double p[4], weft_buffer v);

/* v(x) becomes g(x) v(x), and U_mu(x) becomes g(x) U_mu(x) g(x + mu)^+. */
void transform_vectors(const lattice *l, weft_buffer g, weft_buffer v);
void transform_links(const lattice *l, weft_buffer g, weft_buffer u);

/* ---- dirac_operator.c */

/* Computes to = (mass + hop D) from. The operator with hop = -1 is the adjoint of that with hop =
 * 1. */
weft_event apply_dirac(const lattice *l, double mass, double hop, weft_buffer u, weft_buffer from,
                       weft_buffer to);

/* ---- dirac_solver.c. Results are NaN after a failure. */

typedef struct {
    double re, im;
} product;

/* Returns a^+ b. */
product inner_product(const lattice *l, weft_buffer a, weft_buffer b);

/* Returns |a - factor b| / |b|. */
double distance(const lattice *l, weft_buffer a, double factor, weft_buffer b);

/* Solves (mass + D)^+ (mass + D) x = b by conjugate gradients. Returns the number of iterations. */
int64_t solve(const lattice *l, double mass, weft_buffer u, weft_buffer b, weft_buffer x,
              double tolerance);

#endif
