#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "swage/tensor.h"

namespace swage {

// One dimension of an input: a size, or a name whose range the build's profile gives.
struct Extent {
  Extent(int size) : size(size) {}
  Extent(int64_t size) : size(size) {}
  Extent(const char* name) : name(name) {}
  Extent(std::string name) : name(std::move(name)) {}

  int64_t size = -1;  // -1 if it varies
  std::string name;   // dimensions of one name are equal; may be empty
};

// An input or output, as the model declares it.
struct Declaration {
  std::string name;
  DType dtype = DType::f32;
  std::vector<Extent> shape = {};
  bool has_shape = true;  // false if not even the rank is declared
};

struct NetworkState;

// A model before compilation: read from ONNX, or defined layer by layer.
class Network {
 public:
  Network();
  explicit Network(std::unique_ptr<NetworkState> state);
  Network(Network&&) noexcept;
  Network& operator=(Network&&) noexcept;
  ~Network();

  std::vector<Declaration> inputs() const;
  std::vector<Declaration> outputs() const;

  NetworkState& state() const { return *state_; }

 private:
  std::unique_ptr<NetworkState> state_;
};

}  // namespace swage
