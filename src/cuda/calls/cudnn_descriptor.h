#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "cuda/calls/abi.h"
#include "cuda/calls/library.h"

namespace swage::cuda {

struct Cudnn {
  Cudnn();

  void* loaded;
  SWAGE_CUDNN_FUNCTIONS(SWAGE_LIBRARY_FUNCTION)
};

const Cudnn& cudnn();

// `action` reads as in "making a handle".
void check_cudnn(int status, std::string_view action);

// An object of cuDNN's back-end API. Copies share it, and it keeps alive those that it refers to.
// `type` is the CUDNN_TYPE of an attribute's elements, and T must have its size.
class Descriptor {
 public:
  explicit Descriptor(int kind);

  void* get() const { return object_.get(); }

  template <class T>
  Descriptor& set_all(int attribute, int type, const std::vector<T>& values) {
    return set_elements(attribute, type, values.size(), values.data());
  }
  template <class T>
  Descriptor& set(int attribute, int type, T value) {
    return set_elements(attribute, type, 1, &value);
  }
  Descriptor& link(int attribute, const std::vector<Descriptor>& others);

  // `what` reads as in "a tensor".
  Descriptor& finalize(std::string_view what);

  // At most `most` elements.
  template <class T>
  std::vector<T> read_all(int attribute, int type, size_t most) const {
    std::vector<T> values(most);
    values.resize(read_elements(attribute, type, most, values.data()));
    return values;
  }
  template <class T>
  T read(int attribute, int type) const {
    T value = {};
    read_elements(attribute, type, 1, &value);
    return value;
  }
  std::vector<Descriptor> read_descriptors(int attribute, int kind, size_t most) const;

 private:
  Descriptor& set_elements(int attribute, int type, size_t count, const void* elements);
  size_t read_elements(int attribute, int type, size_t most, void* elements) const;

  std::vector<Descriptor> linked_;
  std::shared_ptr<void> object_;
};

}  // namespace swage::cuda
