/* A fused kernel on the host: its members' own loops in turn, on pieces that fit the first cache.
 */
#ifndef WF_DEVICE_FUSED_H
#define WF_DEVICE_FUSED_H

#include "codegen/fusion.h"

weft_loop_function_ wf_fused_loop;

#endif
