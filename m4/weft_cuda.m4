# WEFT_FIND_CUDA_IN(ROOT)
# Sets weft_found_root, weft_found_include and weft_found_libdir if ROOT holds a toolkit and none was
# found before. It knows the layouts of NVIDIA's installers, of conda (targets/) and of Debian.
AC_DEFUN([WEFT_FIND_CUDA_IN], [
for weft_base in $1 $1/targets/"$host_cpu"-linux $1/targets/sbsa-linux; do
    test -z "$weft_found_root" && test -n $1 || break
    test -f "$weft_base/include/cuda.h" && test -f "$weft_base/include/nvrtc.h" || continue
    for weft_dir in "$weft_base/lib64" "$weft_base/lib/$weft_multiarch" "$weft_base/lib"; do
        for weft_file in "$weft_dir"/libnvrtc.so*; do
            test -f "$weft_file" || continue
            weft_found_root=`cd $1 && pwd`
            weft_found_include=`cd "$weft_base/include" && pwd`
            weft_found_libdir=`cd "$weft_dir" && pwd`
            break 2
        done
    done
done
])

# WEFT_FIND_CUDA(WHERE)
# Looks only in the folder WHERE, or in the usual places if WHERE is "yes" or "check".
AC_DEFUN([WEFT_FIND_CUDA], [
AC_MSG_CHECKING([for cuda.h, nvrtc.h and libnvrtc])
weft_multiarch=`$CC -print-multiarch 2>/dev/null`
weft_found_root= weft_found_include= weft_found_libdir=
AS_CASE([$1],
    [yes | check], [
        weft_nvcc_root=`command -v "${NVCC:-nvcc}" 2>/dev/null | sed -n 's|/bin/nvcc$||p'`
        for weft_root in "$CUDA_HOME" "$weft_nvcc_root" /usr/local/cuda /usr; do
            WEFT_FIND_CUDA_IN(["$weft_root"])
        done],
    [WEFT_FIND_CUDA_IN(["$1"])])
AC_MSG_RESULT([${weft_found_root:-no}])
])

# WEFT_CHECK_NVCC
# Leaves NVCC empty unless nvcc can build a program. It may reject the host's C++ compiler, or find
# none.
AC_DEFUN([WEFT_CHECK_NVCC], [
AS_IF([test "$NVCC" = no], [NVCC=],
    [AC_PATH_PROG([NVCC], [nvcc], [], [$weft_cuda_root/bin$PATH_SEPARATOR$PATH])])
AS_IF([test -n "$NVCC"], [
    AC_MSG_CHECKING([whether $NVCC works])
    echo '__global__ void nothing() {} int main() { nothing<<<1, 1>>>(); }' >conftest.cu
    AS_IF([$NVCC -std=c++17 $NVCCFLAGS -L"$CUDA_LIBDIR" -o conftest$EXEEXT conftest.cu \
               >&AS_MESSAGE_LOG_FD 2>&1],
        [AC_MSG_RESULT([yes])],
        [AC_MSG_RESULT([no])
         NVCC=])
    rm -f conftest.cu conftest$EXEEXT])
])

# WEFT_CHECK_CUB
# Sets weft_have_cub. CUB is a package of its own in conda, and only nvcc knows where it is.
AC_DEFUN([WEFT_CHECK_CUB], [
weft_have_cub=no
AS_IF([test -n "$NVCC"], [
    AC_MSG_CHECKING([for CUB])
    echo '@%:@include <cub/version.cuh>' >conftest.cu
    $NVCC -std=c++17 $NVCCFLAGS -E conftest.cu >/dev/null 2>&AS_MESSAGE_LOG_FD && weft_have_cub=yes
    rm -f conftest.cu
    AC_MSG_RESULT([$weft_have_cub])])
])

# WEFT_CHECK_CUDA
# Sets the conditionals HAVE_CUDA, HAVE_NVCC, HAVE_CUB, HAVE_CURAND and HAVE_CUSPARSE. Substitutes
# CUDA_CPPFLAGS, CUDA_LIBDIR, NVCC and NVCCFLAGS. No driver and no GPU are needed.
AC_DEFUN([WEFT_CHECK_CUDA], [
AC_REQUIRE([AC_CANONICAL_HOST])
AC_ARG_WITH([cuda],
    [AS_HELP_STRING([--with-cuda@<:@=DIR@:>@],
        [require the CUDA toolkit, in DIR if given @<:@default: use it if found@:>@])],
    [], [with_cuda=check])
AC_ARG_VAR([CUDA_HOME], [first place to look for the CUDA toolkit])
AC_ARG_VAR([NVCC], [CUDA compiler, needed only for tests and benchmarks; no for none])
AC_ARG_VAR([NVCCFLAGS], [CUDA compiler flags, such as -arch=native])

weft_cuda_root=
CUDA_CPPFLAGS=
CUDA_LIBDIR=
AS_IF([test "$with_cuda" != no], [
    WEFT_FIND_CUDA([$with_cuda])
    weft_cuda_root=$weft_found_root
    weft_cuda_include=$weft_found_include
    CUDA_LIBDIR=$weft_found_libdir])
AS_IF([test -n "$weft_cuda_root"], [
    dnl -isystem /usr/include would break the compiler's own #include_next.
    test "$weft_cuda_include" = /usr/include || CUDA_CPPFLAGS="-isystem $weft_cuda_include"
    WEFT_CHECK_NVCC], [
    AS_CASE([$with_cuda], [no | check], [NVCC=],
        [AC_MSG_ERROR([--with-cuda=$with_cuda: found no toolkit with cuda.h, nvrtc.h and libnvrtc])])])
WEFT_CHECK_CUB

AC_SUBST([CUDA_CPPFLAGS])
AC_SUBST([CUDA_LIBDIR])
AM_CONDITIONAL([HAVE_CUDA], [test -n "$weft_cuda_root"])
AM_CONDITIONAL([HAVE_NVCC], [test -n "$NVCC"])
AM_CONDITIONAL([HAVE_CUB], [test "$weft_have_cub" = yes])
AM_CONDITIONAL([HAVE_CURAND], [test -f "$weft_cuda_include/curand_kernel.h"])
AM_CONDITIONAL([HAVE_CUSPARSE], [test -f "$weft_cuda_include/cusparse.h" &&
    test -f "$CUDA_LIBDIR/libcusparse.so" && test -f "$CUDA_LIBDIR/libcublas.so"])
])
