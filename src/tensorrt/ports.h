#pragma once

#include <array>

#include "swage/engine.h"
#include "tensorrt/conversions.h"

namespace swage::tensorrt {

// Of a plan's metadata.
inline constexpr const char* kImplicitBatchKey = "tensorrt.implicit_batch";
inline constexpr const char* kNameKey = "tensorrt.name";
inline constexpr const char* kDetailedKey = "tensorrt.detailed";

// An engine with its inputs and outputs as TensorRT numbers them. Engines, contexts and inspectors
// share it, so that they may be destroyed in any order. A slot counts inputs and then outputs.
struct Ports {
  Ports(const Caller& caller, Engine engine);

  int count() const { return static_cast<int>(info.inputs.size() + info.outputs.size()); }
  bool is_input(int slot) const { return slot < std::ssize(info.inputs); }
  bool decides_sizes(int slot) const { return !tensor(slot, 0).min_values.empty(); }

  // Both throw for one that does not exist.
  int slot_of(int binding) const;
  int slot_named(const char* name) const;

  // Over all profiles, and in one.
  const TensorInfo& tensor(int slot) const;
  const TensorInfo& tensor(int slot, int profile) const;

  // Without an implicit batch.
  Dims64 visible(std::span<const int64_t> shape) const;

  Caller caller;
  Engine engine;
  const EngineInfo& info;
  bool is_implicit;
  std::string name;
  std::vector<std::string> binding_names;

  // By profile and slot: the least, usual and most of an input that decides sizes.
  std::map<std::pair<int, int>, std::array<std::vector<int32_t>, 3>> value_ranges;
};

}  // namespace swage::tensorrt
