/* What the files of the HIP module share. */
#ifndef WF_DEVICE_HIP_CARD_H
#define WF_DEVICE_HIP_CARD_H

#include "device/hip/runtime.h"

struct wf_card {
    int ordinal;
    int64_t max_pitch;
    wf_vendor_clock clock;
};

/* hip.c. Every call's result passes through one of these, which take a failure out of the thread's
 * hipGetLastError: the program's own calls share that. */
bool wf_hip_succeeds(hipError_t error);
wf_card_result wf_hip_check(const wf_card *card, hipError_t error);

/* Makes the device current, and returns the one that was. */
int wf_hip_enter(int ordinal);
void wf_hip_leave(int ordinal, int previous);

/* The rest are slots of the back-end table. memory.c: */
wf_card_result wf_hip_allocate(wf_card *card, size_t size, void **memory);
void wf_hip_release(wf_card *card, void *memory, size_t size);
int64_t wf_hip_available(wf_card *card);
bool wf_hip_owns(wf_card *card, const void *address);
bool wf_hip_link(wf_card *card, wf_card *peer);
bool wf_hip_pin(int32_t ordinal, void *memory, size_t size, bool read_only);
void wf_hip_unpin(int32_t ordinal, void *memory);
bool wf_hip_is_pinned(wf_card *card, const void *memory, size_t size);
wf_card_result wf_hip_copy(wf_card *card, wf_card_stream *stream, const wf_card_copy *what);
wf_card_result wf_hip_set(wf_card *card, wf_card_stream *stream, void *to, uint8_t byte,
                          size_t size);

/* code.c */
const char *wf_hip_compiler(void);
wf_card_result wf_hip_compile(const char *source, const char *target, void **code, size_t *size);
wf_card_result wf_hip_module_load(wf_card *card, const void *code, void **module);
void wf_hip_module_unload(wf_card *card, void *module);
wf_card_result wf_hip_function(wf_card *card, void *module, const char *name, void **found);
wf_card_result wf_hip_launch(wf_card *card, wf_card_stream *stream, void *entry,
                             const wf_card_launch *how);

/* graphs.c */
extern const wf_graph_calls wf_hip_graphs;

/* How many copies within device memory the thread has asked HIP for. */
extern _Thread_local size_t wf_hip_device_copies;

#endif
