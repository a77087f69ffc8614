#pragma once

// Included by each primitive's source file, which ends with, inside namespace swage:
//
//   template const OpTable& op_table<op::Conv>();

#include "base/fields.h"
#include "ir/op.h"

namespace swage {

template <class T>
const OpTable& op_table() {
  static constexpr OpTable kTable = {
      .name = T::name,
      .infer = [](const void* op, Inference& in) { return static_cast<const T*>(op)->infer(in); },
      .evaluate = [](const void* op,
                     const Evaluation& run) { static_cast<const T*>(op)->evaluate(run); },
      .write = [](const void* op,
                  std::string& out) { write_text(out, *static_cast<const T*>(op)); },
      .read = [](Scanner& in) -> std::shared_ptr<const void> {
        auto op = std::make_shared<T>();
        if (in.peek() == '{') read_text(in, *op);
        return op;
      },
      .defined_sizes = []([[maybe_unused]] const void* op) -> std::vector<Symbol> {
        if constexpr (requires { &T::defined_sizes; })
          return static_cast<const T*>(op)->defined_sizes();
        return {};
      },
      .bodies = []([[maybe_unused]] const void* op) -> std::vector<Graph*> {
        if constexpr (requires { &T::bodies; }) return static_cast<const T*>(op)->bodies();
        return {};
      },
  };
  return kTable;
}

}  // namespace swage
