#pragma once

#include "ir/op.h"

namespace swage::op {

// Gives each of `symbols` the value of one element of an i64 vector; a value outside its range
// fails the run. It has no result. Later nodes may use the symbols, so the host waits for the
// device here.
struct ReadSizes {
  static constexpr std::string_view name = "read_sizes";
  std::vector<Symbol> symbols;

  static void fields(auto& self, auto&& visit) { visit("symbols", self.symbols); }

  std::vector<Symbol> defined_sizes() const { return symbols; }
  Types infer(Inference& in) const;
  void evaluate(const Evaluation& run) const;
};

}  // namespace swage::op
