/* Finds a back end's table, and loads its module if need be. */
#ifndef WF_DEVICE_MODULE_H
#define WF_DEVICE_MODULE_H

#include "device/backend.h"

/* A module is never unloaded, and neither is the driver that it has loaded. */
weft_status wf_backend_find(wf_device_kind kind, const wf_backend **backend);

#endif
