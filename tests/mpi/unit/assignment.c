/* How the ranks of a machine divide its GPUs. This test needs neither MPI nor a GPU. */
#include "mpi/assignment.h"

#include "../../support/harness.h"

enum { MOST_RANKS = 8, GPUS = 5 };

/* Each GPU is written as one character. `seen` has a word for each rank, which lists its GPUs by
 * ordinal. The result also has a word for each rank, which lists its first GPU and then its
 * others. */
static const char *assigned(const char *seen)
{
    weft_gpu_list_ *const lists = scratch(MOST_RANKS * sizeof *lists);
    int32_t ranks = 1;
    for (const char *at = seen; *at; at++) {
        weft_gpu_list_ *const list = &lists[ranks - 1];
        if (*at == ' ')
            ranks++;
        else
            list->id[list->count++][WEFT_GPU_ID_SIZE_ - 1] = (uint8_t)*at;
    }
    char *const words = scratch(strlen(seen) + 2);
    char *end = words;
    for (int32_t rank = 0; rank < ranks; rank++) {
        weft_gpu_share_ share;
        CHECK_OK(wf_assign_gpus(lists, ranks, rank, &share));
        if (share.ordinals >> share.first & 1)
            *end++ = (char)lists[rank].id[share.first][WEFT_GPU_ID_SIZE_ - 1];
        for (int32_t ordinal = 0; ordinal < WEFT_MOST_GPUS_; ordinal++)
            if (share.ordinals >> ordinal & 1 && ordinal != share.first)
                *end++ = (char)lists[rank].id[ordinal][WEFT_GPU_ID_SIZE_ - 1];
        *end++ = rank < ranks - 1 ? ' ' : '\0';
    }
    return words;
}

TEST(ranks_keep_all_gpus_that_only_they_see)
{
    CHECK_STRING(assigned("ab cd"), "ab cd");
    CHECK_STRING(assigned("a  bcd"), "a  bcd");
}

TEST(ranks_that_see_the_same_gpus_take_them_in_turn)
{
    CHECK_STRING(assigned("abcde abcde"), "ace bd");
    CHECK_STRING(assigned("ab ab ab ab ab"), "a b a b a");
    CHECK_STRING(assigned("ab cd ab cd"), "a c b d");
    CHECK_STRING(assigned("ab ba"), "a b");
}

TEST(ranks_that_share_some_gpus_leave_none_idle)
{
    CHECK_STRING(assigned("ab a"), "b a");
    CHECK_STRING(assigned("abc bcd"), "ac bd");
    CHECK_STRING(assigned("ab ca ac"), "b c a");
}

/* Tries every choice of first GPUs, and returns the least number of pairs of ranks that share
 * one. */
static int32_t fewest_pairs(const char *seen, int32_t *users)
{
    const size_t length = strcspn(seen, " ");
    int32_t best = INT32_MAX;
    for (size_t k = 0; k < length; k++) {
        int32_t pairs = users[seen[k] - 'a']++;
        pairs += seen[length] ? fewest_pairs(seen + length + 1, users) : 0;
        users[seen[k] - 'a']--;
        best = pairs < best ? pairs : best;
    }
    return best;
}

static uint32_t draw(uint64_t *state, uint32_t bound)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)(*state >> 33) % bound;
}

static void draw_machine(uint64_t *state, char *seen)
{
    for (uint32_t left = 1 + draw(state, MOST_RANKS - 2); left; left--) {
        char order[] = "abcde";
        for (uint32_t k = 0, count = 1 + draw(state, 3); k < count; k++) {
            const uint32_t pick = k + draw(state, GPUS - k);
            *seen++ = order[pick];
            order[pick] = order[k];
        }
        *seen++ = left > 1 ? ' ' : '\0';
    }
}

TEST(every_gpu_is_used_and_as_few_as_possible_are_shared)
{
    uint64_t state = 19;
    for (int64_t round = 0; round < rounds_of(2000) && !case_has_failed(); round++) {
        char seen[MOST_RANKS * GPUS];
        draw_machine(&state, seen);
        const char *const words = assigned(seen);
        int32_t firsts[GPUS] = {0}, others[GPUS] = {0}, pairs = 0;
        for (const char *at = words; *at; at++) {
            if (at == words || at[-1] == ' ')
                pairs += firsts[*at - 'a']++;
            else if (*at != ' ')
                others[*at - 'a']++;
        }
        CHECK_EQ(pairs, fewest_pairs(seen, (int32_t[GPUS]){0}));
        for (int32_t k = 0; k < GPUS; k++)
            CHECK_EQ(others[k], !firsts[k] && strchr(seen, 'a' + k));
        if (case_has_failed())
            note("the ranks see '%s' and get '%s'", seen, words);
    }
}
