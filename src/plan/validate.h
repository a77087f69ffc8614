#pragma once

#include "plan/plan.h"

namespace swage::plan {

// Throws an InputError unless every number in the plan refers to something that exists. What a
// step's payload means is for its device to check.
void validate(const Plan& plan);

// Throws an InputError whose cause is `fault`.
void expect_sound(bool sound, const char* fault);

// The symbol that `dim` is, or null if it is any other expression.
const Atom* as_symbol(const Dim& dim);

}  // namespace swage::plan
