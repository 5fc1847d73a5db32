# shellcheck shell=bash
# Sourced by the tests that start several ranks. They need no network, no particular user, and no core for each.

source "$(dirname "${BASH_SOURCE[0]}")/../programs/checks.sh"

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_plm=isolated
# Containers forbid reading another process's memory.
export OMPI_MCA_btl_vader_single_copy_mechanism=none
# Two mpiruns that start at once can trip over one session folder. Open MPI 4 and 5 each have a name for it.
export OMPI_MCA_orte_tmpdir_base=$scratch PRTE_MCA_prte_tmpdir_base=$scratch

# on_ranks COUNT COMMAND...
on_ranks() { mpirun --oversubscribe --bind-to none --timeout 300 -n "$@"; }
