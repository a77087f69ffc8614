#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "swage/tensor.h"

namespace swage {

// An attribute of an ONNX operator or a plugin. One number is a list of one.
class Attribute {
 public:
  using Value = std::variant<std::vector<int64_t>, std::vector<float>, std::string, Tensor>;

  Attribute(int number) : Attribute(int64_t{number}) {}
  Attribute(int64_t number) : value_(std::vector{number}) {}
  Attribute(double number) : value_(std::vector{static_cast<float>(number)}) {}
  Attribute(std::vector<int64_t> numbers) : value_(std::move(numbers)) {}
  Attribute(std::vector<float> numbers) : value_(std::move(numbers)) {}
  Attribute(const char* text) : value_(std::string(text)) {}
  Attribute(std::string text) : value_(std::move(text)) {}
  Attribute(Tensor tensor) : value_(std::move(tensor)) {}

  const Value& value() const { return value_; }

  // Each throws an InputError for an attribute of another kind. An integer counts as a real too.
  int64_t integer() const;
  double real() const;
  const std::string& text() const;

 private:
  Value value_;
};

using Attributes = std::map<std::string, Attribute>;

}  // namespace swage
