#!/usr/bin/env bash
# Runs a command with the bundle's Plait, Open MPI and UCX in reach, wherever the bundle has been unpacked.
prefix=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
export PATH=$prefix/bin:$PATH OPAL_PREFIX=$prefix PRTE_PREFIX=$prefix PMIX_PREFIX=$prefix
export UCX_MODULE_DIR=$prefix/lib/ucx
# Containers run as root and have no ssh, and Open MPI's launcher refuses both by default.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 PRTE_MCA_plm_ssh_agent=false
exec "${@:?give a command, as in: exec plait doctor}"
