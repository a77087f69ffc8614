#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "swage/dtype.h"

namespace swage::cuda {

enum class Library : uint8_t { cublas, cudnn };
enum class Activation : uint8_t { identity, relu, silu };

std::span<const std::string_view> enum_names(Library);
std::span<const std::string_view> enum_names(Activation);

// As in BuildOptions::tactics.
std::string_view name_of(Library library);

// A tensor inside one of the step's buffers. Offset and strides count elements.
struct CallTensor {
  int buffer = 0;
  DType dtype = DType::f32;
  int64_t offset = 0;
  std::vector<int64_t> shape = {};
  std::vector<int64_t> strides = {};

  static void fields(auto& self, auto&& visit) {
    visit("buffer", self.buffer);
    visit("dtype", self.dtype);
    visit("offset", self.offset);
    visit("shape", self.shape);
    visit("strides", self.strides);
  }

  // In bytes, of its first element. A buffer is known to be aligned to 16 and no more.
  int64_t alignment() const;
};

// Of a dense tensor [N, C, spatial...] that lies as [N, spatial..., C].
std::vector<int64_t> channels_last_strides(std::span<const int64_t> shape);

// Names an algorithm to one version of a library.
using Algorithm = std::vector<int64_t>;

// The payload of a step that a library runs, with sums in FP32:
//
//   result = activation(scale * product(left, right) + residual + bias)
//
// For cuBLASLt, the product is [batch, rows, depth] by [batch, depth, columns]. Each matrix has a
// stride of 1, and for the result and the residual it is the last. For cuDNN, the product is a 2-D
// or 3-D convolution with the shapes of op::Conv.
struct CallRecord {
  Library library = Library::cublas;
  int64_t version = 0;
  Algorithm algorithm = {};

  CallTensor left = {}, right = {}, result = {};
  std::optional<CallTensor> residual = {};

  // A constant vector over the columns or channels. The library gets a copy in the result's type.
  std::optional<CallTensor> bias = {};
  double scale = 1;
  Activation activation = Activation::identity;
  bool tf32 = false;

  std::vector<int64_t> strides = {}, dilations = {}, before = {}, after = {};

  static void fields(auto& self, auto&& visit) {
    visit("library", self.library);
    visit("version", self.version);
    visit("algorithm", self.algorithm);
    visit("left", self.left);
    visit("right", self.right);
    visit("result", self.result);
    visit("residual", self.residual);
    visit("bias", self.bias);
    visit("scale", self.scale);
    visit("activation", self.activation);
    visit("tf32", self.tf32);
    visit("strides", self.strides);
    visit("dilations", self.dilations);
    visit("before", self.before);
    visit("after", self.after);
  }

  // cuDNN takes only dense, channels-last filters. It gets a copy of any other, which is constant.
  bool repacks_filter() const {
    return library == Library::cudnn && right.strides != channels_last_strides(right.shape);
  }
};

// Throws an InputError unless the text is a consistent record for a step with so many buffers.
CallRecord read_call_record(std::string_view text, size_t buffers);

}  // namespace swage::cuda
