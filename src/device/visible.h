/* The GPUs that this process sees, for ranks that divide a machine's GPUs among them. */
#ifndef WF_DEVICE_VISIBLE_H
#define WF_DEVICE_VISIBLE_H

#include <weft/detail/extension.h>

#include "util/options.h"

/* Lists the GPUs of each vendor, and opens none. A vendor's driver is started only if the option
 * `device` can mean one of its GPUs, and otherwise its list is empty. The thread's message is kept.
 */
void wf_list_visible_gpus(const wf_options *options, weft_gpu_list_ lists[WEFT_GPU_VENDORS_]);

#endif
