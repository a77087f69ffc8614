"""Reads Fashion-MNIST (Zalando Research, MIT licence) as `dataset-fashion-mnist` installs it."""

import gzip
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

FOLDER = Path("/usr/share/datasets/fashion-mnist")


def read_idx(path: Path) -> NDArray[np.uint8]:
    """An IDX file is four bytes that end with the rank, big-endian sizes, and then the values."""
    data = gzip.decompress(path.read_bytes())
    rank = data[3]
    shape = np.frombuffer(data, ">u4", count=rank, offset=4)
    return np.frombuffer(data, np.uint8, offset=4 + 4 * rank).reshape(shape)


def load(split: str, folder: Path = FOLDER) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """Images [n, 1, 28, 28] from 0 to 1 and their labels. `split` is "train" or "t10k"."""
    images = read_idx(folder / f"{split}-images-idx3-ubyte.gz")
    labels = read_idx(folder / f"{split}-labels-idx1-ubyte.gz")
    return images[:, None].astype(np.float32) / np.float32(255), labels.astype(np.int64)
