"""Each layer of TensorRT's network definition, against NumPy or ONNX Runtime."""

import math

import numpy as np
import pytest
from onnx_models import make_model, node, normal, run_onnxruntime
from tensorrt_programs import Program

import swage.tensorrt as trt

IMAGES = normal(2, 4, 7, 6)
erf = np.vectorize(math.erf)


@pytest.fixture
def p(memory):
    return Program(memory)


def onnx(op_type, *operands, **attributes):
    inputs = {f"x{i}": np.asarray(x) for i, x in enumerate(operands) if x is not None}
    names = ["" if x is None else f"x{i}" for i, x in enumerate(operands)]
    model = make_model([node(op_type, names, ["y"], **attributes)], inputs)
    return run_onnxruntime(model, inputs)["y"]


def test_convolutions(p):
    x, w, bias = p.input(IMAGES), normal(6, 2, 3, 2), normal(6)

    def convolution():
        layer = p.network.add_convolution_nd(x, 6, (3, 2), w, bias)
        layer.num_groups = 2
        return layer

    def expected(**attributes):
        return onnx("Conv", IMAGES, w, bias, group=2, **attributes)

    p.expect(convolution(), expected())
    p.expect(
        convolution(), expected(strides=[2, 1], pads=[1, 2] * 2), stride=(2, 1), padding=(1, 2)
    )
    p.expect(convolution(), expected(dilations=[2, 3]), dilation_nd=(2, 3))
    p.expect(convolution(), expected(pads=[0, 1, 2, 0]), pre_padding=(0, 1), post_padding=(2, 0))
    p.expect(
        convolution(), expected(auto_pad="SAME_LOWER"), padding_mode=trt.PaddingMode.SAME_LOWER
    )

    computed = p.network.add_convolution(x, 6, trt.DimsHW(3, 2), trt.Weights(), bias)
    computed.set_input(1, p.constant(w))
    p.expect(computed, expected(), num_groups=2)

    w = normal(4, 3, 3, 3)
    p.expect(
        p.network.add_deconvolution_nd(x, 6, (3, 3), w, bias),
        onnx("ConvTranspose", IMAGES, w, bias, group=2, strides=[2, 2], pads=[1] * 4),
        num_groups=2,
        stride_nd=(2, 2),
        padding_nd=(1, 1),
    )
    volume, w = normal(1, 2, 4, 4, 4), normal(3, 2, 2, 2, 2)
    p.expect(
        p.network.add_convolution_nd(p.input(volume), 3, (2, 2, 2), w), onnx("Conv", volume, w)
    )
    p.check()


def test_pools(p):
    x, kinds = p.input(IMAGES), trt.PoolingType
    window = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1] * 4}
    most, mean = onnx("MaxPool", IMAGES, **window), onnx("AveragePool", IMAGES, **window)

    def expect(kind, expected, **settings):
        layer = p.network.add_pooling_nd(x, kind, (3, 3))
        p.expect(layer, expected, stride_nd=(2, 2), padding_nd=(1, 1), **settings)

    expect(kinds.MAX, most)
    expect(kinds.AVERAGE, mean)
    expect(kinds.MAX_AVERAGE_BLEND, 0.75 * most + 0.25 * mean, blend_factor=0.25)
    padded = onnx("AveragePool", IMAGES, count_include_pad=1, **window)
    expect(kinds.AVERAGE, padded, average_count_excludes_padding=False)
    rounded = onnx("MaxPool", IMAGES, ceil_mode=1, **window)
    expect(kinds.MAX, rounded, padding_mode=trt.PaddingMode.EXPLICIT_ROUND_UP)
    lrn = onnx("LRN", IMAGES, size=3, alpha=0.5, beta=0.75, bias=2.0)
    p.expect(p.network.add_lrn(x, 3, 0.5, 0.75, 2), lrn)
    p.check()


