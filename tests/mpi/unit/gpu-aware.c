/* When Weft passes device memory directly to MPI. The functions here are mocks of MPI's. */
#include <stdlib.h>
#include <weft/mpi.h>

#include "../../support/harness.h"
#include "mpi/gpu_aware.h"

#define EXPORTED __attribute__((visibility("default")))

static const char *version;
static int was_built_for_gpus;

int MPI_Get_library_version(char *text, int *length)
{
    *length = snprintf(text, MPI_MAX_LIBRARY_VERSION_STRING, "%s", version);
    return MPI_SUCCESS;
}

EXPORTED int MPIX_Query_cuda_support(void);
EXPORTED int MPIX_Query_rocm_support(void);

int MPIX_Query_cuda_support(void)
{
    return was_built_for_gpus;
}

int MPIX_Query_rocm_support(void)
{
    return was_built_for_gpus;
}

static const char open_mpi_4[] = "Open MPI v4.1.4, package: Debian OpenMPI, ident: 4.1.4";

/* `setting` is the value of WEFT_MPI_GPU_AWARE, or NULL. */
static bool is_direct(const char *library, int answer, const char *setting)
{
    bool takes[WF_GPU_KINDS] = {false};
    version = library;
    was_built_for_gpus = answer;
    CHECK_EQ(setting ? setenv("WEFT_MPI_GPU_AWARE", setting, 1) : unsetenv("WEFT_MPI_GPU_AWARE"),
             0);
    CHECK_OK(wf_find_gpu_support(takes));
    CHECK_EQ(takes[WF_HIP_GPU], takes[WF_CUDA_GPU]);
    return takes[WF_CUDA_GPU];
}

TEST(open_mpi_before_version_5_is_not_believed)
{
    CHECK(!is_direct(open_mpi_4, 1, NULL));
    CHECK(!is_direct("Open MPI v3.1.6, package: Open MPI", 1, NULL));
    CHECK(!is_direct(open_mpi_4, 1, ""));
    CHECK(!is_direct(open_mpi_4, 1, " Auto"));
}

TEST(later_versions_and_other_libraries_are_believed)
{
    const char *const libraries[] = {"Open MPI v5.0.0, package: Open MPI", "Open MPI v10.1.0",
                                     "MPICH Version:\t4.2.0\nMPICH Release date:"};
    for (size_t k = 0; k < COUNT_OF(libraries); k++) {
        CHECK(is_direct(libraries[k], 1, NULL));
        CHECK(!is_direct(libraries[k], 0, NULL));
    }
}

TEST(the_variable_overrides_what_mpi_says)
{
    const char *const words[][2] = {
        {"1", "0"}, {" On ", "OFF"}, {"TRUE", "false\t"}, {"yes", "No"}};
    for (size_t k = 0; k < COUNT_OF(words); k++) {
        CHECK(is_direct(open_mpi_4, 0, words[k][0]));
        CHECK(!is_direct("Open MPI v5.0.0", 1, words[k][1]));
    }
}

TEST(a_bad_value_of_the_variable_is_named)
{
    bool takes[WF_GPU_KINDS];
    setenv("WEFT_MPI_GPU_AWARE", "maybe", 1);
    CHECK_INVALID(wf_find_gpu_support(takes));
    CHECK_ERROR_SAYS("WEFT_MPI_GPU_AWARE is 'maybe'");
}
