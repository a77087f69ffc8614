#pragma once

#include <string_view>

#include "swage/error.h"

namespace swage::onnx {

// Says what a file that could not be decoded seems to be, and what to do about it.
Problem diagnose_wrong_file(std::string_view content, std::string_view decoder_complaint);

}  // namespace swage::onnx
