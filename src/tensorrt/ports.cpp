#include "tensorrt/ports.h"

#include <fmt/format.h>

namespace swage::tensorrt {
namespace {

const TensorInfo& at_slot(const std::vector<TensorInfo>& inputs,
                          const std::vector<TensorInfo>& outputs, int slot) {
  return slot < std::ssize(inputs) ? inputs[slot] : outputs[slot - inputs.size()];
}

std::vector<int32_t> narrowed(const std::vector<int64_t>& values) {
  return {values.begin(), values.end()};
}

}  // namespace

Ports::Ports(const Caller& caller, Engine engine)
    : caller(caller),
      engine(std::move(engine)),
      info(this->engine.info()),
      is_implicit(info.metadata.contains(kImplicitBatchKey)),
      name(info.metadata.contains(kNameKey) ? info.metadata.at(kNameKey) : "Unnamed Network 0") {
  for (int profile = 0; profile < std::ssize(info.profiles); ++profile) {
    for (int slot = 0; slot < count(); ++slot) {
      const TensorInfo& port = tensor(slot, profile);
      if (to_dtype(nearest_type(port.dtype, 10)) != port.dtype) {
        throw_bad(fmt::format("the tensor '{}' is {}, which TensorRT has no type for", port.name,
                              to_string(port.dtype)),
                  "build the plan with swage trtexec, which converts it");
      }
      if (profile == 0) binding_names.push_back(port.name);
      if (profile > 0 && caller.major == 8)
        binding_names.push_back(fmt::format("{} [profile {}]", port.name, profile));
      if (!port.min_values.empty())
        value_ranges[{profile, slot}] = {narrowed(port.min_values), narrowed(port.opt_values),
                                         narrowed(port.max_values)};
    }
  }
}

int Ports::slot_of(int binding) const {
  if (binding >= 0 && binding < std::ssize(binding_names)) return binding % count();
  throw_bad(fmt::format("there is no binding number {}", binding),
            fmt::format("use 0 to {}", binding_names.size() - 1));
}

int Ports::slot_named(const char* wanted) const {
  for (int slot = 0; wanted != nullptr && slot < count(); ++slot) {
    if (binding_names[slot] == wanted) return slot;
  }
  throw_bad(
      fmt::format("there is no input or output named '{}'", text_or_empty(wanted)),
      fmt::format("use one of: {}", fmt::join(std::span(binding_names).first(count()), ", ")));
}

const TensorInfo& Ports::tensor(int slot) const { return at_slot(info.inputs, info.outputs, slot); }

const TensorInfo& Ports::tensor(int slot, int profile) const {
  if (profile >= 0 && profile < std::ssize(info.profiles))
    return at_slot(info.profiles[profile].inputs, info.profiles[profile].outputs, slot);
  throw_bad(fmt::format("there is no profile number {}", profile),
            fmt::format("use 0 to {}", info.profiles.size() - 1));
}

Dims64 Ports::visible(std::span<const int64_t> shape) const {
  return to_dims(shape.subspan(is_implicit && !shape.empty() ? 1 : 0));
}

}  // namespace swage::tensorrt
