/* Times the derivatives of the examples lbm_shape and inversion against their unfused forward runs,
 * and the waves' adjoint against one that is written by hand.
 *
 *     gradients [DEVICE]
 */
#include "../../../examples/lbm_shape.h"
#include "../common/bench.h"
#include "by_hand.h"

enum { LONG_RUN = 1000, STATES = 30, MOST_CONTENDERS = 4 };

/* A simulation in a context of its own, since `fuse` and `tape_memory` are options of a context.
 * Only the waves have a graph `by_hand`, whose buffers take no memory unless it is replayed. */
typedef struct {
    weft_context *context;
    objective o;
    double *field;
    weft_graph *by_hand;
} simulation;

/* A state is what the next step needs of the earlier ones. The grid has `side` rows in the run of
 * `steps`, and `long_side` rows in the long run. */
typedef struct {
    const char *name;
    simulation (*record)(weft_context *context, int64_t side, int64_t steps);
    int64_t columns_per_row, doubles_per_cell;
    int64_t side, steps, long_side;
} example;

typedef struct {
    const objective *o;
    weft_graph *graph;
    double milliseconds;
} contender;

static simulation record_flow(weft_context *context, int64_t side, int64_t steps)
{
    const objective o = record_channel(context, side, 2 * side, steps).drag;
    double *const solid = allocate(o.cells, sizeof *solid);
    place_square(solid, side, 2 * side);
    return (simulation){context, o, solid, NULL};
}

/* The source is near the receivers, so that its waves reach them within a short run. The observed
 * traces are silent. */
static simulation record_waves(weft_context *context, int64_t side, int64_t steps)
{
    const survey s = {.n = side,
                      .sponge = side / 8,
                      .receiver_row = side / 2 + 8,
                      .steps = steps,
                      .shots = 1,
                      .period = 24,
                      .sources = {{side / 2, side / 2}}};
    const experiment e = record_experiment(context, &s);
    double *const velocity = allocate(e.misfit.cells, sizeof *velocity);
    for (int64_t k = 0; k < e.misfit.cells; k++)
        velocity[k] = BACKGROUND * (1 + 0.05 * sin(0.1 * (double)(k % side)));
    weft_graph *const by_hand = record_adjoint_by_hand(context, &e, &s);
    require(by_hand != NULL, weft_error());
    return (simulation){context, e.misfit, velocity, by_hand};
}

static simulation open_simulation(const example *e, const char *device, const char *option,
                                  int64_t side, int64_t steps)
{
    char options[200];
    (void)snprintf(options, sizeof options, "device=%s,%s", device, option);
    weft_context *const context = weft_open(options);
    require(context != NULL, weft_error());
    const simulation s = e->record(context, side, steps);
    require(s.o.forward != NULL, weft_error());
    return s;
}

static void close_simulation(const simulation *s)
{
    succeed(weft_close(s->context));
    free(s->field);
}

static void require_close(double value, double wanted, const char *complaint)
{
    require(fabs(value / wanted - 1) < 1e-9, complaint);
}

/* Checks an adjoint against the unfused forward run, and returns its slope in the test's direction.
 * This also compiles both graphs before they are timed. */
static double check_adjoint(const simulation *s, weft_graph *adjoint, const simulation *unfused)
{
    require(adjoint != NULL, weft_error());
    double *const gradient = allocate(s->o.cells, sizeof *gradient);
    const double cost = cost_and_gradient(&s->o, adjoint, s->field, gradient);
    require(!isnan(cost), weft_error());
    require(gradient_error(&unfused->o, s->field, gradient) < GRADIENT_TOLERANCE,
            "a gradient does not agree with a finite difference");
    require_close(cost, cost_at(&unfused->o, unfused->o.forward, s->field),
                  "an adjoint's cost is not that of the forward run");
    double slope = 0;
    for (int64_t k = 0; k < s->o.cells; k++)
        slope += gradient[k] * test_direction(k);
    free(gradient);
    return slope;
}

/* The tangent has buffers of its own for the derivatives, so that it and the adjoint can take turns
 * without changing each other's seeds. */
static weft_graph *checked_tangent(const simulation *s, double slope)
{
    const weft_dual field = {s->o.field.value,
                             weft_buffer_create(s->context, "direction", WEFT_TYPE(double),
                                                weft_buffer_shape(s->o.field.value))};
    const weft_dual cost = {
        s->o.cost.value, weft_buffer_create(s->context, "slope", WEFT_TYPE(double), weft_shape(1))};
    double *const direction = allocate(s->o.cells, sizeof *direction);
    for (int64_t k = 0; k < s->o.cells; k++)
        direction[k] = test_direction(k);
    succeed(weft_put(field.derivative, direction));
    free(direction);

    weft_graph *const tangent = weft_graph_tangent(s->o.forward, &field, 1, &cost, 1);
    require(tangent != NULL, weft_error());
    double found = NAN;
    succeed(weft_event_wait(weft_replay(s->o.queue, tangent)));
    succeed(weft_get(cost.derivative, &found));
    require_close(found, slope, "a tangent does not agree with the adjoint");
    return tangent;
}

