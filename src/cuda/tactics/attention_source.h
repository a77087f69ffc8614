#pragma once

#include <optional>

#include "cuda/jit/expr_emitter.h"
#include "cuda/tactics/gemm_source.h"

namespace swage::cuda {

// The struct of an attention whose keys come in tiles of `keys`: its epilogue, its sizes, the
// addresses of its operands' rows, and its scores.
class AttentionSource {
 public:
  AttentionSource(const Layer& layer, const Attention& attention, int lanes, int keys,
                  const Joining& joining = {});

  GemmSource& source() { return source_; }

 private:
  void add_row(std::string_view name, const View& view, int row_axis);
  std::vector<Dim> score_coordinates(const Dim& batch, const Dim& query, const Dim& key) const;
  Names emit_scores(CodeWriter& out, const Lanes& lanes, Names products, Names key_terms) const;
  void add_key_term();
  void add_score();
  void add_score_pair();

  GemmProblem problem_;
  GemmSource source_;
  Layer scores_;
  std::optional<int> key_term_;  // an instruction that all queries share
  int64_t copy_lanes_ = 8;
};

}  // namespace swage::cuda
