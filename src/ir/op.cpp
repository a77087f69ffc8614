#include "ir/op.h"

#include <fmt/core.h>

#include "swage/error.h"

namespace swage {

std::string to_string(const TensorType& type) {
  return std::string(to_string(type.dtype)) + to_string(type.shape);
}

void Inference::expect_count(int count) const {
  if (this->count() == count) return;
  throw InputError({.cause = fmt::format("it takes {} inputs, but has {}", count, this->count()),
                    .cure = "give it that many inputs"});
}

void Inference::require_equal(const Dim& left, const Dim& right, std::string_view what) {
  if (left == right) return;
  if (const Dim gap = left - right; gap.min() > 0 || gap.max() < 0) {
    throw ShapeError(
        {.cause = fmt::format("{} must be equal, but are {} and {}", what, left.str(), right.str()),
         .cure = "check the input shapes against those that the model was made for"});
  }
  requirements_.push_back({left, right, true, std::string(what)});
}

void Inference::require_at_least(const Dim& left, const Dim& right, std::string_view what) {
  const Dim gap = left - right;
  if (gap.min() >= 0) return;
  if (gap.max() < 0) {
    throw ShapeError({.cause = fmt::format("{} are {} and {}, but the first must not be smaller",
                                           what, left.str(), right.str()),
                      .cure = "check the input shapes against those that the model was made for"});
  }
  requirements_.push_back({left, right, false, std::string(what)});
}

void write_text(std::string& out, const Op& op) {
  out += op.name();
  if (!op) return;
  op.table_->write(op.attributes_.get(), out);
  if (out.ends_with("{}")) out.resize(out.size() - 2);
}

}  // namespace swage
