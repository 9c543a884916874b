/* Checks the syntax of a WEFT_KERNEL before it is expanded. A mistake then gives one message that
 * says how to correct it, and not pages of errors from inside the macros. Not for direct use.
 *
 * Each test expands to nothing if it passes, and otherwise to its message in parentheses followed
 * by a comma. Only the first message is reported. */
#ifndef WEFT_DETAIL_FORM_H
#define WEFT_DETAIL_FORM_H

#include <weft/detail/define.h>

/* clang-format off */

#define WEFT_FIRST_(...) WEFT_FIRST_NOW_(__VA_ARGS__, ~)
#define WEFT_FIRST_NOW_(first, ...) first
#define WEFT_SECOND_(...) WEFT_SECOND_NOW_(__VA_ARGS__, ~)
#define WEFT_SECOND_NOW_(first, second, ...) second

/* WEFT_BIT_(x) gives 1 if x expands to WEFT_TRUE_, and otherwise 0. WEFT_WHEN_(bit)(a, b) gives a
 * for 1, and b for 0. */
#define WEFT_TRUE_ ~, 1,
#define WEFT_BIT_(...) WEFT_SECOND_(__VA_ARGS__, 0)
#define WEFT_WHEN_(bit) WEFT_JOIN_(WEFT_WHEN_, bit)
#define WEFT_WHEN_0(yes, no) no
#define WEFT_WHEN_1(yes, no) yes
#define WEFT_FAULT_IF_(bit, text) WEFT_JOIN_(WEFT_FAULT_IF_, bit)(text)
#define WEFT_FAULT_IF_0(text)
#define WEFT_FAULT_IF_1(text) (text),

#define WEFT_PARENTHESES_(...) WEFT_TRUE_
#define WEFT_IS_LIST_(x) WEFT_BIT_(WEFT_PARENTHESES_ x)
#define WEFT_IS_NO_LIST_(x) WEFT_WHEN_(WEFT_IS_LIST_(x))(0, 1)
#define WEFT_IS_EMPTY_(x) WEFT_WHEN_(WEFT_IS_LIST_(x))(0, WEFT_IS_LIST_(x ()))

#define WEFT_HAS_SEVEN_(...) WEFT_HAS_SEVEN_NOW_(__VA_ARGS__, , , , , , , )
#define WEFT_HAS_SEVEN_NOW_(a, b, c, d, e, f, seventh, ...) WEFT_WHEN_(WEFT_IS_EMPTY_(seventh))(0, 1)

/* WEFT_IS_EMPTY_ cannot test the body: it would call a macro whose name comes just before the
 * body's first comma. */
#define WEFT_IS_NO_BODY_(...)                                                                      \
    WEFT_WHEN_(WEFT_IS_LIST_(WEFT_FIRST_(__VA_ARGS__)))(0, WEFT_IS_LIST_(WEFT_FIRST_(__VA_ARGS__ ())))

/* Gives 1 for an index that is missing, has a type, or is a parameter. */
#define WEFT_IS_NO_INDEX_(x) WEFT_WHEN_(WEFT_IS_LIST_(x))(WEFT_IS_LIST_, WEFT_IS_NO_INDEX_NOW_)(x)
#define WEFT_IS_NO_INDEX_NOW_(x) WEFT_BIT_(WEFT_NO_INDEX_##x)
#define WEFT_NO_INDEX_ WEFT_TRUE_
#define WEFT_NO_INDEX_const WEFT_TRUE_
#define WEFT_NO_INDEX_int WEFT_TRUE_
#define WEFT_NO_INDEX_int32_t WEFT_TRUE_
#define WEFT_NO_INDEX_int64_t WEFT_TRUE_
#define WEFT_NO_INDEX_long WEFT_TRUE_
#define WEFT_NO_INDEX_size_t WEFT_TRUE_
#define WEFT_NO_INDEX_uint32_t WEFT_TRUE_
#define WEFT_NO_INDEX_uint64_t WEFT_TRUE_
#define WEFT_NO_INDEX_unsigned WEFT_TRUE_

#define WEFT_ON_INDICES_ "give 1 to 6 indices in parentheses and without types, as in (i, j)"
#define WEFT_ON_PARAMETERS_                                                                        \
    "give 1 to 32 parameters in one pair of parentheses, each a WEFT_VALUE, WEFT_IN, WEFT_OUT, "   \
    "WEFT_INOUT or a reduction such as WEFT_SUM"
#define WEFT_ON_BODY_ "the body goes inside the parentheses, after the parameters and a comma"

