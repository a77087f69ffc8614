#pragma once

#include "cuda/tactics/cost_model.h"
#include "cuda/tactics/gemm_source.h"
#include "cuda/tactics/tma_operands.h"

namespace swage::cuda {

// What the wgmma templates need of a GEMM: the tile's constants, steps(), multiply, copy_a and
// copy_b. Its vectors have `lanes` columns, unless it is interleaved.
GemmSource hopper_source(const TmaGemm& gemm, int rows, int columns, int lanes = 8);

// Operand A of a wgmma lies in shared memory, and the rows of B run along K; or else A is in
// registers, and they run along N.
enum class WgmmaForm : uint8_t { shared, weighted_values };

// A function `name(sums, a, b, add)` that is one wgmma.
std::string wgmma_function(std::string_view name, int columns, const GemmProblem& problem,
                           WgmmaForm form = WgmmaForm::shared);

// The statement that starts one copy of `operand`, `shift` bytes after the place of `copy`.
void write_copy(CodeWriter& out, const TmaOperand& operand, const std::vector<Dim>& at,
                int shift = 0);

// Adds what `steps` of one tile and its epilogue do. Of its lines, `copied_rows` come from memory.
void add_tile(Work& work, const TmaGemm& gemm, int rows, int columns, double steps,
              int copied_rows);

}  // namespace swage::cuda
