# WEFT_CHECK_CXX17
# Sets the conditional HAVE_CXX17. Only tests need C++, so having no compiler for it is fine.
AC_DEFUN([WEFT_CHECK_CXX17], [
AC_REQUIRE([AC_PROG_CXX])
AC_CACHE_CHECK([whether $CXX compiles C++17], [weft_cv_cxx17], [
    AC_LANG_PUSH([C++])
    weft_saved_flags=$CXXFLAGS
    CXXFLAGS="-std=c++17 $CXXFLAGS"
    AC_LINK_IFELSE(
        [AC_LANG_PROGRAM([[#include <type_traits>]],
                         [[if constexpr (std::is_integral_v<float>) return 1;]])],
        [weft_cv_cxx17=yes], [weft_cv_cxx17=no])
    CXXFLAGS=$weft_saved_flags
    AC_LANG_POP([C++])])
AM_CONDITIONAL([HAVE_CXX17], [test "$weft_cv_cxx17" = yes])
])

# WEFT_TRY_FLAG(VARIABLE, FLAG)
# Appends FLAG to VARIABLE if the C compiler knows it.
AC_DEFUN([WEFT_TRY_FLAG], [
weft_saved_flags=$CFLAGS
CFLAGS="$CFLAGS -Werror $2"
AC_COMPILE_IFELSE([AC_LANG_SOURCE([[extern int declared;]])], [$1="$$1 $2"])
CFLAGS=$weft_saved_flags
])

# WEFT_CHECK_WARNINGS
# Substitutes WARNING_CFLAGS, the warnings for src/.
AC_DEFUN([WEFT_CHECK_WARNINGS], [
AC_ARG_ENABLE([werror],
    [AS_HELP_STRING([--enable-werror], [compile src/ with strict warnings, as errors])],
    [], [enable_werror=no])
WARNING_CFLAGS="-Wall -Wextra"
AS_IF([test "$enable_werror" = yes], [
    AC_MSG_CHECKING([which strict warnings $CC knows])
    for weft_flag in -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes \
        -Wold-style-definition -Wformat=2 -Wundef -Wwrite-strings -Wpointer-arith \
        -Wimplicit-fallthrough -Wredundant-decls -Wduplicated-cond -Wlogical-op \
        -Wmissing-variable-declarations; do
        WEFT_TRY_FLAG([WARNING_CFLAGS], [$weft_flag])
    done
    AC_MSG_RESULT([$WARNING_CFLAGS])
    WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
AC_SUBST([WARNING_CFLAGS])
])

# WEFT_CHECK_TUNING
# Substitutes TUNING_CFLAGS for src/. On x86 gcc clears and copies structs of a few hundred bytes
# with string instructions, which are slow to start, and every submission has several such structs.
AC_DEFUN([WEFT_CHECK_TUNING], [
TUNING_CFLAGS=
WEFT_TRY_FLAG([TUNING_CFLAGS], [-mstringop-strategy=libcall])
AC_SUBST([TUNING_CFLAGS])
])
