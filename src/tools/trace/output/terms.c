/* Explains the kinds of operation that Weft adds by itself, for the report and the page. */
#include "tools/trace/output/output.h"

const wf_term wf_terms[WF_TERM_COUNT] = {
    {"hold",
     "A hold is the time for which the program or a message has part of a buffer to itself, "
     "as in a get, put, map, send or receive. Work that conflicts with it waits."},
    {"join", "A join does no work and is not drawn. It lets one dependency stand for many."},
    {"poison",
     "To poison is to fill new or stale memory with a pattern, so that a wrong read shows. "
     "Weft does it only on the device sim and under check=1."},
    {"zero", "To zero is to clear the part of a created buffer that nothing has written yet."},
    {"pin", "To pin is to lock host memory in place, so that a device can copy it directly."},
    {"local", "A local copy moves a buffer between two allocations in the same memory."},
    {"merge", "A merge is the last step of a reduction, which combines the partial results."}};
