#include "build/backend.h"

#include <algorithm>
#include <cstdlib>

#include "cuda/jit/compiler.h"
#include "cuda/tactics/tactics.h"
#include "ops/standalone.h"

namespace swage {
namespace {

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(std::string target)
      : target_(std::move(target)), gpu_(cuda::parse_target(target_)) {}

  std::string target() const override { return target_; }
  StoragePolicy storage() const override {
    return {.fuses_attention = gpu_.has_mma(),
            .stores_twice = true,
            .joins_layers = uses_wgmma_ && std::getenv("SWAGE_NO_JOINTS") == nullptr,
            .multiplies_int8 = gpu_.has_mma(),
            .multiplies_fp8 = gpu_.has_fp8()};
  }

  std::vector<Candidate> candidates(const Layer& layer) const override {
    if (op::is_standalone(layer.anchor)) return {cuda::standalone_candidate(layer, gpu_)};
    std::vector<Candidate> all;
    if (layer.attention) {
      if (uses_wgmma_) all = cuda::hopper_attention_candidates(layer, *layer.attention, gpu_);
      std::ranges::move(cuda::attention_candidates(layer, *layer.attention, gpu_),
                        std::back_inserter(all));
      return all;
    }
    const auto add = [&](auto tactic) {
      std::ranges::move(tactic(layer, gpu_), std::back_inserter(all));
    };
    if (uses_wgmma_) {
      add(cuda::hopper_gemm_candidates);
      add(cuda::hopper_persistent_candidates);
      add(cuda::hopper_pair_candidates);
      add(cuda::hopper_patch_candidates);
      add(cuda::hopper_self_attention_candidates);
    }
    if (!layer.parts.empty()) return all;
    // Each family takes only what the faster ones before it cannot run.
    if (all.empty()) {
      add(cuda::depthwise_candidates);
      add(cuda::depthwise_band_candidates);
    }
    if (all.empty()) add(cuda::ampere_gemm_candidates);
    if (all.empty()) add(cuda::simt_gemm_candidates);
    add(cuda::loop_candidates);
    return all;
  }

  std::string toolchain() const override {
    return cuda::compiler_identity(gpu_.architecture) + (uses_wgmma_ ? "" : " without wgmma");
  }

  std::string compile(const std::string& source) const override {
    return cuda::compile_cubin(source, gpu_.architecture);
  }

 private:
  std::string target_;
  cuda::Gpu gpu_;
  bool uses_wgmma_ = gpu_.has_wgmma() && std::getenv("SWAGE_NO_WGMMA") == nullptr;
};

}  // namespace

std::unique_ptr<Backend> make_cuda_backend(const std::string& target) {
  return std::make_unique<CudaBackend>(target);
}

}  // namespace swage
