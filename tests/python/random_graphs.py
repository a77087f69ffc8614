"""Makes a random ONNX model from a seed.

A few sets of input sizes are drawn first, and each extent is the tuple of its values in them.
Values stay near 1 and no step jumps, so that rounding errors stay small.
"""

import math
import random
from dataclasses import dataclass

import numpy as np
from model_writer import ModelWriter, f32, i64
from onnx import TensorProto

SAMPLES = 4  # the least, usual and most sizes of the profile, and one more
MOST_ELEMENTS = 60_000
EXTENTS = (1, 2, 3, 4, 5, 7, 8, 8, 12, 16, 16, 17, 24, 32, 33, 64)
END = np.iinfo(np.int64).max


def fixed(size):
    return (size,) * SAMPLES


def is_fixed(extent):
    return len(set(extent)) == 1


def each(function, *extents):
    return tuple(map(function, *extents))


def replaced(shape, axis, *extents):
    return (*shape[:axis], *extents, *shape[axis + 1 :])


def element_count(shape):
    return math.prod(map(max, shape))


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: tuple

    @property
    def rank(self):
        return len(self.shape)


class RandomGraph:
    """Each step takes a tensor, and gives another or declines."""

    def __init__(self, seed):
        self.dice = random.Random(seed)
        self.writer = ModelWriter(seed, opset=19)
        self.op = self.writer.op
        self.names, self.inputs = {}, []
        self.pool = [self.new_input(self.first_shape())]
        steps = [self.unary, self.binary, self.binary, self.select, self.transpose, self.merge]
        steps += [self.split, self.expand, self.slice, self.pad, self.concat, self.reduce]
        steps += [self.normalize, self.dense, self.gram, self.conv, self.conv, self.pooling]
        steps += [self.gather]
        length = self.dice.randint(3, 18)
        while len(self.pool) < length:
            x = self.pool[-1] if self.chance(0.7) else self.dice.choice(self.pool)
            result = self.dice.choice(steps)(x)
            if result and result.rank <= 6 and element_count(result.shape) <= MOST_ELEMENTS:
                self.pool.append(result)
        others = self.dice.sample(self.pool[1:-1], min(length - 2, self.dice.randint(0, 2)))
        self.writer.output(*(tensor.name for tensor in [self.pool[-1], *others]))

    def feeds(self, sample):
        return {x.name: self.writer.normal(*(e[sample] for e in x.shape)) for x in self.inputs}

    def chance(self, probability):
        return self.dice.random() < probability

    def first_shape(self):
        while True:
            shape = [fixed(self.dice.choice(EXTENTS)) for _ in range(self.dice.randint(1, 5))]
            for name in "ab"[: self.dice.choice((0, 0, 1, 2))]:
                least = self.dice.choice((1, 1, 3, 8))
                most = least + self.dice.randint(2, 20)
                extent = (
                    least,
                    self.dice.randint(least, most),
                    most,
                    self.dice.randint(least, most),
                )
                self.names[extent] = name
                shape[self.dice.randrange(len(shape))] = extent
            if element_count(shape) <= MOST_ELEMENTS // 4:
                return tuple(shape)

    def new_input(self, shape):
        name = f"x{len(self.inputs)}"
        sizes = [[extent[sample] for extent in shape] for sample in range(3)]
        dims = [self.names.get(extent, extent[0]) for extent in shape]
        self.writer.input(name, np.zeros(sizes[0], np.float32), dims, sizes)
        self.inputs.append(Tensor(name, shape))
        return self.inputs[-1]

    def axis(self, x):
        return self.dice.randrange(x.rank)

    def broadcastable(self, x):
        shape = [e[0] if is_fixed(e) and self.chance(0.6) else 1 for e in x.shape]
        return shape[self.dice.randint(0, x.rank) :]

    def partner(self, x):
        """Something that broadcasts to `x`: an earlier value, a new input or a constant."""
        earlier = [
            y.name
            for y in self.pool
            if y.rank <= x.rank
            and all(b in (a, fixed(1)) for a, b in zip(x.shape[::-1], y.shape[::-1], strict=False))
        ]
        if self.chance(0.6):
            return self.dice.choice(earlier)
        if self.chance(0.3):
            shape = [e if is_fixed(e) or e in self.names else fixed(1) for e in x.shape]
            return self.new_input(tuple(shape)).name
        return self.writer.normal(*self.broadcastable(x), scale=0.7)

    def unary(self, x):
        kind = self.dice.choice(
            ("Relu", "Tanh", "Sigmoid", "Neg", "Abs", "Erf", "HardSwish", "Sin")
        )
        return Tensor(self.op(kind, x.name), x.shape)

    def binary(self, x):
        kind = self.dice.choice(("Add", "Add", "Sub", "Mul", "Max", "Min"))
        other = self.partner(x)
        operands = [x.name, self.op("Tanh", other) if kind == "Mul" else other]
        self.dice.shuffle(operands)
        return Tensor(self.op(kind, *operands), x.shape)

    def select(self, x):
        condition = np.asarray(self.writer.normal(*self.broadcastable(x)) > 0)
        return Tensor(self.op("Where", condition, x.name, self.partner(x)), x.shape)

    def transpose(self, x):
        perm = self.dice.sample(range(x.rank), x.rank)
        return Tensor(self.op("Transpose", x.name, perm=perm), tuple(x.shape[a] for a in perm))

    def reshape(self, x, first, last, middle):
        before, after = self.op("Shape", x.name, end=first), self.op("Shape", x.name, start=last)
        return self.op("Reshape", x.name, self.op("Concat", before, i64(middle), after, axis=0))

    def merge(self, x):
        if x.rank < 2:
            return None
        axis = self.dice.randrange(x.rank - 1)
        merged = each(lambda a, b: a * b, *x.shape[axis : axis + 2])
        shape = (*x.shape[:axis], merged, *x.shape[axis + 2 :])
        return Tensor(self.reshape(x, axis, axis + 2, [-1]), shape)

    def split(self, x):
        axis = self.axis(x)
        extent = x.shape[axis]
        factors = [k for k in range(1, 17) if is_fixed(extent) and extent[0] % k == 0] or [1]
        factor = self.dice.choice(factors)
        parts = [(factor, fixed(factor)), (-1, each(lambda n: n // factor, extent))]
        self.dice.shuffle(parts)
        middle, extents = zip(*parts, strict=True)
        return Tensor(self.reshape(x, axis, axis + 1, middle), replaced(x.shape, axis, *extents))

    def expand(self, x):
        axis, count = self.axis(x), self.dice.choice((2, 3, 8))
        target = i64([count] + [1] * (x.rank - axis))
        result = self.op("Expand", self.op("Unsqueeze", x.name, i64([axis])), target)
        return Tensor(result, replaced(x.shape, axis, fixed(count), x.shape[axis]))

    def slice(self, x):
        axis, step = self.axis(x), self.dice.choice((1, 1, 1, 2, 3, -1, -2))
        start = self.dice.choice((0, 1, 2, 8, -1, -3, min(x.shape[axis]) // 2))
        end = self.dice.choice((END, END, -1, 4, 16) if step > 0 else (-END, -END, 0))
        extent = each(lambda n: len(range(n)[start:end:step]), x.shape[axis])
        if min(extent) == 0 or (is_fixed(extent) and not is_fixed(x.shape[axis])):
            return None
        result = self.op("Slice", x.name, *(i64([n]) for n in (start, end, axis, step)))
        return Tensor(result, replaced(x.shape, axis, extent))

    def pad(self, x):
        mode = self.dice.choice(("constant", "constant", "reflect", "edge", "wrap"))
        limits = [min(3, min(e) - (mode != "constant")) * self.chance(0.5) for e in x.shape]
        before, after = ([self.dice.randint(0, limit) for limit in limits] for _ in range(2))
        shape = tuple(
            tuple(n + a + b for n in e) for e, a, b in zip(x.shape, before, after, strict=True)
        )
        fill = f32(self.dice.choice((0, 0.5)))
        return Tensor(self.op("Pad", x.name, i64(before + after), fill, mode=mode), shape)

    def concat(self, x):
        axis = self.axis(x)
        rest = replaced(x.shape, axis)
        fitting = [y for y in self.pool if y.rank == x.rank and replaced(y.shape, axis) == rest]
        parts = [x, *self.dice.choices(fitting, k=self.dice.randint(1, 2))]
        self.dice.shuffle(parts)
        extent = each(lambda *sizes: sum(sizes), *(y.shape[axis] for y in parts))
        result = self.op("Concat", *(y.name for y in parts), axis=axis)
        return Tensor(result, replaced(x.shape, axis, extent))

    def reduce(self, x):
        axes = self.dice.sample(range(x.rank), self.dice.randint(1, min(x.rank, 3)))
        keep = len(axes) == x.rank or self.chance(0.6)
        kind = self.dice.choice(("ReduceMean", "ReduceMax", "ReduceMin"))
        shape = [
            fixed(1) if a in axes else e for a, e in enumerate(x.shape) if keep or a not in axes
        ]
        result = Tensor(self.op(kind, x.name, i64(axes), keepdims=keep), tuple(shape))
        if keep and self.chance(0.5):
            return Tensor(self.op("Sub", x.name, result.name), x.shape)
        return result

    def normalize(self, x):
        axis, kind = self.axis(x), self.dice.choice(("Softmax", "LogSoftmax", "layer", "rms"))
        if kind.endswith("max"):
            return Tensor(self.op(kind, x.name, axis=axis), x.shape)
        y, axes = x.name, i64(range(axis, x.rank) if self.chance(0.5) else [axis])
        if kind == "layer":
            y = self.op("Sub", y, self.op("ReduceMean", y, axes))
        variance = self.op("ReduceMean", self.op("Mul", y, y), axes)
        return Tensor(
            self.op("Div", y, self.op("Sqrt", self.op("Add", variance, f32(0.5)))), x.shape
        )

    def dense(self, x):
        if not is_fixed(x.shape[-1]) or x.shape[-1][0] > 600:
            return None
        depth, width = x.shape[-1][0], self.dice.choice(EXTENTS)
        weights = self.writer.normal(depth, width, scale=depth**-0.5)
        return Tensor(self.op("MatMul", x.name, weights), (*x.shape[:-1], fixed(width)))

    def gram(self, x):
        """A product of two activations, as in attention."""
        if x.rank < 2:
            return None
        outer = (x.shape[:-2], x.shape[-1])
        y = self.dice.choice(
            [y for y in self.pool if y.rank == x.rank and (y.shape[:-2], y.shape[-1]) == outer]
        )
        perm = [*range(x.rank - 2), x.rank - 1, x.rank - 2]
        result = self.op("MatMul", x.name, self.op("Transpose", self.op("Tanh", y.name), perm=perm))
        scaled = self.op("Div", result, f32(max(x.shape[-1])))
        return Tensor(scaled, (*x.shape[:-1], y.shape[-2]))

    def window(self, x, most_dilation):
        """Attributes for a window over `x`, and the extents of its result."""
        attributes = {"kernel_shape": [], "strides": [], "dilations": []}
        before, after, extents = [], [], []
        for extent in x.shape[2:]:
            taps, stride = self.dice.choice((1, 1, 2, 3, 3, 5)), self.dice.choice((1, 1, 2, 3))
            dilation = self.dice.randint(1, most_dilation)
            before.append(self.dice.randint(0, taps // 2))
            after.append(self.dice.randint(0, taps // 2))
            slack = before[-1] + after[-1] - dilation * (taps - 1) - 1
            extents.append(tuple((n + slack) // stride + 1 for n in extent))
            if min(extents[-1]) < 1:
                return None, None
            for values, value in zip(attributes.values(), (taps, stride, dilation), strict=True):
                values.append(value)
        return attributes | {"pads": before + after}, extents

    def conv(self, x):
        if not 3 <= x.rank <= 5 or not is_fixed(x.shape[1]) or x.shape[1][0] > 200:
            return None
        attributes, extents = self.window(x, self.dice.choice((1, 1, 2)))
        if not attributes:
            return None
        channels = x.shape[1][0]
        groups = self.dice.choice([1, 1, 1, *(g for g in (2, 4, channels) if channels % g == 0)])
        filters = groups * self.dice.choice(EXTENTS if groups <= 2 else (1, 1, 2))
        shape = (channels // groups, *attributes["kernel_shape"])
        weights = self.writer.normal(filters, *shape, scale=math.prod(shape) ** -0.5)
        bias = [self.writer.normal(filters, scale=0.3)] * self.chance(0.7)
        result = self.op("Conv", x.name, weights, *bias, group=groups, **attributes)
        return Tensor(result, (x.shape[0], fixed(filters), *extents))

    def pooling(self, x):
        attributes, extents = self.window(x, 1) if 3 <= x.rank <= 5 else (None, None)
        if not attributes:
            return None
        kind = self.dice.choice(("MaxPool", "AveragePool"))
        if kind == "AveragePool":
            attributes["count_include_pad"] = self.chance(0.5)
        return Tensor(self.op(kind, x.name, **attributes), (*x.shape[:2], *extents))

    def gather(self, x):
        axis = self.axis(x)
        least = min(x.shape[axis])
        sizes = self.dice.choices((1, 2, 3, 8), k=self.dice.randint(x.rank == 1, 2))
        indices = i64(self.writer.random.integers(-least, least, sizes))
        if sizes and self.chance(0.5):
            drawn = self.new_input(tuple(map(fixed, sizes))).name
            whole = self.op("Cast", self.op("Mul", drawn, f32(64)), to=TensorProto.INT64)
            indices = self.op("Mod", whole, i64(least))
        result = self.op("Gather", x.name, indices, axis=axis)
        return Tensor(result, replaced(x.shape, axis, *map(fixed, sizes)))
