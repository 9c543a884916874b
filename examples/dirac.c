/* Lattice QCD on any number of ranks and any device: checks the staggered Dirac operator, solves
 * with it, and times it. */
#include "dirac.h"
#include "common_mpi.h"

static const char usage[] =
    "Usage: mpirun -n RANKS dirac [L [T [REPEATS]]]\n"
    "Checks the staggered Dirac operator on L^3 x T sites (8, and L; both even), finds the\n"
    "fermion action by conjugate gradients, and times REPEATS (20) applications.\n";

#define MASS 0.25
#define ROUGHNESS 0.5
#define ROUNDING 1e-11
#define TOLERANCE 1e-9

typedef struct {
    lattice l;
    weft_buffer u, a, b, c;
} fields;

static bool report(const char *what, double error, double most)
{
    printf("%-46s %.1e  %s\n", what, error, error <= most ? "ok" : "WRONG");
    return error <= most;
}

/* With unit links, D D multiplies a plane wave by minus the sum of sin^2 p. */
static bool check_plane_wave(const fields *f)
{
    const lattice *const l = &f->l;
    const double turn = 2 * M_PI / (double)l->side;
    const double p[] = {2 * M_PI / (double)l->time, 2 * turn, 3 * turn, -turn};
    double eigenvalue = 0;
    for (int mu = 0; mu < 4; mu++)
        eigenvalue -= sin(p[mu]) * sin(p[mu]);
    set_random_matrices(l, 0, 0, f->u);
    set_plane_wave(l, p, f->a);
    apply_dirac(l, 0, 1, f->u, f->a, f->b);
    apply_dirac(l, 0, 1, f->u, f->b, f->c);
    return report("plane wave: D D v = -(sum of sin^2 p) v", distance(l, f->c, eigenvalue, f->a),
                  ROUNDING);
}

static bool check_anti_hermiticity(const fields *f)
{
    const lattice *const l = &f->l;
    set_random_matrices(l, 1, ROUGHNESS, f->u);
    set_random_vectors(l, 2, f->a);
    set_random_vectors(l, 3, f->b);
    apply_dirac(l, 0, 1, f->u, f->b, f->c);
    const product one = inner_product(l, f->a, f->c);
    apply_dirac(l, 0, 1, f->u, f->a, f->c);
    const product other = inner_product(l, f->c, f->b);
    return report("anti-hermiticity: <v, D w> = -<D v, w>",
                  hypot(one.re + other.re, one.im + other.im) / hypot(one.re, one.im),
                  100 * ROUNDING);
}

/* This leaves the links gauge-transformed, which describes the same physics. */
static bool check_gauge_covariance(const fields *f)
{
    const lattice *const l = &f->l;
    const weft_buffer g = make_field(l, "g", MATRIX);
    set_random_matrices(l, 4, 10, g);
    apply_dirac(l, MASS, 1, f->u, f->a, f->b);
    const product action = inner_product(l, f->a, f->b);
    transform_links(l, g, f->u);
    transform_vectors(l, g, f->a);
    transform_vectors(l, g, f->b);
    (void)weft_buffer_release(g);
    apply_dirac(l, MASS, 1, f->u, f->a, f->c);
    const product again = inner_product(l, f->a, f->c);
    const bool is_covariant =
        report("gauge covariance: D[U'] g v = g D[U] v", distance(l, f->c, 1, f->b), ROUNDING);
    const bool is_invariant =
        report("gauge invariance of the action <v, (m + D) v>",
               hypot(again.re - action.re, again.im - action.im) / action.re, ROUNDING);
    printf("that action is %.9f %+.9f i for each site\n", action.re / site_count(l),
           action.im / site_count(l));
    return is_covariant && is_invariant;
}

/* For b = (m + D)^+ v the pseudofermion action <b, ((m + D)^+ (m + D))^-1 b> is <v, v>. */
static bool check_solver(const fields *f)
{
    const lattice *const l = &f->l;
    const double wanted = inner_product(l, f->a, f->a).re;
    const double begun = seconds_after(apply_dirac(l, MASS, -1, f->u, f->a, f->b));
    const int64_t steps = solve(l, MASS, f->u, f->b, f->c, TOLERANCE);
    const double action = inner_product(l, f->b, f->c).re;
    printf("conjugate gradients took %" PRId64
           " iterations and %.3g s; the pseudofermion action is "
           "%.9f for each site\n",
           steps, seconds_now() - begun, action / site_count(l));
    apply_dirac(l, MASS, 1, f->u, f->c, f->a);
    apply_dirac(l, MASS, -1, f->u, f->a, f->c);
    const bool is_solved =
        report("residual of the solution", distance(l, f->c, 1, f->b), 10 * TOLERANCE);
    return report("pseudofermion action", fabs(action / wanted - 1), 10 * TOLERANCE) && is_solved;
}

/* Each application reads what the previous one wrote, so each has to wait for a halo exchange. */
static void time_operator(const fields *f, int64_t repeats)
{
    const weft_buffer v[] = {f->a, f->b};
    weft_event last = apply_dirac(&f->l, MASS, 0.25, f->u, v[1], v[0]);
    const double begun = seconds_after(last);
    for (int64_t k = 0; k < repeats; k++)
        last = apply_dirac(&f->l, MASS, 0.25, f->u, v[k % 2], v[1 - k % 2]);
    const double seconds = (seconds_after(last) - begun) / (double)repeats;
    const double rate = site_count(&f->l) / seconds / 1e9;
    if (weft_event_wait(last) == WEFT_OK)
        printf("m + D takes %.3g ms: %.1f GFLOP/s, %.1f GB/s\n", 1e3 * seconds,
               FLOPS_PER_SITE * rate, BYTES_PER_SITE * rate);
}

int main(int argc, char **argv)
{
    weft_context *const ctx = start_ranks(&argc, argv, 3, usage);
    const int64_t side = number(argc, argv, 1, 8, 4, 1024);
    const lattice l = {ctx, weft_queue_create(ctx, NULL, 0), side,
                       number(argc, argv, 2, side, 4, 4096)};
    const int64_t repeats = number(argc, argv, 3, 20, 1, INT32_MAX);
    if (l.side % 2 || l.time % 2) {
        (void)fprintf(stderr,
                      "The extents must be even, for the staggered signs to be periodic.\n");
        return EXIT_USAGE;
    }
    const fields f = {l, make_field(&l, "U", LINKS), make_field(&l, "a", COLOURS),
                      make_field(&l, "b", COLOURS), make_field(&l, "c", COLOURS)};
    if (l.q)
        printf("%" PRId64 "^3 x %" PRId64 " sites, %d rank(s), %s\n", l.side, l.time, rank_count(),
               weft_queue_device(l.q));
    bool is_right = check_plane_wave(&f);
    is_right &= check_anti_hermiticity(&f);
    is_right &= check_gauge_covariance(&f);
    is_right &= check_solver(&f);
    time_operator(&f, repeats);
    return finish(ctx, is_right);
}
