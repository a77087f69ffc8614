#pragma once

#include <optional>

#include "runtime/device.h"
#include "tensorrt/ports.h"

namespace swage::tensorrt {

// What an IExecutionContext holds: the shapes and addresses that a program gives bit by bit.
class Execution {
 public:
  struct Slot {
    bool has_shape = false;
    void* address = nullptr;
    OutputSink* allocator = nullptr;
    Tensor values;  // of an input that decides sizes, if the program gave them by value

    // Stands in where the engine cannot use the program's memory.
    runtime::Memory spare;
    bool uses_spare = false;
  };

  explicit Execution(std::shared_ptr<const Ports> ports);

  const Ports& ports() const { return *ports_; }
  Context& context() { return context_; }
  Slot& slot(int number) { return slots_[number]; }

  int profile() const { return profile_; }
  void set_profile(int profile);
  void set_shape(int slot, const std::vector<int64_t>& shape);
  void set_batch(int size);
  void set_values(int slot, const int32_t* values);

  // Null if the program has not given them yet.
  const void* values_of(int slot) const;

  // The inputs that lack a shape, or the values that decide sizes.
  std::vector<int> unspecified(bool shapes, bool values) const;

  // With -1 for what is not known yet, or depends on data.
  std::vector<int64_t> shape_of(int slot);

  void run(Stream stream, runtime::Event input_consumed);

  // Waits, and throws if the run met an index out of range.
  void finish(Stream stream);

  // Reports such a fault of an earlier run that nobody waited for, so that the next is not blamed.
  void settle_earlier_runs();

 private:
  const std::vector<std::vector<int64_t>>& output_shapes();
  std::vector<std::vector<int64_t>> shapes_by_trial() const;
  size_t bytes_of(int slot, const std::vector<int64_t>& shape) const;
  bool can_bind(int slot, size_t bytes) const;
  void bind_input(int slot, Stream stream);
  void bind_output(int slot, Stream stream);
  void deliver_output(int slot, Stream stream);
  void* spare_of(int slot);
  void allocate(int slot, size_t bytes, Stream stream);

  std::shared_ptr<const Ports> ports_;
  runtime::Device& device_;
  Context context_;
  int profile_ = 0;
  std::vector<Slot> slots_;
  std::vector<Binding> bindings_;  // an input's has its shape
  std::vector<size_t> bytes_;      // that each binding takes in this run
  std::optional<std::vector<std::vector<int64_t>>> output_shapes_;
  std::string values_behind_shapes_;
  bool is_unchecked_ = false;
};

}  // namespace swage::tensorrt
