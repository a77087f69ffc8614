"""Each operator of the importer, against ONNX Runtime."""

import numpy as np
import pytest
from onnx import TensorProto, numpy_helper
from onnx_models import assert_matches_onnxruntime, ints, make_model, node, normal

IMAGE = normal(2, 4, 7, 6)
CUBE = normal(3, 4, 5)
LARGEST, SMALLEST = 2**63 - 1, -(2**63)


def case(op_type, x, *constants, opset=18, **attributes):
    """One node whose first input is fed and whose others are weights, or left out if None."""
    weights = {f"w{i}": array for i, array in enumerate(constants) if array is not None}
    names = [f"w{i}" if array is not None else "" for i, array in enumerate(constants)]
    nodes = [node(op_type, ["x", *names], ["y"], **attributes)]
    model = make_model(nodes, {"x": x}, weights, opset)
    return pytest.param(model, x, id="-".join([op_type, str(opset), *attributes]))


def scalar(value):
    return np.array(value, np.float32)


def statistics(*shape):
    gamma, beta, mean, deviation = (normal(*shape, seed=seed) for seed in range(4))
    return gamma, beta, mean, deviation**2 + 0.1


CONVOLUTIONS = [
    case("Conv", IMAGE, normal(5, 4, 3, 2), normal(5), opset=7, kernel_shape=[3, 2]),
    case("Conv", IMAGE, normal(5, 4, 3, 2), pads=[2, 0, 1, 1], strides=[2, 1], dilations=[1, 2]),
    case("Conv", IMAGE, normal(6, 2, 3, 3), normal(6), group=2),
    case("Conv", IMAGE, normal(4, 1, 3, 3), group=4, pads=[1, 1, 1, 1]),
    case("Conv", IMAGE, normal(5, 4, 2, 3), auto_pad="SAME_UPPER", strides=[2, 2]),
    case("Conv", IMAGE, normal(5, 4, 2, 3), auto_pad="SAME_LOWER", strides=[2, 2]),
    case("Conv", IMAGE, normal(5, 4, 2, 3), auto_pad="VALID"),
    case("Conv", CUBE, normal(2, 4, 3), normal(2), pads=[1, 0]),
    case("Conv", normal(1, 2, 4, 5, 3), normal(3, 2, 2, 3, 2), normal(3), opset=22),
]

WINDOWS = [
    {"kernel_shape": [3, 2], "strides": [2, 1]},
    {"kernel_shape": [3, 3], "pads": [1, 2, 0, 1]},
    {"kernel_shape": [2, 3], "strides": [2, 2], "ceil_mode": 1},
    {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1, 1, 1, 1], "ceil_mode": 1},
    {"kernel_shape": [2, 2], "strides": [2, 2], "pads": [1, 1, 1, 1], "ceil_mode": 1},
    {"kernel_shape": [2, 3], "strides": [2, 2], "auto_pad": "SAME_LOWER"},
    {"kernel_shape": [2, 2], "dilations": [2, 3], "pads": [1, 1, 0, 1]},
]

POOLS = [
    *(case("MaxPool", IMAGE, opset=22, **window) for window in WINDOWS),
    *(case("AveragePool", IMAGE, opset=22, **window) for window in WINDOWS),
    *(case("AveragePool", IMAGE, opset=22, count_include_pad=1, **window) for window in WINDOWS),
    case("MaxPool", CUBE, opset=8, kernel_shape=[2]),
    case("AveragePool", normal(1, 2, 4, 5, 3), opset=7, kernel_shape=[2, 2, 2]),
    case("GlobalAveragePool", IMAGE),
    case("GlobalMaxPool", CUBE),
    case("GlobalLpPool", IMAGE, p=3),
]

PRODUCTS = [
    case("Gemm", normal(3, 5), normal(4, 5), normal(4), opset=7, transB=1),
    case("Gemm", normal(5, 3), normal(5, 4), normal(3, 1), transA=1, alpha=0.5, beta=-2.0),
    case("Gemm", normal(3, 5), normal(5, 4)),
    case("MatMul", CUBE, normal(5, 2)),
    case("MatMul", CUBE, normal(2, 1, 5, 2)),
    case("MatMul", CUBE, normal(5)),
    case("MatMul", normal(4), CUBE),
    case("MatMul", normal(4), normal(4, seed=1)),
]

OF_ANY_NUMBER = ["Abs", "Asinh", "Atan", "Ceil", "Cos", "Cosh", "Erf", "Exp", "Floor", "HardSwish"]
OF_ANY_NUMBER += ["Identity", "Neg", "Relu", "Round", "Sigmoid", "Sign", "Sin", "Sinh", "Tanh"]
OF_A_FRACTION = ["Acos", "Asin", "Atanh", "Log", "Reciprocal", "Sqrt", "Tan"]

