"""ArmoRM's head (arXiv 2406.12845), so that its weights load with no code from its repository.

The answer's last token gives a reward for each objective, such as correctness or verbosity. The
question's last token decides how to mix them. Attribute names are those of the published weights.
"""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from transformers import LlamaModel, LlamaPreTrainedModel
from transformers.modeling_outputs import SequenceClassifierOutput

ARCHITECTURE = "LlamaForRewardModelWithGating"


class ArmoRM(LlamaPreTrainedModel):
    def __init__(self, config: Any) -> None:
        super().__init__(config)
        objectives = getattr(config, "num_objectives", 19)
        hidden = [getattr(config, "gating_hidden_dim", 1024)] * getattr(
            config, "gating_n_hidden", 3
        )
        widths = pairwise([config.hidden_size, *hidden, objectives])
        self.model = LlamaModel(config)
        self.regression_layer = nn.Linear(config.hidden_size, objectives, bias=False)
        self.reward_transform_matrix = nn.Parameter(torch.zeros(objectives, objectives))
        self.gating: Any = nn.Module()
        self.gating.layers = nn.ModuleList(nn.Linear(*pair) for pair in widths)
        self.gating.logit_scale = nn.Parameter(torch.ones(1))
        self.post_init()

    def forward(self, input_ids: Tensor) -> SequenceClassifierOutput:
        """Rows are unpadded, and end with the token that also ends the question's turn."""
        states = self.model(input_ids=input_ids, use_cache=False).last_hidden_state
        turn_ends = input_ids[:, :-1] == input_ids[:, -1:]
        gate = states[torch.arange(len(states)), turn_ends.cumsum(1).argmax(1)]
        *inner, last = self.gating.layers
        for layer in inner:
            gate = layer(gate).relu()
        temperature = getattr(self.config, "gating_temperature", 10)
        mix = (last(gate) / temperature).softmax(-1) * self.gating.logit_scale
        rewards = self.regression_layer(states[:, -1]) @ self.reward_transform_matrix
        return SequenceClassifierOutput(logits=(mix * rewards).sum(-1, keepdim=True))
