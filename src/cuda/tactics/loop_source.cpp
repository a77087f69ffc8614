#include "cuda/tactics/loop_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/fields.h"
#include "cuda/jit/expr_emitter.h"
#include "layer/symbols.h"

namespace swage::cuda {
namespace {

using Kind = Instruction::Kind;

constexpr int64_t kIrrelevant = std::numeric_limits<int64_t>::max();

// How far `index` moves for a step of each loop, in the middle of the `opt` shape.
Ints strides_of(const Dim& index, const Layer& layer) {
  Sizes sizes;
  for (const auto& [name, range] : symbols_of(layer)) sizes[name] = range.opt;
  Shape extents = layer.shape;
  extents.insert(extents.end(), layer.window.begin(), layer.window.end());
  Ints at;
  for (const Dim& extent : extents) at.push_back(std::max<int64_t>(extent.opt() / 2 - 1, 0));
  const int64_t middle = index.evaluate(sizes, at);
  Ints strides;
  for (int64_t& coordinate : at) {
    ++coordinate;
    const int64_t stride = std::abs(index.evaluate(sizes, at) - middle);
    strides.push_back(stride == 0 ? kIrrelevant : stride);
    --coordinate;
  }
  return strides;
}

Axes sorted_loops(size_t first, size_t count, const Ints& strides) {
  Axes loops(count);
  std::iota(loops.begin(), loops.end(), static_cast<int>(first));
  std::ranges::stable_sort(loops, std::greater(), [&](int loop) { return strides[loop]; });
  return loops;
}

// The index of the largest load that runs over the window.
Dim main_index(const Layer& layer) {
  Dim index = layer.store_index;
  int64_t largest = -1;
  for (const Instruction& instruction : layer.body) {
    if (instruction.kind != Kind::load) continue;
    bool in_window = false;
    instruction.index.for_each_leaf([&](const Atom& atom) {
      in_window |= atom.kind == Atom::Kind::coordinate && atom.loop >= std::ssize(layer.shape);
    });
    if (const int64_t size = layer.buffers[instruction.buffer].size.opt();
        in_window && size > largest) {
      largest = size;
      index = instruction.index;
    }
  }
  return index;
}

class LoopKernel {
 public:
  LoopKernel(const LoopNest& nest, const LoopConfig& config)
      : nest_(nest),
        config_(config),
        point_lanes_(nest.along_window ? 1 : config.lanes),
        window_lanes_(nest.along_window ? config.lanes : 1),
        slots_per_block_(config.threads / config.team),
        parameters_(nest.layer),
        out_(parameters_) {}

  Realization realize(const Gpu& gpu) {
    const Dim slots = ceil_div(nest_.points, point_lanes_);
    write_body(slots);
    const bool shares = config_.team > 1 && config_.team * team_stride() > 32;
    const LaunchRecord launch = {
        .function = nest_.layer.window.empty() ? "swage_pointwise" : "swage_reduce",
        .blocks = ceil_div(slots, slots_per_block_),
        .threads = config_.threads,
        .shared_bytes = shares ? config_.threads * point_lanes_ * 8 : 0,
        .dependent = gpu.has_dependent_launch(),
        .sizes = parameters_.sizes()};
    return {
        fmt::format("#include \"functions.cuh\"\n#include \"team.cuh\"\n\n"
                    "extern \"C\" __global__ __launch_bounds__({}) void {}({}) {{\n{}}}\n",
                    config_.threads, launch.function, parameters_.declarations(", "), out_.text()),
        to_text(launch)};
  }

 private:
  int team_stride() const { return nest_.along_window ? 1 : slots_per_block_; }

