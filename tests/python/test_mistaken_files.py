"""A file or an array that is given by mistake gets a message that names the mistake."""

import json
import pickle
import struct
import zipfile

import numpy as np
import pytest
import small_models

import swage

IMAGES = small_models.normal(2, 3, 5, 7)
CALIBRATE = "build fixed.onnx -o out --precision int8 --calibrate"


@pytest.fixture(autouse=True)
def files(tmp_path):
    models = {
        "fixed": IMAGES.shape,
        "varying": ["n", 3, "height", "width"],
        "last": ["n", "height", "width", 3],
    }
    for name, shape in models.items():
        (tmp_path / f"{name}.onnx").write_bytes(small_models.identity(shape))
    swage.build(tmp_path / "fixed.onnx", device="cpu").save(tmp_path / "plan")
    np.save(tmp_path / "nchw.npy", IMAGES)
    np.save(tmp_path / "nhwc.npy", IMAGES.transpose(0, 2, 3, 1))
    np.save(tmp_path / "photo.npy", np.zeros((5, 7, 3), np.uint8))
    np.save(tmp_path / "dict.npy", {"x": IMAGES})
    for name in ("pointer", "pointer.png"):
        (tmp_path / name).write_text("version https://git-lfs.github.com/spec/v1\nsize 12\n")
    with zipfile.ZipFile(tmp_path / "new.pt", "w") as archive:
        archive.writestr("new/data.pkl", pickle.dumps({}, 2))
    (tmp_path / "old.pt").write_bytes(pickle.dumps({}, 2))
    header = json.dumps({"__metadata__": {}}).encode()
    (tmp_path / "model.safetensors").write_bytes(struct.pack("<Q", len(header)) + header)


MISTAKES = {
    "build pointer -o out": "git lfs pull",
    "run plan -i pointer": "git lfs pull",
    "check plan -i nchw.npy --expect pointer": "git lfs pull",
    f"{CALIBRATE} pointer.png": "git lfs pull",
    f"{CALIBRATE} nchw.npy --calibration-cache pointer": "git lfs pull",
    "build new.pt -o out": "it is a PyTorch checkpoint, not an ONNX model",
    "build old.pt -o out": "PyTorch checkpoint",
    "build model.safetensors -o out": "safetensors checkpoint",
    "run plan -i new.pt": "it is a PyTorch checkpoint, not an .npz",
    "run plan -i old.pt": "PyTorch checkpoint",
    "run plan -i plan": "it is a Swage plan",
    "run plan -i dict.npy": "pickled",
    f"{CALIBRATE} dict.npy": "pickled",
    "run plan -i nhwc.npy": "channels last (NHWC), but the model takes them first",
    "run fixed.onnx -i nhwc.npy": "x.transpose(0, 3, 1, 2)",
    "run varying.onnx -i nhwc.npy": "x.transpose(0, 3, 1, 2)",
    "run plan -i photo.npy": "x[None].transpose(0, 3, 1, 2)",
    "run last.onnx -i nchw.npy": "x.transpose(0, 2, 3, 1)",
    f"{CALIBRATE} nhwc.npy": "channels last (NHWC)",
}


@pytest.mark.parametrize("command", MISTAKES)
def test_on_the_command_line(cli, command):
    assert MISTAKES[command] in cli(*command.split(), "--device", "cpu", status=2).stderr


@pytest.mark.parametrize(("name", "message"), [("pointer", "Git LFS"), ("new.pt", "PyTorch")])
def test_as_a_plan(tmp_path, name, message):
    with pytest.raises(swage.InputError, match=message):
        swage.load(tmp_path / name)


def test_only_a_reordered_shape_is_taken_for_another_layout(tmp_path):
    engine = swage.load(tmp_path / "plan")
    with pytest.raises(swage.ShapeError, match="NHWC"):
        engine.run({"x": IMAGES.transpose(0, 2, 3, 1)})
    with pytest.raises(swage.ShapeError, match=r"(?s)NHWC.*and resize it"):
        engine.run({"x": IMAGES.transpose(0, 2, 3, 1).repeat(5, axis=1)})
    with pytest.raises(swage.ShapeError, match="axis 3 has size 3"):
        engine.run({"x": IMAGES[..., :3]})
