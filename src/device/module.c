#include "device/module.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "device/sim/sim.h"
#include "util/error.h"

static bool is_in(const char *folder, size_t length, const char *below, const char *name,
                  char path[PATH_MAX])
{
    (void)snprintf(path, PATH_MAX, "%.*s%s/weft-%s.so", (int)length, folder, below, name);
    return access(path, F_OK) == 0;
}

/* Searches where the program would find libweft.so: LD_LIBRARY_PATH, its run path, and the system's
 * folders. */
static bool is_on_loader_path(const char *name, char path[PATH_MAX])
{
    void *const program = dlopen(NULL, RTLD_LAZY);
    Dl_serinfo size;
    Dl_serinfo *const list =
        program && dlinfo(program, RTLD_DI_SERINFOSIZE, &size) == 0 ? malloc(size.dls_size) : NULL;
    bool found = false;
    if (list && dlinfo(program, RTLD_DI_SERINFOSIZE, list) == 0 &&
        dlinfo(program, RTLD_DI_SERINFO, list) == 0) {
        const Dl_serpath *const folders = list->dls_serpath;
        for (unsigned k = 0; k < list->dls_cnt && !found; k++)
            found = is_in(folders[k].dls_name, strlen(folders[k].dls_name), "/weft", name, path);
    }
    free(list);
    if (program)
        dlclose(program);
    return found;
}

/* Looks beside libweft first, so that a moved installation and a build tree find their own modules.
 * If libweft is linked statically, its file is the program, whose folder says nothing about
 * them. */
static bool locate(const char *name, char path[PATH_MAX])
{
    Dl_info library;
    const char *const file = dladdr(&wf_sim_backend, &library) ? library.dli_fname : NULL;
    const char *const slash = file ? strrchr(file, '/') : NULL;
    const bool is_shared = slash && strncmp(slash, "/libweft.", 9) == 0;
    if (is_shared && (is_in(file, (size_t)(slash - file), "/weft", name, path) ||
                      is_in(file, (size_t)(slash - file), "", name, path)))
        return true;
    return is_in(WF_MODULE_DIR, strlen(WF_MODULE_DIR), "", name, path) ||
           (!is_shared && is_on_loader_path(name, path));
}

weft_status wf_backend_find(wf_device_kind kind, const wf_backend **backend)
{
    *backend = &wf_sim_backend;
    if (kind == WF_SIM)
        return WEFT_OK;
    const char *const name = wf_device_kind_name(kind);
    char path[PATH_MAX];
    if (!locate(name, path))
        return wf_fail(WEFT_ERR_NO_DEVICE,
                       "this Weft was built without its %s module (%s/weft-%s.so)", name,
                       WF_MODULE_DIR, name);
    void *const module = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    *backend = module ? dlsym(module, "weft_backend") : NULL;
    if (!*backend)
        return wf_fail(WEFT_ERR_NO_DEVICE, "the module does not load: %s", dlerror());
    if ((*backend)->version != WF_BACKEND_VERSION)
        return wf_fail(WEFT_ERR_NO_DEVICE, "%s belongs to another version of Weft", path);
    return WEFT_OK;
}
