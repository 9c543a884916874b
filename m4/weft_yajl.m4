# WEFT_CHECK_YAJL
# Finds the JSON parser that weft-trace needs. Sets the conditional HAVE_YAJL, and weft_say_yajl for
# the summary. Substitutes YAJL_CFLAGS and YAJL_LIBS.
AC_DEFUN([WEFT_CHECK_YAJL], [
AC_ARG_WITH([yajl],
    [AS_HELP_STRING([--without-yajl], [leave out weft-trace, which needs yajl])],
    [], [with_yajl=check])
weft_say_yajl="no (--without-yajl)"
AS_IF([test "$with_yajl" != no],
    [PKG_CHECK_MODULES([YAJL], [yajl >= 2.0], [weft_say_yajl=yes],
        [weft_say_yajl="no (yajl not found; Debian and Ubuntu: libyajl-dev)"])])
AS_IF([test "$with_yajl" = yes && test "$weft_say_yajl" != yes],
    [AC_MSG_ERROR([--with-yajl needs yajl 2.0 or later (Debian and Ubuntu: libyajl-dev)])])
AM_CONDITIONAL([HAVE_YAJL], [test "$weft_say_yajl" = yes])
])
