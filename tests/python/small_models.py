"""ONNX models for the tests of the command line and the Python API."""

import numpy as np
from onnx import helper, numpy_helper


def declare(name, shape, dtype=np.float32):
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape
    )


def serialize(nodes, inputs, outputs, weights=None):
    initializers = [numpy_helper.from_array(array, name) for name, array in (weights or {}).items()]
    graph = helper.make_graph(nodes, "test", inputs, outputs, initializers)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.example", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


WEIGHTS = normal(4, 3, seed=1)


def dense(batch="batch"):
    """Maps x [batch, 4] to y [batch, 3], as `dense_output` does."""
    nodes = [
        helper.make_node("MatMul", ["x", "w"], ["product"], "project"),
        helper.make_node("Relu", ["product"], ["y"], "activate"),
    ]
    return serialize(nodes, [declare("x", [batch, 4])], [declare("y", [batch, 3])], {"w": WEIGHTS})


def dense_output(x):
    return np.maximum(x @ WEIGHTS, 0)


def identity(shape, dtype=np.float32, names=("x", "y")):
    node = helper.make_node("Identity", names[:1], names[1:])
    return serialize([node], [declare(names[0], shape, dtype)], [declare(names[1], shape, dtype)])


def sum_and_difference():
    """Its outputs are not in alphabetical order."""
    nodes = [
        helper.make_node("Add", ["a", "b"], ["sum"]),
        helper.make_node("Sub", ["a", "b"], ["difference"]),
    ]
    inputs = [declare("a", [3]), declare("b", [3])]
    return serialize(nodes, inputs, [declare("sum", [3]), declare("difference", [3])])


def unsupported():
    nodes = [
        helper.make_node("Frobnicate", ["x"], ["t"], "first", domain="com.example"),
        helper.make_node("Twiddle", ["t"], ["y"], "second", domain="com.example"),
    ]
    return serialize(nodes, [declare("x", [2])], [declare("y", [2])])


class ResNet50:
    """The architecture, with constant weights."""

    def __init__(self):
        self.nodes, self.weights = [], {}
        x = self.add("Relu", self.conv("input", 3, 64, kernel=7, stride=2))
        x = self.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        channels = 64
        for width, blocks, stride in [(64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2)]:
            for block in range(blocks):
                x = self.bottleneck(x, channels, width, stride if block == 0 else 1)
                channels = 4 * width
        x = self.add("Flatten", self.add("GlobalAveragePool", x))
        self.output = self.add("Gemm", x, self.weight(1000, 2048), self.weight(1000), transB=1)

    def add(self, op, *inputs, **attributes):
        name = f"{op}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], name, **attributes))
        return name

    def weight(self, *shape):
        name = f"weight_{len(self.weights)}"
        self.weights[name] = np.full(shape, 1 / (3 + len(self.weights)), np.float32)
        return name

    def conv(self, x, inputs, outputs, kernel=1, stride=1):
        weight = self.weight(outputs, inputs, kernel, kernel)
        x = self.add("Conv", x, weight, strides=[stride] * 2, pads=[kernel // 2] * 4)
        return self.add("BatchNormalization", x, *(self.weight(outputs) for _ in range(4)))

    def bottleneck(self, x, channels, width, stride):
        y = self.add("Relu", self.conv(x, channels, width))
        y = self.add("Relu", self.conv(y, width, width, kernel=3, stride=stride))
        y = self.conv(y, width, 4 * width)
        if channels != 4 * width:
            x = self.conv(x, channels, 4 * width, stride=stride)
        return self.add("Relu", self.add("Add", x, y))

    def serialize(self):
        inputs = [declare("input", ["batch", 3, 224, 224])]
        return serialize(self.nodes, inputs, [declare(self.output, ["batch", 1000])], self.weights)
