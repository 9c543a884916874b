#include "util/exit.h"

#include <stdatomic.h>
#include <stdlib.h>

static _Atomic(wf_exit_handler *) registered;

void wf_exit_handler_set(wf_exit_handler *handler)
{
    atomic_store(&registered, handler);
    wf_exit_handler_renew();
}

void wf_exit_handler_renew(void)
{
    wf_exit_handler *const handler = atomic_load(&registered);
    if (handler)
        (void)on_exit(handler, NULL);
}
