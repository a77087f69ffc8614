#pragma once

#include <memory>
#include <string>
#include <vector>

#include "layer/layer.h"
#include "runtime/device.h"

namespace swage {

// A layer turned into what a plan step holds.
struct Realization {
  std::string source = {};  // for Backend::compile; empty if the step needs no module
  std::string payload = {};
};

// One way to run a layer.
struct Candidate {
  std::string name;        // tactic and configuration, as users and the timing cache see them
  double estimate_us = 0;  // by the cost model, at the `opt` sizes

  // The simplest candidate of a layer. The others are checked against it.
  bool plain = false;

  // Refers to the layer, which must outlive it.
  std::function<Realization()> realize = {};

  std::string basis = {};  // what the estimate was made from, for fitting the cost model
};

// What lowering must provide for a back end's tactics.
struct StoragePolicy {
  // If false, reduced precision is emulated: values are rounded, but stored as f32. Float operands
  // of anchors are then f32 or f64.
  bool narrow_floats = true;

  // Operands of convolutions and matmuls are contiguous along the axis that is summed, and their
  // other strides are multiples of 16 bytes. Convolution weights are packed as [O, taps..., C].
  // If false, activations are dense, and constant operands stay as the model gave them.
  bool aligned_operands = true;

  // Whether layers may have an `attention`.
  bool fuses_attention = false;

  // Whether expressions may have a `store` instruction.
  bool stores_twice = false;

  // Whether it may have candidates for joint layers, and expressions may have statistics.
  bool joins_layers = false;

  // Whether convolutions and matmuls have fast kernels for such operands.
  bool multiplies_int8 = false, multiplies_fp8 = false;
};

// The build-time half of a device.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::string target() const = 0;
  virtual StoragePolicy storage() const = 0;

  // At least one, and exactly one of them plain; but a joint layer has no plain one, and may have
  // none.
  virtual std::vector<Candidate> candidates(const Layer& layer) const = 0;

  // All but the source that a compiled module or its timing depends on.
  virtual std::string toolchain() const = 0;

  // Called from many threads.
  virtual std::string compile(const std::string& source) const = 0;
};

std::unique_ptr<Backend> make_cpu_backend();
std::unique_ptr<Backend> make_cuda_backend(const std::string& target);

}  // namespace swage
