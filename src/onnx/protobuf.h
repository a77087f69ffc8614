#pragma once

// Conveniences over protozero. A `switch` on `tag_and_type()` takes only fields of the expected
// wire type, and protozero throws for whatever runs past the end of its message.

#include <cstdint>
#include <protozero/pbf_reader.hpp>
#include <string_view>
#include <vector>

namespace swage::onnx {

using Message = protozero::pbf_reader;

// The keys of a field, by its number and wire type.
constexpr uint32_t varint(uint32_t field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::varint);
}
constexpr uint32_t fixed32(uint32_t field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::fixed32);
}
constexpr uint32_t fixed64(uint32_t field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::fixed64);
}
constexpr uint32_t delimited(uint32_t field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::length_delimited);
}

inline std::string_view get_text(Message& in) {
  const protozero::data_view view = in.get_view();
  return {view.data(), view.size()};
}

// Repeated numbers may come one by one or packed.
inline void append_numbers(Message& in, std::vector<int64_t>& values) {
  if (in.has_wire_type(protozero::pbf_wire_type::varint)) {
    values.push_back(in.get_int64());
    return;
  }
  for (const int64_t value : in.get_packed_int64()) values.push_back(value);
}

inline void append_numbers(Message& in, std::vector<float>& values) {
  if (in.has_wire_type(protozero::pbf_wire_type::fixed32)) {
    values.push_back(in.get_float());
    return;
  }
  const auto packed = in.get_packed_float();
  values.insert(values.end(), packed.begin(), packed.end());
}

inline void append_numbers(Message& in, std::vector<double>& values) {
  if (in.has_wire_type(protozero::pbf_wire_type::fixed64)) {
    values.push_back(in.get_double());
    return;
  }
  const auto packed = in.get_packed_double();
  values.insert(values.end(), packed.begin(), packed.end());
}

}  // namespace swage::onnx
