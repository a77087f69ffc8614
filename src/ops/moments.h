#pragma once

// The two halves of a norm's statistics, so that the product before the norm can add up the first
// and the one after it the second. Only lowering makes them, so no plan holds them.

#include "ir/op.h"

namespace swage::op {

// [..., C] -> [..., C / chunk, 2]: each chunk's shares of its row's mean and mean square. Without
// `center`, those of the mean are 0.
struct ChunkMoments {
  static constexpr std::string_view name = "chunk_moments";
  int chunk = 1;
  bool center = true;

  static void fields(auto& self, auto&& visit) {
    visit("chunk", self.chunk);
    visit("center", self.center);
  }

  Types infer(Inference& in) const;
  void evaluate(const Evaluation& run) const;
};

// [..., chunks, 2] -> [..., 1]: from those, the row's mean, or else 1 / sqrt(variance + epsilon).
struct RowStatistic {
  static constexpr std::string_view name = "row_statistic";
  bool is_mean = false;
  double epsilon = 0;

  static void fields(auto& self, auto&& visit) {
    visit("is_mean", self.is_mean);
    visit("epsilon", self.epsilon);
  }

  Types infer(Inference& in) const;
  void evaluate(const Evaluation& run) const;
};

}  // namespace swage::op
