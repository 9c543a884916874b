// A radix sort that starts with the lowest byte. This text follows lanes.cuh and the definitions
// that patterns.c generates.
//
// One kernel counts the digits for all passes. In each pass, a block orders one tile in shared
// memory. It then looks back over the earlier tiles, as a scan does, to find where the keys with
// each digit belong in the output.

using key = number_bits;

constexpr int PASSES = sizeof(key), DIGIT_BITS = 8, WARPS = THREADS / LANES, TILE = THREADS * ITEMS;
constexpr key SIGN = key(1) << (8 * sizeof(key) - 1), LARGEST = IS_SIGNED ? SIGN - 1 : key(~0ull);
static_assert(THREADS >= RADIX && TILE <= 1 << 16, "a thread for each digit, 16 bits for a slot");

// This must start as zeros. In memory it is followed by RADIX states for each tile.
struct sort_work {
    word8 tickets[RADIX], counts[PASSES][RADIX];
};

// The top byte of a state says whether it holds a total or a prefix, and of which pass. So the
// states need to be zeroed only once for all passes.
constexpr int COUNT_BITS = 56;
WEFT_INLINE word8 total_tag(int pass) { return 2 * pass + 1; }
WEFT_INLINE word8 prefix_tag(int pass) { return 2 * pass + 2; }

WEFT_INLINE word4 digit_of(key bits, int pass)
{
    key rank = IS_SIGNED ? bits ^ SIGN : bits;
    if (IS_REAL) {
        const key size = bits & ~SIGN;
        rank = size > INFINITY_BITS ? key(~0ull) : bits & SIGN ? SIGN - size : SIGN + size;
    }
    return word4(rank >> DIGIT_BITS * pass) % RADIX;
}

extern "C" __global__ void __launch_bounds__(THREADS)
    weft_sort_count(const key *keys, long long count, sort_work *work)
{
    __shared__ word4 counts[PASSES][RADIX];
    for (int pass = 0; pass < PASSES && threadIdx.x < RADIX; pass++)
        counts[pass][threadIdx.x] = 0;
    __syncthreads();
    for (long long at = (long long)blockIdx.x * TILE + threadIdx.x; at < count;
         at += (long long)gridDim.x * TILE) {
        key mine[ITEMS];
#pragma unroll
        for (int k = 0; k < ITEMS; k++)
            mine[k] = k * THREADS < count - at ? keys[at + k * THREADS] : 0;
#pragma unroll
        for (int k = 0; k < ITEMS * PASSES; k++)
            if (k / PASSES * THREADS < count - at)
                atomicAdd(&counts[k % PASSES][digit_of(mine[k / PASSES], k % PASSES)], 1u);
    }
    __syncthreads();
    for (int pass = 0; pass < PASSES && threadIdx.x < RADIX; pass++)
        atomicAdd(&work->counts[pass][threadIdx.x], word8(counts[pass][threadIdx.x]));
}

// Returns the sum over the threads before this one. Two calls need a barrier between them.
template <class T> WEFT_INLINE T sum_before(T value)
{
    __shared__ T totals[WARPS];
    T sum = scan_lanes(value, [](T a, T b) { return a + b; });
    if (this_lane() == LANES - 1)
        totals[this_warp()] = sum;
    __syncthreads();
#pragma unroll
    for (int warp = 0; warp < RADIX / LANES; warp++)
        sum += warp < this_warp() ? totals[warp] : 0;
    return sum - value;
}

WEFT_INLINE lane_set lanes_with(word4 digit)
{
    lane_set same = ALL_LANES;
#pragma unroll
    for (int bit = 0; bit < DIGIT_BITS; bit++) {
        const bool is_set = digit & 1u << bit;
        const lane_set set = lanes_where(is_set);
        same &= is_set ? set : ~set;
    }
    return same;
}

// Gives the warp's keys the next slots of their digits, in the order of the lanes.
WEFT_INLINE word4 take_slot(word4 *next_slots, word4 digit)
{
    const lane_set same = lanes_with(digit);
    const int below = lane_count(same & ((lane_set(1) << this_lane()) - 1));
    word4 first = 0;
    if (below == 0)
        first = atomicAdd(&next_slots[digit], word4(lane_count(same)));
    return from_lane(first, first_lane(same)) + below;
}

// Returns the output position of the tile's first key with one digit. `state` is this tile's state
// for that digit.
WEFT_INLINE word8 look_back(const volatile word8 *state, int pass)
{
    word8 sum = 0, seen = 0;
    do {
        state -= RADIX;
        while ((seen = *state) >> COUNT_BITS < total_tag(pass))
            let_others_run();
        sum += seen % (1ull << COUNT_BITS);
    } while (seen >> COUNT_BITS != prefix_tag(pass));
    return sum;
}

// A value of one word is ordered in shared memory, as the keys are. A larger value stays where it
// is, and its index in the tile is ordered instead.
#if STAGES_VALUES
using payload = value_word;
#else
using payload = word4;
#endif

