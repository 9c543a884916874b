// The definitions that precede a kernel's generated code on a GPU. host.h.in has the same names for
// the host.

#define __builtin_inff() __builtin_bit_cast(float, 0x7f800000U)
#define __builtin_inf() __builtin_bit_cast(double, 0x7ff0000000000000UL)
#define __builtin_nanf(payload) __builtin_bit_cast(float, 0x7fc00000U)
#define __builtin_nan(payload) __builtin_bit_cast(double, 0x7ff8000000000000UL)

#define WEFT_ASSERT(condition) static_assert(condition, "a struct is laid out otherwise on the host")
#define WEFT_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define WEFT_CLEAR(variable) memset((void *)&(variable), 0, sizeof(variable))
#define WEFT_FETCH(operation, element, value, expected)                                            \
    weft_atomic_(weft_##operation##_, element, value, expected)
#define WEFT_LOAD(element) (*(volatile number *)(element))
#define WEFT_SWAP weft_swap
#define WEFT_FAULT weft_fault
#define WEFT_INLINE static __forceinline__

namespace weft {

typedef int int32_t;
typedef long int64_t;
typedef unsigned char uint8_t;
typedef unsigned uint32_t;
typedef unsigned long uint64_t, uintptr_t;

WEFT_ATOMIC_OPERATIONS

template <class T> struct weft_plain {
    typedef T type;
};

template <class T> struct weft_plain<const T> : weft_plain<T> {};

template <bool wide> struct weft_bits {
    typedef unsigned type;
    typedef int signed_type;
};

template <> struct weft_bits<true> {
    typedef unsigned long long type;
    typedef long long signed_type;
};

#ifdef __HIP__

// ROCm 5 lacks these two functions for signed 64-bit integers.
template <class T> WEFT_INLINE T atomicMin(T *word, T value)
{
    return __hip_atomic_fetch_min(word, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

template <class T> WEFT_INLINE T atomicMax(T *word, T value)
{
    return __hip_atomic_fetch_max(word, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

WEFT_INLINE unsigned weft_shuffle_xor(unsigned word, int bit) { return __shfl_xor(word, bit, 32); }

#else

// Returns the word of the thread whose number is this thread's XOR `bit`. `bit` is below 32.
WEFT_INLINE unsigned weft_shuffle_xor(unsigned word, int bit)
{
    return __shfl_xor_sync(~0U, word, bit);
}

#endif

template <class T>
WEFT_INLINE T weft_atomic_(int operation, T *element, typename weft_plain<T>::type value,
                           typename weft_plain<T>::type expected)
{
    typedef typename weft_bits<sizeof(T) == 8>::type Bits;
    typedef typename weft_bits<sizeof(T) == 8>::signed_type Signed;
    Bits *const word = (Bits *)element;
    const Bits bits = __builtin_bit_cast(Bits, value);
    if (operation == weft_exchange_)
        return __builtin_bit_cast(T, atomicExch(word, bits));
    if (operation == weft_swap_if_)
        return __builtin_bit_cast(T, atomicCAS(word, __builtin_bit_cast(Bits, expected), bits));
    if constexpr (T(0.5) != 0) {
        if (operation == weft_add_)
            return atomicAdd(element, value);
        for (Bits seen = *(volatile Bits *)word;;) {
            const T old = __builtin_bit_cast(T, seen);
            const Bits before = seen;
            if (!(operation == weft_min_ ? value < old : value > old) ||
                (seen = atomicCAS(word, before, bits)) == before)
                return old;
        }
    } else if (operation == weft_min_) {
        return T(-1) < 0 ? (T)atomicMin((Signed *)word, (Signed)bits) : (T)atomicMin(word, bits);
    } else if (operation == weft_max_) {
        return T(-1) < 0 ? (T)atomicMax((Signed *)word, (Signed)bits) : (T)atomicMax(word, bits);
    } else {
        return (T)(operation == weft_add_   ? atomicAdd(word, bits)
                   : operation == weft_and_ ? atomicAnd(word, bits)
                   : operation == weft_or_  ? atomicOr(word, bits)
                                            : atomicXor(word, bits));
    }
}

// Compare-and-swap for a number of any size. One of less than four bytes is swapped as part of its
// word. On failure, *expected gets the value that was there.
template <class T> WEFT_INLINE bool weft_swap(T *element, T *expected, T value)
{
    typedef typename weft_bits<sizeof(T) == 8>::type Bits;
    const uintptr_t offset = (uintptr_t)element % sizeof(Bits);
    Bits *const word = (Bits *)((char *)element - offset);
    const Bits mask = ~(Bits)0 >> 8 * (sizeof(Bits) - sizeof(T)) << 8 * offset;
    const Bits others = sizeof(T) < sizeof(Bits) ? *(volatile Bits *)word & ~mask : 0;
    Bits before = 0, after = 0;
    memcpy(&before, expected, sizeof(T));
    memcpy(&after, &value, sizeof(T));
    before = others | before << 8 * offset;
    const Bits seen = atomicCAS(word, before, others | after << 8 * offset);
    const Bits own = seen >> 8 * offset;
    memcpy(expected, &own, sizeof(T));
    return seen == before;
}

// Where a launch reports a fault: a wf_kernel_fault in the host's memory.
struct weft_faults {
    volatile int64_t *record;
    int64_t member;
};

// The first thread of the launch to fault fills in the record. Every thread that faults then ends.
// The host's memory may have no atomics, so a lock in the device's memory picks that thread.
template <class... Numbers>
WEFT_INLINE void weft_fault(weft_faults faults, int64_t kind, int64_t subject, Numbers... numbers)
{
    static __device__ unsigned is_reporting;
    for (bool is_reported = false; !is_reported && !faults.record[0];) {
        if (atomicCAS(&is_reporting, 0U, 1U))
            continue;
        if (!faults.record[0]) {
            volatile int64_t *next = faults.record + 3;
            ((*next++ = numbers), ...);
            faults.record[2] = faults.member;
            faults.record[1] = subject;
            __threadfence_system();
            faults.record[0] = kind;
        }
        __threadfence_system();
        atomicExch(&is_reporting, 0U);
        is_reported = true;
    }
#ifdef __HIP__
    __builtin_amdgcn_endpgm();
#else
    asm volatile("exit;");
#endif
    __builtin_unreachable();
}

// a % b, for a that is above -b and below 3 * b. The proof has shown that 3 * b fits in an int.
WEFT_INLINE int weft_short_remainder(int a, int b)
{
    const int less = a < b ? a : a - b;
    return less < b ? less : less - b;
}

WEFT_INLINE bool weft_is_in_ring(int64_t index, int64_t lo, int64_t hi, int64_t extent)
{
    const int64_t ahead = (index - lo) % extent;
    return ahead + (ahead < 0 ? extent : 0) < hi - lo;
}

struct weft_interval {
    int64_t lo, hi;
};

template <int count> struct weft_boundaries {
    weft_interval of[count];
};

// Returns the quotient, and leaves the remainder in `number`. A 64-bit division is slow, so a
// 32-bit one is used where the operands allow it.
WEFT_INLINE int64_t weft_divide(int64_t &number, int64_t by)
{
    const int64_t quotient = (number | by) >> 32 ? number / by : (uint32_t)number / (uint32_t)by;
    number -= quotient * by;
    return quotient;
}

} // namespace weft
