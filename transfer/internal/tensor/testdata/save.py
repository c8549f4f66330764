"""Writes the files beside it. They were made with PyTorch 2.10."""

import torch  # type: ignore[import-not-found, unused-ignore]

weight = torch.arange(6, dtype=torch.bfloat16).reshape(2, 3)
state = {
    "step": 70_000,
    "seed": 2**70,
    "model": {"weight": weight, "tied": weight, "fp8": torch.ones(4).to(torch.float8_e4m3fn)},
    "optimizer": {"state": {0: {"exp_avg": torch.ones(5)}}, "groups": [{"lr": 1e-3, "fused": True}]},
    "losses": [torch.ones(1, dtype=torch.float16), torch.ones(0)],
}
torch.save(state, "protocol2.pt")
torch.save(state, "protocol5.pt", pickle_protocol=5)
torch.save(torch.nn.Linear(3, 2, bias=False), "module.pt")
