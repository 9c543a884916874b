/* Seeded random programs over a few kernels, with random slices, temporaries and limits of the
 * tape. WEFT_TEST_SEED chooses the first program. */
#include <stdlib.h>

#include "steps.h"

enum { N = 12, LASTING = 4, PLACES = LASTING + 2 };

typedef struct {
    int64_t place, lo, hi;
} piece;

static weft_buffer places[PLACES]; /* The last two are temporaries. */
static const char *program;

static piece random_piece(int64_t length)
{
    const int64_t place = below(PLACES), lo = below(N - length + 1);
    return (piece){place, lo, lo + length};
}

static piece piece_beside(piece written, int64_t length)
{
    for (;;) {
        const piece found = random_piece(length);
        if (found.place != written.place || found.hi <= written.lo || found.lo >= written.hi)
            return found;
    }
}

/* Also adds the piece to the program's text. */
static weft_buffer use(piece which)
{
    program = formatted("%s %d[%d,%d)", program, (int)which.place, (int)which.lo, (int)which.hi);
    return part(places[which.place], which.lo, which.hi);
}

static void submit_random_step(void)
{
    static const char *const names[] = {"mix",  "mix",    "mix",  "add",  "smooth", "smooth",
                                        "copy", "misfit", "scan", "bend", "fill",   "renew"};
    const char *const name = names[below(COUNT_OF(names))];
    const bool may_alias = !strcmp(name, "mix") || !strcmp(name, "add") || !strcmp(name, "scan");
    const int64_t length = below(3) ? 3 + below(N - 2) : N;
    const piece to = random_piece(strcmp(name, "misfit") ? length : 1);
    program = formatted("%s; %s", program, name);
    const weft_buffer y = use(to);
    const weft_buffer a = use(may_alias && !below(4) ? to : piece_beside(to, length));
    const weft_buffer b = use(may_alias && !below(4) ? to : piece_beside(to, length));
    if (!strcmp(name, "mix")) {
        mix(a, b, y);
    } else if (!strcmp(name, "add")) {
        add_half(a, y);
    } else if (!strcmp(name, "smooth")) {
        smooth(a, y);
    } else if (!strcmp(name, "copy")) {
        weft_copy(q, y, a);
    } else if (!strcmp(name, "misfit")) {
        misfit(a, b, y);
    } else if (!strcmp(name, "scan")) {
        weft_exclusive_scan(q, y, a, WEFT_ADD);
    } else if (!strcmp(name, "bend")) {
        bend(y);
    } else if (!strcmp(name, "fill")) {
        fill_with(y, 0.5);
    } else if (to.place >= LASTING) {
        CHECK_OK(weft_buffer_release(places[to.place]));
        places[to.place] = temporary(N);
    }
}

static void choose_duals(dual_list *list, const char *name)
{
    const int64_t certain = below(LASTING);
    program = formatted("%s; %s", program, name);
    for (int64_t place = 0; place < LASTING; place++) {
        piece chosen = random_piece(below(2) ? N : 1 + below(N));
        chosen.place = place;
        if (place == certain || below(3))
            add_dual(list, use(chosen));
    }
}

static weft_graph *record_program(uint64_t seed, size_t limit)
{
    program = formatted("tape_memory=%zu", limit);
    reopen(program);
    new_subject();
    subject.random = seed;
    for (int place = 0; place < LASTING; place++)
        places[place] = doubles(N);
    choose_duals(&subject.inputs, "inputs");
    choose_duals(&subject.outputs, "outputs");
    weft_record_begin(q);
    for (int place = LASTING; place < PLACES; place++)
        places[place] = temporary(N);
    for (int64_t left = 1 + below(40); left; left--)
        submit_random_step();
    for (int place = LASTING; place < PLACES; place++)
        CHECK_OK(weft_buffer_release(places[place]));
    return end_recording();
}

/* Some limits are too small. The refusal must then name one that works, and that is no more than
 * two states and the tape of one step. */
static bool check_program(uint64_t seed)
{
    const size_t array_bytes = N * sizeof(double);
    weft_graph *graph = record_program(seed, (seed % 3 ? PLACES + seed % 11 : 10000) * array_bytes);
    if (!adjoint_of(graph)) {
        if (!CHECK_ERROR_SAYS("at least "))
            return false;
        const size_t least = least_tape_memory();
        if (!CHECK(least <= (2 * PLACES + 4) * array_bytes))
            return false;
        graph = record_program(seed, least);
    }
    return CHECK_DERIVATIVES(graph);
}

TEST_EVERYWHERE(random_programs_have_the_right_derivatives)
{
    const char *const chosen = getenv("WEFT_TEST_SEED");
    uint64_t seed = chosen ? strtoull(chosen, NULL, 10) : 1;
    for (int64_t left = rounds_of(100); left; left--, seed++) {
        name_progress("seed", seed);
        if (!check_program(seed)) {
            note("the program of seed %llu is: %s", (unsigned long long)seed, program);
            return;
        }
    }
}
