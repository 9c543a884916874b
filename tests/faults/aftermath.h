/* What a trial has done, and the checks of what it has left. */
#ifndef TESTS_FAULTS_AFTERMATH_H
#define TESTS_FAULTS_AFTERMATH_H

#include "trial.h"

enum { MOST_HANDLES = 128 };

/* The model's values are those that a box has if its last write has not failed. */
typedef struct write_note {
    struct write_note *next;
    slice written;
    weft_event event;
} write_note;

typedef struct {
    const scenario *what;
    call_kind kind;
    weft_context *context;
    weft_queue *queues[MOST_HANDLES];
    array *arrays[MOST_HANDLES];
    int queue_count, array_count;
    write_note *first_write, *last_write;
    graph *recording;
    bool is_lasting, is_recording, lacks_a_queue, owes_a_report, has_had_a_report;
} trial;

extern trial now;

/* Checks the values if the get succeeds. */
weft_status get_if_possible(slice which);

/* Ends the fault. Then all that no failed submission wrote can be read, each failure is reported,
 * and the context works again. */
void inspect_and_close(void);

/* With work in flight, and the fault still to come. */
void close_at_once(void);

#endif
