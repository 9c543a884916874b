# WEFT_FIND_OPENMP_PEER(VARIABLE, COMPILER, SYMBOL)
# Leaves VARIABLE empty unless it names a compiler whose OpenMP runtime has SYMBOL.
AC_DEFUN([WEFT_FIND_OPENMP_PEER], [
AC_CHECK_PROGS([$1], [$2])
AS_IF([test -n "$$1"], [
    AC_MSG_CHECKING([whether $$1 -fopenmp works])
    echo 'void $3(void); int main(void) { $3(); }' >conftest.c
    AS_IF([$$1 -fopenmp -o conftest$EXEEXT conftest.c >&AS_MESSAGE_LOG_FD 2>&1],
        [AC_MSG_RESULT([yes])],
        [AC_MSG_RESULT([no])
         $1=])
    rm -f conftest.c conftest$EXEEXT])
AM_CONDITIONAL([HAVE_$1], [test -n "$$1"])
])

# WEFT_CHECK_PEERS
# Looks for the peers: the other runtimes that `make bench` compares Weft with. All are optional.
# Call it after WEFT_CHECK_CUDA.
AC_DEFUN([WEFT_CHECK_PEERS], [
AC_ARG_VAR([LIBGOMP_CC], [the compiler for the benchmarks' peer libgomp])
AC_ARG_VAR([LIBOMP_CC], [the compiler for the benchmarks' peer libomp])
WEFT_FIND_OPENMP_PEER([LIBGOMP_CC], [gcc], [GOACC_wait])
WEFT_FIND_OPENMP_PEER([LIBOMP_CC], [clang], [kmp_get_blocktime])

weft_starpu=starpu-1.3
PKG_CHECK_EXISTS([starpu-1.4], [weft_starpu=starpu-1.4])
PKG_CHECK_MODULES([STARPU], [$weft_starpu], [weft_have_starpu=yes], [weft_have_starpu=no])
AM_CONDITIONAL([HAVE_STARPU], [test "$weft_have_starpu" = yes])

PKG_CHECK_MODULES([TBB], [tbb >= 2021], [weft_have_tbb=yes], [weft_have_tbb=no])
AM_CONDITIONAL([HAVE_TBB], [test "$weft_have_tbb" = yes])

AC_ARG_WITH([cudastf],
    [AS_HELP_STRING([--with-cudastf=DIR],
        [benchmark beside the CUDASTF of the CCCL in DIR @<:@default: the toolkit's, if it has one@:>@])],
    [], [with_cudastf=check])
AC_MSG_CHECKING([for CUDASTF])
CUDASTF_DIR=
AS_CASE([$with_cudastf], [yes | check], [weft_cccl=$weft_cuda_root], [weft_cccl=$with_cudastf])
for weft_dir in "$weft_cccl/include/cccl" "$weft_cccl/include" "$weft_cccl"; do
    AS_IF([test "$with_cudastf" != no && test -f "$weft_dir/cuda/experimental/stf.cuh"],
        [CUDASTF_DIR=`cd "$weft_dir" && pwd`])
done
AC_MSG_RESULT([${CUDASTF_DIR:-no}])
AS_CASE([$with_cudastf:$CUDASTF_DIR], [no:* | check:* | *:?*], [],
    [AC_MSG_ERROR([--with-cudastf=$with_cudastf: found no cuda/experimental/stf.cuh])])
AC_SUBST([CUDASTF_DIR])
AM_CONDITIONAL([HAVE_CUDASTF], [test -n "$CUDASTF_DIR"])
])