POINTWISE = [
    *(case(name, CUBE * 2) for name in OF_ANY_NUMBER),
    *(case(name, np.linspace(0.1, 0.9, 9, dtype=np.float32)) for name in OF_A_FRACTION),
    *(case(name, CUBE, normal(4, 1)) for name in ["Add", "Sub", "Mul", "Div"]),
    *(case(name, CUBE, normal(4, 1), normal(5)) for name in ["Sum", "Min", "Max"]),
    case("Acosh", CUBE**2 + 1.5),
    case("Div", ints([7, -7, 2**60 + 3]), ints([-2])),
    case("Pow", CUBE, scalar(2)),
    case("Pow", CUBE, ints(3)),
    case("Equal", ints([1, 2, 3]), ints([2])),
    case("Where", CUBE > 0, normal(5), scalar(1)),
    case("LeakyRelu", CUBE),
    case("LeakyRelu", CUBE, alpha=1.5),
    case("HardSigmoid", CUBE * 3),
    case("HardSigmoid", CUBE, alpha=0.7, beta=0.1),
    case("Clip", CUBE, opset=7, min=-0.5, max=0.25),
    case("Clip", CUBE, None, scalar(0.25)),
    case("Clip", CUBE, scalar(1), scalar(-1)),
    case("Cast", CUBE * 9, to=TensorProto.INT32),
    case("Cast", ints([0, 2, -1]), to=TensorProto.BOOL),
    case("CastLike", CUBE, np.zeros(1, np.float16)),
    case("Dropout", CUBE, opset=7, ratio=0.5),
    case("Dropout", CUBE, scalar(0.5), np.array(False)),
]

REDUCTIONS = [
    *(
        each
        for name in ["ReduceMean", "ReduceSum", "ReduceMax", "ReduceMin", "ReduceProd"]
        for each in [
            case(name, CUBE, opset=11, axes=[2, 0], keepdims=0),
            case(name, CUBE, ints([-2])),
        ]
    ),
    case("ReduceMean", CUBE, keepdims=0),
    case("ReduceSum", CUBE, ints([]), noop_with_empty_axes=1),
]

NORMS = [
    case("BatchNormalization", IMAGE, *statistics(4), epsilon=0.01),
    case("BatchNormalization", normal(3, 4), *statistics(4), opset=9),
    case("BatchNormalization", CUBE, *statistics(4, 5), opset=7, spatial=0),
    *(
        case(name, CUBE, opset=opset, **attributes)
        for name in ["Softmax", "LogSoftmax"]
        for opset in [11, 13]
        for attributes in [{}, {"axis": -2}]
    ),
]

SHAPES = [
    *(case("Flatten", CUBE, axis=axis) for axis in [0, 1, 3, -1]),
    case("Reshape", CUBE, ints([0, -1, 2])),
    case("Reshape", normal(0, 3), ints([3, 0]), allowzero=1),
    case("Squeeze", normal(1, 3, 1)),
    case("Squeeze", normal(1, 3, 1), ints([-1])),
    case("Squeeze", normal(1, 3, 1), opset=11, axes=[0]),
    case("Unsqueeze", CUBE, ints([-1, 1])),
    case("Unsqueeze", CUBE, opset=9, axes=[0, 4]),
    case("Transpose", CUBE),
    case("Transpose", CUBE, perm=[1, 2, 0]),
    case("Expand", normal(3, 1), ints([2, 1, 4])),
    case("Expand", normal(2, 3, 1), ints([4])),
    case("Shape", IMAGE, start=1, end=-1),
    case("Size", IMAGE),
]

INDEXING = [
    case("Concat", CUBE, normal(3, 1, 5), normal(3, 0, 5), axis=-2),
    case("Slice", CUBE, opset=9, starts=[1, -3], ends=[1000, -1], axes=[2, 0]),
    case("Slice", CUBE, ints([1, 0]), ints([LARGEST, 3]), None, ints([1, 2])),
    case("Slice", CUBE, ints([-1]), ints([SMALLEST]), ints([-1]), ints([-2])),
    case("Slice", CUBE, ints([99]), ints([0]), ints([1]), ints([-1])),
    case("Slice", CUBE, ints([3]), ints([1]), ints([1])),
    case("Gather", CUBE, ints(-1), axis=1),
    case("Gather", CUBE, ints([[4, 0], [-2, 4]]), axis=-1),
    case("Pad", CUBE, opset=9, pads=[0, 1, 2, 1, 0, 0], value=1.5),
    case("Pad", CUBE, ints([0, -1, 2, 1, 0, -2])),
    case("Pad", CUBE, ints([1, 0, 2, 3]), scalar(7), ints([-1, 0])),
]


@pytest.mark.parametrize(
    ("model", "x"),
    [*CONVOLUTIONS, *POOLS, *PRODUCTS, *POINTWISE, *REDUCTIONS, *NORMS, *SHAPES, *INDEXING],
)
def test_operator(model, x, device):
    assert_matches_onnxruntime(model, {"x": x}, device)


@pytest.mark.parametrize(
    "attribute",
    [
        {"value": numpy_helper.from_array(normal(2))},
        {"value_float": 1.5},
        {"value_floats": [1.5, -2.0]},
        {"value_int": 0},
        {"value_ints": [3, -4]},
    ],
    ids=lambda attribute: next(iter(attribute)),
)
def test_constant(attribute, device):
    inputs = {"x": normal(2)}
    nodes = [node("Constant", [], ["c"], **attribute), node("Neg", ["x"], ["y"])]
    assert_matches_onnxruntime(make_model(nodes, inputs, outputs=["y", "c"]), inputs, device)


def test_dropout_keeps_everything(device):
    inputs = {"x": CUBE}
    model = make_model([node("Dropout", ["x"], ["y", "mask"])], inputs, outputs=["y", "mask"])
    assert_matches_onnxruntime(model, inputs, device)
