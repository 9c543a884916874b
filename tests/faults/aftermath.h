/* The record of what a trial has done, and the checks of the state that it leaves. */
#ifndef TESTS_FAULTS_AFTERMATH_H
#define TESTS_FAULTS_AFTERMATH_H

#include "trial.h"

enum { MOST_HANDLES = 128 };

/* The model holds the values that a box has if its last write did not fail. */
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

/* Ends the fault. Then checks that all data which no failed submission wrote can be read, that each
 * failure is reported, and that the context works again. */
void inspect_and_close(void);

/* Closes with work in flight, possibly before the fault has happened. */
void close_at_once(void);

#endif
