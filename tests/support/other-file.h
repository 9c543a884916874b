/* A kernel whose names are those of one in tests/fusion.c, with other meanings. */
#ifndef TESTS_OTHER_FILE_H
#define TESTS_OTHER_FILE_H

#include <weft.h>

/* x = -x */
weft_event other_files_bent(weft_queue *queue, weft_buffer x);

#endif
