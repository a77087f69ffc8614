#include "build/backend.h"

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
  StoragePolicy storage() const override { return {}; }

  std::vector<Candidate> candidates(const Layer& layer) const override {
    if (op::is_standalone(layer.anchor)) return {cuda::standalone_candidate(layer, gpu_)};
    std::vector<Candidate> all;
    for (const auto tactic :
         {cuda::hopper_gemm_candidates, cuda::simt_gemm_candidates, cuda::loop_candidates}) {
      for (Candidate& candidate : tactic(layer, gpu_)) all.push_back(std::move(candidate));
    }
    return all;
  }

  std::string toolchain() const override { return cuda::compiler_identity(gpu_.architecture); }

  std::string compile(const std::string& source) const override {
    return cuda::compile_cubin(source, gpu_.architecture);
  }

 private:
  std::string target_;
  cuda::Gpu gpu_;
};

}  // namespace

std::unique_ptr<Backend> make_cuda_backend(const std::string& target) {
  return std::make_unique<CudaBackend>(target);
}

}  // namespace swage
