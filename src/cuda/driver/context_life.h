#pragma once

#include "cuda/driver/driver.h"

namespace swage::cuda {

// Tells whether what was made in a context may still be freed. A program may destroy its own
// context before its engines, and the driver must then not be given any handle of that context.
class ContextLife {
 public:
  // Starts to watch the current context, which is the program's.
  static void watch(CUcontext current);

  explicit ContextLife(CUcontext context);

  // Also true after a fork.
  bool has_ended() const;

 private:
  // An allocation that ends with the context. The driver never gives its id to another.
  struct Marker {
    CUdeviceptr address = 0;
    unsigned long long id = 0;

    bool is_gone() const;
  };
  struct Markers;

  Marker marker_;
};

}  // namespace swage::cuda
