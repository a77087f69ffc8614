#include "tensorrt/build_options.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/check.h"
#include "runtime/device.h"
#include "tensorrt/ports.h"

namespace swage::tensorrt {
namespace {

class Flags {
 public:
  Flags(const IBuilderConfig& config, int major) : mask_(config.getFlags()), major_(major) {}

  bool operator[](BuilderFlag flag) const { return (mask_ >> bit_of(flag, major_) & 1U) != 0; }

 private:
  BuilderFlags mask_;
  int major_;
};

void check_devices(const Definition& network, const IBuilderConfig& config, const Flags& flags) {
  const bool wants_dla = std::ranges::any_of(network.layers, [&](const LayerState& layer) {
    return config.getDeviceType(layer.handle.get()) == DeviceType::kDLA;
  });
  if (!wants_dla) return;
  if (!flags[BuilderFlag::kGPU_FALLBACK])
    throw_bad("layers are placed on a DLA core, but there is none",
              "allow the GPU fallback, or use DeviceType::kGPU");
  log_message(LogLevel::warning, "there is no DLA core, so all layers fall back to the GPU");
}

void check_flags(const Flags& flags) {
  if (flags[BuilderFlag::kSTRIP_PLAN])
    throw_unsupported("plans without weights", "clear kSTRIP_PLAN");
  if (flags[BuilderFlag::kSAFETY_SCOPE])
    throw_unsupported("the safety scope", "clear kSAFETY_SCOPE");
  for (const auto& [flag, warning] : std::initializer_list<std::pair<BuilderFlag, const char*>>{
           {BuilderFlag::kINT8,
            "kINT8 has no effect: nothing is calibrated, and layers run in floats"},
           {BuilderFlag::kFP8, "kFP8 has no effect: layers run in wider floats"},
           {BuilderFlag::kINT4, "kINT4 has no effect: layers run in floats"},
           {BuilderFlag::kREFIT, "kREFIT has no effect: the engine cannot be refitted"},
           {BuilderFlag::kREFIT_IDENTICAL,
            "kREFIT_IDENTICAL has no effect: the engine cannot be refitted"},
           {BuilderFlag::kSPARSE_WEIGHTS,
            "kSPARSE_WEIGHTS has no effect: weights are used as dense"},
           {BuilderFlag::kWEIGHT_STREAMING,
            "kWEIGHT_STREAMING has no effect: all weights stay on the device"},
           {BuilderFlag::kERROR_ON_TIMING_CACHE_MISS,
            "kERROR_ON_TIMING_CACHE_MISS has no effect: a missing layer is tuned"}}) {
    if (flags[flag]) log_message(LogLevel::warning, warning);
  }
}

// The flags permit a precision. TF32 would only cost accuracy on the CPU.
Precision precision_of(const Definition& network, const Flags& flags, bool is_on_gpu) {
  if (!network.is_strongly_typed && flags[BuilderFlag::kFP16]) return Precision::fp16;
  if (!network.is_strongly_typed && flags[BuilderFlag::kBF16]) return Precision::bf16;
  return flags[BuilderFlag::kTF32] && is_on_gpu ? Precision::tf32 : Precision::fp32;
}

// A request for FP32 always holds. Any other is met by the build's own precision, or by a wider
// one.
bool asks_for_fp32(const LayerState& layer) {
  return layer.precision == DataType::kFLOAT ||
         std::ranges::any_of(layer.output_types,
                             [](const auto& entry) { return entry.second == DataType::kFLOAT; });
}

std::vector<Profile> profiles_of(const IBuilderConfig& config) {
  std::vector<Profile> profiles;
  for (const IBuilderConfig::Profile& given : config.profiles()) {
    Profile& profile = profiles.emplace_back();
    for (const auto& [name, range] : given.shapes)
      profile.shapes[name] = {range[0], range[1], range[2]};
    for (const auto& [name, range] : given.values)
      profile.values[name] = {range[0], range[1], range[2]};
  }
  return profiles;
}

void expect_profile(const Definition& network, const std::vector<Profile>& profiles) {
  for (const TensorState* input : network.inputs) {
    const bool varies = std::ranges::any_of(input->declared->shape,
                                            [](const Extent& extent) { return extent.size < 0; });
    if (!varies || !profiles.empty()) continue;
    throw_bad(
        fmt::format("the shape of the input '{}' varies, but there is no optimization profile",
                    input->name),
        "add one to the config; with an implicit batch, give the input a fixed shape");
  }
}

// Swage's own kernels need no workspace, and the libraries take at most so much.
std::vector<std::string> tactics_of(const IBuilderConfig& config) {
  constexpr size_t kLibraryWorkspace = size_t{256} << 20;
  constexpr TacticSources kBothLibraries = 1U << static_cast<int>(TacticSource::kCUBLAS_LT) |
                                           1U << static_cast<int>(TacticSource::kCUDNN);
  const bool allows_libraries = config.getMaxWorkspaceSize() >= kLibraryWorkspace &&
                                (config.getTacticSources() & kBothLibraries) == kBothLibraries;
  return allows_libraries ? std::vector<std::string>() : std::vector<std::string>{"own"};
}

}  // namespace

int bit_of(BuilderFlag flag, int major) {
  switch (flag) {
#define SWAGE_FLAG(name, in_8, in_10) \
  case BuilderFlag::k##name: return std::array{in_8, in_10}[major == 8 ? 0 : 1];
    SWAGE_BUILDER_FLAGS(SWAGE_FLAG)
#undef SWAGE_FLAG
  }
  SWAGE_UNREACHABLE();
}

BuildOptions to_build_options(const Definition& network, const IBuilderConfig& config, int major,
                              int most_in_batch) {
  const Flags flags(config, major);
  check_devices(network, config, flags);
  check_flags(flags);
  const std::shared_ptr<runtime::Device> device = runtime::open_device("auto");
  BuildOptions options = {.precision = precision_of(network, flags, !device->is_host()),
                          .device = device->name().substr(0, device->name().find(' ')),
                          .tactics = tactics_of(config)};
  if (!network.is_implicit) options.profiles = profiles_of(config);
  expect_profile(network, options.profiles);
  if (network.is_implicit) {
    if (most_in_batch < 1 || network.inputs.empty())
      throw_bad("an implicit batch needs an input, and a largest size of 1 or more",
                "add one, or call setMaxBatchSize");
    options.profiles = {{.dims = {{kBatch, {1, most_in_batch, most_in_batch}}}}};
    options.metadata[kImplicitBatchKey] = "yes";
  }
  for (const LayerState& layer : network.layers) {
    if (asks_for_fp32(layer) && options.precision != Precision::tf32)
      options.layer_precisions[layer.name] = Precision::fp32;
  }
  if (const ITimingCache* cache = config.getTimingCache()) options.timings = cache->timings().get();
  options.metadata[kNameKey] = network.name;
  if (config.getProfilingVerbosity() == ProfilingVerbosity::kDETAILED)
    options.metadata[kDetailedKey] = "yes";
  return options;
}

}  // namespace swage::tensorrt
