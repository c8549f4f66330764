#!/usr/bin/env python3
"""Trains a small transformer on the CPU, and saves a series of checkpoints in several formats.

usage: series.py OUT     (needs PyTorch and safetensors; about a minute on one core)

Each directory under OUT is an input for base-sizes.sh. The text is Python's own library.
"""

import copy
import sys
import sysconfig
from pathlib import Path

import torch  # type: ignore[import-not-found, unused-ignore]
from safetensors.torch import save_file  # type: ignore[import-not-found, unused-ignore]

WIDTH, LAYERS, CONTEXT, BATCH = 192, 4, 64, 8
# Each continues from the base: its steps and its learning rate.
BRANCHES = {"rl-step": (1, 1e-6), "fine-tuned": (100, 1e-5), "pretrained-on": (100, 3e-4)}
DTYPES = {"bf16": torch.bfloat16, "fp16": torch.float16, "fp32": torch.float32, "fp8": torch.float8_e4m3fn}


def new_model() -> torch.nn.Module:
    nn = torch.nn
    layers = [nn.TransformerEncoderLayer(WIDTH, 3, 4 * WIDTH, 0, batch_first=True, norm_first=True) for _ in range(LAYERS)]
    return nn.ModuleDict(
        {
            "bytes": nn.Embedding(256, WIDTH),
            "places": nn.Embedding(CONTEXT, WIDTH),
            "layers": nn.ModuleList(layers),
            "head": nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 256)),
        }
    )


def train(model: torch.nn.Module, optimizer: torch.optim.Optimizer, text: torch.Tensor, steps: int, rate: float) -> None:
    optimizer.param_groups[0]["lr"] = rate
    windows = text.unfold(0, CONTEXT + 1, 1)
    mask = torch.nn.Transformer.generate_square_subsequent_mask(CONTEXT)
    for _ in range(steps):
        batch = windows[torch.randint(len(windows), (BATCH,))].long()
        x = model.bytes(batch[:, :-1]) + model.places.weight
        for layer in model.layers:
            x = layer(x, mask, is_causal=True)
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model.head(x).mT, batch[:, 1:]).backward()
        optimizer.step()


def save(out: Path, name: str, model: torch.nn.Module, optimizer: torch.optim.Optimizer) -> None:
    def path(series: str, suffix: str) -> Path:
        (out / series).mkdir(parents=True, exist_ok=True)
        return out / series / (name + suffix)

    weights = {label: {key: value.to(dtype) for key, value in model.state_dict().items()} for label, dtype in DTYPES.items()}
    for label, tensors in weights.items():
        save_file(tensors, path(label, ".safetensors"))
    torch.save(weights["bf16"], path("bf16-torch", ".pt"))
    torch.save({"model": model.state_dict(), "optimizer": optimizer.state_dict()}, path("fp32-adamw-torch", ".pt"))


def main(out: Path) -> None:
    torch.manual_seed(0)
    sources = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    text = torch.frombuffer(bytearray(b"".join(map(Path.read_bytes, sources))), dtype=torch.uint8)
    model = new_model()
    optimizer = torch.optim.AdamW(model.parameters())
    train(model, optimizer, text, 300, 3e-4)
    save(out, "base", model, optimizer)
    for name, (steps, rate) in BRANCHES.items():
        branch = copy.deepcopy((model, optimizer))
        train(*branch, text, steps, rate)
        save(out, name, *branch)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
