#include "cuda/tactics/attention_source.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <numeric>

namespace swage::cuda {
namespace {

// For each instruction, whether it or anything that it comes from passes `test`.
std::vector<bool> inherit(const Expr& body, const std::function<bool(const Instruction&)>& test) {
  std::vector<bool> has;
  for (const Instruction& instruction : body) {
    has.push_back(test(instruction) ||
                  std::ranges::any_of(instruction.args, [&](int arg) { return has[arg]; }));
  }
  return has;
}

// The last value of one word that is read for each key, and is the same for all queries.
std::optional<int> find_key_term(const Layer& scores) {
  Shape loops = scores.shape;
  loops.push_back(scores.window[0]);
  const std::vector<Dim> at = coordinates_of(loops);
  const auto varies_along = [&](size_t loop) {
    std::vector<Dim> at_first = at;
    at_first[loop] = 0;
    return inherit(scores.body, [&](const Instruction& instruction) {
      return instruction.kind == Instruction::Kind::anchor ||
             at_coordinates(instruction.index, at) != at_coordinates(instruction.index, at_first);
    });
  };
  const std::vector<bool> by_query = varies_along(loops.size() - 3);
  const std::vector<bool> by_key = varies_along(loops.size() - 1);
  const std::vector<bool> reads = inherit(scores.body, &Instruction::reads);
  for (int i = static_cast<int>(scores.body.size()) - 1; i >= 0; --i) {
    const DType type = scores.body[i].type;
    if (reads[i] && by_key[i] && !by_query[i] && (type == DType::f32 || type == DType::boolean))
      return i;
  }
  return std::nullopt;
}

}  // namespace

AttentionSource::AttentionSource(const Layer& layer, const Attention& attention, int lanes,
                                 int keys, const Joining& joining)
    : problem_(GemmProblem::of_attention(layer)),
      source_(problem_, lanes, joining),
      scores_(layer) {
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
  add_key_term();
  add_score();
  add_score_pair();
}

void AttentionSource::add_row(std::string_view name, const View& view, int row_axis) {
  CodeWriter out(source_.parameters());
  std::vector<Dim> at = problem_.coordinates(out.variable("batch", problem_.batches), 0, 0);
  at[row_axis] = out.variable("row", view.shape[row_axis]);
  const Dim address = view.broadcast_address(at);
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

Names AttentionSource::emit_scores(CodeWriter& out, const Lanes& lanes, Names products,
                                   Names key_terms) const {
  ExprEmitter emitter(scores_, out);
  emitter.define(anchor_of(scores_.body), std::move(products));
  if (key_term_) emitter.define(*key_term_, std::move(key_terms));
  return emitter.value(static_cast<int>(scores_.body.size()) - 1, lanes);
}

void AttentionSource::add_key_term() {
  key_term_ = find_key_term(scores_);
  source_.add_constant("kHasKeyTerm", key_term_.has_value());
  source_.add_text(fmt::format("using KeyTerm = {};\n",
                               type_name(key_term_ ? scores_.body[*key_term_].type : DType::f32)));
  if (!key_term_) return;
  CodeWriter out(source_.parameters());
  const Dim batch = out.variable("batch", problem_.batches);
  const Dim key = out.variable("key", problem_.depth);
  out.line(fmt::format(
      "return {};",
      ExprEmitter(scores_, out).value(*key_term_, {score_coordinates(batch, 0, key)})[0]));
  source_.add_function("KeyTerm key_term(int batch, int key)", out);
}

void AttentionSource::add_score() {
  CodeWriter out(source_.parameters());
  const Dim batch = out.variable("batch", problem_.batches);
  const Dim query = out.variable("query", problem_.rows);
  const Dim key = out.variable("key", problem_.depth);
  out.line(fmt::format("return {};", emit_scores(out, {score_coordinates(batch, query, key)},
                                                 {"product"}, {"term"})[0]));
  source_.add_function("f32 score(int batch, int query, int key, KeyTerm term, f32 product)", out);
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
  const Names scores = emit_scores(out, lanes, products, {"even", "odd", "even", "odd"});
  for (size_t i = 0; i < scores.size(); ++i)
    out.line(fmt::format("scores[{}] = {};", i, scores[i]));
  source_.add_function(
      "void score_pair(int batch, int upper, int lower, int pair, KeyTerm even, KeyTerm odd, "
      "f32 (&scores)[4])",
      out);
}

}  // namespace swage::cuda
