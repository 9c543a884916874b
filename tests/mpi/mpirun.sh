#!/bin/sh
# Usage: mpirun.sh RANKS COMMAND...
# Starts ranks on this machine alone, however few its cores are. MPIEXEC names the launcher.
set -u

# Open MPI reads these, and other MPIs ignore them. Open MPI 5 uses the names that start with PRTE.
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
export OMPI_MCA_hwloc_base_binding_policy=none PRTE_MCA_hwloc_default_binding_policy=none
export OMPI_MCA_pml=ob1 OMPI_MCA_btl='^tcp,openib,ofi,uct,usnic' OMPI_MCA_osc='^ucx'
export OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_plm=isolated
if [ "$(id -u)" = 0 ]; then
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
fi

ranks=$1
shift
exec ${MPIEXEC:-mpirun} -n "$ranks" "$@" </dev/null
