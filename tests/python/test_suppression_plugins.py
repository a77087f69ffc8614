"""TensorRT's four built-in plugins, against a plain greedy suppression."""

import numpy as np
import pytest
from tensorrt_programs import Program

import swage
import swage.tensorrt as trt

IMAGES, BOXES, CLASSES, SLOTS = 2, 40, 3, 30
RANDOM = np.random.default_rng(0)
CENTRES = RANDOM.uniform(0.1, 0.9, (IMAGES, BOXES, CLASSES, 2)).astype(np.float32)
SIZES = RANDOM.uniform(0.2, 0.6, (IMAGES, BOXES, CLASSES, 2)).astype(np.float32)
SCORES = RANDOM.random((IMAGES, BOXES, CLASSES), np.float32)
OFFSETS = RANDOM.normal(0, 0.3, (IMAGES, BOXES, 1, 4)).astype(np.float32)


def corners(centres, sizes):
    return np.concatenate([centres - sizes / 2, centres + sizes / 2], -1)


def overlap(a, b):
    shared = (np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])).clip(0).prod()
    return shared / ((a[2:] - a[:2]).prod() + (b[2:] - b[:2]).prod() - shared)


def suppress(boxes, scores, background=-1, agnostic=False, per_class=BOXES):
    """Scores from 0.5 and overlaps up to 0.3. Rows are label (-1 in padding), score and box."""
    boxes = np.broadcast_to(boxes, (IMAGES, BOXES, CLASSES, 4))
    rows = np.zeros((IMAGES, SLOTS, 6), np.float32)
    rows[..., 0] = -1
    for image in range(IMAGES):
        candidates = [
            (label, scores[image, box, label], *boxes[image, box, label])
            for label in set(range(CLASSES)) - {background}
            for box in np.argsort(-scores[image, :, label])[:per_class]
            if scores[image, box, label] > 0.5
        ]
        kept = []
        for row in np.array(sorted(candidates, key=lambda row: -row[1])):
            rivals = [other for other in kept if agnostic or other[0] == row[0]]
            if all(overlap(row[2:], other[2:]) < 0.3 for other in rivals):
                kept.append(row)
        rows[image, : len(kept)] = kept[:SLOTS]
    return rows, (rows[..., 0] >= 0).sum(1)


def apply(device, name, count, *inputs, **attributes):
    net = swage.Network()
    feeds = {f"x{i}": x for i, x in enumerate(inputs)}
    layers = [net.input(key, x.shape) for key, x in feeds.items()]
    for i, result in enumerate(net.op_with_outputs(count, name, *layers, **attributes)):
        net.output(f"y{i}", result)
    return list(swage.build(net, device=device).run(feeds).values())


def assert_all_close(actual, expected):
    for got, wanted in zip(actual, expected, strict=True):
        np.testing.assert_allclose(got, wanted, atol=1e-5, strict=True)


def efficient_outputs(rows, counts):
    return [np.int32(counts[:, None]), rows[..., 2:], rows[..., 1], np.int32(rows[..., 0].clip(0))]


EFFICIENT = {"score_threshold": 0.5, "iou_threshold": 0.3, "max_output_boxes": SLOTS}
SHARED = corners(CENTRES, SIZES)[:, :, :1]
DECODED = corners(
    CENTRES[:1, :, :1] + OFFSETS[..., :2] * SIZES[:1, :, :1],
    np.exp(OFFSETS[..., 2:]) * SIZES[:1, :, :1],
)
CENTRED = np.concatenate([CENTRES, SIZES], -1)
EFFICIENT_CASES = {
    "corners": ([SHARED[:, :, 0], SCORES], {}, suppress(SHARED, SCORES)),
    "by class": (
        [CENTRED, SCORES],
        {"box_coding": 1, "background_class": 1},
        suppress(corners(CENTRES, SIZES), SCORES, background=1),
    ),
    "logits": (
        [SHARED, np.log(SCORES / (1 - SCORES))],
        {"score_activation": 1, "class_agnostic": 1},
        suppress(SHARED, SCORES, agnostic=True),
    ),
    "anchors": (
        [OFFSETS[:, :, 0], SCORES, CENTRED[:1, :, 0]],
        {"box_coding": 1},
        suppress(DECODED, SCORES),
    ),
}


