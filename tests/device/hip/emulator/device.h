/* HIP's device language, as far as Weft's generated code uses it, for the host's C++ compiler. The
 * shuffles pick lanes as those of ROCm's headers do. Only one lane runs at a time, so plain
 * accesses are atomic. */
#ifndef TESTS_HIP_EMULATOR_DEVICE_H
#define TESTS_HIP_EMULATOR_DEVICE_H

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lanes.h"

/* The compiler runs without C++'s headers, which are slow, so these names are still C's macros. */
#undef fpclassify
#undef isfinite
#undef isgreater
#undef isgreaterequal
#undef isinf
#undef isless
#undef islessequal
#undef islessgreater
#undef isnan
#undef isnormal
#undef isunordered
#undef signbit

template <class T> bool isfinite(T x)
{
    return __builtin_isfinite(x);
}
template <class T> bool isinf(T x)
{
    return __builtin_isinf(x);
}
template <class T> bool isnan(T x)
{
    return __builtin_isnan(x);
}
template <class T> bool signbit(T x)
{
    return __builtin_signbit(x);
}

/* HIP overloads these for float, and Weft's complex numbers rely on that. */
#define EMULATED_OF_ONE(name)                                                                      \
    inline float name(float x)                                                                     \
    {                                                                                              \
        return name##f(x);                                                                         \
    }
#define EMULATED_OF_TWO(name)                                                                      \
    inline float name(float x, float y)                                                            \
    {                                                                                              \
        return name##f(x, y);                                                                      \
    }

/* clang-format off */
EMULATED_OF_ONE(fabs) EMULATED_OF_ONE(sqrt) EMULATED_OF_ONE(exp) EMULATED_OF_ONE(log)
EMULATED_OF_ONE(log1p) EMULATED_OF_ONE(sin) EMULATED_OF_ONE(cos) EMULATED_OF_ONE(sinh)
EMULATED_OF_ONE(cosh) EMULATED_OF_ONE(asinh) EMULATED_OF_TWO(atan2) EMULATED_OF_TWO(hypot)
EMULATED_OF_TWO(copysign) EMULATED_OF_TWO(fmin) EMULATED_OF_TWO(fmax)
/* clang-format on */

#define __HIP__ 1
#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))

/* This puts all shared memory in one range, which the emulator swaps from block to block. */
#define __shared__ thread_local

                namespace weft
{
    alignas(256) thread_local char weft_scratch_memory[48 * 1024];
}

/* For a declaration inside a function, gcc calls the initialiser of the scratch array, although the
 * array has none. */
extern "C" void _ZTHN4weft19weft_scratch_memoryE()
{
}

static const emulated_index &threadIdx = emulated_here.thread;
static const emulated_index &blockIdx = emulated_here.block;
static const emulated_index &blockDim = emulated_here.block_size;
static const emulated_index &gridDim = emulated_here.grid_size;

#define __syncthreads() emulated_barrier()
#define __ballot(holds) (emulated_exchange(holds)->nonzero)
#define __builtin_amdgcn_wave_barrier() emulated_exchange(0)
#define __builtin_amdgcn_fence(order, scope) __atomic_signal_fence(order)
#define __builtin_amdgcn_s_sleep(time) emulated_pause()
#define __builtin_amdgcn_endpgm() emulated_exit()
#define __threadfence_system() __atomic_thread_fence(__ATOMIC_SEQ_CST)

struct alignas(16) uint4 {
    unsigned x, y, z, w;
};

template <class T> T emulated_read_lane(T value, int lane)
{
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof value);
    memcpy(&value, &emulated_exchange(bits)->of[lane % EMULATED_LANES], sizeof value);
    return value;
}

template <class T> T __shfl(T value, int lane, int width)
{
    return emulated_read_lane(value, lane + (emulated_here.lane & -width));
}

template <class T> T __shfl_up(T value, int distance, int width)
{
    const int self = emulated_here.lane;
    return emulated_read_lane(value, self - distance < (self & -width) ? self : self - distance);
}

template <class T> T __shfl_xor(T value, int bits, int width)
{
    const int self = emulated_here.lane;
    return emulated_read_lane(value, (self ^ bits) >= (self & -width) + width ? self : self ^ bits);
}

#define EMULATED_ATOMIC(name, result)                                                              \
    template <class T> T name(T *element, T value, T other = T())                                  \
    {                                                                                              \
        const T old = *element;                                                                    \
        *element = (result);                                                                       \
        return old;                                                                                \
    }

EMULATED_ATOMIC(atomicAdd, old + value)
EMULATED_ATOMIC(atomicAnd, (old & value))
EMULATED_ATOMIC(atomicOr, old | value)
EMULATED_ATOMIC(atomicXor, old ^ value)
EMULATED_ATOMIC(atomicExch, value)
EMULATED_ATOMIC(atomicCAS, old == value ? other : old)
EMULATED_ATOMIC(emulated_min, value < old ? value : old)
EMULATED_ATOMIC(emulated_max, value > old ? value : old)
#define __hip_atomic_fetch_min(element, value, order, scope) emulated_min(element, value)
#define __hip_atomic_fetch_max(element, value, order, scope) emulated_max(element, value)

template <auto entry, class... Given>
void emulated_call(void (*)(), void *const *, const Given &...given)
{
    entry(given...);
}

template <auto entry, class Next, class... Rest, class... Given>
void emulated_call(void (*)(Next, Rest...), void *const *parameters, const Given &...given)
{
    alignas(Next) char next[sizeof(Next)];
    memcpy(next, *parameters, sizeof next);
    emulated_call<entry>(static_cast<void (*)(Rest...)>(nullptr), parameters + 1, given...,
                         *reinterpret_cast<const Next *>(next));
}

template <auto entry, class... Parameters>
constexpr emulated_kernel emulated_describe(void (*)(Parameters...), bool waits)
{
    return {[](void *const *parameters) { emulated_call<entry>(entry, parameters); },
            EMULATED_LANES,
            waits,
            sizeof...(Parameters),
            {sizeof(Parameters)...},
            []() -> void * { return weft::weft_scratch_memory; }};
}

#define EMULATED_ENTRY(name, waits)                                                                \
    extern "C" const emulated_kernel emulated_##name = emulated_describe<name>(name, waits);

#endif
