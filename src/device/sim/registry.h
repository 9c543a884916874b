/* The simulated driver's own record of pinned host memory. Like a real driver's, it belongs to the
 * process. It is independent of Weft's list in device/pins.c, so that it can test that list. */
#ifndef WF_DEVICE_SIM_REGISTRY_H
#define WF_DEVICE_SIM_REGISTRY_H

#include "device/backend.h"

/* Slots of wf_backend. The first two take time, during which other threads can see a range that is
 * half pinned. */
bool wf_sim_pin(int32_t ordinal, void *memory, size_t size, bool read_only);
void wf_sim_unpin(int32_t ordinal, void *memory);
bool wf_sim_is_pinned(wf_backend_device *device, const void *memory, size_t size);

/* Whether a copy may use this host memory: it must be all unpinned, or lie in one range that is
 * completely pinned. `*serial` is set to a number that names that range, or to 0 for none. */
bool wf_sim_may_copy(const void *memory, size_t size, uint64_t *serial);

#endif
