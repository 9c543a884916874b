ACLOCAL_AMFLAGS = -I m4
AM_MAKEFLAGS = --no-print-directory
AM_DISTCHECK_CONFIGURE_FLAGS = --enable-werror

# For examples, tests and benchmarks. src/src.am has the library's own.
AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir)/include
AM_CFLAGS = -std=c11 -pthread -Wall -Wextra
AM_CXXFLAGS = -std=c++17 -pthread -Wall -Wextra
WITH_WEFT = libweft.la -lm
WITH_MPI_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS)
WITH_MPI = libweft-mpi.la $(WITH_WEFT) $(MPI_LIBS)

# Most programs are tests, so the default includes their harness. The tools and the examples set
# their own LDADD.
LDADD = tests/support/libharness.la $(WITH_WEFT)

# The fragments append to these.
bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
check_LTLIBRARIES =
EXTRA_PROGRAMS =
TESTS =
CLEANFILES =
pkgconfig_DATA =
EXTRA_DIST = NEWS README README.md doc bootstrap build-aux/packages.sh build-aux/test-totals \
    .ci .clang-format .clang-tidy .ruff.toml

include src/src.am
include src/device/hip/hip.am
include src/mpi/mpi.am
include src/tools/trace/tool.am
include examples/examples.am
include build-aux/package/package.am
include tests/tests.am
