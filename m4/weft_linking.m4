# WEFT_CHECK_LINKING
# Sets the conditionals BUILD_SHARED and BUILD_STATIC. Substitutes RPATH_FLAGS, with which a program
# finds Weft's libraries in a folder that is not the system's own.
AC_DEFUN([WEFT_CHECK_LINKING], [
AC_ARG_ENABLE([rpath],
    [AS_HELP_STRING([--disable-rpath], [leave the folder of the libraries out of programs])],
    [], [enable_rpath=yes])
weft_libdir=`test "$prefix" != NONE || prefix=$ac_default_prefix
    test "$exec_prefix" != NONE || exec_prefix=$prefix
    eval "libdir=\\"$libdir\\""; eval "echo \\"$libdir\\""`
dnl nvcc takes -Xlinker, but not -Wl.
RPATH_FLAGS='-Xlinker -rpath=${libdir}'
AS_CASE([$enable_rpath:$weft_libdir],
    [no:* | *:/lib | *:/lib64 | *:/usr/lib | *:/usr/lib64 | *:/usr/lib/*-linux-*], [RPATH_FLAGS=])
AC_SUBST([RPATH_FLAGS])
AM_CONDITIONAL([BUILD_SHARED], [test "$enable_shared" = yes])
AM_CONDITIONAL([BUILD_STATIC], [test "$enable_static" = yes])
])
