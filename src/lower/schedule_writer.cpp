#include "lower/schedule_writer.h"

#include <algorithm>

#include "base/element.h"
#include "layer/symbols.h"

namespace swage::lower {

View ScheduleWriter::add_buffer(Buffer buffer, const Shape& shape, const Layout& layout) {
  auto [view, size] = arrange(shape, layout);
  view.buffer = static_cast<int>(schedule_.buffers.size());
  buffer.size = size;
  schedule_.buffers.push_back(std::move(buffer));
  return view;
}

View ScheduleWriter::allocate(const Shape& shape, const Layout& layout, DType dtype) {
  return add_buffer(
      {.dtype = policy_.narrow_floats ? dtype : compute_type(dtype), .rounded_to = dtype}, shape,
      layout);
}

View ScheduleWriter::allocate_plain(const Shape& shape, DType dtype) {
  return add_buffer({.dtype = dtype, .rounded_to = dtype}, shape,
                    row_major(static_cast<int>(shape.size())));
}

View ScheduleWriter::allocate_largest(const Shape& shape, DType dtype) {
  View view = allocate(shape, row_major(static_cast<int>(shape.size())), dtype);
  Shape room;
  for (const Dim& extent : shape) room.push_back(max(extent, 1));
  schedule_.buffers.back().size = product(room).max();
  return view;
}

int ScheduleWriter::status_word(const std::string& node) {
  const auto [word, is_new] = status_words_.try_emplace(node);
  if (is_new) {
    word->second = add_buffer({.space = plan::Space::status,
                               .node = node,
                               .dtype = DType::i32,
                               .rounded_to = DType::i32},
                              {}, {})
                       .buffer;
  }
  return word->second;
}

void ScheduleWriter::add_layer(ScheduledLayer entry, bool owns_buffer) {
  const Layer& layer = entry.layer;
  if (product(layer.shape) == 0 || (layer.stores_window && product(layer.window) == 0)) return;
  Buffer& result = schedule_.buffers[entry.buffers[layer.store_buffer]];
  const auto symbols = symbols_of(layer);
  const bool reads_only_constants =
      std::ranges::count(layer.buffers, false, &BufferUse::constant) == 1;
  entry.at_load =
      owns_buffer && result.space == plan::Space::arena && reads_only_constants && symbols.empty();
  if (entry.at_load) result.space = plan::Space::packed;
  entry.measurable = !entry.at_load && std::ranges::none_of(symbols, [&](const auto& symbol) {
    return inconsistent_symbols_.contains(symbol.first);
  });
  schedule_.layers.push_back(std::move(entry));
}

int ScheduleWriter::add_control(plan::Control control, const Node& node, std::vector<int> buffers) {
  has_control_ = true;
  schedule_.layers.push_back({.buffers = std::move(buffers),
                              .name = name_of(node),
                              .sources = node.sources,
                              .control = std::move(control)});
  return position() - 1;
}

void ScheduleWriter::point_here(int jump) {
  std::optional<plan::Control>& control = schedule_.layers[jump].control;
  if (control) control->target = position();
}

bool ScheduleWriter::merge_buffers(int first, int from, int to) {
  const auto uses = [](int buffer) {
    return [buffer](const ScheduledLayer& step) {
      return std::ranges::count(step.buffers, buffer) > 0;
    };
  };
  const auto end = schedule_.layers.end();
  const auto start = std::find_if(schedule_.layers.begin() + first, end, uses(from));
  if (!is_never_negative(buffer(to).size - buffer(from).size) || std::any_of(start, end, uses(to)))
    return false;
  for (auto step = start; step != end; ++step) std::ranges::replace(step->buffers, from, to);
  return true;
}

void ScheduleWriter::require_known(std::vector<Requirement>& pending) {
  std::vector<Requirement> ready;
  std::erase_if(pending, [&](const Requirement& requirement) {
    std::set<std::string> symbols;
    for (const Dim* side : {&requirement.left, &requirement.right}) {
      side->for_each_leaf([&](const Atom& symbol) { symbols.insert(symbol.name); });
    }
    if (!std::ranges::all_of(
            symbols, [&](const std::string& name) { return schedule_.symbols.contains(name); })) {
      return false;
    }
    const int64_t gap = requirement.left.opt() - requirement.right.opt();
    if (requirement.equal ? gap != 0 : gap < 0) inconsistent_symbols_.merge(symbols);
    ready.push_back(requirement);
    return true;
  });
  if (!has_control_) {
    schedule_.requirements = std::move(ready);
  } else if (!ready.empty()) {
    schedule_.layers.push_back(
        {.name = ready.front().node,
         .sources = {ready.front().node},
         .control = plan::Control{.kind = plan::Control::Kind::require, .requirements = ready}});
  }
}

int LayerDraft::use_buffer(int buffer) {
  const auto found = std::ranges::find(entry_.buffers, buffer);
  if (found != entry_.buffers.end()) return static_cast<int>(found - entry_.buffers.begin());
  const Buffer& stored = writer_.buffer(buffer);
  entry_.buffers.push_back(buffer);
  entry_.layer.buffers.push_back({stored.dtype, stored.size, stored.is_constant()});
  return static_cast<int>(entry_.buffers.size()) - 1;
}

void LayerDraft::set_anchor(const Op& op, const std::vector<View>& operands) {
  entry_.layer.anchor = op;
  for (View operand : operands) {
    operand.buffer = use_buffer(operand.buffer);
    entry_.layer.operands.push_back(std::move(operand));
  }
}

void LayerDraft::credit(const Node& node) {
  for (const std::string& source : node.sources) {
    if (credited_.insert(source).second) entry_.sources.push_back(source);
  }
}

void LayerDraft::set_body(ExprBuilder& code, int value, const View& to, std::span<const Dim> at) {
  const Buffer& buffer = writer_.buffer(to);
  entry_.layer.body =
      code.finish(buffer.rounded_to == buffer.dtype ? value : code.cast(value, buffer.rounded_to));
  entry_.layer.store_index = to.address(at);
}

ScheduledLayer LayerDraft::finish(const View& result, std::string name) && {
  const Layer& layer = entry_.layer;
  const int typical =
      layer.operands.empty() ? result.buffer : entry_.buffers[layer.operands[0].buffer];
  entry_.precision = writer_.buffer(typical).rounded_to;
  entry_.layer.store_buffer = use_buffer(result.buffer);
  entry_.name = std::move(name);
  return std::move(entry_);
}

std::string name_of(const Node& node) {
  return node.sources.empty() ? std::string(node.op.name()) : node.sources.front();
}

}  // namespace swage::lower
