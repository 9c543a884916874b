ACLOCAL_AMFLAGS = -I m4
AM_MAKEFLAGS = --no-print-directory
AM_DISTCHECK_CONFIGURE_FLAGS = --enable-werror

# For examples, tests and benchmarks. src/src.am has the library's own.
AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir)/include
AM_CFLAGS = -std=c11 -pthread -Wall -Wextra
AM_CXXFLAGS = -std=c++17 -pthread -Wall -Wextra
LDADD = libweft.la -lm

# The fragments append to these.
bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
check_LTLIBRARIES =
EXTRA_PROGRAMS =
TESTS =
CLEANFILES =
pkgconfig_DATA =
EXTRA_DIST = README README.md doc bootstrap build-aux/packages.sh build-aux/test-totals \
    .ci .clang-format .clang-tidy

include src/src.am
include src/device/hip/hip.am
include src/mpi/mpi.am
include tests/tests.am
include tests/neighbour.am
include tests/probe/probe.am
include tests/hip/hip.am
include examples/examples.am
include tests/bench/bench.am
include tests/mpi/mpi.am
include src/trace/trace.am
include src/tools/trace/tool.am
include tests/trace/tests.am
include build-aux/package/package.am
include tests/user/tests.am

# This replaces Automake's rule, which has no hook that runs after a failure.
check-TESTS: $(check_PROGRAMS) $(check_LTLIBRARIES)
	@rm -f $(TEST_SUITE_LOG) $(RECHECK_LOGS) $(RECHECK_LOGS:.log=.trs)
	@$(MAKE) $(AM_MAKEFLAGS) $(TEST_SUITE_LOG); status=$$?; \
	$(SHELL) $(srcdir)/build-aux/test-totals $(TEST_LOGS:.log=.trs); exit $$status

# The last line of the latest `make check`, again.
check-totals:
	@$(SHELL) $(srcdir)/build-aux/test-totals $(TEST_LOGS:.log=.trs)

.PHONY: check-totals
