"""What the trainers share: precision, LoRA, the reference policy, batches and checkpoints."""
