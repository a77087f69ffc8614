"""Trains the demo's classifier and writes model.onnx. Needs PyTorch; takes minutes on one core."""

import argparse
from pathlib import Path

import fashion_data
import torch
from torch import Tensor, nn

BATCH = 128


def conv_norm(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs)
    )


class Classifier(nn.Module):
    """Two pooled convolutions, one residual block and a linear head."""

    def __init__(self, width: int = 48) -> None:
        super().__init__()
        self.stem = nn.Sequential(conv_norm(1, 16), nn.ReLU(), nn.MaxPool2d(2))
        self.widen = nn.Sequential(conv_norm(16, width), nn.ReLU(), nn.MaxPool2d(2))
        self.block = nn.Sequential(conv_norm(width, width), nn.ReLU(), conv_norm(width, width))
        self.head = nn.Linear(width * 7 * 7, 10)

    def forward(self, images: Tensor) -> Tensor:
        x = self.widen(self.stem(images))
        x = torch.relu(x + self.block(x))
        logits: Tensor = self.head(x.flatten(1))
        return logits


def train(model: nn.Module, images: Tensor, labels: Tensor, epochs: int) -> None:
    steps = len(images) // BATCH
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, total_steps=epochs * steps)
    for epoch in range(epochs):
        total = 0.0
        for batch in torch.randperm(len(images))[: steps * BATCH].view(steps, BATCH):
            loss = nn.functional.cross_entropy(model(images[batch]), labels[batch])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            total += loss.item()
        print(f"epoch {epoch + 1}: loss {total / steps:.3f}", flush=True)


@torch.no_grad()
def accuracy(model: nn.Module, images: Tensor, labels: Tensor) -> float:
    guesses = torch.cat([model(batch).argmax(1) for batch in images.split(BATCH)])
    return float((guesses == labels).float().mean())


def export(model: nn.Module, path: Path) -> None:
    # Without constant folding the batch norms stay in the file, for Swage to fold.
    torch.onnx.export(
        model.to(memory_format=torch.contiguous_format),
        (torch.zeros(1, 1, 28, 28),),
        path,
        input_names=["images"],
        output_names=["logits"],
        dynamic_axes={"images": {0: "batch"}, "logits": {0: "batch"}},
        opset_version=17,
        do_constant_folding=False,
        dynamo=False,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--output", type=Path, default=Path(__file__).with_name("model.onnx"))
    args = parser.parse_args()

    torch.manual_seed(0)
    torch.set_num_threads(1)
    model = Classifier().to(memory_format=torch.channels_last)
    images, labels = map(torch.from_numpy, fashion_data.load("train"))
    train(model, images, labels, args.epochs)

    model.eval()
    images, labels = map(torch.from_numpy, fashion_data.load("t10k"))
    print(f"test accuracy: {accuracy(model, images, labels):.2%}")
    export(model, args.output)


if __name__ == "__main__":
    main()
