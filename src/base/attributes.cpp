#include "swage/attributes.h"

#include "swage/error.h"

namespace swage {
namespace {

[[noreturn]] void throw_not(const std::string& kind) {
  throw InputError({.cause = "an attribute that must be " + kind + " is something else",
                    .cure = "check the attributes against the operator's definition"});
}

}  // namespace

int64_t Attribute::integer() const {
  const auto* list = std::get_if<std::vector<int64_t>>(&value_);
  if (list == nullptr || list->size() != 1) throw_not("one integer");
  return list->front();
}

double Attribute::real() const {
  const auto* list = std::get_if<std::vector<float>>(&value_);
  if (list == nullptr) return static_cast<double>(integer());
  if (list->size() != 1) throw_not("one number");
  return list->front();
}

const std::string& Attribute::text() const {
  const auto* text = std::get_if<std::string>(&value_);
  if (text == nullptr) throw_not("text");
  return *text;
}

}  // namespace swage