extern "C" __global__ void __launch_bounds__(THREADS, WEFT_RESIDENCY)
    weft_sort_pass(key *__restrict__ to, const key *__restrict__ from,
                   value_word *__restrict__ values_to, const value_word *__restrict__ values_from,
                   long long count, sort_work *work, int pass)
{
    __shared__ word4 slots[WARPS][RADIX]; // first counts, then the next slot of each digit
    __shared__ long long shifts[RADIX];   // from a slot to its place in the output
    __shared__ union {
        key keys[TILE];
        payload payloads[VALUE_WORDS ? TILE : 1];
    } ordered;

    for (int digit = this_lane(); digit < RADIX; digit += LANES)
        slots[this_warp()][digit] = 0;
    const long long tile = take_tile(&work->tickets[pass]), first = tile * TILE;
    const int length = count - first < TILE ? int(count - first) : TILE;
    const int start = this_warp() * LANES * ITEMS + this_lane();

    // The last tile is padded with the largest key, which takes its last slots. The padding makes
    // the tile's counts too large, but no later tile reads them.
    key keys[ITEMS];
#pragma unroll
    for (int k = 0; k < ITEMS; k++)
        keys[k] = start + k * LANES < length ? from[first + start + k * LANES] : LARGEST;
#pragma unroll
    for (int k = 0; k < ITEMS; k++)
        atomicAdd(&slots[this_warp()][digit_of(keys[k], pass)], 1u);
    __syncthreads();

    const bool has_digit = threadIdx.x < RADIX;
    volatile word8 *const state = (word8 *)(work + 1) + tile * RADIX + threadIdx.x;
    word4 total = 0;
    if (has_digit) {
#pragma unroll
        for (int warp = 0; warp < WARPS; warp++)
            total += slots[warp][threadIdx.x];
        if (tile > 0)
            *state = total_tag(pass) << COUNT_BITS | total;
    }
    const word4 first_slot = sum_before(total);
    if (has_digit) {
        word4 slot = first_slot;
#pragma unroll
        for (int warp = 0; warp < WARPS; warp++) {
            const word4 taken = slots[warp][threadIdx.x];
            slots[warp][threadIdx.x] = slot;
            slot += taken;
        }
    }
    __syncthreads();

    word4 taken[ITEMS]; // a digit and a slot
#pragma unroll
    for (int k = 0; k < ITEMS; k++) {
        const word4 digit = digit_of(keys[k], pass), slot = take_slot(slots[this_warp()], digit);
        ordered.keys[slot] = keys[k];
        taken[k] = digit << 16 | slot;
    }

#if STAGES_VALUES
    value_word values[ITEMS]; // loaded now, to overlap the look-back
#pragma unroll
    for (int k = 0; k < ITEMS; k++)
        values[k] = start + k * LANES < length ? values_from[first + start + k * LANES] : 0;
#endif

    word8 place = tile == 0 ? sum_before(has_digit ? work->counts[pass][threadIdx.x] : 0) : 0;
    if (has_digit) {
        place = tile == 0 ? place : look_back(state, pass);
        *state = prefix_tag(pass) << COUNT_BITS | (place + total);
        shifts[threadIdx.x] = place - first_slot;
    }
    __syncthreads();

    word4 digits[(ITEMS + 3) / 4] = {}; // of the slots that this thread writes out
#pragma unroll
    for (int k = 0; k < ITEMS; k++) {
        const int slot = threadIdx.x + k * THREADS;
        const word4 digit = digit_of(ordered.keys[slot], pass);
        digits[k / 4] |= digit << k % 4 * DIGIT_BITS;
        if (slot < length)
            to[shifts[digit] + slot] = ordered.keys[slot];
    }

#if STAGES_VALUES
    __syncthreads();
#pragma unroll
    for (int k = 0; k < ITEMS; k++)
        ordered.payloads[word2(taken[k])] = values[k];
    __syncthreads();
#pragma unroll
    for (int k = 0; k < ITEMS; k++) {
        const int slot = threadIdx.x + k * THREADS;
        if (slot < length)
            values_to[shifts[word1(digits[k / 4] >> k % 4 * DIGIT_BITS)] + slot] =
                ordered.payloads[slot];
    }
#elif VALUE_WORDS
    __syncthreads();
#pragma unroll
    for (int k = 0; k < ITEMS; k++)
        ordered.payloads[word2(taken[k])] = taken[k] >> 16 << 16 | (start + k * LANES);
    __syncthreads();
    for (long long at = threadIdx.x; at < length * VALUE_WORDS; at += THREADS) {
        const long long slot = at / VALUE_WORDS, word = at % VALUE_WORDS;
        const word4 origin = ordered.payloads[slot];
        values_to[(shifts[origin >> 16] + slot) * VALUE_WORDS + word] =
            values_from[(first + word2(origin)) * VALUE_WORDS + word];
    }
#endif
}
