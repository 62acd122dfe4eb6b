#!/bin/bash
# Submit with `sbatch job.slurm ./halo`, after `module load plait`.
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=4
# Give the GPUs to the job, and not to each task: --gpus-per-task confines a task to its own, which stops P2P.
#SBATCH --gpus-per-node=4
set -e

# Once on each node. It fails, with the fix, if Plait would not work there.
srun --ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 plait run -- plait doctor

PLAIT_SUMMARY=yes srun --mpi=pmix plait run -- "$@"
