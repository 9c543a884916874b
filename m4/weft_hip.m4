# WEFT_FIND_HIP_IN(ROOT)
# Sets weft_hip_root, weft_hip_version and HIP_LIBDIR if ROOT holds HIP and none was found before. It
# knows the layouts of AMD's installers, of conda and of Debian (ROOT is /usr). The library must
# have the same major version as the headers. On NVIDIA's platform there is no library to look for.
AC_DEFUN([WEFT_FIND_HIP_IN], [
AS_IF([test -z "$weft_hip_root" && test -n $1 && test -f $1/include/hip/hiprtc.h &&
       test -f $1/include/hip/hip_version.h], [
    weft_hip_version=`sed -n 's/^@%:@define HIP_VERSION_M[[AI]][[JN]]OR  *//p' \
        $1/include/hip/hip_version.h | tr '\n' . | sed 's/\.$//'`
    weft_hip_major=${weft_hip_version%%.*}
    AS_IF([test "$with_hip_nvidia" != no], [weft_hip_root=`cd $1 && pwd`], [
        for weft_dir in $1/lib $1/lib64 $1/lib/"$weft_multiarch"; do
            test -f "$weft_dir/libamdhip64.so.$weft_hip_major" || continue
            weft_hip_root=`cd $1 && pwd`
            HIP_LIBDIR=`cd "$weft_dir" && pwd`
            break
        done])])
])

# WEFT_FIND_HIP
# Looks only where --with-hip=DIR says, or else in the usual places.
AC_DEFUN([WEFT_FIND_HIP], [
AC_MSG_CHECKING([for HIP])
weft_multiarch=`$CC -print-multiarch 2>/dev/null`
AS_CASE([$with_hip],
    [yes | check], [
        weft_hipcc_root=`command -v hipcc 2>/dev/null | sed -n 's|/bin/hipcc$||p'`
        for weft_root in "$ROCM_PATH" "$weft_hipcc_root" /opt/rocm /usr; do
            WEFT_FIND_HIP_IN(["$weft_root"])
        done],
    [WEFT_FIND_HIP_IN(["$with_hip"])])
AC_MSG_RESULT([${weft_hip_root:+$weft_hip_version in }${weft_hip_root:-no}])
])

# WEFT_USE_HIP_ON_CUDA
# On NVIDIA's platform HIP is a set of headers over the CUDA toolkit.
AC_DEFUN([WEFT_USE_HIP_ON_CUDA], [
WEFT_FIND_CUDA([$with_hip_nvidia])
test -n "$weft_found_root" ||
    AC_MSG_ERROR([--with-hip-nvidia=$with_hip_nvidia: found no toolkit with cuda.h, nvrtc.h and libnvrtc])
weft_hip_cuda=$weft_found_root
HIP_PLATFORM=nvidia
HIP_LIBDIR=$weft_found_libdir
HIP_CPPFLAGS="-D__HIP_PLATFORM_NVIDIA__ $HIP_CPPFLAGS"
test "$weft_found_include" = /usr/include || HIP_CPPFLAGS="$HIP_CPPFLAGS -isystem $weft_found_include"
HIP_LIBS="-L$HIP_LIBDIR -L$HIP_LIBDIR/stubs -lcudart_static -lcuda -lnvrtc -ldl -lrt"
])

# WEFT_TRY_HIP
# Empties weft_hip_root, and sets weft_hip_problem, unless the headers are usable.
AC_DEFUN([WEFT_TRY_HIP], [
AC_MSG_CHECKING([whether HIP's headers compile])
weft_saved_flags=$CPPFLAGS
CPPFLAGS="$HIP_CPPFLAGS $CPPFLAGS"
AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
@%:@include <hip/hip_runtime_api.h>
@%:@include <hip/hiprtc.h>
int ranges = HIP_POINTER_ATTRIBUTE_RANGE_SIZE, capture = hipStreamCaptureModeRelaxed;]])],
    [AC_MSG_RESULT([yes])],
    [AC_MSG_RESULT([no])
     weft_hip_problem="the headers of HIP $weft_hip_version in $weft_hip_root do not compile${weft_hip_cuda:+ with the CUDA in $weft_hip_cuda (HIP 5 needs CUDA 12 or older)}; Weft needs 5.2 or later; see config.log"
     weft_hip_root=])
CPPFLAGS=$weft_saved_flags
])

# WEFT_CHECK_HIP
# Sets the conditionals HAVE_HIP and HIP_ON_CUDA. Substitutes HIP_CPPFLAGS, HIP_LIBDIR, HIP_MAJOR,
# HIP_PLATFORM, and HIP_LIBS for a program that calls HIP itself. No driver and no GPU are needed.
AC_DEFUN([WEFT_CHECK_HIP], [
AC_ARG_WITH([hip],
    [AS_HELP_STRING([--with-hip@<:@=DIR@:>@],
        [require ROCm, in DIR if given @<:@default: use it if found@:>@])],
    [], [with_hip=check])
AC_ARG_WITH([hip-nvidia],
    [AS_HELP_STRING([--with-hip-nvidia@<:@=DIR@:>@],
        [build the HIP module for NVIDIA GPUs, to test it; DIR is the CUDA toolkit])],
    [], [with_hip_nvidia=no])
AC_ARG_VAR([ROCM_PATH], [first place to look for ROCm])

weft_hip_root= weft_hip_cuda= HIP_CPPFLAGS= HIP_LIBDIR= HIP_LIBS= HIP_PLATFORM=
weft_hip_problem='found no hip/hiprtc.h, or no libamdhip64 of its major version'
AS_IF([test "$with_hip" != no], [WEFT_FIND_HIP])
AS_IF([test -n "$weft_hip_root"], [
    dnl -isystem /usr/include would break the compiler's own #include_next.
    test "$weft_hip_root" = /usr || HIP_CPPFLAGS="-isystem $weft_hip_root/include"
    AS_IF([test "$with_hip_nvidia" != no], [WEFT_USE_HIP_ON_CUDA], [
        HIP_PLATFORM=amd
        HIP_CPPFLAGS="-D__HIP_PLATFORM_AMD__ $HIP_CPPFLAGS"
        HIP_LIBS="-L$HIP_LIBDIR -l:libamdhip64.so.$weft_hip_major"])
    WEFT_TRY_HIP])
AS_IF([test -z "$weft_hip_root"], [
    AS_CASE([$with_hip:$with_hip_nvidia], [no:no | check:no], [],
        [no:*], [AC_MSG_ERROR([--with-hip-nvidia cannot go with --without-hip])],
        [AC_MSG_ERROR([HIP is required, but: $weft_hip_problem])])
    HIP_PLATFORM=])

AC_SUBST([HIP_CPPFLAGS])
AC_SUBST([HIP_LIBDIR])
AC_SUBST([HIP_LIBS])
AC_SUBST([HIP_PLATFORM])
AC_SUBST([HIP_MAJOR], [$weft_hip_major])
AM_CONDITIONAL([HAVE_HIP], [test -n "$weft_hip_root"])
AM_CONDITIONAL([HIP_ON_CUDA], [test -n "$weft_hip_cuda"])
])
