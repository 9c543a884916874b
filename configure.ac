AC_PREREQ([2.69])
AC_INIT([Weft], [0.1.0], [], [weft])
AC_CONFIG_SRCDIR([include/weft.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_REQUIRE_AUX_FILE([tap-driver.sh])

dnl Makefile.am overrides check-TESTS, to end `make check` with the totals.
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects nostdinc tar-ustar -Wall -Wno-override])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_AWK
AM_PROG_AR
WEFT_CHECK_CXX17
LT_INIT

WEFT_CHECK_WARNINGS
WEFT_CHECK_TUNING
WEFT_CHECK_LINKING
WEFT_CHECK_REQUIRED
WEFT_CHECK_PNG
WEFT_CHECK_JSON_C
WEFT_CHECK_CUDA
WEFT_CHECK_HIP
WEFT_CHECK_BLAS
WEFT_CHECK_MPI
WEFT_CHECK_PEERS

AC_CONFIG_FILES([Makefile
    weft.pc:build-aux/package/weft.pc.in
    weft-static.pc:build-aux/package/weft-static.pc.in
    weft-mpi.pc:build-aux/package/weft-mpi.pc.in
    weft-mpi-static.pc:build-aux/package/weft-mpi-static.pc.in
    weft-config.cmake:build-aux/package/weft-config.cmake.in
    weft-config-version.cmake:build-aux/package/weft-config-version.cmake.in])
AC_OUTPUT
WEFT_SUMMARY
