"""Writes an ONNX model one node after another."""

import numpy as np
from onnx import helper, numpy_helper
from onnx_models import declare

import swage


def i64(value):
    return np.array(value, np.int64)


def f32(value):
    return np.array(value, np.float32)


class ModelWriter:
    def __init__(self, seed=0, opset=17, prefix=""):
        self.random = np.random.default_rng(seed)
        self.opset = opset
        self.prefix = prefix
        self.nodes, self.inputs, self.outputs, self.constants = [], [], [], []
        self.feeds, self.shapes = {}, {}

    def normal(self, *shape, scale=1.0, mean=0.0):
        """FP32 values that FP16 holds exactly."""
        return f32(np.float16(self.random.normal(mean, scale, shape)))

    def input(self, name, value, dims=None, profile=None):
        """`dims` names the axes that vary, and `profile` is their (least, usual, most) shape."""
        self.inputs.append(declare(name, value, dims))
        self.feeds[name] = value
        if profile:
            self.shapes[name] = profile
        return name

    def constant(self, value, name=None):
        name = name or f"{self.prefix}constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def op(self, kind, *operands, out=None, **attributes):
        """An operand is a tensor's name, or an array."""
        names = [each if isinstance(each, str) else self.constant(each) for each in operands]
        label = f"{self.prefix}{kind}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [out or label], label, **attributes))
        return out or label

    def output(self, *names):
        self.outputs += map(helper.make_empty_tensor_value_info, names)

    def graph(self):
        return helper.make_graph(
            self.nodes, self.prefix or "main", self.inputs, self.outputs, self.constants
        )

    def model(self):
        opsets = [helper.make_opsetid("", self.opset)]
        return helper.make_model(self.graph(), opset_imports=opsets, ir_version=10)

    def build(self, **options):
        return swage.build(self.model().SerializeToString(), shapes=self.shapes, **options)
