"""The builder."""

from typing import Any

from swage import _native
from swage.tensorrt._callbacks import ILogger, native_logger
from swage.tensorrt._config import IBuilderConfig, IOptimizationProfile
from swage.tensorrt._engine import ICudaEngine
from swage.tensorrt._enums import BuilderFlag
from swage.tensorrt._forward import Forward, Strict, option
from swage.tensorrt._network import INetworkDefinition
from swage.tensorrt._plugins import IPluginRegistry
from swage.tensorrt._values import IHostMemory, Owned, to_host_memory
from swage.tensorrt._version import MAJOR


def _own_option(name: str) -> property:
    return property(
        lambda builder: getattr(builder._config, name),
        lambda builder, value: setattr(builder._config, name, value),
    )


def _own_flag(flag: int) -> property:
    def switch(builder: Any, on: bool) -> None:
        (builder._config.set_flag if on else builder._config.clear_flag)(flag)

    return property(lambda builder: builder._config.get_flag(flag), switch)


class Builder(Owned, Strict):
    """Builds for $SWAGE_DEVICE, else for the thread's current GPU if there is one, else the CPU."""

    max_batch_size = option(int, "MaxBatchSize")
    platform_has_fast_fp16 = Forward(bool, "platformHasFastFp16")
    platform_has_fast_int8 = Forward(bool, "platformHasFastInt8")
    platform_has_tf32 = Forward(bool, "platformHasTf32")
    num_DLA_cores = 0
    max_DLA_batch_size = 0
    max_threads = 1

    # Up to version 7, the builder has settings of its own, for `build_cuda_engine`.
    max_workspace_size = _own_option("max_workspace_size")
    int8_calibrator = _own_option("int8_calibrator")
    default_device_type = _own_option("default_device_type")
    DLA_core = _own_option("DLA_core")
    min_find_iterations = _own_option("min_timing_iterations")
    average_find_iterations = _own_option("avg_timing_iterations")
    fp16_mode = _own_flag(BuilderFlag.FP16)
    int8_mode = _own_flag(BuilderFlag.INT8)
    debug_sync = _own_flag(BuilderFlag.DEBUG)
    strict_type_constraints = _own_flag(BuilderFlag.STRICT_TYPES)
    refittable = _own_flag(BuilderFlag.REFIT)

    def __init__(self, logger: ILogger) -> None:
        self._given_logger = logger
        self._logger = native_logger(logger)
        self._native = _native.tensorrt.IBuilder(self._logger, MAJOR)
        self._config = self.create_builder_config()

    @property
    def logger(self) -> ILogger:
        return self._given_logger

    def create_network(self, flags: int = 0) -> INetworkDefinition:
        """In version 8, flags of 0 give an implicit batch."""
        return INetworkDefinition(self, self._native.createNetworkV2(int(flags)))

    def create_builder_config(self) -> IBuilderConfig:
        return IBuilderConfig(self._logger, self._native.createBuilderConfig())

    def create_optimization_profile(self) -> IOptimizationProfile:
        return IOptimizationProfile(self, self._native.createOptimizationProfile())

    def build_engine(
        self, network: INetworkDefinition, config: IBuilderConfig
    ) -> ICudaEngine | None:
        native = self._native.buildEngineWithConfig(network._native, config._native)
        return None if native is None else ICudaEngine(self._logger, native)

    build_engine_with_config = build_engine

    def build_cuda_engine(self, network: INetworkDefinition) -> ICudaEngine | None:
        return self.build_engine(network, self._config)

    def build_serialized_network(
        self, network: INetworkDefinition, config: IBuilderConfig
    ) -> IHostMemory | None:
        return to_host_memory(self._native.buildSerializedNetwork(network._native, config._native))

    def is_network_supported(self, network: INetworkDefinition, config: IBuilderConfig) -> bool:
        return bool(self._native.isNetworkSupported(network._native, config._native))

    def get_plugin_registry(self) -> IPluginRegistry:
        return IPluginRegistry()
