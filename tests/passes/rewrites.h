#pragma once

#include <string>

#include "passes/pipeline.h"

namespace swage {

// The input is %x: f32[1, 2, 2], and the output %y.
Graph graph_of(const std::string& body);
Graph optimised(const std::string& body, const PassOptions& options = {});

// Compares the result of the passes with `after`, and its values with those of `before`.
void expect_rewrite(const std::string& before, const std::string& after);
void expect_unchanged(const std::string& body);

}  // namespace swage
