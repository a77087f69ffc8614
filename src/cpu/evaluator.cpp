#include "cpu/evaluator.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "cpu/lanes.h"
#include "cpu/openmp.h"
#include "cpu/program.h"

namespace swage::cpu {
namespace {

using Kind = Step::Kind;

// The extra cache line keeps the lanes of different steps out of each other's cache sets.
constexpr int64_t kBytesForStep = kLanesInBlock * sizeof(int64_t) + 64;

// Fewer operations than this take less time than waking a thread.
constexpr int64_t kLeastWorkForThread = 1 << 16;

int64_t count_trips(const LoopNest& nest, std::span<const int> loops) {
  int64_t trips = 1;
  for (const int loop : loops) trips *= nest.loops[loop].trips();
  return trips;
}

// One thread's walk over blocks. A step is computed again only when a loop that it depends on has
// moved, which hoists constants, broadcast operands and values that two passes share.
class Walker {
 public:
  Walker(const Program& program, Addresses addresses, std::byte* lanes)
      : program_(program),
        nest_(program.nest),
        addresses_(addresses),
        lanes_(lanes),
        position_(nest_.loops.size()),
        values_(program.steps.size()) {}

  void run(int64_t first, int64_t end) {
    seek(first);
    for (int64_t block = first; block < end; ++block, advance(nest_.outer)) {
      for (const Pass& pass : program_.reductions) reduce(pass);
      const int64_t trips = program_.stores_window ? count_trips(nest_, nest_.window) : 1;
      for (int64_t trip = 0; trip < trips; ++trip) {
        store();
        if (program_.stores_window) advance(nest_.window);
      }
    }
  }

 private:
  const Step& step(int number) const { return program_.steps[number]; }
  void* lanes_of(int number) const { return lanes_ + number * kBytesForStep; }
  int64_t columns_of(const Step& at) const { return at.is_wide() ? columns_ : 1; }
  int64_t count_of(const Step& at) const { return rows_ * columns_of(at); }

  int64_t length_in_block(int loop) const {
    return std::min(nest_.loops[loop].step, nest_.loops[loop].extent - position_[loop]);
  }

  void seek(int64_t block) {
    for (const int loop : nest_.outer) {
      position_[loop] = block % nest_.loops[loop].trips() * nest_.loops[loop].step;
      block /= nest_.loops[loop].trips();
    }
    forget(0);
  }

  // After the last block it returns to the first.
  void advance(std::span<const int> loops) {
    LoopSet moved = 0;
    for (const int loop : loops) {
      moved |= loop_bit(loop);
      position_[loop] += nest_.loops[loop].step;
      if (position_[loop] < nest_.loops[loop].extent) break;
      position_[loop] = 0;
    }
    if (moved != 0) forget(moved);
  }

  void forget(LoopSet moved) {
    const int64_t rows = length_in_block(nest_.row);
    const int64_t columns = length_in_block(nest_.column);
    if (columns != columns_) moved |= kWide;
    for (size_t i = 0; i < values_.size(); ++i) {
      if (rows != rows_ || (program_.steps[i].loops & moved) != 0) values_[i] = nullptr;
    }
    rows_ = rows;
    columns_ = columns;
  }

  int64_t start_of(const Affine& address) const {
    int64_t start = address.offset;
    for (size_t i = 0; i < position_.size(); ++i) start += address.strides[i] * position_[i];
    return start;
  }

  void* memory_of(const Step& access) const {
    const auto bytes = static_cast<int64_t>(size_of(access.type));
    return static_cast<std::byte*>(addresses_[access.buffer]) + start_of(access.address) * bytes;
  }

  Footprint footprint_of(const Step& access, std::span<const int> offsets) const {
    Footprint footprint = {.element_bytes = size_of(access.type),
                           .rows = rows_,
                           .columns = columns_of(access),
                           .row_stride = access.address.strides[nest_.row],
                           .column_stride = access.address.strides[nest_.column]};
    for (const int offset : offsets) {
      (step(offset).is_wide() ? footprint.lane_offsets : footprint.row_offsets) =
          static_cast<const int64_t*>(values_[offset]);
    }
    return footprint;
  }

  void fill_constant(const Step& constant, void* out) const {
    with_lane_type(constant.type, [&]<class T>(T) {
      const T value = std::is_integral_v<T> ? T(constant.integer) : T(constant.real);
      std::fill_n(static_cast<T*>(out), rows_, value);
    });
  }

  void fill_index(const Step& index, int64_t* out) const {
    const int64_t start = start_of(index.address);
    const Footprint at = footprint_of(index, {});
    for (int64_t row = 0; row < at.rows; ++row) {
      for (int64_t column = 0; column < at.columns; ++column) {
        *out++ = start + row * at.row_stride + column * at.column_stride;
      }
    }
  }

