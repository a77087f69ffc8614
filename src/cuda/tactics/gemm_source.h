#pragma once

#include <string>

#include "build/backend.h"
#include "cuda/jit/code_writer.h"
#include "cuda/tactics/gemm_problem.h"

namespace swage::cuda {

// What a layer does beyond its own work as a part of a joint layer.
struct Joining {
  const Layer* whole = nullptr;

  // In place of `finish`, it has result(...), which returns the vector, and store(..., result).
  bool hands_on = false;

  // Its epilogue's vector of this buffer is not loaded, but set as the operand `given`.
  int given_buffer = -1;

  // The moments that it adds up of its result, and where they go. `finish` then returns those of
  // its vector, and store_moments(batch, row, chunk, sums) stores them.
  const MomentsOfBuffer* moments = nullptr;
  int moments_buffer = 0;
};

// Writes the struct that specialises a GEMM template. Every such struct has the kernel's
// parameters as its fields, the types Element, Weight and Sum, the problem's sizes as functions,
// row_of(line), which is negative for an unused line, prefetch_weights(), and an epilogue over
// vectors of kLanes columns. The epilogue comes in parts, so that its loads can be in flight during
// the products:
//
//   fetch_columns(batch, vector)      the constants that all rows share, such as a bias
//   fetch(batch, row, vector)         kFetchedBytes of other operands, such as a residual
//   finish(batch, row, vector, ...)   the expression and the store
//   finish_edge(batch, row, column, sums)   the same for a vector that crosses the last column
//
// If the expression reads a row's statistics, of kMomentParts pairs at row_moments(batch, row),
// they are the operand `statistics`, which a kernel may compute once for the row.
class GemmSource {
 public:
  GemmSource(const GemmProblem& problem, int lanes, const Joining& joining = {});

  const Parameters& parameters() const { return parameters_; }

  void add_constant(std::string_view name, int value);
  void add_size(std::string_view name, const Dim& size);
  void add_function(std::string_view signature, const CodeWriter& body);
  void add_text(std::string_view text) { members_ += text; }

  // The kernel of a layer, or of a joint layer's parts: it calls `entry` with their structs and
  // then the launch's tensor maps. Its registers leave room for `least_blocks` on a multiprocessor.
  // This adds the sizes and the weights to `launch`.
  static Realization realize(const std::vector<const GemmSource*>& parts, std::string_view header,
                             std::string_view entry, LaunchRecord launch, int least_blocks = 0);

  Realization realize(std::string_view header, std::string_view entry, LaunchRecord launch,
                      int least_blocks = 0) const {
    return realize({this}, header, entry, std::move(launch), least_blocks);
  }

 private:
  void add_row_of_line();
  void add_weight_prefetch();
  void add_vector_epilogue(int lanes);
  void add_edge_epilogue();
  void add_result_store(int lanes);
  void add_moment_store(int lanes);
  int weight_bytes() const;

  const GemmProblem& problem_;
  Joining joining_;
  Parameters parameters_;
  std::string members_;
};

}  // namespace swage::cuda
