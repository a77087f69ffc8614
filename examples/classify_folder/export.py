#!/usr/bin/env python3
"""Writes a pretrained ImageNet classifier as model.onnx and labels.txt.

Needs torch, timm and onnx.
"""

import argparse
from pathlib import Path

import timm
import timm.data
import torch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="resnet18.a1_in1k", help="timm's name, for 224 x 224")
    args = parser.parse_args()

    args.folder.mkdir(parents=True, exist_ok=True)
    torch.onnx.export(
        timm.create_model(args.model, pretrained=True).eval(),
        (torch.zeros(2, 3, 224, 224),),
        args.folder / "model.onnx",
        input_names=["image"],
        output_names=["logits"],
        dynamic_axes={"image": {0: "batch"}, "logits": {0: "batch"}},
        dynamo=False,
    )
    labels = timm.data.ImageNetInfo().label_descriptions()
    (args.folder / "labels.txt").write_text("".join(f"{each.split(',')[0]}\n" for each in labels))


if __name__ == "__main__":
    main()
