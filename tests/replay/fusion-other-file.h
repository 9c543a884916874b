/* A kernel that uses the same names as one in fusion.c, but with other meanings. */
#ifndef TESTS_OTHER_FILE_H
#define TESTS_OTHER_FILE_H

#include <weft.h>

/* x = -x */
weft_event other_files_bent(weft_queue *queue, weft_buffer x);

#endif