  void raise_flag(const Step& flag) const {
    const auto* failed = static_cast<const int64_t*>(values_[flag.args[1]]);
    if (std::all_of(failed, failed + count_of(flag), std::logical_not<>())) return;
    std::atomic_ref(*static_cast<int32_t*>(addresses_[flag.buffer])).store(1);
  }

  // Returns where the values are: in `out`, unless they already lie elsewhere in order.
  const void* compute(const Step& next, void* out) const {
    Lanes lanes = {.out = out, .count = count_of(next)};
    for (size_t i = 0; i < next.args.size(); ++i) lanes.args[i] = values_[next.args[i]];
    switch (next.kind) {
      case Kind::constant: fill_constant(next, out); break;
      case Kind::index: fill_index(next, static_cast<int64_t*>(out)); break;
      case Kind::convert: convert_lanes(step(next.args[0]).type, next.type, lanes); break;
      case Kind::apply: apply(next.fn, step(next.args.back()).type, lanes); break;
      case Kind::flag: raise_flag(next); return lanes.args[0];
      case Kind::widen: gather(out, lanes.args[0], {size_of(next.type), rows_, columns_, 1}); break;
      case Kind::load: {
        const Footprint footprint = footprint_of(next, next.args);
        if (footprint.is_dense()) return memory_of(next);
        gather(out, memory_of(next), footprint);
        break;
      }
      default: SWAGE_UNREACHABLE();
    }
    return out;
  }

  void update(std::span<const int> numbers) {
    for (const int number : numbers) {
      if (!values_[number]) values_[number] = compute(step(number), lanes_of(number));
    }
  }

  // Makes a value that depends on no loop.
  void update_invariant(int number) {
    for (const int arg : step(number).args) update_invariant(arg);
    update({&number, 1});
  }

  void reduce(const Pass& pass) {
    if (values_[pass.back()]) return;
    const Step& reduction = step(pass.back());
    void* totals = lanes_of(pass.back());
    const int64_t count = count_of(reduction);
    update_invariant(reduction.args[1]);
    std::memcpy(totals, values_[reduction.args[1]], count * size_of(reduction.type));

    for (int64_t trips = count_trips(nest_, nest_.window); trips > 0; --trips) {
      update(std::span(pass).first(pass.size() - 1));
      const void* terms = values_[reduction.args[0]];
      if (nest_.loops[nest_.column].in_window) {
        fold_rows(reduction.reduction, reduction.type, {totals, {terms}, count}, columns_);
      } else {
        apply(combiner(reduction.reduction), reduction.type, {totals, {totals, terms}, count});
      }
      advance(nest_.window);
    }
    values_[pass.back()] = totals;
  }

  void store() {
    const std::span<const int> pass = program_.store;
    const Step& target = step(pass.back());
    const int result = target.args[0];
    void* memory = memory_of(target);
    const auto footprint = [&] { return footprint_of(target, std::span(target.args).subspan(1)); };

    // The last operation writes straight to memory where it can.
    const bool is_operation =
        step(result).kind == Kind::apply || step(result).kind == Kind::convert;
    if (is_operation && !values_[result] && target.args.size() == 1 && footprint().is_dense()) {
      update(pass.first(pass.size() - 2));
      compute(step(result), memory);
      return;
    }
    update(pass.first(pass.size() - 1));
    scatter(memory, values_[result], footprint());
  }

  const Program& program_;
  const LoopNest& nest_;
  Addresses addresses_;
  std::byte* lanes_;
  Ints position_;
  int64_t rows_ = 0, columns_ = 0;
  std::vector<const void*> values_;  // null where a step is out of date
};

}  // namespace

void add_evaluator_stage(Routine& routine, Layer layer) {
  const int64_t points = product(layer.shape).constant();
  if (points == 0) return;
  layer.buffers = routine.buffers;
  Program program = compile_program(layer);

  const auto steps = static_cast<int64_t>(program.steps.size());
  const int64_t blocks = count_trips(program.nest, program.nest.outer);
  const int64_t work = points * product(layer.window).constant() * steps;
  const bool is_parallel = blocks > 1 && work >= 2 * kLeastWorkForThread;

  // OpenMP ends the threads that a smaller team leaves out, so it is all of them or one.
  const int threads = is_parallel ? omp_get_max_threads() : 1;
  const int64_t bytes = steps * kBytesForStep;
  const int lanes = routine.add_temporary(DType::u8, threads * bytes);
  routine.stages.emplace_back([=, program = std::move(program)](Addresses addresses) {
#pragma omp parallel num_threads(threads)
    {
      const int64_t thread = omp_get_thread_num(), team = omp_get_num_threads();
      Walker walker(program, addresses, static_cast<std::byte*>(addresses[lanes]) + thread * bytes);
      walker.run(blocks * thread / team, blocks * (thread + 1) / team);
    }
  });
}

}  // namespace swage::cpu
