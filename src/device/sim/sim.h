/* The simulated device: host memory of its own, threads as streams, a link with a speed, and
 * faults on request. */
#ifndef WF_DEVICE_SIM_H
#define WF_DEVICE_SIM_H

#include "device/backend.h"

extern const wf_backend wf_sim_backend;

#endif
