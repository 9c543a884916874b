/* Statuses, boxes and element types. */
#ifndef WEFT_TYPES_H
#define WEFT_TYPES_H

#include <stddef.h>
#include <stdint.h>
#include <weft/half.h>

#ifdef __cplusplus
#include <type_traits>
#define WEFT_API extern "C" __attribute__((visibility("default")))
#define WEFT_OPTIONAL_ = {} /* lets an initialiser leave the member out without a warning */
#else
#define WEFT_API __attribute__((visibility("default")))
#define WEFT_OPTIONAL_
#endif

/* X(name, value) for each weft_status. */
#define WEFT_STATUSES(X)                                                                           \
    X(WEFT_OK, 0)                                                                                  \
    X(WEFT_ERR_INVALID, 1)    /* a bad argument, handle or declaration */                          \
    X(WEFT_ERR_NO_MEMORY, 2)  /* on the host or on a device */                                     \
    X(WEFT_ERR_NO_DEVICE, 3)  /* the named device is not there */                                  \
    X(WEFT_ERR_TASK, 4)       /* a task's body returned non-zero, or a kernel's assert failed */   \
    X(WEFT_ERR_DEADLOCK, 5)   /* the call would never return */                                    \
    X(WEFT_ERR_ACCESS, 6)     /* a kernel leaves its declaration, or its iterations conflict */    \
    X(WEFT_ERR_COMPILE, 7)    /* a kernel's text is refused, or does not compile */                \
    X(WEFT_ERR_DEVICE, 8)     /* a copy or a launch failed, or the device has faulted */           \
    X(WEFT_ERR_SYSTEM, 9)     /* a file, a thread or a call of MPI failed */                       \
    X(WEFT_ERR_CANCELLED, 10) /* by weft_queue_cancel, before it had started */                    \
    X(WEFT_ERR_TIMEOUT, 11)   /* a timed wait ended first; the work goes on */

#define WEFT_STATUS_VALUE_(name, value) name = (value),
typedef enum weft_status { WEFT_STATUSES(WEFT_STATUS_VALUE_) } weft_status;

/* Returns the name of the status, such as "WEFT_ERR_TASK". The result is never NULL. */
WEFT_API const char *weft_status_name(weft_status status);

/* Returns the message of the calling thread's last failure, or "" if it has had none. A call that
 * succeeds does not change the message. The text is valid until the thread's next failure. */
WEFT_API const char *weft_error(void);

typedef struct weft_context weft_context;
typedef struct weft_queue weft_queue;
typedef struct weft_graph weft_graph;

/* The completion of one submission. An event needs no release, and a zeroed event counts as
 * complete. */
typedef struct weft_event {
    weft_status status; /* not WEFT_OK when the submission was refused */
    uint32_t context_;
    uint64_t id_;
} weft_event;

enum { WEFT_MAX_RANK = 6 };

/* A box of indices: [dim[0].lo, dim[0].hi) x [dim[1].lo, dim[1].hi) x ... */
typedef struct weft_box {
    int32_t rank;
    struct weft_interval {
        int64_t lo, hi;
    } dim[WEFT_MAX_RANK];
} weft_box;

/* A wrong count of numbers gives the box a rank that every call refuses. */
static inline weft_box weft_box_of_(const int64_t *numbers, size_t count, size_t per_dim)
{
    weft_box box = {0, {{0, 0}}};
    box.rank = count % per_dim ? -1 : (int32_t)(count / per_dim);
    for (size_t d = 0; d < count / per_dim && d < (size_t)WEFT_MAX_RANK; d++) {
        box.dim[d].lo = per_dim == 2 ? numbers[2 * d] : 0;
        box.dim[d].hi = numbers[per_dim * d + per_dim - 1];
    }
    return box;
}

enum {
    WEFT_KIND_OTHER_,
    WEFT_KIND_SIGNED_,
    WEFT_KIND_UNSIGNED_,
    WEFT_KIND_FLOAT_,
    WEFT_KIND_COMPLEX_,
    WEFT_KIND_HALF_,
    WEFT_KIND_BFLOAT_,
};

/* An element type. Two numeric types match if they have the same kind and size. Other types match
 * if they have the same size and alignment, and a struct also matches such a complex or 16-bit
 * number. */
typedef struct weft_type {
    const char *name;
    uint64_t size;
    uint32_t alignment;
    uint32_t kind_;
} weft_type;

#define WEFT_TYPE_FIELDS_(T) #T, sizeof(T), __alignof__(T), WEFT_KIND_OF_(T)

