#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/dim.h"
#include "swage/tensor.h"

namespace swage {

inline constexpr int kLargestRank = 12;

using Axes = std::vector<int>;
using Ints = std::vector<int64_t>;

struct TensorType {
  DType dtype = DType::f32;
  Shape shape = {};

  int rank() const { return static_cast<int>(shape.size()); }
  bool operator==(const TensorType&) const = default;
};

// "f32[batch, 1000]"
std::string to_string(const TensorType& type);

// What a shape rule sees. Its checks throw a ShapeError for what can never hold, and record as a
// requirement what depends on the sizes of a run.
class Inference {
 public:
  explicit Inference(std::vector<TensorType> inputs) : inputs_(std::move(inputs)) {}

  int count() const { return static_cast<int>(inputs_.size()); }
  const TensorType& operator[](int input) const { return inputs_.at(input); }

  void expect_count(int count) const;

  // `what` names both sides: "the channels of the input and the weights".
  void require_equal(const Dim& left, const Dim& right, std::string_view what);
  void require_at_least(const Dim& left, const Dim& right, std::string_view what);

  const std::vector<Requirement>& requirements() const { return requirements_; }

 private:
  std::vector<TensorType> inputs_;
  std::vector<Requirement> requirements_;
};

// What a reference evaluation sees. The outputs have their shapes and hold zeros; an operator may
// also replace them.
struct Evaluation {
  std::span<const Tensor> inputs;
  std::span<Tensor> outputs;
  Sizes& sizes;
};

class Graph;

using Types = std::vector<TensorType>;

// The functions of one primitive. ir/define_op.h makes it from the primitive's struct.
struct OpTable {
  std::string_view name;
  Types (*infer)(const void*, Inference&);
  void (*evaluate)(const void*, const Evaluation&);
  void (*write)(const void*, std::string&);
  std::shared_ptr<const void> (*read)(Scanner&);
  std::vector<Symbol> (*defined_sizes)(const void*);
  std::vector<Graph*> (*bodies)(const void*);
};

template <class T>
const OpTable& op_table();

template <class T>
concept Primitive = requires(const T& op, Inference& in) { op.infer(in); };

// Any primitive with its attributes, as an immutable value. A primitive is a struct with `name`,
// `fields` (see base/fields.h), `infer` and `evaluate`.
class Op {
 public:
  Op() = default;
  Op(const OpTable& table, std::shared_ptr<const void> attributes)
      : table_(&table), attributes_(std::move(attributes)) {}

  template <Primitive T>
  Op(T op) : Op(op_table<T>(), std::make_shared<const T>(std::move(op))) {}

  explicit operator bool() const { return table_ != nullptr; }
  std::string_view name() const { return table_ ? table_->name : "none"; }

  template <Primitive T>
  const T* as() const {
    return name() == T::name ? static_cast<const T*>(attributes_.get()) : nullptr;
  }
  template <Primitive... T>
  bool is() const {
    return ((name() == T::name) || ...);
  }

  Types infer(Inference& in) const { return table_->infer(attributes_.get(), in); }
  void evaluate(const Evaluation& run) const { table_->evaluate(attributes_.get(), run); }

  // The named dimensions that get their values when it runs. Later nodes depend on those without
  // an edge, so such a node is never dead, and never moves past them.
  std::vector<Symbol> defined_sizes() const { return table_->defined_sizes(attributes_.get()); }

  // The graphs that it runs. Passes change them in place.
  std::vector<Graph*> bodies() const { return table_->bodies(attributes_.get()); }

  // `conv{groups=2}`. Reading is defined beside the list of primitives, in ops/registry.cpp.
  friend void write_text(std::string& out, const Op& op);
  friend void read_text(Scanner& in, Op& op);

 private:
  const OpTable* table_ = nullptr;
  std::shared_ptr<const void> attributes_;
};

}  // namespace swage
