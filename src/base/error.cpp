#include "swage/error.h"

#include <fmt/core.h>

#include "base/check.h"

namespace swage {
namespace {

std::string render(const Problem& problem) {
  std::string text = problem.where.empty()
                         ? problem.cause
                         : fmt::format("{}\n  cause: {}", problem.where, problem.cause);
  if (!problem.cure.empty()) text += "\n  cure:  " + problem.cure;
  return text;
}

}  // namespace

Error::Error(Problem problem) : problem_(std::move(problem)), message_(render(problem_)) {}

void Error::locate(const std::string& where) {
  if (!problem_.where.empty()) return;
  problem_.where = where;
  message_ = render(problem_);
}

void throw_internal(const char* what, const char* file, int line) {
  throw InternalError(
      {.cause = fmt::format("internal check '{}' failed at {}:{}", what, file, line),
       .cure = "this is a bug in Swage; please report it with the model"});
}

}  // namespace swage
