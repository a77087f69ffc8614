#include "layer/buffer_uses.h"

namespace swage {
namespace {

std::set<int> of_parts(const Layer& layer, std::set<int> (*buffers_of)(const Layer&)) {
  std::set<int> buffers;
  for (const Layer& part : layer.parts) buffers.merge(buffers_of(part));
  std::erase_if(buffers, [&](int buffer) { return layer.buffers[buffer].internal; });
  return buffers;
}

void add_reads(const Expr& expr, std::set<int>& buffers) {
  for (const Instruction& instruction : expr) {
    if (instruction.reads()) buffers.insert(instruction.buffer);
  }
}

void renumber(Expr& expr, const std::vector<int>& numbers) {
  for (Instruction& instruction : expr) {
    if (instruction.reads() || instruction.writes())
      instruction.buffer = numbers[instruction.buffer];
  }
}

}  // namespace

std::set<int> buffers_read(const Layer& layer) {
  std::set<int> buffers = of_parts(layer, buffers_read);
  for (const View& operand : layer.operands) buffers.insert(operand.buffer);
  add_reads(layer.body, buffers);
  if (layer.attention) add_reads(layer.attention->scores, buffers);
  return buffers;
}

std::set<int> buffers_written(const Layer& layer) {
  std::set<int> buffers = of_parts(layer, buffers_written);
  buffers.insert(layer.store_buffer);
  for (const Instruction& instruction : layer.body) {
    if (instruction.kind == Instruction::Kind::store) buffers.insert(instruction.buffer);
  }
  return buffers;
}

Layer with_buffers(Layer layer, std::vector<BufferUse> buffers, const std::vector<int>& numbers) {
  layer.buffers = std::move(buffers);
  for (View& operand : layer.operands) operand.buffer = numbers[operand.buffer];
  renumber(layer.body, numbers);
  if (layer.attention) renumber(layer.attention->scores, numbers);
  layer.store_buffer = numbers[layer.store_buffer];
  if (layer.scratch_buffer) layer.scratch_buffer = numbers[*layer.scratch_buffer];
  if (layer.moments) layer.moments->source = numbers[layer.moments->source];
  return layer;
}

}  // namespace swage
