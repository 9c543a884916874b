# WEFT_MPI_FLAGS_FROM(WRAPPER)
# Sets weft_mpi_include and MPI_LIBS from what a compiler wrapper would run. The wrappers of
# Open MPI and MPICH both accept -show.
AC_DEFUN([WEFT_MPI_FLAGS_FROM], [
for weft_word in `$1 -show 2>&AS_MESSAGE_LOG_FD`; do
    weft_word=`AS_ECHO(["$weft_word"]) | tr -d '"'`
    AS_CASE([$weft_word],
        [-I*], [weft_mpi_include="$weft_mpi_include $weft_word"],
        [-Wl,-z,* | -Wl,-B*], [],
        [-L* | -l* | -Wl,*], [MPI_LIBS="$MPI_LIBS $weft_word"])
done
])

# WEFT_CHECK_MPI
# Sets the conditional HAVE_MPI, and weft_say_mpi for the summary. Substitutes MPI_CFLAGS, MPI_LIBS,
# MPIEXEC and MPI_CPPFLAGS. The last uses -isystem, so that MPI's headers give no warnings.
AC_DEFUN([WEFT_CHECK_MPI], [
AC_ARG_WITH([mpi],
    [AS_HELP_STRING([--without-mpi], [leave out libweft-mpi])], [], [with_mpi=check])
AC_ARG_VAR([MPICC], [the compiler wrapper of the MPI to build libweft-mpi on])
AC_ARG_VAR([MPIEXEC], [that MPI's launcher, for tests and benchmarks])
AC_ARG_VAR([MPI_CFLAGS], [compiler flags for MPI, in place of what MPICC gives])
AC_ARG_VAR([MPI_LIBS], [linker flags for MPI, in place of what MPICC gives])
weft_have_mpi=no
AS_IF([test "$with_mpi" != no], [
    AC_CHECK_PROGS([MPICC], [mpicc mpiicx mpiicc])
    AC_CHECK_PROGS([MPIEXEC], [mpirun mpiexec])
    AS_IF([test -z "$MPI_CFLAGS$MPI_LIBS" && test -n "$MPICC"], [
        weft_mpi_include=
        WEFT_MPI_FLAGS_FROM([$MPICC])
        MPI_CFLAGS=$weft_mpi_include])
    MPI_CPPFLAGS=`AS_ECHO([" $MPI_CFLAGS"]) | sed 's/ -I/ -isystem /g'`
    AC_MSG_CHECKING([for MPI 3.0 or later])
    weft_saved_flags=$CPPFLAGS weft_saved_libs=$LIBS
    CPPFLAGS="$CPPFLAGS $MPI_CPPFLAGS" LIBS="$MPI_LIBS $LIBS"
    AC_LINK_IFELSE(
        [AC_LANG_PROGRAM([[#include <mpi.h>]],
            [[MPI_Request request; return MPI_Ibarrier(MPI_COMM_WORLD, &request);]])],
        [weft_have_mpi=yes])
    CPPFLAGS=$weft_saved_flags LIBS=$weft_saved_libs
    AC_MSG_RESULT([$weft_have_mpi])])
AS_IF([test "$with_mpi" = yes && test "$weft_have_mpi" = no],
    [AC_MSG_ERROR([--with-mpi needs MPI 3.0 or later: name its compiler wrapper with MPICC=
(Debian and Ubuntu: libopenmpi-dev and openmpi-bin)])])
AS_IF([test "$weft_have_mpi" = yes], [weft_say_mpi="yes, with ${MPI_LIBS# }"],
      [test "$with_mpi" = no], [weft_say_mpi="no (--without-mpi)"],
      [weft_say_mpi="no (no MPI found; name its compiler wrapper with MPICC=)"])
AC_SUBST([MPI_CPPFLAGS])
AM_CONDITIONAL([HAVE_MPI], [test "$weft_have_mpi" = yes])
])
