/* What an open recording must know about the lifetimes of buffers. All of this runs under the
 * graph's lock, unless its comment says otherwise.
 *
 * A buffer is a temporary of a recording if it is created and released while the recording is open,
 * if nothing else uses it, and if it is not distributed. Its handles become invalid as usual. The
 * replays use a substitute instead: a similar buffer that the program cannot name. */
#ifndef WF_PLAN_CAPTURE_H
#define WF_PLAN_CAPTURE_H

#include "plan/recorded_boxes.h"

typedef struct {
    weft_buffer released, substitute;
    bool starts_undefined; /* so a replay need not fill it with zeros */
} wf_substitute;

/* A zeroed list is empty. */
typedef struct {
    size_t count, capacity;
    wf_substitute *of;
} wf_substitutes;

struct wf_capture_state {
    wf_capture_state *next;
    size_t known_count;
    struct wf_known_buffer *known; /* indexed by the buffer's index */
    wf_substitutes substitutes;
    wf_recorded_boxes boxes;
};

/* Call the end only if the begin succeeded. The end leaves the substitutes to the caller. */
weft_status wf_capture_begin(wf_planner *planner, wf_capture_state *capture);
void wf_capture_end(wf_planner *planner, wf_capture_state *capture);

weft_status wf_capture_note_use(wf_planner *planner, wf_capture_state *capture,
                                const weft_buffer *handle);

/* Call it before a buffer that is not wrapped is released. If the buffer is a temporary of a
 * recording, that recording gets a substitute for it. */
weft_status wf_captures_note_release(wf_planner *planner, const wf_buffer *buffer);

/* The first makes a substitute for the buffer. The second moves all entries of `more` to `list`. */
weft_status wf_substitutes_add(wf_substitutes *list, wf_planner *planner, const wf_buffer *buffer);
weft_status wf_substitutes_append(wf_substitutes *list, wf_substitutes *more);

/* Makes a temporary that stands for no buffer of the program, with undefined contents. `orders` may
 * be NULL. */
weft_status wf_substitutes_add_new(wf_substitutes *list, wf_planner *planner,
                                   const wf_buffer_spec *spec, const wf_order *orders,
                                   weft_buffer *made);

/* Frees the list, and releases its substitutes. */
void wf_substitutes_free(wf_substitutes *list, wf_planner *planner);

/* These two need no lock. The second takes a sorted list, and replaces each handle of a released
 * buffer by that of its substitute. */
void wf_substitutes_sort(wf_substitutes *list);
void wf_substitutes_apply(const wf_substitutes *list, weft_access *accesses, size_t count);

#endif
