#pragma once

#include "onnx/frame.h"
#include "tensorrt/settings.h"

namespace swage::tensorrt {

// What the translation of one layer sees. Axes that a program gives skip an implicit batch; those
// that this class gives do not.
class LayerCall {
 public:
  LayerCall(const LayerState& layer, onnx::Frame& frame, std::vector<Wire> inputs)
      : layer_(layer), frame_(frame), inputs_(std::move(inputs)) {}

  const LayerState& layer() const { return layer_; }
  onnx::FoldingBuilder& builder() const { return frame_.builder(); }

  // 1 with an implicit batch, and otherwise 0.
  int hidden_axes() const { return layer_.network.is_implicit ? 1 : 0; }

  bool has_input(int index) const { return index < std::ssize(inputs_) && inputs_[index]; }

  // Unless the network is strongly typed, layers compute on floats as f32.
  Wire input(int index) const;
  Wire raw_input(int index) const;
  Wire float_input(int index) const;

  // Without the axis for an implicit batch, which it must not vary along.
  Wire parameter_input(int index) const;
  Shape sizes_input(int index) const;

  // Those from `first` on, in the one type that holds them all.
  std::vector<Value> alike_inputs(int first = 0) const;

  // Repeats a constant along an implicit batch, if another input has one.
  Wire batched(Wire x) const;

  bool has(std::string_view name) const { return layer_.settings.contains(name); }
  int64_t integer(std::string_view name) const { return setting<int64_t>(name); }
  double real(std::string_view name) const { return setting<double>(name); }
  Ints extents(std::string_view name) const { return to_extents(setting<Dims64>(name)); }

  template <class T>
  T setting(std::string_view name) const {
    const Setting value =
        setting_of(layer_, name, [this] { return raw_input(0).rank() - hidden_axes(); });
    if (!std::holds_alternative<T>(value)) throw_missing(name);
    return std::get<T>(value);
  }

  // The entry of `table` that an enumerated setting names.
  template <class Table>
  auto choose(std::string_view name, const Table& table) const {
    const int64_t index = integer(name);
    if (index < 0 || index >= std::ssize(table)) throw_missing(name);
    return table[index];
  }

  int axis(std::string_view name, int rank) const;
  Ints axes_in_mask(std::string_view name, int rank) const;
  int only_axis_in_mask(std::string_view name, int rank) const;

  // Null if there are none.
  Wire weights(std::string_view name, const Shape& shape, std::optional<DType> dtype = {}) const;

  // An operator of ONNX's, or a built-in plugin.
  Wire apply(std::string_view op_type, const std::vector<Value>& inputs,
             const Attributes& attributes = {}) const;
  onnx::Frame& frame() const { return frame_; }

 private:
  [[noreturn]] static void throw_missing(std::string_view name);

  const LayerState& layer_;
  onnx::Frame& frame_;
  std::vector<Wire> inputs_;
};

[[noreturn]] void throw_bad_layer(std::string cause);

}  // namespace swage::tensorrt