  void write_body(const Dim& slots) {
    const std::string_view type = index_type(nest_.points);
    out_.line("if (threadIdx.x == 0) hints.prefetch();");
    out_.line(
        fmt::format("const {0} mine = {0}(hints.block()) * {1} + {0}(threadIdx.x / {2} % {1});",
                    type, slots_per_block_, nest_.along_window ? config_.team : 1));
    out_.line(
        fmt::format("const i32 member = threadIdx.x / {} % {};", team_stride(), config_.team));
    out_.line(fmt::format("const bool active = mine < {};", out_.index(slots)));
    // A team's idle threads repeat the first slot's work, since all must meet in the reduction.
    out_.line(
        fmt::format("const {} slot = {};", type, config_.team > 1 ? "active ? mine : 0" : "mine"));
    out_.line("wait_for_previous_kernel();");
    if (config_.team == 1) out_.line("if (!active) return;");

    const bool ragged = !nest_.points.is_multiple_of(point_lanes_);
    const Dim whole_slots = floor_div(nest_.points, point_lanes_);
    if (ragged) {
      out_.open(fmt::format("if (slot == {})", out_.index(whole_slots)));
      out_.line("#pragma unroll 1");
      out_.open(fmt::format("for ({} point = slot * {}; point < {}; ++point)", type, point_lanes_,
                            out_.index(nest_.points)));
      write_points(out_.variable("point", nest_.points), 1);
      out_.close();
      out_.line("return;");
      out_.close();
    }
    if (whole_slots != 0)
      write_points(out_.variable("slot", whole_slots) * point_lanes_, point_lanes_);
  }

  void write_points(const Dim& first, int count) {
    const Layer& layer = nest_.layer;
    Lanes lanes(count, std::vector<Dim>(layer.shape.size() + layer.window.size()));
    for (int lane = 0; lane < count; ++lane) {
      unflatten(first + lane, nest_.point_extents, nest_.point_loops, lanes[lane]);
    }
    ExprEmitter emitter(layer, out_);
    if (holds_rows()) {
      write_held_row(emitter, lanes[0]);
      return;
    }
    for (int i = 0; i < std::ssize(layer.body); ++i) {
      if (layer.body[i].kind != Kind::reduce) continue;
      write_reduction(emitter, i, count, [&](const auto& accumulate) {
        accumulate(emitter.value(layer.body[i].args[0], open_window_loop(lanes)));
        out_.close();
      });
    }
    out_.open(layer.stores_window ? "if (active)" : "if (active && member == 0)");
    if (layer.stores_window) {
      emitter.store(open_window_loop(lanes));
      out_.close();
    } else {
      emitter.store(lanes);
    }
    out_.close();
  }

  // Whether a thread's share of a row that takes several passes fits in its registers.
  bool holds_rows() const {
    constexpr int64_t kMostHeld = 48;
    return nest_.layer.stores_window && point_lanes_ == 1 && nest_.window_size.min() >= 1 &&
           ceil_div(nest_.window_size, int64_t{window_lanes_} * config_.team).max() *
                   window_lanes_ <=
               kMostHeld;
  }

  // With no loops, the passes share their values, and all loads start before the first pass.
  void write_held_row(ExprEmitter& emitter, const std::vector<Dim>& point) {
    const Expr& body = nest_.layer.body;
    const Dim steps = floor_div(nest_.window_size, window_lanes_);
    std::vector<std::pair<std::string, Lanes>> turns;
    for (int64_t first = 0; first < steps.max(); first += config_.team) {
      const std::string inside =
          first + config_.team <= steps.min()
              ? "true"
              : out_.let("bool", fmt::format("member + {} < {}", first, out_.index(steps)));
      const Dim step =
          out_.variable(out_.let("i32", fmt::format("{} ? member + {} : 0", inside, first)), steps);
      const Lanes& lanes = turns.emplace_back(inside, window_lanes({point}, step)).second;
      for (int i = 0; i < std::ssize(body); ++i) {
        if (body[i].kind == Kind::load && body[i].args.empty()) emitter.value(i, lanes);
      }
    }
    for (int i = 0; i < std::ssize(body); ++i) {
      if (body[i].kind != Kind::reduce) continue;
      write_reduction(emitter, i, 1, [&](const auto& accumulate) {
        for (const auto& [inside, lanes] : turns) {
          const Names terms = emitter.value(body[i].args[0], lanes);
          out_.open(fmt::format("if ({})", inside));
          accumulate(terms);
          out_.close();
        }
      });
    }
    for (const auto& [inside, lanes] : turns) {
      out_.open(fmt::format("if (active && {})", inside));
      emitter.store(lanes);
      out_.close();
    }
  }

