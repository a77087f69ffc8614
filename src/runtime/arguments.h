#pragma once

// Matches what a caller passes to an engine's inputs and outputs. All of it throws InputError.

#include <span>
#include <vector>

#include "runtime/shapes.h"
#include "swage/engine.h"

namespace swage::runtime {

// The tensors in the order of the engine's inputs. An f16 input takes any float type.
std::vector<const Tensor*> match_inputs(const EngineInfo& engine, const TensorMap& inputs);

std::vector<const Extents*> shapes_of(std::span<const Tensor* const> tensors);

// The bindings of one `enqueue`. It allocates only to report an error.
class BindingTable {
 public:
  // `spare` stands in for the address of an empty tensor.
  BindingTable(const EngineInfo& engine, void* spare);

  // Returns the inputs' shapes, which refer to `bindings`.
  std::span<const Extents* const> match(const std::vector<Binding>& bindings);

  // Of the bindings last matched: the inputs, then the outputs.
  std::span<void* const> addresses(const RunShapes& run);
  void* checked_address(size_t slot, const RunShapes& run) const;

 private:
  size_t free_slot(const std::string& name) const;
  const Extents& input_shape(size_t slot) const;
  void expect_separate(size_t output, const RunShapes& run) const;
  std::string where(size_t slot) const;

  const EngineInfo& engine_;
  void* spare_;
  std::vector<const TensorInfo*> ports_;
  std::vector<const Binding*> bound_;
  std::vector<const Extents*> input_shapes_;
  std::vector<void*> addresses_;
};

}  // namespace swage::runtime
