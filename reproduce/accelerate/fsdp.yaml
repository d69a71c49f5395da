# The float32 weights, gradients and optimiser state are divided among the GPUs.
# Give --num_processes for other than 8 GPUs.
compute_environment: LOCAL_MACHINE
distributed_type: FSDP
num_machines: 1
num_processes: 8
mixed_precision: "no"  # thinktwice chooses it for the card. Change it with dtype.
fsdp_config:  # thinktwice shards layer by layer, and reads none of the other options.
  fsdp_version: 2
  fsdp_cpu_ram_efficient_loading: false