  // `sweep` covers this thread's share of the window, and hands its terms to its argument.
  template <class Sweep>
  void write_reduction(ExprEmitter& emitter, int number, size_t points, const Sweep& sweep) {
    const Instruction& reduce = nest_.layer.body[number];
    // Arithmetic on bytes takes several instructions.
    const bool picks = reduce.reduction == Reduction::max || reduce.reduction == Reduction::min;
    const std::string type = type_name(picks && is_8_bit(reduce.type) ? DType::i32 : reduce.type);
    const std::string combine =
        fmt::format("fn::{}<{}>", to_text(combiner(reduce.reduction)), type);
    ExprBuilder identity;
    const std::string start =
        literal(identity.finish(identity.identity(reduce.reduction, reduce.type)).back());
    const std::string array = out_.fresh_name();
    out_.line(fmt::format("{} {}[] = {{{}}};", type, array, fmt::join(Names(points, start), ", ")));
    Names totals;
    for (size_t lane = 0; lane < points; ++lane)
      totals.push_back(fmt::format("{}[{}]", array, lane));

    sweep([&](const Names& terms) {
      for (size_t lane = 0; lane < terms.size(); ++lane) {
        out_.line(fmt::format("{0} = {1}({0}, {2});", totals[lane % points], combine, terms[lane]));
      }
    });
    out_.line(
        fmt::format("reduce_team<{0}, {1}, {2}>({3}, []({4} a, {4} b) {{ return {5}(a, b); }});",
                    config_.threads, config_.team, team_stride(), array, type, combine));
    for (std::string& total : totals) total = fmt::format("{}({})", type_name(reduce.type), total);
    emitter.define(number, totals);
  }

  // Opens this thread's loop over its share of the window, and returns the lanes inside it.
  Lanes open_window_loop(const Lanes& points) {
    constexpr int64_t kLongestUnrolled = 144;
    const Dim steps = floor_div(nest_.window_size, window_lanes_);
    const Dim rounds = ceil_div(steps, config_.team);
    const std::string_view type = index_type(nest_.window_size);
    const std::string round_count = out_.index(rounds);
    const std::string step_count = out_.index(steps);
    const bool unrolled =
        rounds.is_constant() && rounds.constant() * config_.lanes <= kLongestUnrolled;
    out_.line(unrolled ? "#pragma unroll" : "#pragma unroll 4");
    out_.open(fmt::format("for ({} turn = 0; turn < {}; ++turn)", type, round_count));
    out_.line(fmt::format("const {} step = turn * {} + member;", type, config_.team));
    if (!steps.is_multiple_of(config_.team))
      out_.line(fmt::format("if (step >= {}) break;", step_count));
    return window_lanes(points, out_.variable("step", steps));
  }

  Lanes window_lanes(const Lanes& points, const Dim& step) const {
    const Dim first = step * window_lanes_;
    Lanes lanes;
    for (const auto& point : points) {
      for (int lane = 0; lane < window_lanes_; ++lane) {
        unflatten(first + lane, nest_.window_extents, nest_.window_loops,
                  lanes.emplace_back(point));
      }
    }
    return lanes;
  }

  const LoopNest& nest_;
  LoopConfig config_;
  int point_lanes_, window_lanes_, slots_per_block_;
  Parameters parameters_;
  CodeWriter out_;
};

}  // namespace

LoopNest::LoopNest(Layer expanded)
    : layer(std::move(expanded)), points(product(layer.shape)), window_size(product(layer.window)) {
  const size_t rank = layer.shape.size();
  const Ints stores = strides_of(layer.store_index, layer);
  const Ints loads = strides_of(main_index(layer), layer);
  point_loops = sorted_loops(0, rank, stores);
  window_loops = sorted_loops(rank, layer.window.size(), loads);
  for (const int loop : point_loops) point_extents.push_back(layer.shape[loop]);
  for (const int loop : window_loops) window_extents.push_back(layer.window[loop - rank]);
  along_window =
      !window_loops.empty() && window_size != 1 && std::ranges::all_of(point_loops, [&](int loop) {
        return loads[window_loops.back()] < loads[loop];
      });
}

Realization realize_loops(const LoopNest& nest, const LoopConfig& config, const Gpu& gpu) {
  return LoopKernel(nest, config).realize(gpu);
}

}  // namespace swage::cuda
