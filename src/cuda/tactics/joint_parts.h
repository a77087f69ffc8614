#pragma once

#include <memory>
#include <vector>

#include "cuda/tactics/tma_operands.h"

namespace swage::cuda {

using GemmForms = std::vector<std::shared_ptr<const TmaGemm>>;

// The parts of a layer, without one at the end that only adds up moments. A layer that is not joint
// is its own part.
class JointParts {
 public:
  explicit JointParts(const Layer& whole);

  size_t size() const { return size_; }
  const Layer& operator[](size_t part) const {
    return whole_.parts.empty() ? whole_ : whole_.parts[part];
  }
  bool ends_in_moments() const { return moments_ != nullptr; }

  // Whether a part reads what the one before it stores: as its operand A alone, or only in its
  // expression, or at all.
  bool is_fed(size_t part) const;
  bool is_given(size_t part) const;
  bool depends(size_t part) const;

  // Whether nothing but the next part needs a part's result, or anything else that it does.
  bool is_internal(size_t part) const;

  // The forms of a part that is a GEMM. The last part takes the moments, and has none if it cannot.
  GemmForms forms(size_t part, Joining joining = {}, int most_lanes = 16) const;

  // Those that can stand beside another part: interleaved, with one batch and constant weights.
  GemmForms joinable_forms(size_t part, const Joining& joining = {}, int most_lanes = 16) const;

 private:
  const Layer& whole_;
  const MomentsOfBuffer* moments_ = nullptr;
  size_t size_ = 1;
};

// Whether it reads the buffer other than as an operand of its anchor.
bool expression_reads(const Layer& layer, int buffer);

// Whether the rows and columns of `from`'s result are the rows and the depth of `to`.
bool feeds_rows(const GemmProblem& from, const TmaGemm& to);

}  // namespace swage::cuda
