#pragma once

#include <vector>

#include "runtime/device.h"

namespace swage::runtime {

// Times the steps of a program between events. The trips of a loop add up.
class StepClock {
 public:
  StepClock(Device& device, const plan::Program& program);

  void start_run();
  void start(size_t step, Stream stream);
  void stop(size_t step, Stream stream);

  // Of the steps that ran. Waits for them.
  std::vector<LayerTime> times();

 private:
  struct Span {
    OwnedEvent start, stop;
    bool has_run = false;
    double earlier_trips_ms = 0;
  };

  double latest_ms(const Span& span);

  Device& device_;
  const plan::Program& program_;
  std::vector<Span> spans_;
};

}  // namespace swage::runtime
