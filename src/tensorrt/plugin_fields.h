#pragma once

#include <deque>

#include "swage/attributes.h"
#include "tensorrt/conversions.h"

namespace swage::tensorrt {

// A PluginFieldCollection that owns its names and values.
class PluginFields {
 public:
  PluginFields() = default;
  PluginFields(const PluginFields&) = delete;
  PluginFields& operator=(const PluginFields&) = delete;

  void add(const std::string& name, PluginFieldType type, int32_t length, std::string_view bytes);

  // Those of a node's attributes that a creator lists. A missing one costs a warning.
  void add(const Attributes& attributes, IPluginCreatorInterface& creator);

  // Returns the tactic.
  int32_t add_saved(std::string_view state);

  const PluginFieldCollection* collection();

 private:
  std::deque<std::string> names_;
  std::deque<std::vector<std::byte>> values_;
  std::vector<PluginField> fields_;
  PluginFieldCollection collection_ = {};
};

// The state of an IPluginV3. `dims_bytes` is the size of a Dims in its version.
std::string save_fields(const PluginFieldCollection* fields, int32_t tactic, size_t dims_bytes);

Attributes to_attributes(const PluginFieldCollection* fields);

}  // namespace swage::tensorrt
