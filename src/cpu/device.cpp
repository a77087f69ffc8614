#include "runtime/device.h"

#include <chrono>
#include <cstring>

#include "cpu/kernel.h"
#include "cpu/sequence.h"
#include "swage/error.h"

namespace swage::cpu {
namespace {

using Clock = std::chrono::steady_clock;

Clock::time_point& moment_of(runtime::Event event) {
  return *static_cast<Clock::time_point*>(event);
}

// All work is done when its call returns, so streams mean nothing.
class Device final : public runtime::Device {
 public:
  std::string name() const override { return "cpu"; }
  std::string target() const override { return "cpu"; }
  std::string model() const override { return "cpu with " + describe_onednn(); }
  bool is_host() const override { return true; }
  bool is_lost() const override { return false; }

  runtime::Memory allocate(size_t bytes) override { return allocate_host(bytes); }
  runtime::Memory allocate_pinned(size_t bytes) override { return allocate_host(bytes); }
  runtime::OwnedStream create_stream() override { return nullptr; }
  void synchronize(Stream) override {}
  bool is_capturing(Stream) override { return false; }

  runtime::OwnedEvent create_event() override { return std::make_shared<Clock::time_point>(); }
  void record(runtime::Event event, Stream) override { moment_of(event) = Clock::now(); }
  void wait_for(runtime::Event, Stream) override {}
  void await(runtime::Event) override {}

  double milliseconds_between(runtime::Event start, runtime::Event stop) override {
    return std::chrono::duration<double, std::milli>(moment_of(stop) - moment_of(start)).count();
  }

  void call_as_current(const std::function<void()>& work) override { work(); }

  void copy(void* to, const void* from, size_t bytes, Stream) override {
    if (bytes > 0) std::memcpy(to, from, bytes);
  }

  std::shared_ptr<const runtime::Module> load_module(std::string_view) override {
    throw InputError(
        {.cause = "the plan is for the CPU, but holds GPU code", .cure = "build the plan again"});
  }

  std::shared_ptr<const runtime::Kernel> load_kernel(const plan::Step& step,
                                                     std::shared_ptr<const runtime::Module>,
                                                     std::span<void* const> constants) override {
    return std::make_shared<Kernel>(step, constants);
  }

  std::unique_ptr<runtime::Sequence> sequence(
      std::vector<std::shared_ptr<const runtime::Kernel>> kernels,
      const ContextOptions& options) override {
    return make_sequence(kernels, options.threads);
  }

  std::vector<double> time(const std::function<void()>& work, int runs, Stream) override {
    std::vector<double> milliseconds(runs);
    for (double& taken : milliseconds) {
      const Clock::time_point start = Clock::now();
      work();
      taken = std::chrono::duration<double, std::milli>(Clock::now() - start).count();
    }
    return milliseconds;
  }
};

}  // namespace
}  // namespace swage::cpu

extern "C" void swage_open_cpu_device(std::shared_ptr<swage::runtime::Device>& device) {
  device = std::make_shared<swage::cpu::Device>();
}
