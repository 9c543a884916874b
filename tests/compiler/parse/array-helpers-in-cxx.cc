#include "array-helpers.c" /* NOLINT(bugprone-suspicious-include): the same cases, as C++ */