def test_products(p):
    n, ops = p.network, trt.MatrixOperation
    w, bias = normal(5, 4 * 7 * 6) / 8, normal(5)
    expected = (IMAGES.reshape(2, -1) @ w.T + bias).reshape(2, 5, 1, 1)
    p.expect(n.add_fully_connected(p.input(IMAGES), 5, w, bias), expected)
    a, b, v = normal(2, 3, 4), normal(1, 5, 4), normal(2, 4)
    x, y = p.input(a), p.input(b)
    p.expect(n.add_matrix_multiply(x, ops.NONE, y, ops.TRANSPOSE), a @ b.swapaxes(1, 2))
    by_vector = n.add_matrix_multiply(x, ops.NONE, p.input(v), ops.VECTOR)
    p.expect(by_vector, np.einsum("bij,bj->bi", a, v))
    p.expect(n.add_einsum([x, x], "bij,bkj->ik"), np.einsum("bij,bkj->ik", a, a))
    p.check()


def test_activations(p):
    v, a, b = normal(3, 20) * 2, 0.3, 0.8
    x = p.input(v)
    formulas = {
        "RELU": np.maximum(v, 0),
        "SIGMOID": 1 / (1 + np.exp(-v)),
        "TANH": np.tanh(v),
        "LEAKY_RELU": np.where(v > 0, v, a * v),
        "ELU": np.where(v > 0, v, a * np.expm1(v)),
        "SELU": b * np.where(v > 0, v, a * np.expm1(v)),
        "SOFTSIGN": v / (1 + abs(v)),
        "SOFTPLUS": a * np.log1p(np.exp(b * v)),
        "CLIP": v.clip(a, b),
        "HARD_SIGMOID": (a * v + b).clip(0, 1),
        "SCALED_TANH": a * np.tanh(b * v),
        "THRESHOLDED_RELU": np.where(v > a, v, 0),
        "GELU_ERF": v / 2 * (1 + erf(v / 2**0.5)),
        "GELU_TANH": v / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (v + 0.044715 * v**3))),
    }
    for kind in trt.ActivationType:
        p.expect(p.network.add_activation(x, kind), formulas[kind.name], alpha=a, beta=b)
    slopes = normal(3, 1)
    p.expect(p.network.add_parametric_relu(x, p.constant(slopes)), np.where(v > 0, v, slopes * v))
    p.check()


def test_unary_operations(p):
    v = np.linspace(0.1, 0.9, 12, dtype=np.float32)
    operands = {"ACOSH": v + 1, "NOT": v > 0.5, "ROUND": np.float32([0.5, 1.5, -2.5, 2.6])}
    operands |= dict.fromkeys(["ISINF", "ISNAN"], np.float32([1, np.inf, np.nan]))
    functions = {"RECIP": np.reciprocal, "NEG": np.negative, "ERF": erf, "NOT": np.logical_not}
    for op in trt.UnaryOperation:
        function = functions.get(op.name) or getattr(np, op.name.lower(), None)
        function = function or getattr(np, "arc" + op.name[1:].lower())
        operand = operands.get(op.name, v)
        p.expect(p.network.add_unary(p.input(operand), op), function(operand))
    p.check()


