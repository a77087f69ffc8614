#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "cli/commands.h"
#include "swage/build.h"

namespace swage::cli {

// Tells a plan from an ONNX file. Throws if a plan comes with build options.
bool names_plan(const ModelArguments& arguments);

// Fails before a long build rather than after it.
void expect_writable(const std::filesystem::path& path);

// A command's MODEL: an ONNX file that is still to be built, or a plan.
class Model {
 public:
  explicit Model(const ModelArguments& arguments);

  // Null for a plan.
  const Network* network() const { return network_ ? &*network_ : nullptr; }

  // Reads a value for every input. Floats are narrowed from f64, and to bf16.
  TensorMap read_inputs(const std::filesystem::path& path) const;

  // Builds the network, with the ranges of `samples` where the options give none.
  const Engine& engine(const std::vector<TensorMap>& samples = {});

  double build_seconds() const { return build_seconds_; }

 private:
  BuildOptions options_;
  std::optional<Network> network_;
  std::optional<Engine> engine_;
  std::vector<Declaration> inputs_;
  double build_seconds_ = 0;
};

}  // namespace swage::cli