/* With more than 32 items, WEFT_COUNT_ gives the 33rd. */
#define WEFT_FAULT_IN_LISTS_(indices, parameters, ...)                                             \
    WEFT_FAULT_IF_(WEFT_IS_NO_LIST_(indices), WEFT_ON_INDICES_)                                    \
    WEFT_FAULT_IF_(WEFT_IS_NO_INDEX_(WEFT_FIRST_(WEFT_UNPACK_ indices)), WEFT_ON_INDICES_)         \
    WEFT_FAULT_IF_(WEFT_HAS_SEVEN_(WEFT_UNPACK_ indices), WEFT_ON_INDICES_)                        \
    WEFT_FAULT_IF_(WEFT_IS_NO_LIST_(parameters), WEFT_ON_PARAMETERS_)                              \
    WEFT_FAULT_IF_(WEFT_IS_LIST_(WEFT_COUNT_ parameters), WEFT_ON_PARAMETERS_)                     \
    WEFT_FAULT_IF_(WEFT_IS_NO_BODY_(__VA_ARGS__), WEFT_ON_BODY_)

/* There is one test for each form of parameter. An item that is not a parameter has no parentheses
 * to remove, so WEFT_EACH_ sees its form as WEFT_UNPACK_. */
#define WEFT_FAULT_IN_WEFT_UNPACK_ (WEFT_ON_PARAMETERS_),
#define WEFT_FAULT_IN_VALUE_(...)
#define WEFT_FAULT_IN_REDUCED_(...)
#define WEFT_FAULT_IN_COMBINED_(...)
#define WEFT_FAULT_IN_OUTPUT_ WEFT_FAULT_IN_INPUT_
#define WEFT_FAULT_IN_INPUT_(sort, role, T, x, ...)                                                \
    WEFT_FAULT_IF_(WEFT_IS_EMPTY_(WEFT_FIRST_(__VA_ARGS__)),                                       \
                   "the array " #x " needs a subscript for each dimension, after its type and "    \
                   "name, as in WEFT_IN(double, x, i, j): the element that one iteration "         \
                   "touches, or WEFT_ALL")                                                         \
    WEFT_FAULT_IF_(WEFT_HAS_SEVEN_(__VA_ARGS__), "the array " #x " has more than 6 subscripts")
#define WEFT_FAULT_IN_SCRATCH_(sort, role, T, x, ...)                                              \
    WEFT_FAULT_IF_(WEFT_HAS_NO_TEAM_##sort, "the scratch array " #x " needs a WEFT_TEAM_KERNEL")   \
    WEFT_FAULT_IF_(WEFT_IS_EMPTY_(WEFT_FIRST_(__VA_ARGS__)),                                       \
                   "the scratch array " #x " needs its extents, after its name")
#define WEFT_HAS_NO_TEAM_RANGE_ 1
#define WEFT_HAS_NO_TEAM_TEAM_ 0

/* A refused kernel's function is still declared, so that its calls add no further errors. */
#ifdef __cplusplus
#define WEFT_STATIC_ASSERT_ static_assert
#else
#define WEFT_STATIC_ASSERT_ _Static_assert
#endif
#define WEFT_REFUSE_KERNEL_(k, fault)                                                              \
    WEFT_STATIC_ASSERT_(0, "kernel " #k ": " WEFT_UNPACK_ fault);                                  \
    weft_event k(weft_queue *, ...);

/* gcc moves a #pragma in a macro's arguments in front of the expansion. This declaration then takes
 * the error, and the compiler shows its line. */
#define WEFT_NO_PRAGMA_ WEFT_STATIC_ASSERT_(1, "write _Pragma(...) in a body, and not #pragma");

/* The check has two rounds, since the parameters can be examined only once they are known to be a
 * list. */
#define WEFT_CHECK_KERNEL_(k, sort, scope, indices, parameters, ...)                               \
    WEFT_AFTER_LISTS_(WEFT_FIRST_(WEFT_FAULT_IN_LISTS_(indices, parameters, __VA_ARGS__) ~),       \
                      k, sort, scope, indices, parameters, __VA_ARGS__)
#define WEFT_AFTER_LISTS_(fault, ...)                                                              \
    WEFT_WHEN_(WEFT_IS_LIST_(fault))(WEFT_IS_FAULTY_, WEFT_CHECK_PARAMETERS_)(fault, __VA_ARGS__)
#define WEFT_CHECK_PARAMETERS_(none, k, sort, scope, indices, parameters, ...)                     \
    WEFT_AFTER_PARAMETERS_(WEFT_FIRST_(WEFT_EACH_(WEFT_FAULT_IN_, sort, parameters) ~),            \
                           k, sort, scope, indices, parameters, __VA_ARGS__)
#define WEFT_AFTER_PARAMETERS_(fault, ...)                                                         \
    WEFT_WHEN_(WEFT_IS_LIST_(fault))(WEFT_IS_FAULTY_, WEFT_IS_VALID_)(fault, __VA_ARGS__)
#define WEFT_IS_FAULTY_(fault, k, ...) WEFT_REFUSE_KERNEL_(k, fault)
#define WEFT_IS_VALID_(none, ...) WEFT_DEFINE_KERNEL_(__VA_ARGS__)

/* clang-format on */

#endif
