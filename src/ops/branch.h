#pragma once

#include "ir/op.h"

namespace swage::op {

// Takes a bool scalar, and then the inputs of both bodies. It gives the outputs of `then_body` if
// that is true, and otherwise those of `else_body`. Where their shapes differ, `shapes` has one of
// `symbols`, which takes the extent of the body that ran. The graph's text form writes the bodies.
struct Branch {
  static constexpr std::string_view name = "branch";
  std::shared_ptr<Graph> then_body;
  std::shared_ptr<Graph> else_body;
  std::vector<Shape> shapes = {};
  std::vector<Symbol> symbols = {};

  static void fields(auto& self, auto&& visit) {
    visit("shapes", self.shapes);
    visit("symbols", self.symbols);
  }

  std::vector<Symbol> defined_sizes() const { return symbols; }
  std::vector<Graph*> bodies() const { return {then_body.get(), else_body.get()}; }
  Types infer(Inference& in) const;
  void evaluate(const Evaluation& run) const;
};

}  // namespace swage::op
