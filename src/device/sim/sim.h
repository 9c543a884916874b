/* device/sim/ is the back end of the simulated device. Its memory is separate host memory, its
 * streams are threads, its link has a set speed, and it injects faults on request. It is part of
 * libweft, but calls only util/. */
#ifndef WF_DEVICE_SIM_H
#define WF_DEVICE_SIM_H

#include "device/backend.h"

extern const wf_backend wf_sim_backend;

#endif
