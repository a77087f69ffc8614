#include "cpu/onednn.h"

#include <fmt/core.h>

#include <mutex>
#include <oneapi/dnnl/dnnl.hpp>

#include "ops/conv.h"
#include "swage/error.h"

namespace swage::cpu {
namespace {

using Layout = dnnl::memory::desc;

constexpr auto kF32 = dnnl::memory::data_type::f32;

const dnnl::engine& engine() {
  static const dnnl::engine kEngine(dnnl::engine::kind::cpu, 0);
  return kEngine;
}

template <class Work>
auto reporting_errors(Work work) {
  try {
    return work();
  } catch (const dnnl::error& error) {
    throw DeviceError({.cause = fmt::format("oneDNN failed: {}", error.what()),
                       .cure = "check that the machine has memory to spare; ONEDNN_VERBOSE=1 shows "
                               "what oneDNN was doing"});
  }
}

Layout layout_of(const View& view) { return {evaluate(view.shape), kF32, evaluate(view.strides)}; }

Layout any_layout(const View& view) {
  return {evaluate(view.shape), kF32, dnnl::memory::format_tag::any};
}

// [O, C, taps...] as [groups, O / groups, C, taps...].
View split_groups(View weights, int64_t groups) {
  if (groups == 1) return weights;
  weights.shape[0] = weights.shape[0].constant() / groups;
  weights.strides.insert(weights.strides.begin(), weights.strides[0] * weights.shape[0]);
  weights.shape.insert(weights.shape.begin(), groups);
  return weights;
}

// oneDNN 3 dropped the descriptor that came before a primitive descriptor. Either is empty if no
// kernel fits.
template <class Primitive, class... Args>
dnnl::primitive_desc describe(const Args&... args) {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
#if DNNL_VERSION_MAJOR >= 3
  return typename Primitive::primitive_desc(engine(), args..., attributes, true);
#else
  return typename Primitive::primitive_desc(typename Primitive::desc(args...), attributes, engine(),
                                            true);
#endif
}

dnnl::primitive_desc describe_conv(const Contraction& problem, const op::Window& window) {
  Ints gaps = window.dilations;
  for (int64_t& gap : gaps) --gap;
  return describe<dnnl::convolution_forward>(
      dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct,
      layout_of(problem.input), any_layout(problem.weights),
      problem.bias ? layout_of(*problem.bias) : Layout(), layout_of(problem.output), window.strides,
      gaps, evaluate(window.before), evaluate(window.after));
}

dnnl::primitive_desc describe_matmul(const Contraction& problem, bool is_constant) {
  const bool packs = is_constant && problem.weights.rank() == 2;
  return describe<dnnl::matmul>(
      layout_of(problem.input), packs ? any_layout(problem.weights) : layout_of(problem.weights),
      problem.bias ? layout_of(*problem.bias) : Layout(), layout_of(problem.output));
}

// A primitive whose arguments get their addresses in each run.
class Call {
 public:
  explicit Call(dnnl::primitive primitive) : primitive_(std::move(primitive)), stream_(engine()) {}

  void bind(int argument, const dnnl::memory& fixed) { arguments_[argument] = fixed; }

  void bind(int argument, const Layout& layout, const View& view) {
    arguments_[argument] = dnnl::memory(layout, engine(), DNNL_MEMORY_NONE);
    views_.emplace_back(arguments_[argument], view);
  }

  void operator()(Addresses addresses) {
    reporting_errors([&] {
      for (const auto& [memory, view] : views_) memory.set_data_handle(data_of(view, addresses));
      primitive_.execute(stream_, arguments_);
      stream_.wait();
    });
  }

