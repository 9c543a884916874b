# WEFT_SUMMARY
# Prints which parts will be built, and what each of the other parts needs.
AC_DEFUN([WEFT_SUMMARY], [
AS_IF([test -n "$weft_cuda_root"], [weft_say_cuda="yes, from $weft_cuda_root"],
      [test "$with_cuda" = no], [weft_say_cuda="no (--without-cuda)"],
      [weft_say_cuda="no (no toolkit found; name one with --with-cuda=DIR)"])
AS_IF([test -n "$weft_hip_root"],
      [weft_say_hip="yes, HIP $weft_hip_version from $weft_hip_root${weft_hip_cuda:+, on the CUDA in $weft_hip_cuda}"],
      [test "$with_hip" = no], [weft_say_hip="no (--without-hip)"],
      [test -n "$weft_hip_version"], [weft_say_hip="no ($weft_hip_problem)"],
      [weft_say_hip="no (no ROCm found; name one with --with-hip=DIR)"])
AS_IF([test "$weft_have_png" = yes], [weft_say_png=yes],
      [test "$with_png" = no], [weft_say_png="no (--without-png)"],
      [weft_say_png="no (libpng not found; Debian and Ubuntu: libpng-dev)"])
AS_IF([test "$weft_have_cusolver" = yes], [weft_say_blas="yes, with cuSOLVER"],
      [test "$weft_have_blas" = yes], [weft_say_blas="yes, for the CPU only (no cuSOLVER found)"],
      [test "$with_blas" = no], [weft_say_blas="no (--without-blas)"],
      [weft_say_blas="no (OpenBLAS or LAPACKE not found)"])
AS_IF([test "$silent" != yes], [cat <<SUMMARY

$PACKAGE_STRING
  prefix                  $prefix
  C compiler              $CC $CFLAGS
  warnings as errors      $enable_werror
  libraries               shared: $enable_shared; static: $enable_static
  CPU and sim back ends   yes
  CUDA back end           $weft_say_cuda
  HIP back end            $weft_say_hip
  libweft-mpi             $weft_say_mpi
  weft-trace              $weft_say_json_c
  examples with pictures  $weft_say_png
  example cholesky        $weft_say_blas
  C++17 tests             $weft_cv_cxx17
  nvcc, for .cu tests     ${NVCC:-no}
  CUB, for a benchmark    $weft_have_cub

SUMMARY
])
])