/* weft_shape(n0, n1, ...) is the box [0, n0) x [0, n1) x ...
 * weft_span(lo0, hi0, lo1, hi1, ...) is the box [lo0, hi0) x [lo1, hi1) x ...
 * WEFT_TYPE(T) describes any type T. */
#ifdef __cplusplus

template <class... N> static inline weft_box weft_shape(N... extents)
{
    const int64_t numbers[] = {static_cast<int64_t>(extents)...};
    return weft_box_of_(numbers, sizeof...(N), 1);
}

template <class... N> static inline weft_box weft_span(N... bounds)
{
    const int64_t numbers[] = {static_cast<int64_t>(bounds)...};
    return weft_box_of_(numbers, sizeof...(N), 2);
}

/* This recognises std::complex by its members, since <complex> is slow to compile. */
template <class T, class = void> struct weft_part_of_ {
    using type = void;
};
template <class T> struct weft_part_of_<T, std::void_t<decltype(std::declval<T>().imag())>> {
    using type = decltype(std::declval<T>().imag());
};
__extension__ template <> struct weft_part_of_<float _Complex> {
    using type = float;
};
__extension__ template <> struct weft_part_of_<double _Complex> {
    using type = double;
};

template <class T, class Part> constexpr bool weft_is_complex_of_()
{
    return std::is_same<typename weft_part_of_<std::remove_cv_t<T>>::type, Part>::value &&
           sizeof(T) == 2 * sizeof(Part);
}

template <class T> constexpr uint32_t weft_kind_of_()
{
    static_assert(std::is_trivially_copyable<T>::value, "Weft copies elements and values as bytes");
    if constexpr (std::is_enum<T>::value)
        return weft_kind_of_<typename std::underlying_type<T>::type>();
    else if constexpr (std::is_floating_point<T>::value)
        return sizeof(T) <= sizeof(double) ? WEFT_KIND_FLOAT_ : WEFT_KIND_OTHER_;
    else if constexpr (std::is_integral<T>::value)
        return std::is_signed<T>::value ? WEFT_KIND_SIGNED_ : WEFT_KIND_UNSIGNED_;
    else if constexpr (weft_is_complex_of_<T, float>() || weft_is_complex_of_<T, double>())
        return WEFT_KIND_COMPLEX_;
    else
        return std::is_same<const T, const weft_half>::value       ? WEFT_KIND_HALF_
               : std::is_same<const T, const weft_bfloat16>::value ? WEFT_KIND_BFLOAT_
                                                                   : WEFT_KIND_OTHER_;
}

#define WEFT_KIND_OF_(T) weft_kind_of_<T>()
#define WEFT_TYPE(T) (weft_type{WEFT_TYPE_FIELDS_(T)})

#else

#define WEFT_BOX_(per_dim, ...)                                                                    \
    weft_box_of_((const int64_t[]){__VA_ARGS__},                                                   \
                 sizeof((const int64_t[]){__VA_ARGS__}) / sizeof(int64_t), per_dim)
#define weft_shape(...) WEFT_BOX_(1, __VA_ARGS__)
#define weft_span(...) WEFT_BOX_(2, __VA_ARGS__)

/* clang-format off */
#define WEFT_KIND_OF_(T)                                                                           \
    _Generic(*(__typeof__(T) *)0,                                                                  \
        float: WEFT_KIND_FLOAT_, double: WEFT_KIND_FLOAT_,                                         \
        char: (char)-1 < 1 ? WEFT_KIND_SIGNED_ : WEFT_KIND_UNSIGNED_,                              \
        signed char: WEFT_KIND_SIGNED_, short: WEFT_KIND_SIGNED_, int: WEFT_KIND_SIGNED_,          \
        long: WEFT_KIND_SIGNED_, long long: WEFT_KIND_SIGNED_,                                     \
        _Bool: WEFT_KIND_UNSIGNED_, unsigned char: WEFT_KIND_UNSIGNED_,                            \
        unsigned short: WEFT_KIND_UNSIGNED_, unsigned: WEFT_KIND_UNSIGNED_,                        \
        unsigned long: WEFT_KIND_UNSIGNED_, unsigned long long: WEFT_KIND_UNSIGNED_,               \
        float _Complex: WEFT_KIND_COMPLEX_, double _Complex: WEFT_KIND_COMPLEX_,                   \
        weft_half: WEFT_KIND_HALF_, weft_bfloat16: WEFT_KIND_BFLOAT_,                              \
        default: WEFT_KIND_OTHER_)
/* clang-format on */
#define WEFT_TYPE(T) ((weft_type){WEFT_TYPE_FIELDS_(T)})

#endif

#endif
