/* The host memory that Weft has pinned. Pins belong to the process, as the drivers' do.
 *
 * Pinning and unpinning take time. Meanwhile a driver may give wrong answers about the range, and
 * it refuses a copy that is only partly pinned. So Weft decides by its own list, with three rules:
 *
 * 1. A pin is listed from before the driver starts on it until the driver has removed it.
 * 2. A copy that touches a listed pin goes to the driver only if the pin is stable for that copy.
 *    Any other is staged, so the driver never sees its address.
 * 3. A new pin waits for the calls to the driver that began on its memory before it was listed.
 *    That is enough, since a driver has finished with unpinned memory when its call returns. */
#ifndef WF_DEVICE_PINS_H
#define WF_DEVICE_PINS_H

#include "device/backend.h"

/* A range of whole pages. The caller fills in the fields before `is_listed`, and zeros the rest. */
typedef struct wf_pin {
    const wf_backend *backend; /* if NULL, nothing is pinned */
    int32_t ordinal;
    char *memory;
    size_t size;
    bool read_only;
    /* The context that will unpin it, after its own copies of that memory have ended. NULL if the
     * pin is made before the memory's first use and removed after its last. */
    const void *owner;

    bool is_listed, is_applied;
} wf_pin;

/* Both call the driver, and take as long as several transfers. If pinning fails, or would pin more
 * than half of the machine's memory, the memory stays unpinned. Copies are then slower, but
 * correct. */
void wf_pin_apply(wf_pin *pin);
void wf_pin_remove(wf_pin *pin);

/* Removes a pin that came from malloc, and frees it. NULL is ignored. */
void wf_pin_delete(wf_pin *pin);

/* Maps at least pin->size bytes of new memory, and pins them. */
weft_status wf_pin_map(wf_pin *pin);
void wf_pin_unmap(wf_pin *pin);

/* The host's side of a copy. The caller fills in all but `next`. */
typedef struct wf_host_range {
    const char *memory;
    size_t size;
    const wf_backend *backend; /* the back end that copies */
    const void *owner;         /* the context that copies */
    struct wf_host_range *next;
} wf_host_range;

typedef enum {
    WF_NO_PIN,       /* no pin of Weft's applies, though the program may have pinned it */
    WF_STABLE_PIN,   /* one finished pin holds the whole range, and will outlast the copy */
    WF_UNSTABLE_PIN, /* a pin is coming or going, holds only a part, or is another context's */
} wf_pin_state;

wf_pin_state wf_pins_state(const wf_host_range *range);

/* These bracket a driver call that copies the range. The first returns false if the range overlaps
 * an unstable pin. Then call neither the driver nor wf_pins_end_copy. */
bool wf_pins_begin_copy(wf_host_range *range);
void wf_pins_end_copy(wf_host_range *range);

/* These bracket the time during which the program holds a pointer from a map, and may pass it to
 * the driver itself. The first waits for any pin that is changing at that address. Until the
 * second, a new pin there is dropped. The pin cannot wait instead, because a map may stay open for
 * any length of time. */
void wf_pins_begin_map(wf_host_range *record, const void *address);
void wf_pins_end_map(wf_host_range *record);

/* Allocates pinned memory for the program, which may keep it after every context has closed. */
weft_status wf_host_allocate(const wf_backend *backend, int32_t ordinal, size_t size,
                             void **memory);
/* Returns the size in bytes, rounded up to pages, of the allocation at that address, or 0 if none
 * starts there. */
size_t wf_host_size(const void *memory);
weft_status wf_host_free(void *memory);

#endif
