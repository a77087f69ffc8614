#include "runtime/engine_info.h"

#include <algorithm>

#include "runtime/loaded_plan.h"

namespace swage::runtime {
namespace {

TensorInfo describe_port(const plan::Port& port) {
  TensorInfo info;
  info.name = port.name;
  info.dtype = port.dtype;
  info.channels_last = port.channels_last;
  for (const Dim& dim : port.shape) {
    info.shape.push_back(dim.is_constant() ? dim.constant() : -1);
    info.min.push_back(std::max<int64_t>(dim.min(), 0));
    info.opt.push_back(dim.opt());
    info.max.push_back(dim.max());
  }
  return info;
}

void widen(TensorInfo& info, const TensorInfo& other) {
  for (size_t axis = 0; axis < info.shape.size(); ++axis) {
    if (info.shape[axis] != other.shape[axis]) info.shape[axis] = -1;
    info.min[axis] = std::min(info.min[axis], other.min[axis]);
    info.max[axis] = std::max(info.max[axis], other.max[axis]);
  }
}

void add_ports(std::vector<TensorInfo>& infos, const std::vector<plan::Port>& ports) {
  for (size_t i = 0; i < ports.size(); ++i) {
    if (i == infos.size()) {
      infos.push_back(describe_port(ports[i]));
    } else {
      widen(infos[i], describe_port(ports[i]));
    }
  }
}

}  // namespace

EngineInfo describe_plan(const plan::Plan& plan) {
  EngineInfo info;
  info.format_version = plan::kFormatVersion;
  info.target = plan.target;
  for (const plan::Program& program : plan.programs) {
    add_ports(info.inputs, program.inputs);
    add_ports(info.outputs, program.outputs);
    info.arena_bytes = std::max(info.arena_bytes, program.arena_bytes);
  }
  for (const plan::Step& step : plan.programs.front().steps) {
    info.layers.push_back({step.name, step.sources, step.tactic, step.precision});
  }
  info.weight_bytes = plan.packed_bytes;
  const std::vector<WeightUse> uses = weight_uses(plan);
  for (size_t i = 0; i < uses.size(); ++i) {
    if (uses[i] != WeightUse::every_run) continue;
    info.weight_bytes += static_cast<int64_t>(plan.weights[i].byte_size());
  }
  return info;
}

}  // namespace swage::runtime
