#pragma once

#include <cstdint>
#include <memory>

namespace swage {

class Dim;

// An extent at build time: a number, or a formula of the dimensions that vary.
class Size {
 public:
  Size(int64_t value = 0);
  explicit Size(const Dim& formula);

  // Bounds over the profile, and the value at its usual shapes.
  int64_t min() const;
  int64_t opt() const;
  int64_t max() const;
  bool is_constant() const;

  const Dim& formula() const { return *formula_; }

 private:
  std::shared_ptr<const Dim> formula_;
};

Size operator+(const Size& a, const Size& b);
Size operator-(const Size& a, const Size& b);
Size operator*(const Size& a, const Size& b);
Size floor_div(const Size& a, const Size& b);
Size ceil_div(const Size& a, const Size& b);
Size min(const Size& a, const Size& b);
Size max(const Size& a, const Size& b);

}  // namespace swage
