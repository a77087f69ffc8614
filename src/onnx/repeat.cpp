#include "onnx/repeat.h"

#include <fmt/core.h>

#include <algorithm>

#include "onnx/bounds.h"
#include "onnx/call.h"
#include "onnx/carried_shapes.h"
#include "ops/bodies.h"
#include "ops/loop.h"
#include "swage/error.h"

namespace swage::onnx {
namespace {

// Each unrolled trip has kernels of its own to compile, and nested loops multiply.
constexpr int64_t kMostUnrolledTrips = 16;
constexpr int64_t kMostUnrolledNodes = 4096;
constexpr int kDeepestUnrolling = 4;

// What grows with each trip needs a bound. This is it, where the model gives none.
constexpr int64_t kRoomInTrips = 1024;

// Beside a condition, a larger limit only guards against an endless loop.
constexpr int64_t kLargestSeriousLimit = 1 << 16;

std::optional<Dim> known_scalar(Value value) {
  const std::optional<std::vector<Dim>> sizes = known_sizes(value);
  return sizes ? std::optional(sizes->front()) : std::nullopt;
}

bool is_always_true(Value condition) {
  return !condition || known_scalar(condition).value_or(0).min() > 0;
}

bool has_huge_extent(const Graph& graph, const Symbol& counter) {
  const auto is_huge = [&](const Dim& extent) {
    return extent.max() > kLargestSeriousLimit && op::uses_any(extent, {counter});
  };
  return std::ranges::any_of(graph.nodes, [&](const auto& node) {
    return std::ranges::any_of(
               node->types,
               [&](const TensorType& type) { return std::ranges::any_of(type.shape, is_huge); }) ||
           std::ranges::any_of(node->op.bodies(),
                               [&](const Graph* body) { return has_huge_extent(*body, counter); });
  });
}

int64_t count_nodes(const Graph& graph) {
  int64_t count = std::ssize(graph.nodes);
  for (const auto& node : graph.nodes) {
    for (const Graph* body : node->op.bodies()) count += count_nodes(*body);
  }
  return count;
}

class Repeater {
 public:
  Repeater(Frame& outer, const Repetition& repetition, const Step& step)
      : outer_(outer),
        b_(outer.builder()),
        repetition_(repetition),
        step_(step),
        shapes_(b_, repetition.carried),
        counter_(b_.new_symbol("trip", {})) {
    if (const auto limit = repetition.limit ? known_scalar(repetition.limit) : std::nullopt) {
      has_limit_ = limit->min() < kLargestExtent;
      if (limit->max() < kLargestExtent) known_limit_ = max(*limit, 0);
    } else {
      has_limit_ = static_cast<bool>(repetition.limit);
    }
    if (known_limit_) {
      most_trips_ = known_limit_->max();
    } else if (has_limit_) {
      most_trips_ = static_cast<int64_t>(
          std::clamp<double>(b_.bounds_in_profile(repetition.limit).high, 1, kLargestExtent));
    }
  }

  Trip run() {
    import_body();
    while (bound_trips() || shapes_.widen(trip_.carried, is_open() ? kRoomInTrips : most_trips_)) {
      import_body();
    }
    return should_unroll() ? unroll() : add_loop();
  }

 private:
  void import_body() {
    counter_.range = {0, 0, std::max<int64_t>(most_trips_ - 1, 0)};
    body_.emplace(outer_, Frame::Kind::body, ++imports_);
    std::vector<Value> carried;
    carried.reserve(repetition_.carried.size());
    for (size_t i = 0; i < repetition_.carried.size(); ++i) {
      carried.push_back(body_->body()->add_input(fmt::format("carried{}", i), shapes_.type(i)));
    }
    trip_ = step_(*body_, counter_.dim(), carried);
    is_conditional_ = !is_always_true(trip_.condition);
  }

  bool is_open() const {
    return most_trips_ > (is_conditional_ ? kLargestSeriousLimit : kLargestExtent - 1);
  }

  // Returns whether it had to.
  bool bound_trips() {
    if (!is_open() || (trip_.stacked.empty() && !has_huge_extent(*body_->body(), counter_))) {
      return false;
    }
    most_trips_ = kRoomInTrips;
    return true;
  }

  bool should_unroll() const {
    return !is_conditional_ && is_always_true(repetition_.condition) && known_limit_ &&
           known_limit_->is_constant() && most_trips_ > 0 && most_trips_ <= kMostUnrolledTrips &&
           most_trips_ * count_nodes(*body_->body()) <= kMostUnrolledNodes &&
           outer_.depth() < kDeepestUnrolling;
  }

  Trip unroll() {
    Trip all = {repetition_.carried};
    std::vector<std::vector<Value>> parts(trip_.stacked.size());
    for (int64_t number = 0; number < most_trips_; ++number) {
      Frame frame(outer_, Frame::Kind::inlined);
      const Trip trip = step_(frame, number, all.carried);
      all.carried = trip.carried;
      for (size_t i = 0; i < parts.size(); ++i)
        parts[i].push_back(b_.unsqueeze(trip.stacked[i], {0}));
    }
    for (std::vector<Value>& each : parts) all.stacked.push_back(b_.concat(std::move(each), 0));
    return all;
  }

