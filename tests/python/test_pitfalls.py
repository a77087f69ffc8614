"""Small models of the kinds that inference engines often get wrong, against ONNX Runtime."""

import numpy as np
import pytest
from model_writer import ModelWriter, f32, i64
from onnx import TensorProto
from onnx_models import run_onnxruntime

LOWEST, HIGHEST = np.iinfo(np.int64).min, np.iinfo(np.int64).max


def check(m, device, tolerance=0.0):
    expected = run_onnxruntime(m.model(), m.feeds)
    actual = m.build(device=device).run(m.feeds)
    assert list(actual) == list(expected)
    for name, wanted in expected.items():
        if wanted.dtype.kind == "f":
            np.testing.assert_allclose(
                actual[name], wanted, tolerance, tolerance, err_msg=name, strict=True
            )
        else:
            np.testing.assert_array_equal(actual[name], wanted, err_msg=name, strict=True)


@pytest.mark.parametrize("modulus", [61, -61, 2**35 + 1])
def test_large_integers_stay_exact(device, modulus):
    m = ModelWriter()
    ids = m.random.integers(-(2**61), 2**61, (4, 8))
    ids[0, :5] = [2**31, 2**32 + 5, -(2**31) - 1, 2**53 + 1, 7]
    m.input("ids", ids)
    m.input("small", m.random.integers(2**24, 2**31 - 1, 16).astype(np.int32))
    bucket = m.op("Mod", "ids", i64(modulus))
    m.output(
        bucket,
        m.op("Gather", m.normal(61, 4), m.op("Mod", bucket, i64(61))),
        m.op("Div", "ids", i64(modulus)),
        m.op("Div", m.op("Abs", "ids"), i64(1_000_003)),
        m.op("Add", "ids", i64(2**40 + 3)),
        m.op("Mod", "small", np.int32(24)),
    )
    check(m, device)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_the_sign_of_negative_zero_is_positive_zero(device, dtype):
    x = np.array([-0.0, 0.0, -3, 0.5, -np.inf, np.nan], dtype)
    m = ModelWriter()
    m.input("x", x)
    m.output(m.op("Sign", "x"), m.op("Sign", x))  # on the device, and folded
    for y in m.build(device=device).run(m.feeds).values():
        np.testing.assert_array_equal(y, np.sign(x), strict=True)
        assert not np.signbit(y[:2]).any()


@pytest.mark.parametrize("width", [4, 11, 16])
def test_slices_walk_backwards_and_clamp_at_run_time(device, width):
    m = ModelWriter()
    profile = [[2, 3, 7, w] for w in (4, 8, 16)]
    m.input("x", m.normal(2, 3, 7, width), [2, 3, 7, "w"], profile)
    for starts, ends, axes, steps in (
        ([-1, -1], [LOWEST + 1, LOWEST], [1, 3], [-1, -1]),
        ([HIGHEST, -2], [0, LOWEST], [2, -1], [-2, -3]),
        ([1, -3], [HIGHEST, HIGHEST], [3, 2], [2, 1]),
        ([9], [-7], [3], [-2]),
        ([2], [5], [3], [-1]),
    ):
        m.output(m.op("Slice", "x", i64(starts), i64(ends), i64(axes), i64(steps)))
    check(m, device)


@pytest.mark.parametrize(
    ("mode", "size"), [("linear", [12, 7]), ("linear", [1, 14]), ("cubic", [3, 20])]
)
def test_each_resize_follows_its_own_coordinate_mode(device, mode, size):
    m = ModelWriter(opset=13)
    m.input("x", m.normal(1, 3, 5, 9))
    for transform in ("half_pixel", "align_corners", "asymmetric", "pytorch_half_pixel"):
        sizes = i64([1, 3, *size])
        m.output(
            m.op("Resize", "x", "", "", sizes, mode=mode, coordinate_transformation_mode=transform)
        )
    check(m, device, 1e-4)


