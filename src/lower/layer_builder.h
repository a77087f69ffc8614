#pragma once

#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "lower/graph_lowering.h"
#include "lower/index_maps.h"

namespace swage::lower {

// Writes one layer's expression. It pulls a value at symbolic coordinates through the nodes that
// make it, until it reaches values that are stored.
class LayerBuilder {
 public:
  LayerBuilder(GraphLowering& graph, Placement& placement)
      : graph_(graph), placement_(placement), draft_(graph.writer()) {}

  // With a `twin` (see quantized_twins.h), the layer stores that too.
  ScheduledLayer compute(Value root, const Group& group, Value twin) &&;

  ScheduledLayer copy(Value value, const View& to) &&;

 private:
  Coordinates open_anchor(const Node& anchor);
  void open_attention(const Node& last, const AttentionMatch& match);
  Coordinates open_window(const Shape& input, const Axes& axes);

  int pull(Value value, const Coordinates& at);
  int evaluate(const Node& node, const Coordinates& at);
  int constant(const Tensor& tensor);
  int pull_input(const Node& node, int input, const Coordinates& at);
  int quantize(const Node& node, const Coordinates& at);
  int dequantize(const Node& node, const Coordinates& at);
  int level_above_zero_point(const Node& quantize, const Coordinates& at);
  int pad(const Node& node, const Coordinates& at);
  int size_list(const Node& node, const Coordinates& at);
  // In layer_builder_norms.cpp.
  int softmax(const Node& node);
  int normalize(const Node& node);
  int chunk_moments(const Node& node, const Coordinates& at);
  int row_statistic(const Node& node, const Coordinates& at);
  int gather(const Node& node, const Coordinates& at);
  int check_index(const Node& node, const Coordinates& at);
  int load(const View& view, const Dim& address);
  int store(int value, const View& view, const Dim& address);

  GraphLowering& graph_;
  Placement& placement_;
  LayerDraft draft_;
  ExprBuilder code_;
  const Node* root_ = nullptr;
  std::optional<int> stored_root_;

  // 0 under the padding of an empty tensor, whose loads then take their buffers' first elements.
  Dim exists_ = 1;

  // The coordinates in the anchor's input, and in the input of each view between it and the root.
  std::unordered_map<const Node*, Coordinates> known_inputs_;
  std::map<std::pair<Value, std::string>, int> pulled_;
};

}  // namespace swage::lower
