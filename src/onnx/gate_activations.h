#pragma once

#include <optional>
#include <vector>

#include "onnx/call.h"

namespace swage::onnx {

// Tells the two directions of a recurrent layer apart: bool [2, 1, 1].
Wire is_forward(Builder& b);

// The activation functions that a recurrent layer names, for tensors [directions, batch, hidden].
class GateActivations {
 public:
  // `defaults` has those of one direction.
  GateActivations(const NodeView& node, int directions, const Names& defaults);

  // `role` counts within one direction.
  Wire unclipped(int role, Wire x) const;
  Wire gate(int role, Wire x) const;

 private:
  struct Activation {
    Wire (*function)(Wire x, double alpha, double beta) = nullptr;
    double alpha = 0, beta = 0;

    Wire operator()(Wire x) const { return function(x, alpha, beta); }
    bool operator==(const Activation&) const = default;
  };

  size_t roles_;
  std::vector<Activation> activations_;
  std::optional<double> clip_;
};

}  // namespace swage::onnx
