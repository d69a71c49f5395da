#!/usr/bin/env bash
# Run a profile on a cluster. From the root of the checkout, on a file system that the nodes share:
#     sbatch --nodes=2 reproduce/slurm.sh --profile paper --out runs/paper
# The arguments are those of `thinktwice reproduce`. A job that is pre-empted, or reaches its time
# limit, goes back into the queue and continues from its last checkpoint.
#SBATCH --job-name=thinktwice
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=8
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=24:00:00
#SBATCH --requeue
#SBATCH --signal=B:USR1@120
#SBATCH --open-mode=append
set -euo pipefail

python="${PYTHON_WITH_TORCH:-.venv/bin/python}"
config="${ACCELERATE_CONFIG:-reproduce/accelerate/fsdp.yaml}"
gpus="${SLURM_GPUS_ON_NODE:-8}"
first_node="$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed -n 1p)"

# Slurm requeues a job that it pre-empts, but not one that runs out of time.
trap 'scontrol requeue "$SLURM_JOB_ID"; exit 0' USR1

# Each node fills in its own rank. In the background, so that the signal is not kept waiting.
srun --kill-on-bad-exit=1 bash -c 'exec "$1" -m accelerate.commands.launch --machine_rank "$SLURM_NODEID" "${@:2}"' \
    launch "$python" --config_file "$config" \
    --num_machines "$SLURM_NNODES" --num_processes "$((SLURM_NNODES * gpus))" \
    --main_process_ip "$first_node" --main_process_port "${MASTER_PORT:-$((20000 + SLURM_JOB_ID % 10000))}" \
    -m thinktwice reproduce "$@" &
wait $!