@pytest.mark.parametrize(
    ("size", "taps", "stride"), [((10, 12), 3, 2), ((7, 9), 3, 3), ((13,), 4, 3)]
)
def test_pools_keep_partial_windows_and_ignore_padding(device, size, taps, stride):
    m = ModelWriter(opset=19)
    rank = len(size)
    m.input("x", m.normal(1, 4, *size, mean=-2))
    window = {"kernel_shape": [taps] * rank, "strides": [stride] * rank}
    m.output(
        m.op("MaxPool", "x", ceil_mode=1, **window),
        m.op("MaxPool", "x", ceil_mode=1, pads=[2, *[0] * (2 * rank - 2), 1], **window),
        m.op("MaxPool", "x", auto_pad="SAME_LOWER", **window),
        m.op("AveragePool", "x", ceil_mode=1, pads=[1] * 2 * rank, **window),
        m.op("AveragePool", "x", ceil_mode=1, pads=[1] * 2 * rank, count_include_pad=1, **window),
    )
    check(m, device, 1e-5)


@pytest.mark.parametrize(
    ("groups", "strides", "dilations", "pads", "extra"),
    [
        (2, [2, 3], [2, 1], [1, 0, 3, 2], [1, 2]),
        (4, [2, 2], [1, 1], [1, 1, 1, 1], [1, 1]),
        (1, [4], [2], [0, 3], [3]),
    ],
)
def test_output_padding_holds_real_values(device, groups, strides, dilations, pads, extra):
    m = ModelWriter()
    rank = len(strides)
    m.input("x", m.normal(2, 4, *[5, 6][:rank]))
    weights, bias = m.normal(4, 3, *[3] * rank, scale=0.5), m.normal(3 * groups)
    window = {"strides": strides, "dilations": dilations, "pads": pads, "output_padding": extra}
    m.output(m.op("ConvTranspose", "x", weights, bias, group=groups, **window))
    check(m, device, 1e-4)


@pytest.mark.parametrize(
    ("mode", "shape"),
    [("reflect", (2, 3, 9, 14)), ("reflect", (1, 3, 4, 32)), ("edge", (4, 3, 31, 5))],
)
def test_padding_follows_the_run_time_shape(device, mode, shape):
    m = ModelWriter()
    profile = ([1, 3, 4, 4], [1, 3, 16, 16], [4, 3, 32, 32])
    m.input("x", m.normal(*shape), ["n", 3, "h", "w"], profile)
    zero, four = i64([0]), i64([4])

    def dim(tensor, axis):
        return m.op("Unsqueeze", m.op("Gather", m.op("Shape", tensor), i64(axis)), zero)

    def missing(axis):
        return m.op("Mod", m.op("Sub", four, m.op("Mod", dim("x", axis), four)), four)

    # PyTorch's (before, after) pairs, last axis first, turned into the order that Pad wants.
    pairs = m.op("Concat", zero, missing(3), zero, missing(2), i64([0, 0, 0, 0]), axis=0)
    pairs = m.op("Gather", m.op("Reshape", pairs, i64([-1, 2])), i64([3, 2, 1, 0]))
    pads = m.op("Reshape", m.op("Transpose", pairs, perm=[1, 0]), i64([-1]))
    padded = m.op("Pad", "x", pads, mode=mode)
    rows, columns = (m.op("Div", dim(padded, axis), four) for axis in (2, 3))
    split = m.op("Concat", dim(padded, 0), i64([3]), rows, four, columns, four, axis=0)
    tiles = m.op("Transpose", m.op("Reshape", padded, split), perm=[0, 2, 4, 3, 5, 1])
    m.output(m.op("Reshape", tiles, i64([-1, 16, 3])))
    check(m, device)


@pytest.mark.parametrize("threshold", [0, -9, 9], ids=["some", "most", "none"])
def test_a_bool_mask_picks_rows_in_order(device, threshold):
    m = ModelWriter()
    m.input("features", m.normal(5, 9, 4))
    m.input("valid", m.random.random((5, 9)) < 0.7)
    m.input("scores", m.normal(5, 9))
    keep = m.op("And", "valid", m.op("Greater", "scores", f32(threshold)))
    positions = m.op("Transpose", m.op("NonZero", keep), perm=[1, 0])
    picked = m.op("GatherND", "features", positions)
    m.output(positions, picked)
    if threshold <= 0:
        m.output(m.op("ReduceMean", picked, axes=[0], keepdims=0))
    check(m, device, 1e-5)


