#pragma once

// The loop under Loop, Scan and the recurrent layers.

#include <functional>
#include <vector>

#include "onnx/frame.h"

namespace swage::onnx {

struct Repetition {
  Value limit = {};      // an i64 scalar: the most trips
  Value condition = {};  // a bool scalar: whether to start
  std::vector<Value> carried = {};
};

// What one trip gives, or all of them: then `stacked` has a new first axis.
struct Trip {
  std::vector<Value> carried = {};
  std::vector<Value> stacked = {};
  Value condition = {};  // a bool scalar: whether to go on
};

// Adds one trip to a frame. It may be called several times, and some frames are thrown away.
using Step = std::function<Trip(Frame&, const Dim& number, const std::vector<Value>& carried)>;

// A few trips of a small body are unrolled; anything else becomes an op::Loop.
Trip repeat(Frame& frame, const Repetition& repetition, const Step& step);

// A sequence for the trips to index along `axis`. No trip reads an empty one, so zeros stand in.
Wire indexable(Wire sequence, int axis);

// The lengths of sequences of `steps` elements, as i64. One outside 0 to `steps` fails the run.
Wire checked_lengths(Wire lengths, const Dim& steps);

}  // namespace swage::onnx
