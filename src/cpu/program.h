#pragma once

#include <vector>

#include "cpu/loops.h"

namespace swage::cpu {

// Stands among the loops for the width of a block. A step that has it yields a value for each row
// and column, and any other step one value for each row.
inline constexpr LoopSet kWide = loop_bit(63);

// One operation on a whole block. Its arguments are equally wide, but for the offsets of a load.
struct Step {
  enum class Kind : uint8_t {
    constant,  // `integer`, or `real` for a float type
    index,     // `address`
    load,      // element `address`, plus args[0] if there is one, of `buffer`
    store,     // args[0] to element `address`, plus args[1] if there is one
    widen,     // repeats the value of each row in all its columns
    convert,
    apply,
    reduce,  // args[1] combined with args[0] at each point of the window
    flag,    // args[0]; if args[1] is true, also writes the i32 1 to `buffer`
  };

  Kind kind = Kind::constant;
  DType type = DType::i64;  // a lane type, except for values on their way from or to memory
  std::vector<int> args = {};
  LoopSet loops = 0;  // its values stay valid until one of these moves
  Fn fn = Fn::add;
  Reduction reduction = Reduction::sum;
  int buffer = 0;
  Affine address = {};
  int64_t integer = 0;
  double real = 0;

  bool is_wide() const { return (loops & kWide) != 0; }
};

// All that a reduction or the store needs, in order and ending with it. Earlier reductions are
// done by then.
using Pass = std::vector<int>;

// A layer compiled for fixed sizes.
struct Program {
  LoopNest nest;
  std::vector<Step> steps;
  std::vector<Pass> reductions;
  Pass store;
  bool stores_window = false;
};

// The layer has no anchor and no symbols.
Program compile_program(const Layer& layer);

}  // namespace swage::cpu
