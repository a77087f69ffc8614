#pragma once

#include <memory>
#include <string>
#include <vector>

#include "build/backend.h"
#include "lower/schedule.h"

namespace swage {

// The vendor's libraries, as rivals of a back end's kernels for the layers of one schedule. They
// have no cost model: only a measurement chooses them.
class Libraries {
 public:
  virtual ~Libraries() = default;

  // Whether they take every layer that they can run, however slowly.
  virtual bool preferred() const = 0;

  // Whether the layer's place in the schedule allows a library.
  virtual bool may_run(const lower::ScheduledLayer& entry) const = 0;

  // Those that match the layer, with their versions, for the timing cache. Empty if there are none.
  virtual std::string rivals(const Layer& layer) = 0;

  // Their realizations have no source.
  virtual std::vector<Candidate> candidates(const lower::ScheduledLayer& entry) = 0;
};

// `tactics` is as in BuildOptions. Throws a DeviceError if it names a library that is missing.
std::unique_ptr<Libraries> make_cuda_libraries(const runtime::Device& device,
                                               const std::vector<std::string>& tactics,
                                               const lower::Schedule& schedule);

}  // namespace swage
