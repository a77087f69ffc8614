#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "cuda/driver/launch_record.h"
#include "layer/layer.h"

namespace swage::cuda {

std::string type_name(DType dtype);

// What a layer's kernel is called with: buffers `b0, b1, ...`, named dimensions `d0, d1, ...`,
// the bits of a quantized layer's scales, `scale0, scale1, ...`, and `hints`. Layers that differ
// only in scales share their code, which then stays in the instruction caches. No name from the
// model reaches the source.
class Parameters {
 public:
  explicit Parameters(const Layer& layer);

  std::string size_name(const std::string& symbol) const;
  std::vector<Dim> sizes() const;  // the dimensions, and then the scales

  // A parameter that has this value, or else a literal.
  std::string real(float value) const;

  // "f16* b0<separator>i64 d0"
  std::string declarations(std::string_view separator) const;
  std::string names() const;

 private:
  std::vector<DType> buffers_;
  std::vector<Dim> sizes_;
  std::vector<uint32_t> scales_;
};

// Writes the statements of one function. A value is computed once in each scope.
class CodeWriter {
 public:
  explicit CodeWriter(const Parameters& parameters) : parameters_(parameters) {}

  void line(std::string_view text);
  void open(std::string_view header);
  void close();

  std::string fresh_name() { return "v" + std::to_string(names_++); }

  // Names the value of `expression`, which has no side effects.
  std::string let(std::string_view type, const std::string& expression);

  // Lets indices use the variable `name`, which lies in [0, extent), as a coordinate.
  Dim variable(std::string name, const Dim& extent);

  // In 32 bits where the ranges allow it.
  std::string index(const Dim& dim);

  std::string real(double value) const { return parameters_.real(static_cast<float>(value)); }

  const std::string& text() const { return text_; }

 private:
  std::string atom(const Atom& atom);

  const Parameters& parameters_;
  std::string text_;
  std::vector<std::string> variables_;
  std::vector<std::unordered_map<std::string, std::string>> scopes_{1};
  int names_ = 0;
};

// "i32" if it holds every value from 0 up to `dim` with room to round up, else "i64".
std::string_view index_type(const Dim& dim);

}  // namespace swage::cuda
