#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/dim.h"
#include "plan/plan.h"
#include "swage/engine.h"

namespace swage::runtime {

// Freed with its last owner. It keeps alive what freeing needs.
using Memory = std::shared_ptr<void>;
using OwnedStream = std::shared_ptr<void>;
using OwnedEvent = std::shared_ptr<void>;

// On a GPU, a CUevent.
using Event = void*;

// Loaded code.
class Module {
 public:
  virtual ~Module() = default;
};

// A step that is ready to launch. Contexts on any thread share it.
class Kernel {
 public:
  virtual ~Kernel() = default;
};

// What changes from run to run.
struct Frame {
  const Sizes& sizes;
  std::span<void* const> addresses;  // one for each of the plan's buffers
};

// Kernels in order, with all that one context caches for them, such as CUDA graphs.
class Sequence {
 public:
  virtual ~Sequence() = default;
  virtual void run(const Frame& frame, Stream stream) = 0;
};

// Its functions may be called from any thread, and throw DeviceError.
class Device {
 public:
  virtual ~Device() = default;

  virtual std::string name() const = 0;    // as Engine::device
  virtual std::string target() const = 0;  // as Plan::target
  virtual std::string model() const = 0;   // all that timings depend on

  // Whether host memory is its own, so that weights and staged tensors need no copy.
  virtual bool is_host() const = 0;

  // After a fork, or once the program has destroyed its CUDA context. Nothing may be freed then.
  virtual bool is_lost() const = 0;

  // Aligned to plan::kAlignment, and never null.
  virtual Memory allocate(size_t bytes) = 0;

  // Host memory for fast copies. Kernels can reach it at the same address.
  virtual Memory allocate_pinned(size_t bytes) = 0;

  virtual OwnedStream create_stream() = 0;

  // Either side may be on the host or the device.
  virtual void copy(void* to, const void* from, size_t bytes, Stream stream) = 0;
  virtual void synchronize(Stream stream) = 0;

  // An event that is captured into a graph is recorded by each replay.
  virtual OwnedEvent create_event() = 0;
  virtual void record(Event event, Stream stream) = 0;

  // Later work on the stream waits for the event's latest record, if there is one.
  virtual void wait_for(Event event, Stream stream) = 0;

  // The host waits for it.
  virtual void await(Event event) = 0;

  // The host waits for `stop`.
  virtual double milliseconds_between(Event start, Event stop) = 0;

  // Calls code that is not ours, which expects this device to be the thread's current one.
  virtual void call_as_current(const std::function<void()>& work) = 0;

  // Whether work on the stream is being recorded instead of run.
  virtual bool is_capturing(Stream stream) = 0;

  virtual std::shared_ptr<const Module> load_module(std::string_view binary) = 0;

  // `constants` has an entry for each of the plan's buffers: its address if it is a weight or
  // packed, else null. Those that the step uses hold their values, and outlive the kernel.
  // Throws UnsupportedError if this device cannot run the step's tactic.
  virtual std::shared_ptr<const Kernel> load_kernel(const plan::Step& step,
                                                    std::shared_ptr<const Module> module,
                                                    std::span<void* const> constants) = 0;

  virtual std::unique_ptr<Sequence> sequence(std::vector<std::shared_ptr<const Kernel>> kernels,
                                             const ContextOptions& options) = 0;

  // Calls `work`, which enqueues on `stream`, `runs` times. Returns each run's milliseconds.
  virtual std::vector<double> time(const std::function<void()>& work, int runs, Stream stream) = 0;
};

// "cpu", "cuda", "cuda:N" or "auto", as in BuildOptions::device.
std::shared_ptr<Device> open_device(const std::string& name);

}  // namespace swage::runtime

// The one function that the runtime looks up in libswage_cpu.so.
extern "C" void swage_open_cpu_device(std::shared_ptr<swage::runtime::Device>& device);
