"""Builds small ONNX models, and compares Swage's results with ONNX Runtime's."""

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper

import swage

node = helper.make_node


def normal(*shape, seed=0):
    return np.asarray(np.random.default_rng([seed, *shape]).standard_normal(shape), np.float32)


def ints(values):
    return np.array(values, np.int64)


def declare(name, array, shape=None):
    element_type = helper.np_dtype_to_tensor_dtype(array.dtype)
    return helper.make_tensor_value_info(name, element_type, shape or array.shape)


def make_model(nodes, inputs, weights=None, opset=18, shapes=None, outputs=("y",)):
    """`inputs` are sample arrays; `shapes` overrides their declared shapes, to name dimensions."""
    graph = helper.make_graph(
        nodes,
        "test",
        [declare(name, array, (shapes or {}).get(name)) for name, array in inputs.items()],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [numpy_helper.from_array(array, name) for name, array in (weights or {}).items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)


def build(model, device="cpu", **options):
    return swage.build(model.SerializeToString(), device=device, **options)


def run_onnxruntime(model, inputs):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, inputs), strict=True))


def assert_same(actual, expected):
    assert list(actual) == list(expected)
    for name, wanted in expected.items():
        if wanted.dtype.kind == "f":
            np.testing.assert_allclose(actual[name], wanted, rtol=1e-5, atol=1e-5, strict=True)
        else:
            np.testing.assert_array_equal(actual[name], wanted, strict=True)


def assert_matches_onnxruntime(model, inputs, device):
    assert_same(build(model, device).run(inputs), run_onnxruntime(model, inputs))


def subgraph(nodes, inputs, outputs):
    """The body of an If, Loop or Scan. Its types are left to inference."""
    ports = [map(helper.make_empty_tensor_value_info, names) for names in (inputs, outputs)]
    return helper.make_graph(nodes, "body", *map(list, ports))
