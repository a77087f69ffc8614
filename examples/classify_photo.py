#!/usr/bin/env python3
"""Classifies a photograph with a pretrained ResNet-18, on Swage and on PyTorch.

Exports the model to ONNX, builds an engine, and prints both top fives side by side. Exits with 1
if they differ. Needs torch, timm, onnx and, for the default photograph, scikit-image.
"""

import argparse
import importlib.resources
import sys
import tempfile
from pathlib import Path

import numpy as np
import timm
import timm.data
import torch
from numpy.typing import NDArray
from PIL import Image, ImageOps

import swage

MODEL = "resnet18.a1_in1k"


def load_model(weights: Path | None) -> torch.nn.Module:
    source = {"file": str(weights)} if weights else None
    model: torch.nn.Module = timm.create_model(
        MODEL, pretrained=True, pretrained_cfg_overlay=source
    )
    return model.eval()


def open_photo(path: Path | None) -> Image.Image:
    source = path or str(importlib.resources.files("skimage.data") / "chelsea.png")
    with Image.open(source) as image:
        return ImageOps.exif_transpose(image).convert("RGB")


def prepare(photo: Image.Image, model: torch.nn.Module) -> torch.Tensor:
    """A batch of one: the photograph resized, cropped and normalised as in training."""
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    pixels: torch.Tensor = transform(photo)
    return pixels[None]


def run_swage(
    model: torch.nn.Module, batch: torch.Tensor, device: str, precision: str
) -> NDArray[np.float32]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "resnet18.onnx"
        torch.onnx.export(
            model, (batch,), path, input_names=["image"], output_names=["logits"], verbose=False
        )
        engine = swage.build(path, device=device, precision=precision)
    return np.asarray(engine.run({"image": batch.numpy()})["logits"][0])


def top_five(logits: NDArray[np.float32]) -> dict[int, float]:
    """The probability of each of the likeliest classes, best first."""
    weights = np.exp(logits - logits.max())
    return {int(i): float(weights[i] / weights.sum()) for i in np.argsort(-logits)[:5]}


def print_beside(ours: dict[int, float], theirs: dict[int, float]) -> None:
    labels = timm.data.ImageNetInfo()

    def cell(index: int, probability: float) -> str:
        return f"{probability:7.2%}  {labels.index_to_description(index).split(',')[0]}"

    print(f"{'Swage':<40}PyTorch")
    for left, right in zip(ours.items(), theirs.items(), strict=True):
        print(f"{cell(*left):<40}{cell(*right)}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", nargs="?", type=Path, help="default: scikit-image's cat")
    parser.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N")
    parser.add_argument("--precision", default="fp32", help="fp32 or fp16")
    parser.add_argument(
        "--weights", type=Path, help=f"a copy of timm/{MODEL}'s model.safetensors; else downloaded"
    )
    args = parser.parse_args()

    try:
        photo = open_photo(args.photo)
        model = load_model(args.weights)
        batch = prepare(photo, model)
        ours = top_five(run_swage(model, batch, args.device, args.precision))
    except (OSError, swage.Error) as error:
        parser.exit(2, f"error: {error}\n")
    with torch.no_grad():
        theirs = top_five(model(batch)[0].numpy())

    print_beside(ours, theirs)
    agree = list(ours) == list(theirs)
    print("The top fives agree." if agree else "The top fives differ.")
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
