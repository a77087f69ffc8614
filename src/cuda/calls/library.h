#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cuda/calls/call_record.h"
#include "cuda/driver/driver.h"

namespace swage::cuda {

// Of the first element of each tensor.
struct CallAddresses {
  void* left = nullptr;
  void* right = nullptr;
  void* result = nullptr;
  void* residual = nullptr;
  void* bias = nullptr;
  void* workspace = nullptr;

  bool operator==(const CallAddresses&) const = default;
};

// A record, made ready to run. The handle that made it must outlive it.
class Call {
 public:
  virtual ~Call() = default;
  virtual size_t workspace_bytes() const = 0;
  virtual void start(const CallAddresses& addresses, CUstream stream) = 0;
};

// A library's state for one thread at a time. Its CUDA context must be current whenever it or one
// of its calls is made, used or destroyed. Failures throw DeviceError.
class LibraryHandle {
 public:
  virtual ~LibraryHandle() = default;

  // The few deterministic algorithms that the library's heuristics like best, in order. With
  // `insist`, one that takes seconds to prepare is better than none.
  virtual std::vector<Algorithm> propose(const CallRecord& record, bool insist) = 0;

  virtual std::unique_ptr<Call> prepare(const CallRecord& record) = 0;
};

// Both load the library if need be, and throw a DeviceError if it is missing.
int64_t version_of(Library library);
std::unique_ptr<LibraryHandle> open_handle(Library library);

// For the two libraries' own files.

int64_t cublas_version();
int64_t cudnn_version();
std::unique_ptr<LibraryHandle> open_cublas();
std::unique_ptr<LibraryHandle> open_cudnn();

// Loads a file of the library for good.
void* load_library(Library library, const std::string& file);
void* find_function(void* loaded, const char* name);
[[noreturn]] void throw_library_error(const std::string& cause);

}  // namespace swage::cuda
