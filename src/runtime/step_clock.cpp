#include "runtime/step_clock.h"

namespace swage::runtime {

StepClock::StepClock(Device& device, const plan::Program& program)
    : device_(device), program_(program) {
  for (size_t i = 0; i < program.steps.size(); ++i)
    spans_.push_back({device.create_event(), device.create_event()});
}

void StepClock::start_run() {
  for (Span& span : spans_) {
    span.has_run = false;
    span.earlier_trips_ms = 0;
  }
}

void StepClock::start(size_t step, Stream stream) {
  Span& span = spans_[step];
  if (span.has_run && !device_.is_capturing(stream)) span.earlier_trips_ms += latest_ms(span);
  device_.record(span.start.get(), stream);
}

void StepClock::stop(size_t step, Stream stream) {
  device_.record(spans_[step].stop.get(), stream);
  spans_[step].has_run = true;
}

std::vector<LayerTime> StepClock::times() {
  std::vector<LayerTime> times;
  for (size_t i = 0; i < spans_.size(); ++i) {
    if (spans_[i].has_run)
      times.push_back({program_.steps[i].name, spans_[i].earlier_trips_ms + latest_ms(spans_[i])});
  }
  return times;
}

double StepClock::latest_ms(const Span& span) {
  return device_.milliseconds_between(span.start.get(), span.stop.get());
}

}  // namespace swage::runtime
