#!/usr/bin/env python3
"""Exports models that others trained to ONNX, or their architectures with seeded weights.

    pretrained.py OUT_DIR vit detr ...

writes OUT_DIR/NAME.onnx. Needs torch, timm, transformers and onnx. With --seeded it downloads
nothing; otherwise the weights come from the Hugging Face Hub.
"""

import argparse
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Architecture:
    repository: str
    model_class: str
    inputs: dict[str, tuple[int | str, ...]]
    outputs: tuple[str, ...]
    # The least, usual and largest value of each named dimension.
    dims: dict[str, tuple[int, int, int]] = field(default_factory=dict)
    # Where the repository's configuration differs from the class's defaults.
    config: dict[str, Any] = field(default_factory=dict)
    onnx_file: str | None = None

    def shapes(self) -> dict[str, list[list[int]]]:
        """The ranges of the inputs, as `swage.build` takes them."""
        return {
            name: [[self.dims[d][i] if isinstance(d, str) else d for d in shape] for i in range(3)]
            for name, shape in self.inputs.items()
        }

    def sample(self, **sizes: int) -> dict[str, NDArray[Any]]:
        """Seeded inputs. A named dimension that is not given has its usual value."""
        random = np.random.default_rng(0)
        sizes = {name: usual for name, (_, usual, _) in self.dims.items()} | sizes
        return {
            name: _fill(name, [sizes[d] if isinstance(d, str) else d for d in shape], random)
            for name, shape in self.inputs.items()
        }


def _fill(name: str, shape: list[int], random: np.random.Generator) -> NDArray[Any]:
    if name == "input_ids":
        return random.integers(1000, 30000, shape)
    if name == "token_type_ids":
        return random.integers(0, 2, shape)
    if name == "attention_mask":
        lengths = random.integers(shape[1] // 2 + 1, shape[1] + 1, (shape[0], 1))
        return (np.arange(shape[1]) < lengths).astype(np.int64)
    return random.standard_normal(shape, np.float32)


ARCHITECTURES = {
    "minilm": Architecture(
        "Xenova/all-MiniLM-L6-v2",
        "BertModel",
        dict.fromkeys(("input_ids", "attention_mask", "token_type_ids"), ("batch", "sequence")),
        ("last_hidden_state",),
        {"batch": (1, 8, 32), "sequence": (1, 128, 512)},
        {"hidden_size": 384, "num_hidden_layers": 6, "intermediate_size": 1536},
        onnx_file="onnx/model.onnx",
    ),
    "vit": Architecture(
        "google/vit-base-patch16-224",
        "ViTForImageClassification",
        {"pixel_values": (1, 3, 224, 224)},
        ("logits",),
        config={"num_labels": 1000},
    ),
    "detr": Architecture(
        "facebook/detr-resnet-50",
        "DetrForObjectDetection",
        {"pixel_values": (1, 3, "height", "width")},
        ("logits", "pred_boxes"),
        {"height": (64, 256, 800), "width": (64, 320, 800)},
        {"num_labels": 91},
    ),
    "wav2vec2": Architecture(
        "facebook/wav2vec2-base-960h",
        "Wav2Vec2ForCTC",
        {"input_values": (1, "samples")},
        ("logits",),
        {"samples": (400, 16000, 160000)},
    ),
    "whisper": Architecture(
        "openai/whisper-tiny",
        "WhisperModel",
        {"input_features": (1, 80, 3000)},
        ("last_hidden_state",),
    ),
}


def load(name: str, seeded: bool) -> Any:
    import torch
    import transformers

    architecture = ARCHITECTURES[name]
    model_class = getattr(transformers, architecture.model_class)
    if not seeded:
        return model_class.from_pretrained(architecture.repository).eval()
    config = dict(architecture.config)
    if name == "detr":
        # The default backbone would be downloaded.
        config["backbone_config"] = transformers.ResNetConfig(out_features=["stage4"])
    torch.manual_seed(0)
    model = model_class(model_class.config_class(**config)).eval()
    for module in model.modules():
        if hasattr(module, "running_var"):
            # Without this, an untrained ResNet's activations double in each block.
            module.weight.data.uniform_(0.5, 0.9)
            module.bias.data.normal_(0.1, 0.1)
    return model


def export(name: str, folder: Path, seeded: bool) -> Path:
    architecture = ARCHITECTURES[name]
    path = folder / f"{name}.onnx"
    if architecture.onnx_file and not seeded:
        from huggingface_hub import hf_hub_download

        shutil.copyfile(hf_hub_download(architecture.repository, architecture.onnx_file), path)
        return path

    import torch

    class Positional(torch.nn.Module):
        def __init__(self, model: Any) -> None:
            super().__init__()
            self.model = model.encoder if name == "whisper" else model

        def forward(self, *inputs: Any) -> tuple[Any, ...]:
            results = self.model(**dict(zip(architecture.inputs, inputs, strict=True)))
            return tuple(results[output] for output in architecture.outputs)

    with torch.no_grad():
        torch.onnx.export(
            Positional(load(name, seeded)).eval(),
            tuple(map(torch.from_numpy, architecture.sample().values())),
            path,
            input_names=list(architecture.inputs),
            output_names=list(architecture.outputs),
            dynamic_axes={
                key: {axis: d for axis, d in enumerate(shape) if isinstance(d, str)}
                for key, shape in architecture.inputs.items()
            },
            opset_version=17,
            dynamo=False,
        )
    return path


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="+", choices=ARCHITECTURES)
    parser.add_argument("--seeded", action="store_true", help="use random weights")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    for name in args.names:
        export(name, args.folder, args.seeded)


if __name__ == "__main__":
    main()
