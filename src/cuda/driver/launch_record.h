#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/dim.h"
#include "swage/dtype.h"

namespace swage::cuda {

// The arguments of cuTensorMapEncodeTiled or cuTensorMapEncodeIm2col, innermost axis first.
// Reads outside the tensor give zeros.
struct TensorMapRecord {
  int buffer = 0;
  Dim offset = {};  // in bytes
  DType dtype = DType::f16;
  std::vector<Dim> extents = {};
  std::vector<Dim> strides = {};  // in bytes, without the innermost axis
  std::vector<int> steps = {};    // the element strides
  std::vector<int> box = {};      // for im2col: channels per pixel, and pixels
  int swizzle = 128;              // in bytes: 0, 32, 64 or 128

  // The corners of the pixel box, W first. They make it an im2col map.
  std::vector<int> lower = {};
  std::vector<int> upper = {};

  static void fields(auto& self, auto&& visit) {
    visit("buffer", self.buffer);
    visit("offset", self.offset);
    visit("dtype", self.dtype);
    visit("extents", self.extents);
    visit("strides", self.strides);
    visit("steps", self.steps);
    visit("box", self.box);
    visit("swizzle", self.swizzle);
    visit("lower", self.lower);
    visit("upper", self.upper);
  }
};

// The payload of a CUDA step. The kernel's parameters are the tensor maps, then a pointer for each
// of the step's buffers, then `sizes`, which may also be the bits of floats, as 64-bit integers,
// and last the Hints of launch.h. A launch of no blocks is skipped.
struct LaunchRecord {
  std::string function = {};
  Dim blocks = 1;
  int threads = 256;
  int shared_bytes = 0;
  int cluster = 1;

  // The kernel waits for the one before it by itself, so it may start early.
  bool dependent = false;

  std::vector<TensorMapRecord> maps = {};
  std::vector<Dim> sizes = {};

  // The buffer that earlier launches should fetch into L2 for it, if there are such bytes.
  int weights = 0;
  int weight_bytes = 0;

  static void fields(auto& self, auto&& visit) {
    visit("function", self.function);
    visit("blocks", self.blocks);
    visit("threads", self.threads);
    visit("shared_bytes", self.shared_bytes);
    visit("cluster", self.cluster);
    visit("dependent", self.dependent);
    visit("maps", self.maps);
    visit("sizes", self.sizes);
    visit("weights", self.weights);
    visit("weight_bytes", self.weight_bytes);
  }
};

}  // namespace swage::cuda
