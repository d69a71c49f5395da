# Each GPU trains a whole copy of the model. Give --num_processes for other than 8 GPUs.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 1
num_processes: 8
mixed_precision: "no"  # thinktwice chooses it for the card. Change it with dtype.
