#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/range.h"

namespace swage {

class Scanner;
struct Atom;

using AtomPtr = std::shared_ptr<const Atom>;

// The values of named dimensions in one run.
using Sizes = std::map<std::string, int64_t, std::less<>>;

// An integer expression over named dimensions and loop coordinates: a size, a stride or an
// address. It is kept as a sorted polynomial, so `==` proves equality but `!=` proves nothing.
class Dim {
 public:
  struct Term {
    int64_t coefficient = 1;
    std::vector<AtomPtr> factors;
  };

  Dim(int64_t value = 0) : constant_(value) {}

  // A range of one value gives a constant. Symbols of one name are the same symbol.
  static Dim symbol(std::string name, Range range = {});

  // The counter of loop number `loop`, from 0 up to `extent`. It prints as `#loop`.
  static Dim coordinate(int loop, const Dim& extent);

  bool is_constant() const { return !terms_; }
  int64_t constant() const;

  // The expression is `constant_term()` plus `terms()`.
  int64_t constant_term() const { return constant_; }
  std::span<const Term> terms() const;

  // Bounds that hold for all values of the symbols. They need not be tight.
  int64_t min() const;
  int64_t max() const;
  int64_t opt() const;

  int64_t evaluate(const Sizes& sizes, std::span<const int64_t> coordinates = {}) const;

  // Replaces each symbol or coordinate for which `replacement` gives a value, and simplifies.
  Dim substitute(const std::function<std::optional<Dim>(const Atom&)>& replacement) const;

  // Visits the symbols and coordinates, with repeats.
  void for_each_leaf(const std::function<void(const Atom&)>& visit) const;

  // The greatest number that is known to divide every value; 0 for the constant 0.
  int64_t known_divisor() const;
  bool is_multiple_of(int64_t factor) const { return known_divisor() % factor == 0; }

  std::string str() const;

  friend bool operator==(const Dim& a, const Dim& b);
  friend Dim operator+(const Dim& a, const Dim& b);
  friend Dim operator*(const Dim& a, const Dim& b);
  friend Dim operator-(const Dim& a) { return a * -1; }
  friend Dim operator-(const Dim& a, const Dim& b) { return a + -b; }
  Dim& operator+=(const Dim& other) { return *this = *this + other; }
  Dim& operator*=(const Dim& other) { return *this = *this * other; }

  static Dim from_terms(std::vector<Term> terms, int64_t constant = 0);
  static Dim from_atom(Atom atom);

 private:
  int64_t constant_;
  std::shared_ptr<const std::vector<Term>> terms_;
};

// Both round down, as Python does. A divisor that is 0 only at run time gives 0.
Dim floor_div(const Dim& a, const Dim& b);
Dim mod(const Dim& a, const Dim& b);

Dim ceil_div(const Dim& a, const Dim& b);
Dim round_up(const Dim& a, int64_t multiple);
Dim min(const Dim& a, const Dim& b);
Dim max(const Dim& a, const Dim& b);

// The same on plain integers.
int64_t floor_quotient(int64_t a, int64_t b);
int64_t floor_remainder(int64_t a, int64_t b);

// Proves `dim >= 0`, also from the symbolic extents of its coordinates.
bool is_never_negative(const Dim& dim);

// A factor that is not itself a sum or a product.
struct Atom {
  enum class Kind : uint8_t { symbol, coordinate, floor_div, mod, min, max };

  Kind kind = Kind::symbol;
  std::string name = {};  // of a symbol
  int loop = 0;           // of a coordinate, whose extent is `left`
  Dim left = {}, right = {};
  Dim quotient = {};  // of a remainder
  Range range = {};
  std::string text = {};  // identifies the atom
};

// The declaration of a named dimension.
struct Symbol {
  std::string name;
  Range range = {};

  Dim dim() const { return Dim::symbol(name, range); }

  // Throws a ShapeError for a value outside the range.
  void set(Sizes& sizes, int64_t value) const;

  static void fields(auto& self, auto&& visit) {
    visit("name", self.name);
    visit("range", self.range);
  }
};

using Shape = std::vector<Dim>;

Dim product(std::span<const Dim> dims);
bool is_static(std::span<const Dim> dims);
Shape to_shape(std::span<const int64_t> extents);
std::vector<int64_t> evaluate(std::span<const Dim> dims, const Sizes& sizes = {});

// "[batch, 3, 224, 224]"
std::string to_string(const Shape& shape);

void write_text(std::string& out, const Dim& dim);
void read_text(Scanner& in, Dim& dim);

// `left == right` or `left >= right`, which could not be proved and is checked for each new shape.
struct Requirement {
  Dim left, right;
  bool equal = true;
  std::string what = {};  // names the two sides: "the channels of the input and the weights"
  std::string node = {};

  static void fields(auto& self, auto&& visit) {
    visit("left", self.left);
    visit("right", self.right);
    visit("equal", self.equal);
    visit("what", self.what);
    visit("node", self.node);
  }
};

}  // namespace swage