@pytest.mark.parametrize("case", EFFICIENT_CASES)
def test_efficient(case, device):
    inputs, attributes, expected = EFFICIENT_CASES[case]
    outputs = apply(device, "EfficientNMS_TRT", 4, *inputs, **EFFICIENT, **attributes)
    assert_all_close(outputs, efficient_outputs(*expected))


@pytest.mark.parametrize("name", ["BatchedNMS_TRT", "BatchedNMSDynamic_TRT"])
def test_batched(name, device):
    is_dynamic = "Dynamic" in name
    boxes = corners(CENTRES, SIZES) if is_dynamic else SHARED
    outputs = apply(
        device, name, 4, boxes, SCORES, shareLocation=int(not is_dynamic), backgroundLabelId=0,
        numClasses=CLASSES, topK=12, keepTopK=SLOTS, scoreThreshold=0.5, iouThreshold=0.3,
    )  # fmt: skip
    rows, counts = suppress(boxes, SCORES, background=0, per_class=12)
    counts = np.int32(counts[:, None] if is_dynamic else counts)
    assert_all_close(outputs, [counts, rows[..., 2:].clip(0, 1), rows[..., 1], rows[..., 0]])


def test_ssd(device):
    priors = np.stack([SHARED[0].ravel(), np.full(BOXES * 4, 0.5, np.float32)])
    inputs = [SCORES.reshape(IMAGES, -1, 1, 1), np.stack([priors] * IMAGES)[..., None]]
    detections, count = apply(
        device, "NMS_TRT", 2, *inputs, 2 * OFFSETS.reshape(IMAGES, -1, 1, 1), inputOrder=[2, 0, 1],
        backgroundLabelId=0, numClasses=CLASSES, topK=BOXES, keepTopK=SLOTS, codeType=1,
        confidenceThreshold=0.5, nmsThreshold=0.3,
    )  # fmt: skip
    rows, counts = suppress(DECODED, SCORES, background=0)
    rows[..., 2:] = rows[..., 2:].clip(0, 1)
    assert count.view(np.int32).ravel().tolist() == counts.tolist()
    assert (detections[:, 0, :, 0] == np.arange(IMAGES)[:, None]).all()
    assert_all_close([detections[:, 0, :, 1:]], [rows])


def test_thresholds_include_their_value_only_in_the_efficient_one(device):
    boxes = np.float32([[[0, 0, 1, 1], [0, 0, 1, 0.5], [2, 2, 3, 3]]])
    scores = np.float32([[[0.9], [0.8], [0.25]]])
    efficient = {"score_threshold": 0.25, "iou_threshold": 0.5, "max_output_boxes": 2}
    batched = {"scoreThreshold": 0.25, "iouThreshold": 0.5, "topK": 3, "keepTopK": 2}
    assert apply(device, "EfficientNMS_TRT", 4, boxes, scores, **efficient)[2][0, 1] == 0.25
    assert apply(device, "BatchedNMS_TRT", 4, boxes, scores, **batched)[2][0, 1] == scores[0, 1, 0]


def test_the_registry_makes_one(memory):
    program = Program(memory)
    assert trt.init_libnvinfer_plugins(program.logger, "")
    creator = trt.get_plugin_registry().get_plugin_creator("EfficientNMS_TRT", "1")
    types = {field.name: field.type for field in creator.field_names}
    fields = [trt.PluginField(key, np.array([v]), types[key]) for key, v in EFFICIENT.items()]
    plugin = creator.create_plugin("nms", trt.PluginFieldCollection(fields))
    layer = program.network.add_plugin_v2([program.input(SHARED), program.input(SCORES)], plugin)
    for index, expected in enumerate(efficient_outputs(*suppress(SHARED, SCORES))):
        program.expect(layer, expected, index=index)
    program.check()
