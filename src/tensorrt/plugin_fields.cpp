#include "tensorrt/plugin_fields.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/fields.h"

namespace swage::tensorrt {
namespace {

struct SavedField {
  std::string name = {};
  int type = 0, length = 0;
  std::string bytes = {};

  static void fields(auto& self, auto&& visit) {
    visit("name", self.name);
    visit("type", self.type);
    visit("length", self.length);
    visit("bytes", self.bytes);
  }
};

struct SavedPlugin {
  int tactic = 0;
  std::vector<SavedField> entries = {};

  static void fields(auto& self, auto&& visit) {
    visit("tactic", self.tactic);
    visit("entries", self.entries);
  }
};

constexpr auto kNumericTypes =
    std::to_array<std::pair<PluginFieldType, DType>>({{PluginFieldType::kFLOAT16, DType::f16},
                                                      {PluginFieldType::kFLOAT32, DType::f32},
                                                      {PluginFieldType::kFLOAT64, DType::f64},
                                                      {PluginFieldType::kBF16, DType::bf16},
                                                      {PluginFieldType::kINT8, DType::i8},
                                                      {PluginFieldType::kINT16, DType::i16},
                                                      {PluginFieldType::kINT32, DType::i32},
                                                      {PluginFieldType::kINT64, DType::i64}});

std::optional<DType> dtype_of(PluginFieldType type) {
  const auto found =
      std::ranges::find(kNumericTypes, type, &std::pair<PluginFieldType, DType>::first);
  return found == kNumericTypes.end() ? std::nullopt : std::optional(found->second);
}

std::span<const PluginField> each_of(const PluginFieldCollection* all) {
  if (all == nullptr || all->fields == nullptr || all->nbFields < 0) return {};
  return {all->fields, static_cast<size_t>(all->nbFields)};
}

// As with TensorRT's parser, a list of integers is INT32.
Tensor to_tensor(const Attribute::Value& value) {
  if (const auto* integers = std::get_if<std::vector<int64_t>>(&value))
    return Tensor::integers({std::ssize(*integers)}, *integers).cast(DType::i32);
  if (const auto* reals = std::get_if<std::vector<float>>(&value))
    return Tensor::floats({std::ssize(*reals)}, *reals);
  return std::get<Tensor>(value);
}

}  // namespace

void PluginFields::add(const std::string& name, PluginFieldType type, int32_t length,
                       std::string_view bytes) {
  const auto given = std::as_bytes(std::span(bytes));
  std::vector<std::byte>& copy = values_.emplace_back(given.begin(), given.end());
  copy.emplace_back();  // ends a text
  fields_.emplace_back(names_.emplace_back(name).c_str(), copy.data(), type, length);
}

void PluginFields::add(const Attributes& attributes, IPluginCreatorInterface& creator) {
  for (const PluginField& wanted : each_of(creator.getFieldNames())) {
    const auto found = attributes.find(text_or_empty(wanted.name));
    if (found == attributes.end()) {
      log_message(LogLevel::warning,
                  fmt::format("a node of the plugin '{}' has no attribute '{}'",
                              creator.getPluginName(), text_or_empty(wanted.name)));
    } else if (const auto* text = std::get_if<std::string>(&found->second.value())) {
      add(found->first, PluginFieldType::kCHAR, static_cast<int32_t>(text->size()), *text);
    } else {
      const Tensor tensor = to_tensor(found->second.value());
      const auto type = std::ranges::find(kNumericTypes, tensor.dtype(),
                                          &std::pair<PluginFieldType, DType>::second);
      add(found->first, type == kNumericTypes.end() ? PluginFieldType::kUNKNOWN : type->first,
          static_cast<int32_t>(tensor.size()),
          {static_cast<const char*>(tensor.data()), tensor.byte_size()});
    }
  }
}

int32_t PluginFields::add_saved(std::string_view state) {
  const auto saved = from_text<SavedPlugin>(state);
  for (const SavedField& field : saved.entries)
    add(field.name, static_cast<PluginFieldType>(field.type), field.length, field.bytes);
  return saved.tactic;
}

const PluginFieldCollection* PluginFields::collection() {
  collection_ = {static_cast<int32_t>(fields_.size()), fields_.data()};
  return &collection_;
}

std::string save_fields(const PluginFieldCollection* fields, int32_t tactic, size_t dims_bytes) {
  SavedPlugin saved = {tactic};
  for (const PluginField& field : each_of(fields)) {
    const std::optional<DType> dtype = dtype_of(field.type);
    const size_t width = dtype                                  ? size_of(*dtype)
                         : field.type == PluginFieldType::kDIMS ? dims_bytes
                                                                : 1;
    const size_t bytes = field.data != nullptr ? width * std::max(field.length, 0) : 0;
    saved.entries.push_back(
        {text_or_empty(field.name), static_cast<int>(field.type), field.length,
         std::string(std::string_view(static_cast<const char*>(field.data), bytes))});
  }
  return to_text(saved);
}

Attributes to_attributes(const PluginFieldCollection* fields) {
  Attributes attributes;
  for (const PluginField& field : each_of(fields)) {
    const std::optional<DType> dtype = dtype_of(field.type);
    if (!dtype || field.data == nullptr)
      throw_bad(fmt::format("the field '{}' holds no numbers", text_or_empty(field.name)),
                "pass INT32 or FLOAT32 values");
    const Tensor values = Tensor::borrow(*dtype, {std::max(field.length, 1)}, field.data)
                              .cast(is_float(*dtype) ? DType::f32 : DType::i64);
    const auto list = []<class T>(std::span<const T> all) {
      return Attribute(std::vector<T>(all.begin(), all.end()));
    };
    attributes.emplace(text_or_empty(field.name), is_float(*dtype)
                                                      ? list(values.values<float>())
                                                      : list(values.values<int64_t>()));
  }
  return attributes;
}

}  // namespace swage::tensorrt