  Trip add_loop() {
    Graph& body = *body_->body();
    op::Loop loop = {.body = body_->body(), .counter = counter_, .varying = shapes_.varying()};
    std::vector<Value> inputs = repetition_.carried;
    if (is_conditional_) {
      body.add_input("condition", {DType::boolean});
      std::ranges::rotate(body.inputs, body.inputs.end() - 1);
      body.add_output("condition", trip_.condition);
      inputs.insert(inputs.begin(),
                    repetition_.condition ? repetition_.condition : b_.scalar(DType::boolean, 1));
      loop.count = b_.new_symbol("number of trips", trips_range());
      if (has_limit_) loop.trips = limit(kLargestExtent);
    } else {
      if (!has_limit_)
        throw_invalid("it never ends: it has no limit, and its condition stays true");
      loop.trips = limit(most_trips_) * starts();
    }
    loop.carried = static_cast<int>(inputs.size());
    const auto add_output = [&](Value value) {
      body.add_output(fmt::format("output{}", body.outputs.size()), value);
    };
    for (const Value& value : trip_.carried) add_output(value);
    for (const Value& value : trip_.stacked) add_output(in_first_shape(value));

    std::vector<Value> captured;
    body_->finish(captured);
    body_->take_inputs(captured);
    inputs.insert(inputs.end(), captured.begin(), captured.end());
    Node& node = b_.graph().add_node(loop, std::move(inputs), {b_.source()});
    Trip all;
    for (int i = is_conditional_ ? 1 : 0; i < std::ssize(node.types); ++i) {
      (i < loop.carried ? all.carried : all.stacked).push_back(node.value(i));
    }
    return all;
  }

  Range trips_range() const {
    constexpr int64_t kUsualTrips = 16;
    return {0, std::min(kUsualTrips, most_trips_), most_trips_};
  }

  // A limit from data that is above `most` fails the run.
  Dim limit(int64_t most) {
    if (known_limit_) return *known_limit_;
    return b_.read_size(b_.clip(repetition_.limit, 0, kLargestExtent), "limit",
                        {0, trips_range().opt, most});
  }

  // 1 or 0. The condition is read once, as no trip makes it false.
  Dim starts() {
    if (!repetition_.condition) return 1;
    if (const std::optional<Dim> known = known_scalar(repetition_.condition)) return *known;
    return b_.read_size(b_.cast(repetition_.condition, DType::i64), "condition", {0, 1, 1});
  }

  // What is stacked must keep the shape that it has on the first trip, which each trip checks.
  Value in_first_shape(Value value) {
    Shape shape;
    for (const Dim& extent : value.shape()) {
      if (op::uses_inner_size(extent, *body_->body())) {
        throw UnsupportedError(
            {.cause = fmt::format("it stacks a {}, whose size depends on the data of each trip",
                                  to_string(value.type())),
             .cure = "reshape that output of the body to the shape that it has on all trips"});
      }
      const Dim first = shapes_.at_start(extent).substitute([&](const Atom& leaf) {
        return leaf.name == counter_.name ? std::optional(Dim(0)) : std::nullopt;
      });
      shape.push_back(first == extent ? extent : max(first, 0));
      body_->builder().require_equal(extent, shape.back(),
                                     "the extents of a stacked output on this trip and the first");
    }
    return body_->builder().reshape(value, std::move(shape));
  }

  Frame& outer_;
  FoldingBuilder& b_;
  const Repetition& repetition_;
  const Step& step_;
  CarriedShapes shapes_;
  Symbol counter_;

  bool has_limit_ = false;
  std::optional<Dim> known_limit_;
  int64_t most_trips_ = kLargestExtent;

  // The latest import of the body.
  std::optional<Frame> body_;
  Trip trip_;
  int imports_ = 0;
  bool is_conditional_ = false;
};

}  // namespace

Trip repeat(Frame& frame, const Repetition& repetition, const Step& step) {
  return Repeater(frame, repetition, step).run();
}

Wire indexable(Wire sequence, int axis) {
  Shape shape = sequence.shape();
  if (shape[axis] != 0) return sequence;
  shape[axis] = 1;
  return sequence.builder->broadcast(sequence.builder->scalar_like(sequence, 0), std::move(shape));
}

Wire checked_lengths(Wire lengths, const Dim& steps) {
  Builder& b = *lengths.builder;
  // As an index, a negative one would count from the end.
  const Wire is_negative = b.less(lengths, b.scalar_like(lengths, 0));
  const Wire too_long = b.size_like(lengths, steps + 1);
  return b.checked_index(b.select(is_negative, too_long, lengths), steps + 1);
}

}  // namespace swage::onnx
