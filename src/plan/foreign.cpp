#include "plan/foreign.h"

#include <fmt/core.h>

#include <cstring>

namespace swage::plan {
namespace {

// Ultralytics puts a length, and so much JSON, before the plan.
std::string_view without_json_prefix(std::string_view file) {
  uint32_t length = 0;
  if (file.size() <= sizeof(length) || file[sizeof(length)] != '{') return file;
  std::memcpy(&length, file.data(), sizeof(length));
  return file.substr(std::min(sizeof(length) + length, file.size()));
}

std::string version_of(std::string_view plan) {
  constexpr size_t kAt = 24;
  if (!plan.starts_with(std::string_view("ftrt\0\0\0\0", 8)) || plan.size() < kAt + 3) return "";
  return fmt::format(" {}.{}.{}", int{plan[kAt]}, int{plan[kAt + 1]}, int{plan[kAt + 2]});
}

}  // namespace

std::optional<Problem> diagnose_foreign_plan(std::span<const std::byte> bytes) {
  const std::string_view plan =
      without_json_prefix({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  if (!plan.starts_with("ftrt") && !plan.starts_with("ptrt")) return std::nullopt;
  return Problem{
      .cause = fmt::format("it is a plan of NVIDIA's TensorRT{}, which Swage cannot read",
                           version_of(plan)),
      .cure =
          "rebuild it from the model: swage trtexec --onnx=MODEL.onnx --saveEngine=PLAN --fp16 "
          "(add --maxBatch=N for a program that uses implicit batch)"};
}

}  // namespace swage::plan
