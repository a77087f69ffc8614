#include "cuda/tactics/attention_source.h"

#include <fmt/core.h>

#include <numeric>

namespace swage::cuda {

AttentionSource::AttentionSource(const Layer& layer, const Attention& attention, int lanes,
                                 int keys)
    : problem_(GemmProblem::of_attention(layer)), source_(problem_, lanes), scores_(layer) {
  scores_.body = attention.scores;
  const int rank = static_cast<int>(layer.shape.size());
  source_.add_constant("kHeadSize", static_cast<int>(layer.operands[0].shape.back().constant()));
  source_.add_constant("kValueSize", static_cast<int>(problem_.columns.constant()));
  source_.add_constant("kZeroUndefinedRows", attention.zero_undefined_rows);
  source_.add_constant("kKeys", keys);
  source_.add_constant("kOneTile", problem_.depth.max() <= keys);
  add_row("query", layer.operands[0], rank - 2);
  add_row("key", layer.operands[1], rank - 1);
  add_row("value", layer.operands[2], rank - 2);
  source_.add_constant("kCopyLanes", static_cast<int>(copy_lanes_));
  add_score();
  add_score_pair();
}

void AttentionSource::add_row(std::string_view name, const View& view, int row_axis) {
  CodeWriter out(source_.parameters());
  std::vector<Dim> at = problem_.coordinates(out.variable("batch", problem_.batches), 0, 0);
  at[row_axis] = out.variable("row", view.shape[row_axis]);
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.shape[axis] == 1) at[axis] = 0;
  }
  const Dim address = view.address(at);
  const Dim& size = view.shape[2 * view.rank() - 3 - row_axis];
  copy_lanes_ = std::gcd(copy_lanes_, std::gcd(address.known_divisor(), size.constant()));
  out.line(fmt::format("return b{} + {};", view.buffer, out.index(address)));
  source_.add_function(fmt::format("const Element* {}_row(int batch, int row)", name), out);
}

std::vector<Dim> AttentionSource::score_coordinates(const Dim& batch, const Dim& query,
                                                    const Dim& key) const {
  std::vector<Dim> at = problem_.coordinates(batch, query, 0);
  at.push_back(key);
  return at;
}

Names AttentionSource::emit_scores(CodeWriter& out, const Lanes& lanes, Names products) const {
  ExprEmitter emitter(scores_, out);
  emitter.define(anchor_of(scores_.body), std::move(products));
  return emitter.value(static_cast<int>(scores_.body.size()) - 1, lanes);
}

void AttentionSource::add_score() {
  CodeWriter out(source_.parameters());
  const Dim batch = out.variable("batch", problem_.batches);
  const Dim query = out.variable("query", problem_.rows);
  const Dim key = out.variable("key", problem_.depth);
  out.line(fmt::format("return {};",
                       emit_scores(out, {score_coordinates(batch, query, key)}, {"product"})[0]));
  source_.add_function("f32 score(int batch, int query, int key, f32 product)", out);
}

void AttentionSource::add_score_pair() {
  CodeWriter out(source_.parameters());
  const Dim batch = out.variable("batch", problem_.batches);
  const Dim key = out.variable("pair", floor_div(problem_.depth, 2)) * 2;
  Lanes lanes;
  Names products;
  for (const char* name : {"upper", "lower"}) {
    const Dim query = out.variable(name, problem_.rows);
    for (int i = 0; i < 2; ++i) {
      products.push_back(out.let("f32", fmt::format("scores[{}]", lanes.size())));
      lanes.push_back(score_coordinates(batch, query, key + i));
    }
  }
  const Names scores = emit_scores(out, lanes, products);
  for (size_t i = 0; i < scores.size(); ++i)
    out.line(fmt::format("scores[{}] = {};", i, scores[i]));
  source_.add_function(
      "void score_pair(int batch, int upper, int lower, int pair, f32 (&scores)[4])", out);
}

}  // namespace swage::cuda
