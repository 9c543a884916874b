# WEFT_CHECK_JSON_C
# Finds the JSON parser that weft-trace needs. Sets the conditional HAVE_JSON_C, and weft_say_json_c
# for the summary. Substitutes JSON_C_CFLAGS and JSON_C_LIBS.
AC_DEFUN([WEFT_CHECK_JSON_C], [
AC_ARG_WITH([json-c],
    [AS_HELP_STRING([--without-json-c], [leave out weft-trace, which needs json-c])],
    [], [with_json_c=check])
weft_say_json_c="no (--without-json-c)"
AS_IF([test "$with_json_c" != no],
    [PKG_CHECK_MODULES([JSON_C], [json-c >= 0.14], [weft_say_json_c=yes],
        [weft_say_json_c="no (json-c not found; Debian and Ubuntu: libjson-c-dev)"])])
AS_IF([test "$with_json_c" = yes && test "$weft_say_json_c" != yes],
    [AC_MSG_ERROR([--with-json-c needs json-c 0.14 or later
(Debian and Ubuntu: libjson-c-dev; RHEL: json-c-devel)])])
AM_CONDITIONAL([HAVE_JSON_C], [test "$weft_say_json_c" = yes])
])