 private:
  dnnl::primitive primitive_;
  dnnl::stream stream_;
  std::unordered_map<int, dnnl::memory> arguments_;
  std::vector<std::pair<dnnl::memory, View>> views_;
};

View add_temporary(Routine& routine, const Layout& layout) {
  return {.buffer = routine.add_temporary(DType::u8, static_cast<int64_t>(layout.get_size()))};
}

View add_reorder_stage(Routine& routine, const View& view, const Layout& layout) {
  const Layout given = layout_of(view);
  if (given == layout) return view;
  View copy = add_temporary(routine, layout);
  Call call(dnnl::reorder(dnnl::reorder::primitive_desc(engine(), given, engine(), layout)));
  call.bind(DNNL_ARG_FROM, given, view);
  call.bind(DNNL_ARG_TO, layout, copy);
  routine.stages.emplace_back(std::move(call));
  return copy;
}

}  // namespace

class PackedWeights {
 public:
  dnnl::memory in_layout(const Layout& wanted, const Layout& given, float* data) {
    dnnl::memory source(given, engine(), data);
    if (given == wanted) return source;
    const std::scoped_lock lock(mutex_);
    for (const Copy& copy : copies_) {
      if (copy.data == data && copy.given == given && copy.packed.get_desc() == wanted) {
        return copy.packed;
      }
    }
    dnnl::memory packed(wanted, engine());
    dnnl::stream stream(engine());
    dnnl::reorder(source, packed).execute(stream, source, packed);
    stream.wait();
    copies_.push_back({data, given, packed});
    return packed;
  }

 private:
  struct Copy {
    const float* data;
    Layout given;
    dnnl::memory packed;
  };

  std::mutex mutex_;
  std::vector<Copy> copies_;
};

std::shared_ptr<PackedWeights> make_packed_weights() { return std::make_shared<PackedWeights>(); }

namespace {

// `packed` is null unless the weights are constant.
bool add_stages(Routine& routine, Contraction problem, Addresses constants, PackedWeights* packed) {
  const auto* conv = problem.op.as<op::Conv>();
  if (conv) problem.weights = split_groups(problem.weights, conv->groups);
  const dnnl::primitive_desc description =
      conv ? describe_conv(problem, conv->window) : describe_matmul(problem, packed != nullptr);
  if (!description) return false;

  Call call((dnnl::primitive(description)));
  const Layout weights = description.weights_desc(0);
  if (packed) {
    call.bind(DNNL_ARG_WEIGHTS, packed->in_layout(weights, layout_of(problem.weights),
                                                  data_of(problem.weights, constants)));
  } else {
    call.bind(DNNL_ARG_WEIGHTS, weights, add_reorder_stage(routine, problem.weights, weights));
  }
  call.bind(DNNL_ARG_SRC, layout_of(problem.input), problem.input);
  call.bind(DNNL_ARG_DST, layout_of(problem.output), problem.output);
  if (problem.bias) call.bind(DNNL_ARG_BIAS, layout_of(*problem.bias), *problem.bias);
  if (const Layout scratch = description.scratchpad_desc(); scratch.get_size() > 0) {
    call.bind(DNNL_ARG_SCRATCHPAD, scratch, add_temporary(routine, scratch));
  }
  routine.stages.emplace_back(std::move(call));
  return true;
}

}  // namespace

bool add_onednn_stages(Routine& routine, const Contraction& problem, Addresses constants,
                       PackedWeights& packed) {
  const int weights = problem.weights.buffer;
  const bool is_constant = std::cmp_less(weights, constants.size()) && constants[weights];
  return reporting_errors([&] {
    try {
      return add_stages(routine, problem, constants, is_constant ? &packed : nullptr);
    } catch (const dnnl::error& error) {
      // Some valid problems, such as negative padding, lie outside what oneDNN can describe.
      if (error.status == dnnl_invalid_arguments || error.status == dnnl_unimplemented)
        return false;
      throw;
    }
  });
}

std::string describe_onednn() {
  const dnnl::version_t& version = *dnnl::version();
  return fmt::format("oneDNN {}.{}.{}, instruction set {:#x}", version.major, version.minor,
                     version.patch, static_cast<unsigned>(dnnl::get_effective_cpu_isa()));
}

}  // namespace swage::cpu
