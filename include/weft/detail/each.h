/* Loops for the preprocessor. Not for direct use. */
#ifndef WEFT_DETAIL_EACH_H
#define WEFT_DETAIL_EACH_H

#define WEFT_JOIN_(a, b) WEFT_JOIN_NOW_(a, b)
#define WEFT_JOIN_NOW_(a, b) a##b
#define WEFT_UNPACK_(...) __VA_ARGS__
#define WEFT_QUOTE_(...) WEFT_QUOTE_NOW_(__VA_ARGS__)
#define WEFT_QUOTE_NOW_(...) #__VA_ARGS__

/* clang-format off */
#define WEFT_COUNT_(...)                                                                           \
    WEFT_PICK_(__VA_ARGS__, 32, 31, 30, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19, 18, 17, 16,    \
               15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, ~)
#define WEFT_PICK_(a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16, a17,     \
                   a18, a19, a20, a21, a22, a23, a24, a25, a26, a27, a28, a29, a30, a31, a32, n,   \
                   ...) n

/* Expands m(x, n) for each item x of 1 to 6, where n is the number of items after x. The items are
 * a kernel's indices, or one array's subscripts. */
#define WEFT_DIMS_(m, ...) WEFT_JOIN_(WEFT_DIMS_, WEFT_COUNT_(__VA_ARGS__))(m, __VA_ARGS__)
#define WEFT_DIMS_1(m, x) m(x, 0)
#define WEFT_DIMS_2(m, x, ...) m(x, 1) WEFT_DIMS_1(m, __VA_ARGS__)
#define WEFT_DIMS_3(m, x, ...) m(x, 2) WEFT_DIMS_2(m, __VA_ARGS__)
#define WEFT_DIMS_4(m, x, ...) m(x, 3) WEFT_DIMS_3(m, __VA_ARGS__)
#define WEFT_DIMS_5(m, x, ...) m(x, 4) WEFT_DIMS_4(m, __VA_ARGS__)
#define WEFT_DIMS_6(m, x, ...) m(x, 5) WEFT_DIMS_5(m, __VA_ARGS__)

/* For each parameter (FORM, role, T, name, subscripts...) of kernel k, expands
 * <part>FORM(k, role, T, name, subscripts...). */
