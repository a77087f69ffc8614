#pragma once

#include <string>
#include <utility>

#include "swage/error.h"

namespace swage {

[[noreturn]] void throw_internal(const char* what, const char* file, int line);

// Runs `work`; an Error that leaves it is given the place that `where()` names.
template <class Where, class Work>
decltype(auto) located(Where&& where, Work&& work) {
  try {
    return std::forward<Work>(work)();
  } catch (Error& error) {
    error.locate(std::forward<Where>(where)());
    throw;
  }
}

}  // namespace swage

// For our own bugs, in every build type. Bad input throws an InputError instead.
#define SWAGE_ASSERT(condition) \
  ((condition) ? void() : ::swage::throw_internal(#condition, __FILE__, __LINE__))
#define SWAGE_UNREACHABLE() ::swage::throw_internal("unreachable", __FILE__, __LINE__)
