#pragma once

#include <optional>

#include "ir/op.h"

namespace swage::op {

// Runs `body` again and again. The node's inputs are the body's on the first trip. The body's first
// `carried` outputs are its first inputs on the next trip; the other inputs stay. The results are
// the last carried values, with the types of the body's inputs, and then each other output of the
// body, stacked along a new first axis. Those must have one shape on all trips.
struct Loop {
  static constexpr std::string_view name = "loop";
  std::shared_ptr<Graph> body;
  int carried = 0;

  // The most trips, if there is a limit. A negative number counts as 0.
  std::optional<Dim> trips = {};

  // If set, the first carried value is a bool scalar, and the loop ends before a trip on which it
  // is false. The symbol then takes the number of trips made; otherwise that number is `trips`.
  std::optional<Symbol> count = {};

  // In the body, the number of the trip, from 0.
  Symbol counter = {};

  // Each is an extent of a carried input of the body, and follows that value from trip to trip.
  std::vector<Symbol> varying = {};

  static void fields(auto& self, auto&& visit) {
    visit("carried", self.carried);
    visit("trips", self.trips);
    visit("count", self.count);
    visit("counter", self.counter);
    visit("varying", self.varying);
  }

  // The symbols that outlive the loop: `count` and `varying`.
  std::vector<Symbol> defined_sizes() const;
  std::vector<Graph*> bodies() const { return {body.get()}; }
  Types infer(Inference& in) const;
  void evaluate(const Evaluation& run) const;
};

}  // namespace swage::op
