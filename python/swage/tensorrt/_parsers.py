"""The ONNX parser, and the two that Swage lacks."""

import os
from typing import Any, NoReturn

from swage import _native
from swage._errors import UnsupportedError
from swage.tensorrt._callbacks import ILogger, native_logger
from swage.tensorrt._enums import ErrorCode, OnnxParserFlag
from swage.tensorrt._forward import Forward
from swage.tensorrt._network import INetworkDefinition
from swage.tensorrt._values import Owned, to_bytes


class ParserError:
    def __init__(self, code: int, description: str, node: int, name: str, operator: str) -> None:
        self._code = ErrorCode(code)
        self._description = description
        self._node = node
        self._name = name
        self._operator = operator

    def code(self) -> ErrorCode:
        return self._code

    def desc(self) -> str:
        return self._description

    def node(self) -> int:
        """-1 if no one node is at fault."""
        return self._node

    def node_name(self) -> str:
        return self._name

    def node_operator(self) -> str:
        return self._operator

    def file(self) -> str:
        return "swage"

    def line(self) -> int:
        return 0

    def func(self) -> str:
        return "parse"

    def __repr__(self) -> str:
        return f"In node {self._node} (parse): {self._code.name}: {self._description}"


class OnnxParser(Owned):
    """Each node becomes one layer."""

    num_errors = Forward(int, "getNbErrors")

    def __init__(self, network: INetworkDefinition, logger: ILogger) -> None:
        self._network = network
        self._logger = native_logger(logger)
        self._native = _native.tensorrt.IParser(network._native, self._logger)

    def parse(self, model: Any, path: str | os.PathLike[str] | None = None) -> bool:
        """External weights lie beside `path`."""
        return bool(self._native.parse(to_bytes(model), os.fspath(path or "")))

    def parse_from_file(self, model: str | os.PathLike[str]) -> bool:
        return bool(self._native.parseFromFile(os.fspath(model), 0))

    def supports_operator(self, op_name: str) -> bool:
        return bool(self._native.supportsOperator(op_name))

    def get_error(self, index: int) -> ParserError | None:
        row = self._native.getError(index)
        return None if row is None else ParserError(*row)

    def clear_errors(self) -> None:
        self._native.clearErrors()

    def set_flag(self, flag: OnnxParserFlag) -> None:
        """Instance norms are always native."""

    clear_flag = set_flag


def UffParser() -> NoReturn:
    raise UnsupportedError(
        "Swage has no UFF parser",
        "convert the TensorFlow model to ONNX with tf2onnx, and use OnnxParser",
    )


def CaffeParser() -> NoReturn:
    raise UnsupportedError(
        "Swage has no Caffe parser",
        "convert the model to ONNX, as with caffe2onnx, and use OnnxParser",
    )
