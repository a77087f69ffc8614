#pragma once

// One field list gives a struct its text form, `{stride=[2, 2], kind=max}`:
//
//   static void fields(auto& self, auto&& visit) { visit("stride", self.stride); ... }
//
// Fields at their default are left out, so a new field does not change old text. Plans store this
// text: never rename a field or change its default. An enum needs `enum_names`; any other type
// needs its own `write_text` and `read_text`.

#include <concepts>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/scanner.h"

namespace swage {

template <class T>
concept HasFields = requires(T& value) { T::fields(value, [](const char*, auto&) {}); };

template <class T>
concept Enum = std::is_enum_v<T>;

void write_text(std::string& out, bool value);
void write_text(std::string& out, int value);
void write_text(std::string& out, int64_t value);
void write_text(std::string& out, double value);
void write_text(std::string& out, const std::string& value);
template <Enum T>
void write_text(std::string& out, T value);
template <class T>
void write_text(std::string& out, const std::vector<T>& values);
template <class T>
void write_text(std::string& out, const std::optional<T>& value);
template <HasFields T>
void write_text(std::string& out, const T& value);

void read_text(Scanner& in, bool& value);
void read_text(Scanner& in, int& value);
void read_text(Scanner& in, int64_t& value);
void read_text(Scanner& in, double& value);
void read_text(Scanner& in, std::string& value);
template <Enum T>
void read_text(Scanner& in, T& value);
template <class T>
void read_text(Scanner& in, std::vector<T>& values);
template <class T>
void read_text(Scanner& in, std::optional<T>& value);
template <HasFields T>
void read_text(Scanner& in, T& value);

size_t read_choice(Scanner& in, std::span<const std::string_view> names);

template <class T>
std::string to_text(const T& value) {
  std::string out;
  write_text(out, value);
  return out;
}

template <class T>
T from_text(std::string_view text) {
  Scanner in(text);
  T value{};
  read_text(in, value);
  if (!in.at_end()) in.fail("expected the end of the text");
  return value;
}

template <Enum T>
void write_text(std::string& out, T value) {
  out += enum_names(value)[static_cast<size_t>(value)];
}

template <class T>
void write_text(std::string& out, const std::vector<T>& values) {
  out += '[';
  for (size_t i = 0; i < values.size(); ++i) {
    if (i > 0) out += ", ";
    write_text(out, values[i]);
  }
  out += ']';
}

template <class T>
void write_text(std::string& out, const std::optional<T>& value) {
  if (value) {
    write_text(out, *value);
  } else {
    out += "none";
  }
}

using FieldTexts = std::vector<std::pair<const char*, std::string>>;

void write_changed_fields(std::string& out, const FieldTexts& fields, const FieldTexts& defaults);

template <HasFields T>
FieldTexts field_texts(const T& value) {
  FieldTexts texts;
  T::fields(value,
            [&](const char* name, const auto& field) { texts.emplace_back(name, to_text(field)); });
  return texts;
}

template <HasFields T>
void write_text(std::string& out, const T& value) {
  static const FieldTexts kDefaults = field_texts(T{});
  write_changed_fields(out, field_texts(value), kDefaults);
}

template <Enum T>
void read_text(Scanner& in, T& value) {
  value = static_cast<T>(read_choice(in, enum_names(value)));
}

template <class T>
void read_text(Scanner& in, std::vector<T>& values) {
  values.clear();
  in.expect("[");
  while (!in.accept("]")) {
    if (!values.empty()) in.expect(",");
    read_text(in, values.emplace_back());
  }
}

template <class T>
void read_text(Scanner& in, std::optional<T>& value) {
  value.reset();
  if (!in.accept("none")) read_text(in, value.emplace());
}

template <HasFields T>
void read_text(Scanner& in, T& value) {
  const Scanner::Nesting nesting(in);
  in.expect("{");
  for (bool first = true; !in.accept("}"); first = false) {
    if (!first) in.expect(",");
    const std::string wanted = in.word();
    in.expect("=");
    bool known = false;
    T::fields(value, [&](const char* name, auto& field) {
      if (wanted != name) return;
      read_text(in, field);
      known = true;
    });
    if (!known) in.fail("there is no field named '" + wanted + "'");
  }
}

}  // namespace swage
