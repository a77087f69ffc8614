#!/usr/bin/env python3
"""Prints the time that an image input and NMS add to yolov5s, and the profile of their layers.

    frames_to_boxes.py models

It is FP16 at batch 1, with a letterboxed 1280 x 720 BGR frame. The weights are random, so the
threshold decides how many boxes pass; NMS is therefore also timed alone, on heads like a trained
model's. All results are checked against NumPy. Needs a GPU and what zoo.py needs.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from compare import export_missing, stem_of
from detection import Array, assert_same_boxes, identity, prepare, scene, suppress, to_frame

import swage

FRAME, MODEL, HEAD = (720, 1280), (640, 640), (1, 25200, 85)
FRAMES = swage.ImageInputOptions(max_size=FRAME, fit="letterbox", frame_order="bgr")
NMS = swage.NmsOptions()


def build(model: Any, **options: Any) -> swage.Engine:
    return swage.build(model, device="cuda", precision="fp16", tactics=["own"], **options)


def with_second_head(path: Path) -> bytes:
    """The least error changes which random boxes win, so a check needs the engine's own head."""
    model = onnx.load(path)
    model.graph.node.append(onnx.helper.make_node("Identity", ["output"], ["head"]))
    model.graph.output.append(onnx.helper.make_empty_tensor_value_info("head"))
    return bytes(model.SerializeToString())


def scores_of(head: Array) -> Array:
    return np.asarray(head[0, :, 5:].max(1) * head[0, :, 4])


def check(path: Path, frames: Array, head: Array, nms: swage.NmsOptions, timed: Any) -> None:
    found = build(with_second_head(path), image_input=FRAMES, nms=nms).run({"input": frames})
    np.testing.assert_allclose(found["head"], head, atol=0.01)
    assert_same_boxes(found, to_frame(suppress(found["head"], nms), FRAME, MODEL, FRAMES.fit))
    np.testing.assert_allclose(timed["scores"][0, 0], scores_of(head).max(), atol=0.01)


def print_layers(report: swage.ProfileReport, layers: list[swage.LayerProfile]) -> None:
    for layer in layers:
        shape = "x".join(map(str, layer.shape))
        print(f"  {layer.ms * 1000:7.1f} us  {layer.tactic:<44} {shape:<16} {layer.name}")
    print(f"  {len(report.layers)} launches in all\n", flush=True)


def time_whole(path: Path) -> None:
    frames = np.random.default_rng(0).integers(0, 256, (1, *FRAME, 3), np.uint8)
    image = {"input": prepare(frames, MODEL, FRAMES)}
    engine = build(path, fast_io=True)
    head, alone = engine.run(image)["output"].astype(np.float32), swage.profile(engine, image)
    print(f"{alone.device}\nyolov5s alone, with fast I/O: {alone.latency_ms:.4f} ms")
    print_layers(alone, [x for x in alone.layers if x.inputs or x.outputs])

    scores = scores_of(head)
    for threshold in (float(np.sort(scores)[-300]), NMS.score_threshold, 0.0):
        nms = replace(NMS, score_threshold=threshold)
        engine = build(path, image_input=FRAMES, nms=nms)
        assert not engine.waits
        found, whole = engine.run({"input": frames}), swage.profile(engine, {"input": frames})
        print(
            f"both steps, {(scores > threshold).sum()} boxes pass, {found['count'][0]} kept: "
            f"{whole.latency_ms:.4f} ms, ADDED {whole.latency_ms - alone.latency_ms:.4f} ms"
        )
        print_layers(whole, [x for x in whole.layers if {"image input", "nms"} & set(x.sources)])
        check(path, frames, head, nms, found)


def time_nms() -> None:
    engine = build(identity(HEAD), nms=NMS)
    for name, head in {
        "a street": scene(12, 20, 5, HEAD),
        "a crowd of one class": scene(95, 45, 1, HEAD),
        "noise": np.random.default_rng(0).random(HEAD, np.float32),
    }.items():
        found, report = engine.run({"x": head}), swage.profile(engine, {"x": head})
        print(
            f"NMS alone on {name}, {(scores_of(head) > NMS.score_threshold).sum()} boxes pass, "
            f"{found['count'][0]} kept: {report.latency_ms:.4f} ms"
        )
        print_layers(report, report.layers)
        assert_same_boxes(found, suppress(head, NMS))


def time_plugin() -> None:
    """The same street, as models with TensorRT's plugin give it: a score for each class."""
    head, net = scene(12, 20, 5, HEAD), swage.Network()
    inputs = {"centred": head[..., :4], "each": head[..., 5:] * head[..., 4:5]}
    layers = [net.input(name, x.shape) for name, x in inputs.items()]
    results = net.op_with_outputs(
        4, "EfficientNMS_TRT", *layers, box_coding=1, score_threshold=0.25, iou_threshold=0.45
    )
    for name, layer in zip(["count", "boxes", "scores", "classes"], results, strict=True):
        net.output(name, layer)
    engine = swage.build(net, device="cuda", tactics=["own"])
    found, report = engine.run(inputs), swage.profile(engine, inputs)
    print(f"EfficientNMS_TRT alone on a street: {report.latency_ms:.4f} ms")
    print_layers(report, report.layers)
    np.testing.assert_allclose(found["boxes"], suppress(head, NMS)["boxes"], atol=1e-4)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    export_missing(folder, ["yolov5s:1"])
    time_whole(Path(f"{stem_of(folder, 'yolov5s:1')}.onnx"))
    time_nms()
    time_plugin()
    print("All results agree with NumPy's.")


if __name__ == "__main__":
    main()
