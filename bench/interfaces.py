#!/usr/bin/env python3
"""Times one plan through TensorRT's interface and Swage's own, on PyTorch's tensors. Needs a GPU.

interfaces.py resnet50.swage

The plan has one input and one output, of fixed shapes.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import torch

import swage
import swage.tensorrt as trt

RUNS = 200


def host_and_device_us(start: Callable[[], object]) -> tuple[float, float]:
    """The host's time in a call on an idle GPU, and the GPU's for each of many calls in a row."""
    host = []
    for _ in range(2 * RUNS):
        torch.cuda.synchronize()
        before = time.perf_counter()
        start()
        host.append(time.perf_counter() - before)
    first, last = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    first.record()
    for _ in range(RUNS):
        start()
    last.record()
    last.synchronize()
    return statistics.median(host[RUNS:]) * 1e6, first.elapsed_time(last) / RUNS * 1e3


def tensor_for(port: swage.TensorInfo) -> torch.Tensor:
    layout = torch.channels_last if port.channels_last else torch.contiguous_format
    return torch.randn(port.shape).to("cuda", getattr(torch, port.dtype), memory_format=layout)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("plan", type=Path)
    plan = parser.parse_args().plan

    torch.cuda.set_stream(stream := torch.cuda.Stream())
    engine = swage.load(plan)
    (source,), (result,) = engine.inputs, engine.outputs
    x, ours, theirs = tensor_for(source), tensor_for(result), tensor_for(result)
    own_context = engine.context()
    loaded = trt.Runtime(trt.Logger()).deserialize_cuda_engine(plan.read_bytes())
    assert loaded is not None
    context = loaded.create_execution_context()
    assert context is not None
    bindings, handle = [x.data_ptr(), theirs.data_ptr()], stream.cuda_stream
    calls: dict[str, Callable[[], object]] = {
        "execute_async_v2": lambda: context.execute_async_v2(bindings, handle),
        "execute_async_v3": lambda: context.execute_async_v3(handle),
        "Context.enqueue, with out": lambda: own_context.enqueue(
            {source.name: x}, out={result.name: ours}
        ),
        "Engine.run": lambda: engine.run({source.name: x}),
    }
    print("| Call | Host, µs | GPU, µs |\n|---|---|---|")
    for name, call in calls.items():
        print("| `{}` | {:.1f} | {:.1f} |".format(name, *host_and_device_us(call)))
    assert torch.equal(ours, theirs)


if __name__ == "__main__":
    main()
