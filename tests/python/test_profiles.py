"""Named dimensions, ranges of values and several profiles, in Python and on the command line."""

import numpy as np
import pytest
import small_models
from ml_dtypes import bfloat16
from onnx import helper
from small_models import declare, dense, dense_output, normal, serialize

import swage


def reshape():
    inputs = [declare("x", [12]), declare("to", [2], np.int64)]
    node = helper.make_node("Reshape", ["x", "to"], ["y"], "fold")
    return serialize([node], inputs, [declare("y", [None, None])])


def count_to():
    node = helper.make_node("Range", ["zero", "limit", "one"], ["y"], "count")
    weights = {"zero": np.int64(0), "one": np.int64(1)}
    inputs, outputs = [declare("limit", [], np.int64)], [declare("y", [None], np.int64)]
    return serialize([node], inputs, outputs, weights)


def test_a_list_gives_a_profile_for_each_entry(device):
    engine = swage.build(dense(), device=device, dims=[{"batch": (1, 2, 4)}, {"batch": 9}])
    assert [profile.outputs[0].max for profile in engine.profiles] == [(4, 3), (9, 3)]
    assert (engine.inputs[0].shape, engine.inputs[0].dims) == ((-1, 4), ("batch", ""))
    assert not engine.waits
    for batch in (9, 1, 4):
        x = normal(batch, 4)
        np.testing.assert_allclose(engine.run({"x": x})["y"], dense_output(x), atol=1e-5)
    with pytest.raises(swage.ShapeError, match=r"(?s)'x'.*none of the 2 profiles.*'batch' is 6"):
        engine.run({"x": normal(6, 4)})


def test_values_decide_the_shape_of_an_output(device):
    engine = swage.build(count_to(), device=device, values={"limit": (-2, 3, 9)})
    assert (engine.inputs[0].min_values, engine.outputs[0].max) == ((-2,), (9,))
    assert engine.waits
    with pytest.raises(swage.ShapeError, match=r"(?s)'limit'.*is 10.*-2 to 9"):
        engine.run({"limit": np.int64(10)})
    for limit in (9, -2, 4):
        y = engine.run({"limit": np.int64(limit)})["y"]
        np.testing.assert_array_equal(y, np.arange(limit), strict=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dims": {"batch": (1, 2)}}, r"dims\['batch'\]"),
        ({"dims": {"batch": 1.5}}, r"dims\['batch'\]"),
        ({"dims": {"size": 1}}, "no input has a dimension named 'size'"),
        ({"dims": [1, 2]}, "list of such dicts"),
        ({"dims": [{"batch": 1}], "shapes": [{}, {}]}, "lists 1 profiles"),
        ({"dims": {"batch": 1}, "values": {"x": [1]}}, "only for integer inputs"),
    ],
)
def test_bad_ranges_are_refused(options, message):
    with pytest.raises(swage.InputError, match=message):
        swage.build(dense(), device="cpu", **options)


@pytest.mark.parametrize("shape", [(), (0, 2), (3,)])
def test_every_type_goes_in_and_comes_out(shape):
    for dtype in [*map(np.dtype, "?BHIQbhiqefd"), np.dtype(bfloat16)]:
        x = np.array(50 * abs(np.asarray(normal(*shape)))).astype(dtype)
        model = small_models.identity(shape, dtype)
        engine = swage.build(model, device="cpu")
        assert engine.inputs[0].dtype == dtype.name
        for y in (engine.run({"x": x})["y"], swage.run_reference(model, {"x": x})["y"]):
            assert (y.dtype, y.shape, y.tobytes()) == (x.dtype, x.shape, x.tobytes())


@pytest.mark.parametrize("lead", ["", "--profile"])
def test_the_order_of_flags_divides_profiles(cli, dense_files, lead):
    flags = f"{lead} --dim batch=1,2,4 --profile --shape x=9x4 --profile --dim batch=7"
    cli("build", "model.onnx", "-o", "plan", "--device", "cpu", *flags.split())
    report = cli.json("inspect", "plan")
    assert [profile["inputs"][0]["max"][0] for profile in report["profiles"]] == [4, 9, 7]
    assert (report["inputs"][0]["shape"], report["inputs"][0]["dims"]) == ([-1, 4], ["batch", ""])
    assert report["waits"] is False
    assert "f32[1..4, 4]  [batch, 4]" in cli("inspect", "plan").stdout


def test_commands_take_values_from_their_inputs(cli, tmp_path, device):
    (tmp_path / "model.onnx").write_bytes(reshape())
    x = normal(12)
    for name, to in {"a": [3, 4], "b": [6, 2]}.items():
        np.savez(tmp_path / f"{name}.inputs.npz", x=x, to=to)
        np.savez(tmp_path / f"{name}.expected.npz", y=x.reshape(to))
    report = cli.json("run", "model.onnx", "-i", "a.inputs.npz", "--device", device)
    assert report["outputs"][0]["shape"] == [3, 4]
    assert cli.json("check", "model.onnx", "--data", ".", "--device", device)["passed"]


def test_random_inputs_respect_the_ranges_of_values(cli, tmp_path):
    (tmp_path / "model.onnx").write_bytes(reshape())
    cli("build", "model.onnx", "-o", "plan", "--device", "cpu", "--values", "to=2x-1,3x-1,6x-1")
    assert cli.json("inspect", "plan")["inputs"][1]["min_values"] == [2, -1]
    assert "values [2..6, -1]" in cli("inspect", "plan").stdout
    assert cli.json("bench", "plan", "--runs", 2)["runs"] == 2
