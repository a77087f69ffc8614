#pragma once

#include <functional>
#include <vector>

#include "ir/graph.h"
#include "swage/network.h"

namespace swage {

// Profile::values: by an input's name, the range of each of its elements.
using InputValues = std::map<std::string, std::vector<Range>>;

// A network is a recipe. It becomes a graph only once the profile is known, so that all that
// depends on a static size can fold, and each named dimension has its range from the start.
struct NetworkState {
  std::vector<Declaration> inputs, outputs;

  // Takes the type of each input, in order.
  std::function<Graph(const Types&, const InputValues&)> instantiate;
};

}  // namespace swage