#define WEFT_EACH_(part, k, list) WEFT_EACH_OF_(part, k, WEFT_UNPACK_ list)
#define WEFT_EACH_OF_(m, k, ...) WEFT_JOIN_(WEFT_EACH_, WEFT_COUNT_(__VA_ARGS__))(m, k, __VA_ARGS__)
#define WEFT_APPLY_(m, k, ...) WEFT_APPLY_NOW_(m, k, __VA_ARGS__)
#define WEFT_APPLY_NOW_(m, k, form, ...) m##form(k, __VA_ARGS__)
#define WEFT_EACH_1(m, k, x) WEFT_APPLY_(m, k, WEFT_UNPACK_ x)
#define WEFT_EACH_2(m, k, x, ...) WEFT_EACH_1(m, k, x) WEFT_EACH_1(m, k, __VA_ARGS__)
#define WEFT_EACH_3(m, k, x, ...) WEFT_EACH_1(m, k, x) WEFT_EACH_2(m, k, __VA_ARGS__)
#define WEFT_EACH_4(m, k, x, ...) WEFT_EACH_1(m, k, x) WEFT_EACH_3(m, k, __VA_ARGS__)
#define WEFT_EACH_5(m, k, x, ...) WEFT_EACH_1(m, k, x) WEFT_EACH_4(m, k, __VA_ARGS__)
#define WEFT_EACH_6(m, k, x, ...) WEFT_EACH_1(m, k, x) WEFT_EACH_5(m, k, __VA_ARGS__)
#define WEFT_EACH_7(m, k, x, ...) WEFT_EACH_1(m, k, x) WEFT_EACH_6(m, k, __VA_ARGS__)
#define WEFT_EACH_8(m, k, x, ...) WEFT_EACH_1(m, k, x) WEFT_EACH_7(m, k, __VA_ARGS__)
#define WEFT_EACH_9(m, k, x, ...) WEFT_EACH_1(m, k, x) WEFT_EACH_8(m, k, __VA_ARGS__)
#define WEFT_EACH_10(m, k, x, ...) WEFT_EACH_1(m, k, x) WEFT_EACH_9(m, k, __VA_ARGS__)
#define WEFT_EACH_11(m, k, x, ...) WEFT_EACH_1(m, k, x) WEFT_EACH_10(m, k, __VA_ARGS__)
#define WEFT_EACH_12(m, k, x, ...) WEFT_EACH_1(m, k, x) WEFT_EACH_11(m, k, __VA_ARGS__)
#define WEFT_EACH_13(m, k, x, ...) WEFT_EACH_1(m, k, x) WEFT_EACH_12(m, k, __VA_ARGS__)
#define WEFT_EACH_14(m, k, x, ...) WEFT_EACH_1(m, k, x) WEFT_EACH_13(m, k, __VA_ARGS__)
#define WEFT_EACH_15(m, k, x, ...) WEFT_EACH_1(m, k, x) WEFT_EACH_14(m, k, __VA_ARGS__)
#define WEFT_EACH_16(m, k, x, ...) WEFT_EACH_1(m, k, x) WEFT_EACH_15(m, k, __VA_ARGS__)
#define WEFT_EACH_17(m, k, x, ...) WEFT_EACH_1(m, k, x) WEFT_EACH_16(m, k, __VA_ARGS__)
#define WEFT_EACH_18(m, k, x, ...) WEFT_EACH_1(m, k, x) WEFT_EACH_17(m, k, __VA_ARGS__)
#define WEFT_EACH_19(m, k, x, ...) WEFT_EACH_1(m, k, x) WEFT_EACH_18(m, k, __VA_ARGS__)
#define WEFT_EACH_20(m, k, x, ...) WEFT_EACH_1(m, k, x) WEFT_EACH_19(m, k, __VA_ARGS__)
#define WEFT_EACH_21(m, k, x, ...) WEFT_EACH_1(m, k, x) WEFT_EACH_20(m, k, __VA_ARGS__)
#define WEFT_EACH_22(m, k, x, ...) WEFT_EACH_1(m, k, x) WEFT_EACH_21(m, k, __VA_ARGS__)
#define WEFT_EACH_23(m, k, x, ...) WEFT_EACH_1(m, k, x) WEFT_EACH_22(m, k, __VA_ARGS__)
#define WEFT_EACH_24(m, k, x, ...) WEFT_EACH_1(m, k, x) WEFT_EACH_23(m, k, __VA_ARGS__)
#define WEFT_EACH_25(m, k, x, ...) WEFT_EACH_1(m, k, x) WEFT_EACH_24(m, k, __VA_ARGS__)
#define WEFT_EACH_26(m, k, x, ...) WEFT_EACH_1(m, k, x) WEFT_EACH_25(m, k, __VA_ARGS__)
#define WEFT_EACH_27(m, k, x, ...) WEFT_EACH_1(m, k, x) WEFT_EACH_26(m, k, __VA_ARGS__)
#define WEFT_EACH_28(m, k, x, ...) WEFT_EACH_1(m, k, x) WEFT_EACH_27(m, k, __VA_ARGS__)
#define WEFT_EACH_29(m, k, x, ...) WEFT_EACH_1(m, k, x) WEFT_EACH_28(m, k, __VA_ARGS__)
#define WEFT_EACH_30(m, k, x, ...) WEFT_EACH_1(m, k, x) WEFT_EACH_29(m, k, __VA_ARGS__)
#define WEFT_EACH_31(m, k, x, ...) WEFT_EACH_1(m, k, x) WEFT_EACH_30(m, k, __VA_ARGS__)
#define WEFT_EACH_32(m, k, x, ...) WEFT_EACH_1(m, k, x) WEFT_EACH_31(m, k, __VA_ARGS__)
/* clang-format on */

#endif
