#include "mpi/assignment.h"

#include <stdlib.h>
#include <string.h>

enum { NONE = -1 };

typedef struct {
    const uint8_t *id;
    int32_t viewers; /* the number of ranks that see this GPU */
    int32_t users;   /* the number of ranks that have it as their first GPU */
    bool is_visited; /* by the current search */
} gpu;

typedef struct {
    int32_t gpu_at[WEFT_MOST_GPUS_]; /* for each ordinal, the index in the machine's list */
    int32_t count;
    int32_t first; /* an ordinal, or NONE */
    uint32_t more; /* a bit for each further ordinal that the rank has been given */
} member;

typedef struct {
    member *members;
    gpu *gpus;
    int32_t ranks, gpu_count;
} machine;

static int32_t find_or_add(machine *all, const uint8_t *id)
{
    int32_t place = 0;
    while (place < all->gpu_count && memcmp(all->gpus[place].id, id, WEFT_GPU_ID_SIZE_) != 0)
        place++;
    if (place == all->gpu_count)
        all->gpus[all->gpu_count++].id = id;
    all->gpus[place].viewers++;
    return place;
}

static void take_as_first(machine *all, member *taker, int32_t ordinal)
{
    if (taker->first != NONE)
        all->gpus[taker->gpu_at[taker->first]].users--;
    taker->first = ordinal;
    all->gpus[taker->gpu_at[ordinal]].users++;
}

/* Gives the rank a GPU that has fewer than `most` users. If it sees none, other ranks move to make
 * room: this is the search for an augmenting path of a bipartite matching. */
/* NOLINTNEXTLINE(misc-no-recursion): each level visits another GPU of the machine */
static bool find_room(machine *all, member *seeker, int32_t most)
{
    for (int32_t ordinal = 0; ordinal < seeker->count; ordinal++) {
        if (all->gpus[seeker->gpu_at[ordinal]].users < most) {
            take_as_first(all, seeker, ordinal);
            return true;
        }
    }
    for (int32_t ordinal = 0; ordinal < seeker->count; ordinal++) {
        const int32_t place = seeker->gpu_at[ordinal];
        if (all->gpus[place].is_visited)
            continue;
        all->gpus[place].is_visited = true;
        for (member *user = all->members; user < all->members + all->ranks; user++) {
            if (user->first != NONE && user->gpu_at[user->first] == place &&
                find_room(all, user, most)) {
                take_as_first(all, seeker, ordinal);
                return true;
            }
        }
    }
    return false;
}

static void give_first(machine *all, member *seeker)
{
    for (int32_t most = 1; seeker->count && seeker->first == NONE; most++) {
        for (int32_t place = 0; place < all->gpu_count; place++)
            all->gpus[place].is_visited = false;
        (void)find_room(all, seeker, most);
    }
}

/* Gives a left-over GPU to the rank that has the fewest GPUs among the ranks that see it. */
static void give_spare(machine *all, int32_t place)
{
    member *taker = NULL;
    int32_t its_ordinal = 0;
    for (member *one = all->members; one < all->members + all->ranks; one++) {
        for (int32_t ordinal = 0; ordinal < one->count; ordinal++) {
            if (one->gpu_at[ordinal] == place &&
                (!taker || __builtin_popcount(one->more) < __builtin_popcount(taker->more))) {
                taker = one;
                its_ordinal = ordinal;
            }
        }
    }
    if (taker)
        taker->more |= UINT32_C(1) << its_ordinal;
}

static void assign(machine *all, const weft_gpu_list_ *lists)
{
    for (int32_t rank = 0; rank < all->ranks; rank++) {
        member *const one = &all->members[rank];
        one->count = lists[rank].count;
        one->first = NONE;
        for (int32_t ordinal = 0; ordinal < one->count; ordinal++)
            one->gpu_at[ordinal] = find_or_add(all, lists[rank].id[ordinal]);
    }
    for (int32_t rank = 0; rank < all->ranks; rank++)
        give_first(all, &all->members[rank]);
    /* GPUs that few ranks see are given out first, so that the remaining GPUs can even out the
     * shares. */
    for (int32_t viewers = 1; viewers <= all->ranks; viewers++)
        for (int32_t place = 0; place < all->gpu_count; place++)
            if (!all->gpus[place].users && all->gpus[place].viewers == viewers)
                give_spare(all, place);
}

weft_status wf_assign_gpus(const weft_gpu_list_ *lists, int32_t ranks, int32_t rank,
                           weft_gpu_share_ *share)
{
    machine all = {.members = calloc((size_t)ranks, sizeof *all.members),
                   .gpus = calloc((size_t)ranks * WEFT_MOST_GPUS_, sizeof *all.gpus),
                   .ranks = ranks};
    const bool has_memory = all.members && all.gpus;
    *share = (weft_gpu_share_){0};
    if (has_memory)
        assign(&all, lists);
    if (has_memory && all.members[rank].count) {
        const member *const own = &all.members[rank];
        *share = (weft_gpu_share_){own->first, UINT32_C(1) << own->first | own->more};
    }
    free(all.members);
    free(all.gpus);
    return has_memory ? WEFT_OK : wf_mpi_no_memory();
}
