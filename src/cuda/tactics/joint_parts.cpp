#include "cuda/tactics/joint_parts.h"

#include <algorithm>

#include "layer/buffer_uses.h"

namespace swage::cuda {
namespace {

bool operands_read(const Layer& layer, int buffer) {
  return std::ranges::count(layer.operands, buffer, &View::buffer) > 0;
}

// Whether it writes all of their source, and a chunk is neighbouring columns of one row.
bool can_add_moments(const GemmProblem& problem, const MomentsOfBuffer& moments) {
  const Layer& layer = problem.layer();
  if (layer.store_buffer != moments.source || problem.batches != 1 ||
      size_of(problem.result_type()) != 2 || !problem.columns.is_multiple_of(moments.chunk) ||
      product(layer.shape) != layer.buffers[moments.source].size)
    return false;
  const Dim row = Dim::coordinate(0, problem.rows);
  const Dim first = Dim::coordinate(1, floor_div(problem.columns, moments.chunk)) * moments.chunk;
  const Dim within = Dim::coordinate(2, moments.chunk);
  const Dim address = problem.store_address(row, first);
  return address.is_multiple_of(moments.chunk) &&
         problem.store_address(row, first + within) == address + within;
}

}  // namespace

bool expression_reads(const Layer& layer, int buffer) {
  const auto reads = [&](const Instruction& instruction) {
    return instruction.reads() && instruction.buffer == buffer;
  };
  return std::ranges::any_of(layer.body, reads) ||
         (layer.attention && std::ranges::any_of(layer.attention->scores, reads));
}

JointParts::JointParts(const Layer& whole) : whole_(whole) {
  if (whole.parts.empty()) return;
  if (const std::optional<MomentsOfBuffer>& moments = whole.parts.back().moments)
    moments_ = &*moments;
  size_ = whole.parts.size() - (moments_ ? 1 : 0);
}

bool JointParts::depends(size_t part) const {
  return std::ranges::any_of(
      buffers_written((*this)[part - 1]),
      [read = buffers_read((*this)[part])](int buffer) { return read.contains(buffer); });
}

bool JointParts::is_fed(size_t part) const {
  const Layer& layer = (*this)[part];
  const int link = (*this)[part - 1].store_buffer;
  if (layer.operands.empty() || layer.operands[0].buffer != link ||
      std::ranges::count(layer.operands, link, &View::buffer) > 1)
    return false;
  for (size_t earlier = 0; earlier < part; ++earlier) {
    for (const int buffer : buffers_written((*this)[earlier])) {
      if (expression_reads(layer, buffer) || (buffer != link && operands_read(layer, buffer)))
        return false;
    }
  }
  return true;
}

bool JointParts::is_given(size_t part) const {
  const Layer& before = (*this)[part - 1];
  return buffers_written(before).size() == 1 &&
         expression_reads((*this)[part], before.store_buffer) &&
         !operands_read((*this)[part], before.store_buffer);
}

bool JointParts::is_internal(size_t part) const {
  const Layer& layer = (*this)[part];
  return layer.buffers[layer.store_buffer].internal &&
         std::ranges::none_of(layer.body, &Instruction::writes);
}

GemmForms JointParts::forms(size_t part, Joining joining, int most_lanes) const {
  joining.whole = &whole_;
  joining.moments = part + 1 == size_ ? moments_ : nullptr;
  joining.moments_buffer = whole_.store_buffer;
  GemmForms forms = describe_for_tma((*this)[part], joining, most_lanes);
  if (joining.moments)
    std::erase_if(
        forms, [&](const auto& gemm) { return !can_add_moments(gemm->problem, *joining.moments); });
  return forms;
}

GemmForms JointParts::joinable_forms(size_t part, const Joining& joining, int most_lanes) const {
  GemmForms all = forms(part, joining, most_lanes);
  std::erase_if(all, [](const auto& gemm) {
    const GemmProblem& problem = gemm->problem;
    return !gemm->is_interleaved() || problem.batches != 1 || !problem.has_constant_weights() ||
           !problem.columns.is_constant() || !gemm->steps.is_constant() ||
           size_of(problem.element_type()) > 2;
  });
  return all;
}

bool feeds_rows(const GemmProblem& from, const TmaGemm& to) {
  const TensorMapRecord& map = to.a.map;
  if (!map.lower.empty() || map.extents.size() != 2 || to.problem.rows != from.rows ||
      to.problem.depth != from.columns)
    return false;
  const Dim row = Dim::coordinate(0, from.rows);
  const Dim column = Dim::coordinate(1, from.columns);
  const auto bytes = static_cast<int64_t>(size_of(map.dtype));
  const Dim pitch = from.rows == 1 ? 0 : map.strides[0];
  return from.store_address(from.rows == 1 ? 0 : row, column) * bytes ==
         map.offset + row * pitch + column * bytes;
}

}  // namespace swage::cuda