@pytest.mark.parametrize("means", [(1, -1), (-1, 1), (-1, -1)])
def test_branches_give_different_shapes(device, means):
    m = ModelWriter()
    for name, mean in zip("ab", means, strict=True):
        m.input(name, m.normal(3, 6, mean=mean))
        wide, narrow = ModelWriter(prefix=f"{name}_then_"), ModelWriter(prefix=f"{name}_else_")
        wide.output(wide.op("Concat", name, wide.op("Neg", name), axis=1))
        part = narrow.op("Slice", name, i64([1]), i64([5]), i64([1]))
        narrow.output(narrow.op("Mul", part, m.normal(4)))
        positive = m.op("Greater", m.op("ReduceSum", name, keepdims=0), f32(0))
        chosen = m.op("If", positive, then_branch=wide.graph(), else_branch=narrow.graph())
        m.output(m.op("Add", chosen, m.normal(3, 1)), m.op("ReduceMean", chosen, axes=[1]))
    check(m, device, 1e-5)


@pytest.mark.parametrize("batch", ["n", 'batch size: "n", */ \u6279', "2*n"])
@pytest.mark.parametrize("name", ['user\'s "offset", rgb', "a\\\nb %0 {}[]#"])
def test_odd_names_survive_and_stay_distinct(device, name, batch):
    m = ModelWriter(prefix=name)
    pixels = m.random.integers(0, 256, (3, 4, 5, 3)).astype(np.uint8)
    image = m.input("serving/image:0", pixels, [batch, 4, 5, 3], [[n, 4, 5, 3] for n in (1, 2, 4)])
    gain = m.input(
        "onnx::Mul_1", m.normal(3, 1, 1, 3), [batch, 1, 1, 3], [[n, 1, 1, 3] for n in (1, 2, 4)]
    )
    offset = m.input(name, m.normal(3))
    # These three become one name if punctuation is replaced by underscores.
    real = m.op("Cast", image, to=TensorProto.FLOAT)
    one = m.op("Div", real, m.constant(f32(255), "1/255"), out="/pre/x")
    two = m.op("Mul", one, gain, out=":pre:x")
    three = m.op("Add", two, offset, out="_pre_x")
    m.output(
        m.op("Sub", three, one, out="r\u00e9sultat/\u8f93\u51fa:0"),
        m.op("Mul", two, three, out="r\u00e9sultat/\u7ed3\u679c:0"),
    )
    check(m, device, 1e-5)


@pytest.mark.parametrize(
    "zeros", [np.uint8([97, 113]), np.uint8([255, 0]), np.int8([-31, 20])], ids=str
)
def test_quantization_honours_zero_points_and_saturates(device, zeros):
    m = ModelWriter(opset=19)
    # The output's step is an odd multiple of the accumulator's, so no value sits on a tie.
    x_scale, w_scale = f32(1 / 32), f32(1 / 256)
    codes = np.round(m.random.normal(0, 60, (1, 4, 8, 8)))
    m.input("x", f32((codes + m.random.uniform(-0.4, 0.4, codes.shape)) * x_scale))

    def round_trip(tensor, scale, zero):
        return m.op("DequantizeLinear", m.op("QuantizeLinear", tensor, scale, zero), scale, zero)

    weights = m.random.integers(-63, 64, (8, 4, 3, 3)).astype(np.int8)
    bias = m.random.integers(-4000, 4000, 8).astype(np.int32)
    y = m.op(
        "Conv",
        round_trip("x", x_scale, zeros[0]),
        m.op("DequantizeLinear", weights, w_scale, np.int8(0)),
        m.op("DequantizeLinear", bias, f32(x_scale * w_scale)),
        pads=[1, 1, 1, 1],
    )
    m.output(round_trip(y, f32(x_scale * w_scale * 201), zeros[1]))
    check(m, device, 1e-5)


@pytest.mark.parametrize(("kind", "groups"), [("Add", 2), ("Mul", 1), ("Sub", 8)])
def test_a_constant_after_a_convolution_broadcasts(device, kind, groups):
    m = ModelWriter()
    # Channels, height and width are all 8, so a length cannot tell them apart.
    m.input("x", m.normal(2, 8, 8, 8))
    for shape in ((1, 8, 8, 8), (8,), (8, 1), (8, 1, 1), (2, 1, 1, 1), (3, 1, 8, 1, 1)):
        weights = m.normal(8, 8 // groups, 3, 3, scale=0.2)
        y = m.op("Conv", "x", weights, m.normal(8), group=groups, pads=[1, 1, 1, 1])
        m.output(m.op("Relu", m.op(kind, y, m.normal(*shape, mean=0.5))))
    check(m, device, 1e-4)
