"""Whole models, as programs for TensorRT 8 build and run them."""

import numpy as np
import torch
import zoo
from accuracy import assert_close
from tensorrt_programs import Profiler, Program, allocate_bindings
from torch import nn

import swage.tensorrt as trt


def test_mobilevit_with_a_batch_that_varies(device, memory, exported):
    stem = "mobilevit_s-b3"
    folder = exported("dynamic", stem, lambda to: zoo.export("mobilevit_s", 3, to, False, True))
    x = np.load(folder / f"{stem}.inputs.npz")["input"]
    y = np.load(folder / f"{stem}.expected.npz")["output"]
    program = Program(memory).parse((folder / f"{stem}.onnx").read_bytes())
    program.add_profile(input=[(batch, *x.shape[1:]) for batch in (1, 2, 4)])
    program.config.set_flag(trt.BuilderFlag.FP16)
    program.config.max_workspace_size = 1 << 20
    context = program.engine().create_execution_context()
    context.profiler = Profiler()

    def assert_output(expected):
        assert_close({"y": memory.download(bindings[1], expected.shape)}, {"y": expected}, "fp16")

    for batch in (3, 1):
        assert context.set_binding_shape(0, x[:batch].shape)
        bindings = allocate_bindings(context, memory)
        memory.write(bindings[0], x[:batch])
        assert context.execute_v2(bindings)
        assert_output(y[:batch])
    assert len(context.profiler.times) == 2 * context.engine.num_layers
    if device == "cpu":
        return
    context.enqueue_emits_profile = False
    replay = memory.capture(lambda: context.execute_async_v2(bindings, memory.stream))
    for image in (1, 2):
        memory.write(bindings[0], x[image])
        replay()
        assert_output(y[image : image + 1])
    assert context.report_to_profiler()
    assert len(context.profiler.times) == 3 * context.engine.num_layers


class Yolo:
    """zoo.Detector, layer by layer, with an implicit batch."""

    def __init__(self, network):
        self.network = network

    def detector(self, model, x):
        f8 = self.add(model.to8, x)
        f16 = self.add(model.to16, f8)
        f32 = self.add(model.to32, f16)
        m16 = self.add(model.up16, self.join(self.upsample(f32), f16))
        p8 = self.add(model.up8, self.join(self.upsample(m16), f8))
        p16 = self.add(model.out16, self.join(self.add(model.down8, p8), m16))
        p32 = self.add(model.out32, self.join(self.add(model.down16, p16), f32))
        rows = map(self.rows, map(self.add, model.heads, (p8, p16, p32)))
        return self.sigmoid(self.join(*rows))

    def add(self, module, x):
        n, ops = self.network, trt.ElementWiseOperation
        match module:
            case nn.Sequential():
                for each in module:
                    x = self.add(each, x)
                return x
            case nn.Conv2d():
                weights = [each.detach().numpy() for each in module.parameters()]
                layer = n.add_convolution_nd(x, module.out_channels, module.kernel_size, *weights)
                layer.stride_nd, layer.padding_nd = module.stride, module.padding
            case nn.BatchNorm2d():
                scale = (module.weight / (module.running_var + module.eps).sqrt()).detach()
                shift = (module.bias - module.running_mean * scale).detach()
                power = np.ones(len(scale), np.float32)
                layer = n.add_scale(x, trt.ScaleMode.CHANNEL, shift.numpy(), scale.numpy(), power)
            case nn.SiLU():
                layer = n.add_elementwise(x, self.sigmoid(x), ops.PROD)
            case zoo.CrossStage():
                y = self.add(module.main, x)
                for block in module.blocks:
                    z = self.add(block, y)
                    y = n.add_elementwise(y, z, ops.SUM).get_output(0) if module.residual else z
                return self.add(module.join, self.join(y, self.add(module.side, x)))
            case zoo.PoolPyramid():
                levels = [self.add(module.narrow, x)]
                for _ in range(3):
                    pool = n.add_pooling_nd(levels[-1], trt.PoolingType.MAX, (5, 5))
                    pool.stride_nd, pool.padding_nd = (1, 1), (2, 2)
                    levels.append(pool.get_output(0))
                return self.add(module.join, self.join(*levels))
        return layer.get_output(0)

    def sigmoid(self, x):
        return self.network.add_activation(x, trt.ActivationType.SIGMOID).get_output(0)

    def join(self, *parts):
        return self.network.add_concatenation(parts).get_output(0)

    def upsample(self, x):
        layer = self.network.add_resize(x)
        layer.shape = (x.shape[0], 2 * x.shape[1], 2 * x.shape[2])
        return layer.get_output(0)

    def rows(self, x):
        split = self.network.add_shuffle(x)
        split.reshape_dims, split.second_transpose = (3, 85, -1), (0, 2, 1)
        merged = self.network.add_shuffle(split.get_output(0))
        merged.reshape_dims = (-1, 85)
        return merged.get_output(0)


def test_yolov5_layer_by_layer(device, memory):
    batch = 2
    model, inputs = zoo.load("yolov5s", batch)
    x = inputs["input"] if device == "cuda" else inputs["input"][..., :128, :160]
    program = Program(memory, flags=0)
    images = program.network.add_input("images", trt.float32, x.shape[1:])
    program.network.mark_output(Yolo(program.network).detector(model, images))
    program.builder.max_batch_size = batch
    program.builder.fp16_mode = True
    program.builder.max_workspace_size = 16 << 20
    context = program.builder.build_cuda_engine(program.network).create_execution_context()
    bindings = allocate_bindings(context, memory)
    memory.write(bindings[0], x.numpy())
    assert context.execute_async(batch, bindings, memory.stream)
    with torch.no_grad():
        expected = model(x).numpy()
    assert_close({"y": memory.download(bindings[1], expected.shape)}, {"y": expected}, "fp16")
