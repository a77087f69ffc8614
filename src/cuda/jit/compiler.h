#pragma once

#include <string>

namespace swage::cuda {

// Compiles `source`, which may include the embedded kernel headers, to a cubin for an architecture
// such as 90. NVRTC is loaded on first use.
std::string compile_cubin(const std::string& source, int architecture);

// Stands for NVRTC's version, its options and the headers.
std::string compiler_identity(int architecture);

}  // namespace swage::cuda
