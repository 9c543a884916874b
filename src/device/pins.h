/* The host memory that Weft has pinned. Pins belong to the process, as the drivers' do. */
#ifndef WF_DEVICE_PINS_H
#define WF_DEVICE_PINS_H

#include "device/backend.h"

/* Whole pages. The caller fills in what comes before `is_listed`, and zeros the rest. */
typedef struct wf_pin {
    const wf_backend *backend; /* NULL for none, which pins nothing */
    int32_t ordinal;
    char *memory;
    size_t size;
    bool read_only;
    const void *owner; /* the context that will unpin it; NULL if it outlasts all its uses */

    bool is_listed, is_applied;
} wf_pin;

/* Both call the driver, and take as long as several transfers. A pin that fails, or that would take
 * the process past half of the machine's memory, is left out: copies are slower, and still right.
 */
void wf_pin_apply(wf_pin *pin);
void wf_pin_remove(wf_pin *pin);

/* Removes and frees one from malloc. NULL is ignored. */
void wf_pin_delete(wf_pin *pin);

/* Makes fresh memory of at least pin->size bytes, and pins it. */
weft_status wf_pin_map(wf_pin *pin);
void wf_pin_unmap(wf_pin *pin);

typedef enum { WF_START_UNPINNED, WF_START_PINNED, WF_ALL_PINNED } wf_coverage;
wf_coverage wf_pins_cover(const void *memory, size_t size);

/* Whether another context than `owner` has pinned the address, and so may unpin it at any time. */
bool wf_pins_lent(const void *address, const void *owner);

/* Memory for the program, which it may keep after every context has closed. */
weft_status wf_host_allocate(const wf_backend *backend, int32_t ordinal, size_t size,
                             void **memory);
weft_status wf_host_free(void *memory);

#endif
