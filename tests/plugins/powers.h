#pragma once

#include "plugins/scale.h"

namespace swage::testing {

// What each test plugin computes: [rows, n] becomes [rows, 2, n], times the factor and times its
// square. It needs a workspace of n floats. A factor of 0 fails, with a status of 1.
inline int powers(const void* input, void* output, int rows, int n, float factor, void* workspace,
                  void* stream) {
  if (factor == 0) return 1;
  for (int row = 0; row < rows; ++row) {
    const float* x = static_cast<const float*>(input) + row * n;
    float* y = static_cast<float*>(output) + row * 2 * n;
    scale(x, y, n, factor, stream);
    scale(y, static_cast<float*>(workspace), n, factor, stream);
    scale(static_cast<float*>(workspace), y + n, n, 1, stream);
  }
  return 0;
}

}  // namespace swage::testing
