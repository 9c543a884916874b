# WEFT_CHECK_REQUIRED
# Stops unless hwloc, zlib, OpenMP and dlopen are there. Substitutes HWLOC_CFLAGS, HWLOC_LIBS,
# ZLIB_CFLAGS, ZLIB_LIBS, OPENMP_CFLAGS and DL_LIBS.
AC_DEFUN([WEFT_CHECK_REQUIRED], [
m4_ifndef([PKG_CHECK_MODULES],
    [m4_fatal([pkg.m4 is missing: install pkg-config, then run autoreconf again])])
PKG_CHECK_MODULES([HWLOC], [hwloc >= 2.1], [],
    [AC_MSG_ERROR([hwloc 2.1 or later is required, and pkg-config to find it
(Debian and Ubuntu: libhwloc-dev and pkg-config)])])

dnl HWLOC_CFLAGS and HWLOC_LIBS may be given by hand, and then pkg-config checks no version.
weft_saved_libs=$LIBS
LIBS="$HWLOC_LIBS $LIBS"
AC_CHECK_FUNC([hwloc_topology_set_components], [],
    [AC_MSG_ERROR([hwloc 2.1 or later is required, but hwloc_topology_set_components does not link
with '$HWLOC_LIBS'])])
LIBS=$weft_saved_libs

PKG_CHECK_MODULES([ZLIB], [zlib >= 1.2.7], [],
    [AC_MSG_ERROR([zlib is required (Debian and Ubuntu: zlib1g-dev; RHEL: zlib-devel)])])

AC_OPENMP
AS_CASE([$ac_cv_prog_c_openmp], [unsupported | ""],
    [AC_MSG_ERROR([OpenMP is required, but it is disabled or $CC cannot link a program that uses it
(clang on Debian and Ubuntu needs libomp-dev)])])

weft_saved_libs=$LIBS
LIBS=
AC_SEARCH_LIBS([dlopen], [dl], [], [AC_MSG_ERROR([dlopen is required])])
AC_SUBST([DL_LIBS], [$LIBS])
LIBS=$weft_saved_libs
])

# WEFT_CHECK_PNG
# Sets the conditional HAVE_PNG, and substitutes PNG_CFLAGS and PNG_LIBS.
AC_DEFUN([WEFT_CHECK_PNG], [
AC_ARG_WITH([png],
    [AS_HELP_STRING([--without-png], [leave out the examples that need libpng])],
    [], [with_png=check])
weft_have_png=no
AS_IF([test "$with_png" != no],
    [PKG_CHECK_MODULES([PNG], [libpng >= 1.6], [weft_have_png=yes], [weft_have_png=no])])
AS_IF([test "$with_png" = yes && test "$weft_have_png" = no],
    [AC_MSG_ERROR([--with-png needs libpng 1.6 or later (Debian and Ubuntu: libpng-dev)])])
AM_CONDITIONAL([HAVE_PNG], [test "$weft_have_png" = yes])
])

# WEFT_CHECK_BLAS
# Finds the libraries of examples/cholesky. Call it after WEFT_CHECK_CUDA. Sets the conditionals
# HAVE_BLAS and HAVE_CUSOLVER, and substitutes BLAS_CFLAGS, BLAS_LIBS, CUSOLVER_CPPFLAGS and
# CUSOLVER_LIBS.
AC_DEFUN([WEFT_CHECK_BLAS], [
AC_ARG_WITH([blas],
    [AS_HELP_STRING([--without-blas],
        [leave out the example cholesky, which needs OpenBLAS and LAPACKE])],
    [], [with_blas=check])
weft_have_blas=no
AS_IF([test "$with_blas" != no],
    [PKG_CHECK_MODULES([BLAS], [openblas lapacke], [weft_have_blas=yes], [weft_have_blas=no])])
AS_IF([test "$with_blas" = yes && test "$weft_have_blas" = no],
    [AC_MSG_ERROR([--with-blas needs OpenBLAS and LAPACKE
(Debian and Ubuntu: libopenblas-openmp-dev and liblapacke-dev)])])
weft_have_cusolver=no
AS_IF([test "$weft_have_blas" = yes && test -n "$weft_cuda_root"], [
    weft_have_cusolver=yes
    for weft_file in "$weft_cuda_include/cusolverDn.h" "$weft_cuda_include/cublas_v2.h" \
        "$CUDA_LIBDIR/libcusolver.so" "$CUDA_LIBDIR/libcublas.so" "$CUDA_LIBDIR/libcudart.so"; do
        test -f "$weft_file" || weft_have_cusolver=no
    done])
AS_IF([test "$weft_have_cusolver" = yes], [
    CUSOLVER_CPPFLAGS="-DHAVE_CUSOLVER $CUDA_CPPFLAGS"
    CUSOLVER_LIBS="-L$CUDA_LIBDIR -R$CUDA_LIBDIR -lcusolver -lcublas -lcudart"])
AC_SUBST([CUSOLVER_CPPFLAGS])
AC_SUBST([CUSOLVER_LIBS])
AM_CONDITIONAL([HAVE_BLAS], [test "$weft_have_blas" = yes])
AM_CONDITIONAL([HAVE_CUSOLVER], [test "$weft_have_cusolver" = yes])
])
