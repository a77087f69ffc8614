"""The README's chart of speed-ups."""

from pathlib import Path

import matplotlib.pyplot as plt

COLOURS = ["#1f6feb", "#e08a1e", "#3fa34d"]


def draw_speedups(speedups: dict[tuple[str, int], float], path: Path) -> None:
    """Draws a group of bars for each model, with one for each batch size."""
    models = list(dict.fromkeys(model for model, _ in speedups))
    batches = sorted({batch for _, batch in speedups})
    width = 0.8 / len(batches)
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "swage", "font.size": 9})
    figure, axes = plt.subplots(figsize=(8.5, 3), layout="constrained")
    for number, batch in enumerate(batches):
        measured = [model for model in models if (model, batch) in speedups]
        bars = axes.bar(
            [models.index(model) + (number - (len(batches) - 1) / 2) * width for model in measured],
            [speedups[model, batch] for model in measured],
            width,
            label=f"batch {batch}",
            color=COLOURS[number % len(COLOURS)],
        )
        axes.bar_label(bars, fmt="%.2f")
    axes.axhline(1, color="black", linewidth=0.8, linestyle="--", label="torch.compile")
    axes.set_xticks(range(len(models)), models)
    axes.set_ylabel("speed-up in FP16")
    axes.margins(y=0.2)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, ncols=len(batches) + 1, loc="upper right")
    figure.savefig(path, metadata={"Date": None})
