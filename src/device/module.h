/* Finding a back end's table. */
#ifndef WF_DEVICE_MODULE_H
#define WF_DEVICE_MODULE_H

#include "device/backend.h"

/* A module stays loaded for good, as the driver under it does. */
weft_status wf_backend_find(wf_device_kind kind, const wf_backend **backend);

#endif