static void take_turns(contender *contenders, int count, int rounds)
{
    double samples[MOST_CONTENDERS][MOST_ROUNDS];
    for (int round = 0; round < rounds; round++) {
        for (int k = 0; k < count; k++) {
            const double start = seconds_now();
            succeed(weft_event_wait(weft_replay(contenders[k].o->queue, contenders[k].graph)));
            samples[k][round] = seconds_now() - start;
        }
    }
    for (int k = 0; k < count; k++)
        contenders[k].milliseconds = median(samples[k], rounds) * 1e3;
}

static void report(const example *e, int64_t side, int64_t steps, const char *what,
                   const contender *ours, const char *peer, const contender *theirs, double times)
{
    char work[200];
    (void)snprintf(work, sizeof work, "%s, %lld x %lld, %lld steps: %s", e->name, (long long)side,
                   (long long)side * e->columns_per_row, (long long)steps, what);
    report_cost(work, "ms", ours->milliseconds, peer, theirs->milliseconds, WITHIN(times));
}

static void compare_with_room(const example *e, const char *device)
{
    const simulation unfused = open_simulation(e, device, "fuse=0", e->side, e->steps);
    const simulation s = open_simulation(e, device, "tape_memory=4G", e->side, e->steps);
    weft_graph *const adjoint = adjoint_of(&s.o);
    const double slope = check_adjoint(&s, adjoint, &unfused);
    if (s.by_hand)
        require_close(check_adjoint(&s, s.by_hand, &unfused), slope, "the two adjoints differ");

    enum { FORWARD, ADJOINT, TANGENT, BY_HAND };
    contender c[MOST_CONTENDERS] = {[FORWARD] = {&unfused.o, unfused.o.forward, 0},
                                    [ADJOINT] = {&s.o, adjoint, 0},
                                    [TANGENT] = {&s.o, checked_tangent(&s, slope), 0},
                                    [BY_HAND] = {&s.o, s.by_hand, 0}};
    take_turns(c, s.by_hand ? MOST_CONTENDERS : BY_HAND, rounds_or(7));
    close_simulation(&s);
    close_simulation(&unfused);

    const char *const forward = "the unfused forward run";
    report(e, e->side, e->steps, "value and gradient", &c[ADJOINT], forward, &c[FORWARD], 4);
    report(e, e->side, e->steps, "tangent", &c[TANGENT], forward, &c[FORWARD], 2.2);
    if (s.by_hand)
        report(e, e->side, e->steps, "adjoint", &c[ADJOINT], "by hand", &c[BY_HAND], 1.3);
}

static void compare_with_checkpoints(const example *e, const char *device)
{
    const int64_t side = e->long_side;
    const int64_t doubles = STATES * side * side * e->columns_per_row * e->doubles_per_cell;
    char limit[64], what[64];
    (void)snprintf(limit, sizeof limit, "tape_memory=%zu", (size_t)doubles * sizeof(double));
    (void)snprintf(what, sizeof what, "gradient in %d states", STATES);
    const simulation unfused = open_simulation(e, device, "fuse=0", side, LONG_RUN);
    const simulation s = open_simulation(e, device, limit, side, LONG_RUN);
    weft_graph *const adjoint = adjoint_of(&s.o);
    check_adjoint(&s, adjoint, &unfused);

    contender c[] = {{&s.o, adjoint, 0}, {&unfused.o, unfused.o.forward, 0}};
    take_turns(c, 2, rounds_or(3));
    close_simulation(&s);
    close_simulation(&unfused);
    report(e, side, LONG_RUN, what, &c[0], "the unfused forward run", &c[1], 7);
}

int main(int argc, char **argv)
{
    /* On a smaller grid the flow's forward run would keep its tests for the boundary in the
     * interior. That makes it several times slower, and would flatter the ratios. */
    static const example examples[] = {{"lbm_shape", record_flow, 2, 9, 384, 48, 384},
                                       {"inversion", record_waves, 1, 2, 1024, 120, 512}};
    require(argc <= 2, "the only argument is a device");
    const char *const device = argc == 2 ? argv[1] : "cpu";
    for (size_t k = 0; k < sizeof examples / sizeof *examples; k++) {
        compare_with_room(&examples[k], device);
        compare_with_checkpoints(&examples[k], device);
    }
    return EXIT_SUCCESS;
}
