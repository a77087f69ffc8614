#include "onnx/wrong_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "plan/foreign.h"

namespace swage::onnx {
namespace {

struct Signature {
  size_t offset = 0;
  std::string_view magic, kind, cure;
};

constexpr std::string_view kExport = "export the model to ONNX, as with torch.onnx.export";
constexpr std::string_view kGiveModel = "give the path of the .onnx file";

constexpr auto kSignatures = std::to_array<Signature>({
    {0, "SWAGE", "a Swage plan",
     "load it as a plan, or give the .onnx file that it was built from"},
    {0, "PK\x03\x04", "a zip archive, such as a PyTorch checkpoint or an .npz file", kExport},
    {0, "\x80\x02", "a Python pickle, such as a PyTorch checkpoint", kExport},
    {0, "\x80\x04", "a Python pickle, such as a PyTorch checkpoint", kExport},
    {0, "\x89HDF", "an HDF5 file, such as a Keras model", "convert it to ONNX, as with tf2onnx"},
    {4, "TFL3", "a TensorFlow Lite model", "convert it to ONNX, as with tf2onnx"},
    {0, "\x1f\x8b", "a gzip archive", "unpack it, and give the .onnx file inside"},
    {0, "\x93NUMPY", "a NumPy array", kGiveModel},
    {0, "version https://git-lfs", "a Git LFS pointer", "fetch the real file with 'git lfs pull'"},
});

bool is_text(std::string_view content) {
  constexpr size_t kSample = 256;
  return std::ranges::all_of(content.substr(0, kSample), [](unsigned char c) {
    return c >= ' ' || c == '\n' || c == '\r' || c == '\t';
  });
}

Problem is_instead(std::string_view kind, std::string_view cure) {
  return {.cause = fmt::format("it is {}, not an ONNX model", kind), .cure = std::string(cure)};
}

}  // namespace

Problem diagnose_wrong_file(std::string_view content, std::string_view decoder_complaint) {
  if (content.empty()) return {.cause = "it is empty", .cure = "export or copy the model again"};
  if (auto problem = plan::diagnose_foreign_plan(std::as_bytes(std::span(content))))
    return *problem;
  for (const Signature& signature : kSignatures) {
    if (content.substr(std::min(signature.offset, content.size())).starts_with(signature.magic)) {
      return is_instead(signature.kind, signature.cure);
    }
  }
  if (is_text(content)) return is_instead("text", "give a binary .onnx file, as onnx.save writes");
  return {.cause = fmt::format("it is truncated, damaged or not an ONNX model: {} ({} bytes)",
                               decoder_complaint, content.size()),
          .cure = "check the path, then export or copy the model again"};
}

}  // namespace swage::onnx
