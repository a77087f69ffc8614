#pragma once

#include <string>
#include <vector>

#include "layer/layer.h"
#include "plan/plan.h"

namespace swage::lower {

struct Buffer {
  plan::Space space = plan::Space::arena;
  int port = 0;           // of an input or output
  Tensor weight = {};     // of a weight
  std::string node = {};  // that a status word reports
  DType dtype = DType::f32;

  // Narrower than `dtype` where reduced precision is emulated.
  DType rounded_to = DType::f32;
  Dim size = {};  // in elements

  bool is_constant() const { return space == plan::Space::weight || space == plan::Space::packed; }
  int64_t largest_bytes() const;
};

// A layer with its place in the model and in memory, or else a `control` step.
struct ScheduledLayer {
  Layer layer = {};
  std::vector<int> buffers = {};  // in Schedule::buffers, one for each of the layer's
  std::string name = {};
  std::vector<std::string> sources = {};
  DType precision = DType::f32;

  // It reads only constants, so it runs once, when the engine loads.
  bool at_load = false;

  // Whether the tuner may try it out at the `opt` sizes.
  bool measurable = true;

  // A jump's target counts in Schedule::layers.
  std::optional<plan::Control> control = {};
};

// A graph after layout and fusion: layers in the order in which they run.
struct Schedule {
  std::vector<Buffer> buffers;
  std::vector<ScheduledLayer> layers;
  std::map<std::string, Range> symbols;
  std::vector<Requirement> requirements;  // on the inputs alone; steps check the others
};

std::string print_schedule(const Schedule& schedule);

}  // namespace swage::lower
