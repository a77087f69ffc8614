#include "base/fields.h"

#include <fmt/format.h>

#include <algorithm>

namespace swage {

void write_text(std::string& out, bool value) { out += value ? "true" : "false"; }
void write_text(std::string& out, int value) { out += std::to_string(value); }
void write_text(std::string& out, int64_t value) { out += std::to_string(value); }
void write_text(std::string& out, double value) { out += fmt::to_string(value); }
void write_text(std::string& out, const std::string& value) { out += quote_name(value); }

void write_changed_fields(std::string& out, const FieldTexts& fields, const FieldTexts& defaults) {
  out += '{';
  const char* separator = "";
  for (size_t i = 0; i < fields.size(); ++i) {
    if (fields[i].second == defaults[i].second) continue;
    out.append(separator).append(fields[i].first).append("=").append(fields[i].second);
    separator = ", ";
  }
  out += '}';
}

void read_text(Scanner& in, bool& value) {
  value = in.accept("true");
  if (!value) in.expect("false");
}

void read_text(Scanner& in, int& value) {
  const int64_t wide = in.integer();
  if (!std::in_range<int>(wide)) in.fail("the integer is too large");
  value = static_cast<int>(wide);
}

void read_text(Scanner& in, int64_t& value) { value = in.integer(); }
void read_text(Scanner& in, double& value) { value = in.real(); }
void read_text(Scanner& in, std::string& value) { value = in.name(); }

size_t read_choice(Scanner& in, std::span<const std::string_view> names) {
  const std::string word = in.word();
  const auto found = std::ranges::find(names, word);
  if (found == names.end())
    in.fail(fmt::format("'{}' is not one of: {}", word, fmt::join(names, ", ")));
  return found - names.begin();
}

}  // namespace swage
