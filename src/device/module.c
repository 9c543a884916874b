#include "device/module.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "device/sim/sim.h"
#include "util/error.h"

/* Beside this library first, so that a moved installation and a build tree find their own. */
static bool locate(const char *name, char path[PATH_MAX])
{
    Dl_info library;
    const char *const slash = dladdr(&wf_sim_backend, &library) && library.dli_fname
                                  ? strrchr(library.dli_fname, '/')
                                  : NULL;
    static const char *const below[] = {"/weft", ""};
    /* Linked statically, "this library" is the program, whose folder says nothing. */
    for (size_t k = 0; slash && strncmp(slash, "/libweft.", 9) == 0 && k < WF_COUNT(below); k++) {
        (void)snprintf(path, PATH_MAX, "%.*s%s/weft-%s.so", (int)(slash - library.dli_fname),
                       library.dli_fname, below[k], name);
        if (access(path, F_OK) == 0)
            return true;
    }
    (void)snprintf(path, PATH_MAX, "%s/weft-%s.so", WF_MODULE_DIR, name);
    return access(path, F_OK) == 0;
}

weft_status wf_backend_find(wf_device_kind kind, const wf_backend **backend)
{
    *backend = &wf_sim_backend;
    if (kind == WF_SIM)
        return WEFT_OK;
    const char *const name = wf_device_kind_name(kind);
    char path[PATH_MAX];
    if (!locate(name, path))
        return wf_fail(WEFT_ERR_NO_DEVICE, "this Weft was built without its %s module (%s)", name,
                       path);
    void *const module = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    *backend = module ? dlsym(module, "weft_backend") : NULL;
    if (!*backend)
        return wf_fail(WEFT_ERR_NO_DEVICE, "the module does not load: %s", dlerror());
    if ((*backend)->version != WF_BACKEND_VERSION)
        return wf_fail(WEFT_ERR_NO_DEVICE, "%s belongs to another version of Weft", path);
    return WEFT_OK;
}