def test_elementwise_operations(p):
    a, b, ops = abs(normal(2, 5)), normal(1, 5), trt.ElementWiseOperation
    a[0, 0] = b[0, 0] = 0.5
    functions = [np.add, np.multiply, np.maximum, np.minimum, np.subtract, np.divide, np.power]
    functions += [np.floor_divide, np.logical_and, np.logical_or, np.logical_xor]
    functions += [np.equal, np.greater, np.less]
    for op, function in zip(ops, functions, strict=True):
        operands = (a > 0.5, b > 0) if op in (ops.AND, ops.OR, ops.XOR) else (a, b)
        p.expect(p.network.add_elementwise(*map(p.input, operands), op), function(*operands))
    i, j = np.int32([7, -7, 7, -7]), np.int32([2, 2, -2, -2])
    p.expect(p.network.add_elementwise(p.input(i), p.input(j), ops.FLOOR_DIV), i // j)
    p.expect(p.network.add_elementwise(p.input(i), p.input(j), ops.DIV), [3, -3, -3, 3])
    p.expect(
        p.network.add_select(p.input(a > 0.5), p.input(a), p.input(b)), np.where(a > 0.5, a, b)
    )
    p.check()


def test_scales(p):
    x, modes = p.input(IMAGES), trt.ScaleMode
    uniform = [np.float32([each]) for each in (1, 3, 2)]
    p.expect(p.network.add_scale(x, modes.UNIFORM, *uniform), (IMAGES * 3 + 1) ** 2)
    shift, scale = normal(4, 1, 1), normal(4, 1, 1, seed=1)
    p.expect(p.network.add_scale(x, modes.CHANNEL, shift, scale), IMAGES * scale + shift)
    p.expect(p.network.add_scale(x, modes.ELEMENTWISE, IMAGES[0]), IMAGES + IMAGES[0])
    rows = normal(7, 1)
    p.expect(p.network.add_scale_nd(x, modes.CHANNEL, scale=rows, channel_axis=2), IMAGES * rows)
    p.check()


def test_reductions_and_norms(p):
    x, n = p.input(IMAGES), p.network
    for op, function in zip(
        trt.ReduceOperation, ["sum", "prod", "max", "min", "mean"], strict=True
    ):
        p.expect(n.add_reduce(x, op, 0b1001, False), getattr(IMAGES, function)((0, 3)))
    p.expect(n.add_reduce(x, trt.ReduceOperation.SUM, 0b10, True), IMAGES.sum(1, keepdims=True))
    p.expect(n.add_softmax(x), onnx("Softmax", IMAGES, axis=1))
    p.expect(n.add_softmax(x), onnx("Softmax", IMAGES, axis=3), axes=1 << 3)

    scale, bias = normal(1, 1, 1, 6), normal(1, 1, 1, 6, seed=1)
    layer = n.add_normalization(x, p.constant(scale), p.constant(bias), 1 << 3)
    expected = onnx("LayerNormalization", IMAGES, scale.ravel(), bias.ravel(), epsilon=0.01)
    p.expect(layer, expected, epsilon=0.01)
    scale, bias = normal(1, 2, 1, 1), normal(1, 2, 1, 1, seed=1)
    layer = n.add_normalization(x, p.constant(scale), p.constant(bias), 0b1100)
    groups = onnx("InstanceNormalization", IMAGES.reshape(2, 2, -1), scale.ravel(), bias.ravel())
    p.expect(layer, groups.reshape(IMAGES.shape), num_groups=2)
    p.check()


def test_rearrangements(p):
    x, n = p.input(IMAGES), p.network
    p.expect(
        n.add_shuffle(x),
        IMAGES.transpose(0, 2, 3, 1).reshape(2, 42, 4).transpose(2, 0, 1),
        first_transpose=trt.Permutation([0, 2, 3, 1]),
        reshape_dims=(0, -1, 4),
        second_transpose=(2, 0, 1),
    )
    p.expect(n.add_concatenation([x, x]), np.concatenate([IMAGES] * 2, 1))
    p.expect(n.add_concatenation([x, x]), np.concatenate([IMAGES] * 2, 3), axis=3)
    padded = np.pad(IMAGES[..., 1:], [(0, 0), (0, 0), (1, 0), (0, 2)])
    p.expect(n.add_padding_nd(x, (1, -1), (0, 2)), padded)
    p.expect(n.add_identity(x), IMAGES)
    p.expect(n.add_cast(x, trt.int32), IMAGES.astype(np.int32))
    p.expect(n.add_shape(x), IMAGES.shape)
    wider = n.add_unsqueeze(x, p.constant([1], np.int32))
    p.expect(wider, IMAGES[:, None])
    p.expect(n.add_squeeze(wider.get_output(0), p.constant([1], np.int32)), IMAGES)
    p.check()


def test_slices(p):
    v, modes = normal(3, 5), trt.SampleMode
    x = p.input(v)
    p.expect(p.network.add_slice(x, (1, 4), (2, 3), (1, -2)), v[1:, ::-2])
    for mode, name in [(modes.WRAP, "wrap"), (modes.CLAMP, "edge"), (modes.REFLECT, "reflect")]:
        p.expect(p.network.add_slice(x, (-2, -2), (7, 9), (1, 1)), np.pad(v, 2, name), mode=mode)
    filled = p.network.add_slice(x, (-2, -2), (7, 9), (1, 1))
    filled.set_input(4, p.constant(9))
    p.expect(filled, np.pad(v, 2, constant_values=9), mode=modes.FILL)
    p.check()


def test_sizes_that_come_from_tensors(p):
    n = p.network
    x = p.input(IMAGES, (-1, 4, -1, 6))
    p.add_profile(x0=[(1, 4, 2, 6), (2, 4, 4, 6), (3, 4, 9, 6)])
    shape = n.add_shape(x).get_output(0)

    def sizes(op, values):
        return n.add_elementwise(shape, p.constant(values, np.int32), op).get_output(0)

    resized = n.add_resize(x)
    resized.set_input(1, sizes(trt.ElementWiseOperation.PROD, [1, 1, 2, 1]))
    p.expect(resized, IMAGES.repeat(2, 2))
    sliced = n.add_slice(x, (0, 0, 1, 0), (0,) * 4, (1,) * 4)
    sliced.set_input(2, sizes(trt.ElementWiseOperation.SUB, [0, 1, 1, 0]))
    p.expect(sliced, IMAGES[:, :3, 1:])
    reshaped = n.add_shuffle(x)
    reshaped.set_input(1, n.add_gather(shape, p.constant([2, 0, 3, 1], np.int32), 0).get_output(0))
    p.expect(reshaped, IMAGES.reshape(7, 2, 6, 4))
    assert reshaped.get_output(0).shape == (-1, -1, 6, 4)
    p.check()


def test_resampling(p):
    x, n, size = p.input(IMAGES), p.network, np.array([2, 4, 10, 9])
    p.expect(n.add_resize(x), IMAGES.repeat(2, 2).repeat(3, 3), scales=[1, 1, 2, 3])
    for transform in trt.ResizeCoordinateTransformation:
        for mode in (trt.InterpolationMode.LINEAR, trt.InterpolationMode.CUBIC):
            names = {"mode": mode.name, "coordinate_transformation_mode": transform.name}
            expected = onnx(
                "Resize", IMAGES, None, None, size, **{k: v.lower() for k, v in names.items()}
            )
            settings = {"resize_mode": mode, "coordinate_transformation": transform}
            p.expect(n.add_resize(x), expected, shape=size, **settings)
    points = normal(2, 3, 3, 2)
    grid = p.input(points)
    p.expect(n.add_grid_sample(x, grid), onnx("GridSample", IMAGES, points))
    expected = onnx("GridSample", IMAGES, points, padding_mode="border", align_corners=1)
    settings = {"sample_mode": trt.SampleMode.CLAMP, "align_corners": True}
    p.expect(n.add_grid_sample(x, grid), expected, **settings)
    p.check()


def test_selections(p):
    v, at, n = normal(3, 5), np.int32([[4, 0], [1, 3], [2, 0]]), p.network
    x, indices = p.input(v), p.input(at)
    p.expect(n.add_gather(x, indices, 1), v[:, at])
    p.expect(n.add_gather(x, p.input(np.int32([-1, 7])), 0), [v[-1], 0 * v[0]])
    p.expect(n.add_gather(x, indices, 1), np.take_along_axis(v, at, 1), num_elementwise_dims=1)
    picked = n.add_gather_v2(x, indices, trt.GatherMode.ELEMENT)
    p.expect(picked, np.take_along_axis(v, at, 1), axis=1)
    p.expect(n.add_gather_v2(x, p.input(np.int32([[2, 4]])), trt.GatherMode.ND), [v[2, 4]])
    updates = normal(3, 2)
    scattered = n.add_scatter(x, indices, p.input(updates), trt.ScatterMode.ELEMENT)
    p.expect(scattered, onnx("ScatterElements", v, at, updates, axis=1), axis=1)
    p.expect(n.add_one_hot(indices, p.constant([0, 1]), p.constant(5, np.int32), -1), np.eye(5)[at])
    p.expect(n.add_non_zero(indices), np.nonzero(at))
    for op, sign in [(trt.TopKOperation.MAX, -1), (trt.TopKOperation.MIN, 1)]:
        best, order = n.add_topk(x, op, 2, 1 << 1), np.argsort(sign * v)[:, :2]
        p.expect(best, np.take_along_axis(v, order, 1))
        p.expect(best, order, index=1)
    p.check()


def test_suppression(p):
    boxes = np.float32([[[0, 0, 2, 2], [0, 0, 2, 1.9], [5, 5, 6, 6]]])
    scores = np.float32([[[0.9, 0.1], [0.8, 0.7], [0.6, 0.05]]])
    layer = p.network.add_nms(p.input(boxes), p.input(scores), p.constant(10, np.int32))
    layer.set_input(3, p.constant(0.5))
    layer.set_input(4, p.constant(0.08))
    p.expect(layer, [[0, 0, 0], [0, 1, 1], [0, 0, 2]])
    p.expect(layer, 3, index=1)
    p.check()


def test_quantization(p):
    v = np.float32([[0.25, 0.75, -0.25, 99], [1.1, -99, 3, 5]])
    for scales in (np.float32(0.5), np.float32([0.5, 2])):
        quantized = p.network.add_quantize(p.input(v), p.constant(scales))
        quantized.axis = 0
        step = scales.reshape(-1, 1)
        restored = p.network.add_dequantize(quantized.get_output(0), p.constant(scales))
        p.expect(restored, np.round(v / step).clip(-128, 127) * step, axis=0)
    p.check()


def test_axes_skip_an_implicit_batch(memory):
    p = Program(memory, flags=0)
    n, x, offsets = p.network, p.input(IMAGES, IMAGES.shape[1:]), normal(4, 1, 6)
    p.expect(n.add_softmax(x), onnx("Softmax", IMAGES, axis=1))
    p.expect(n.add_reduce(x, trt.ReduceOperation.MAX, 1, False), IMAGES.max(1))
    p.expect(n.add_concatenation([x, x]), np.concatenate([IMAGES] * 2, 2), axis=1)
    shuffled = IMAGES.transpose(0, 3, 1, 2).reshape(2, 6, -1)
    p.expect(n.add_shuffle(x), shuffled, first_transpose=(2, 0, 1), reshape_dims=(0, -1))
    p.expect(n.add_slice(x, (1, 0, 0), (2, 7, 3), (1, 1, 2)), IMAGES[:, 1:3, :, ::2])
    p.expect(n.add_gather(x, p.constant([3, 0], np.int32), 0), IMAGES[:, [3, 0]])
    added = n.add_elementwise(x, p.constant(offsets), trt.ElementWiseOperation.SUM)
    p.expect(added, IMAGES + offsets)
    p.builder.max_batch_size = 4
    engine = p.engine()
    shapes = [(2, *engine.get_binding_shape(name)) for name in engine]
    bindings = [memory.upload(IMAGES)] + [memory.allocate(4 * trt.volume(s)) for s in shapes[1:]]
    assert engine.create_execution_context().execute(2, bindings)
    for name, expected in p.expected.items():
        actual = memory.download(bindings[engine[name]], shapes[engine[name]])
        np.testing.assert_allclose(actual, expected, atol=1e-6, err_msg=name, strict=True)


BAD_LAYERS = {
    "must hold 216 values": lambda n, x: n.add_convolution_nd(x, 6, (3, 3), normal(5)),
    "output maps": lambda n, x: n.add_convolution_nd(x, -1, (3, 3), normal(5)),
    "no kernel weights": lambda n, x: n.add_fully_connected(x, 3, trt.Weights()),
    "spatial axes": lambda n, x: n.add_pooling_nd(x, trt.PoolingType.MAX, (2,) * 4),
    "2 bits set": lambda n, x: n.add_topk(x, trt.TopKOperation.MAX, 1, 0b11),
    "axis": lambda n, x: n.add_reduce(x, trt.ReduceOperation.SUM, 1 << 9, False),
    "slices 4 axes": lambda n, x: n.add_slice(x, (0,), (1,), (1,)),
    "the end of the slice": lambda n, x: n.add_slice(x, (0,) * 4, (9,) * 4, (1,) * 4),
    "its indices are": lambda n, x: n.add_gather(x, x, 0),
}


@pytest.mark.parametrize("cause", BAD_LAYERS)
def test_a_bad_layer_fails_the_build_by_name(cause):
    p = Program(None)
    layer = BAD_LAYERS[cause](p.network, p.input(IMAGES))
    layer.name = "culprit"
    p.network.mark_output(layer.get_output(0))
    assert p.plan() is None
    assert "'culprit'" in p.logger.errors
    assert cause in p.logger.errors


def test_a_cycle_fails_the_build():
    p = Program(None)
    layer = p.network.add_identity(p.input(IMAGES))
    layer.set_input(0, p.network.add_identity(layer.get_output(0)).get_output(0))
    p.network.mark_output(layer.get_output(0))
    assert p.plan() is None
    assert "depends on its own result" in p.logger.errors
