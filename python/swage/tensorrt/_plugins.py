"""The registry of plugins that are written in C++."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np

from swage import _native
from swage._errors import UnsupportedError
from swage.tensorrt._enums import PluginFieldType, TensorRTPhase
from swage.tensorrt._forward import Forward

_FIELD_TYPES = {
    "float16": PluginFieldType.FLOAT16,
    "float32": PluginFieldType.FLOAT32,
    "float64": PluginFieldType.FLOAT64,
    "int8": PluginFieldType.INT8,
    "int16": PluginFieldType.INT16,
    "int32": PluginFieldType.INT32,
    "int64": PluginFieldType.INT64,
}


class PluginField:
    def __init__(
        self, name: str = "", data: Any = None, type: PluginFieldType = PluginFieldType.UNKNOWN
    ) -> None:
        self.name = name
        self.data = data
        self.type = type

    @property
    def size(self) -> int:
        return int(self._array().size) - (self.type == PluginFieldType.CHAR)

    def _array(self) -> Any:
        """The values in the field's own type; a text ends in a zero."""
        data = self.data.encode() if isinstance(self.data, str) else self.data
        if self.type == PluginFieldType.CHAR:
            return np.frombuffer(bytes(b"" if data is None else data) + b"\0", np.uint8)
        if isinstance(data, bytes):
            return np.frombuffer(data, np.uint8)
        dtype = next((name for name, type in _FIELD_TYPES.items() if type == self.type), None)
        return np.ascontiguousarray([] if data is None else data, dtype)


class PluginFieldCollection(list[PluginField]):
    """The arguments of `create_plugin`."""


class _Plugin:
    num_outputs = Forward(int, "outputCount")

    def __init_subclass__(cls) -> None:
        if cls.__module__ != __name__:
            raise UnsupportedError(
                "Swage does not support plugins written in Python", "write it in C++"
            )

    def __init__(self, creator: "IPluginCreator", native: Any) -> None:
        self._native = native
        self.plugin_type = self.plugin_name = creator.name
        self.plugin_version = creator.plugin_version
        self.plugin_namespace = creator.plugin_namespace


class IPluginV2(_Plugin):
    """Any plugin of that family."""


class IPluginV3(_Plugin):
    """A plugin from an IPluginCreatorV3One."""


class IPluginCreator:
    name = Forward(str, "getPluginName")
    plugin_version = Forward(str, "getPluginVersion")
    plugin_namespace = Forward(lambda name: name or "", "getPluginNamespace")

    def __init__(self, native: Any) -> None:
        self._native = native

    @property
    def field_names(self) -> PluginFieldCollection:
        rows = self._native.getFieldNames()
        return PluginFieldCollection(PluginField(n, None, PluginFieldType(t)) for n, t in rows)

    def create_plugin(
        self,
        name: str,
        field_collection: Iterable[PluginField],
        phase: TensorRTPhase = TensorRTPhase.BUILD,
    ) -> IPluginV2 | IPluginV3 | None:
        fields = [(field, field._array()) for field in field_collection]
        rows = []
        for field, array in fields:
            is_untyped = field.type == PluginFieldType.UNKNOWN
            type = _FIELD_TYPES.get(array.dtype.name, field.type) if is_untyped else field.type
            rows.append((field.name, array.ctypes.data, type, field.size))
        native = self._native.createPlugin(name, rows, phase)
        return native and (IPluginV2 if self._native.isV2() else IPluginV3)(self, native)

    def deserialize_plugin(self, name: str, serialized_plugin: Any) -> IPluginV2 | None:
        native = self._native.deserializePlugin(name, bytes(serialized_plugin))
        return native and IPluginV2(self, native)


class IPluginRegistry:
    """The one registry of the process. A library registers when it is loaded, as by ctypes."""

    @property
    def all_creators(self) -> list[IPluginCreator]:
        return [IPluginCreator(native) for native in _native.tensorrt.getAllCreators()]

    @property
    def plugin_creator_list(self) -> list[IPluginCreator]:
        return [creator for creator in self.all_creators if creator._native.isV2()]

    def get_creator(
        self, name: str, version: str = "1", namespace: str = ""
    ) -> IPluginCreator | None:
        native = _native.tensorrt.getCreator(name, version, namespace)
        return native and IPluginCreator(native)

    def get_plugin_creator(
        self, type: str, version: str, plugin_namespace: str = ""
    ) -> IPluginCreator | None:
        return self.get_creator(type, version, plugin_namespace)

    def load_library(self, plugin_path: str | os.PathLike[str]) -> int | None:
        return _native.tensorrt.loadLibrary(os.fspath(plugin_path)) or None


def get_plugin_registry() -> IPluginRegistry:
    return IPluginRegistry()


def init_libnvinfer_plugins(logger: object, namespace: str = "") -> bool:
    """Registers the creators of the built-in plugins."""
    return bool(_native.tensorrt.initLibNvInferPlugins(namespace))
