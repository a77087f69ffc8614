#include <fmt/core.h>

#include "cli/commands.h"
#include "swage/onnx.h"

namespace swage::cli {

int operators_command() {
  const std::vector<OnnxOperator> operators = onnx_operators();
  fmt::print(
      "# ONNX operators\n\n"
      "`swage operators` prints this page. Swage imports these {} operators of the standard "
      "domain, on\n"
      "every device, from the opset given up to opset {}. Strings, sequences, optionals, random "
      "and\n"
      "training operators, 8-bit floats and types under 8 bits are refused by name.\n\n"
      "| Operator | From opset | Limits |\n|---|---|---|\n",
      operators.size(), operators.front().last_opset);
  for (const OnnxOperator& entry : operators)
    fmt::print("| {} | {} | {} |\n", entry.name, entry.first_opset, entry.limits);
  return kSuccess;
}

}  // namespace swage::cli
