/* Weft has collective algorithms of its own, because MPI's collectives must start in the same
 * order on all ranks and cannot carry a failure. */
#include "mpi/transport/collectives.h"

/* From this size on, moving half as much data is worth twice as many messages. */
enum { FEWEST_HALVED_BYTES = 256 * 1024 };

enum { JOINING = WF_MAX_STEPS, LEAVING };

typedef struct weft_interval interval;

/* A binomial tree. */
int32_t wf_steps_of_broadcast(wf_step *steps, int32_t rank, int32_t ranks, int32_t root,
                              int64_t bytes)
{
    const int64_t place = ((int64_t)rank - root + ranks) % ranks;
    int32_t count = 0;
    int64_t reach = 1;
    while (reach < ranks && !(place & reach))
        reach *= 2;
    if (place)
        steps[count++] = (wf_step){.to = WF_NO_PEER,
                                   .from = (int32_t)((place - reach + root) % ranks),
                                   .received = {0, bytes}};
    while (reach /= 2)
        if (place + reach < ranks)
            steps[count++] = (wf_step){.to = (int32_t)((place + reach + root) % ranks),
                                       .from = WF_NO_PEER,
                                       .sent = {0, bytes}};
    return count;
}

/* Recursive doubling or, for large data, recursive halving followed by the reverse steps.
 * `places` is a power of two. Each of the first `paired` places stands for two ranks. */
static int32_t add_rounds(wf_step *steps, int32_t place, int32_t places, int32_t paired,
                          int64_t bytes, int64_t element_size)
{
    const bool halves = bytes >= FEWEST_HALVED_BYTES;
    interval kept = {0, bytes};
    int32_t count = 0;
    for (int32_t distance = 1; distance < places; distance *= 2, count++) {
        const int32_t other = place ^ distance;
        const int32_t peer = other < paired ? 2 * other : other + paired;
        const int64_t middle = kept.lo + (kept.hi - kept.lo) / element_size / 2 * element_size;
        interval given = kept;
        if (halves && place < other)
            kept.hi = given.lo = middle;
        else if (halves)
            kept.lo = given.hi = middle;
        steps[count] = (wf_step){
            peer, peer, count, place < other ? WF_MINE_FIRST : WF_THEIRS_FIRST, given, kept};
    }
    for (int32_t k = halves ? count : 0; k-- > 0; count++)
        steps[count] = (wf_step){steps[k].to, steps[k].to,       count,
                                 WF_REPLACE,  steps[k].received, steps[k].sent};
    return count;
}

int32_t wf_steps_of_all_reduce(wf_step *steps, int32_t rank, int32_t ranks, int64_t count,
                               int64_t element_size)
{
    const int32_t places = 1 << (31 - __builtin_clz((uint32_t)ranks));
    const int32_t paired = ranks - places;
    const interval all = {0, count * element_size};
    if (rank >= 2 * paired)
        return add_rounds(steps, rank - paired, places, paired, all.hi, element_size);
    if (rank % 2) {
        steps[0] = (wf_step){rank - 1, WF_NO_PEER, JOINING, WF_REPLACE, all, {0, 0}};
        steps[1] = (wf_step){WF_NO_PEER, rank - 1, LEAVING, WF_REPLACE, {0, 0}, all};
        return 2;
    }
    const int32_t rounds = add_rounds(steps + 1, rank / 2, places, paired, all.hi, element_size);
    steps[0] = (wf_step){WF_NO_PEER, rank + 1, JOINING, WF_MINE_FIRST, {0, 0}, all};
    steps[rounds + 1] = (wf_step){rank + 1, WF_NO_PEER, LEAVING, WF_REPLACE, all, {0, 0}};
    return rounds + 2;
}
