#include "base/scanner.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "swage/error.h"

namespace swage {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_word_character(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

}  // namespace

char Scanner::peek() {
  while (position_ < text_.size()) {
    const char c = text_[position_];
    if (text_.substr(position_).starts_with("//")) {
      position_ = std::min(text_.find('\n', position_), text_.size());
    } else if (c == ' ' || c == '\n' || c == '\t' || c == '\r') {
      ++position_;
    } else {
      return c;
    }
  }
  return '\0';
}

bool Scanner::accept(std::string_view token) {
  peek();
  const std::string_view rest = text_.substr(position_);
  if (!rest.starts_with(token)) return false;
  const bool splits_word = rest.size() > token.size() && is_word_character(token.back()) &&
                           is_word_character(rest[token.size()]);
  if (splits_word) return false;
  position_ += token.size();
  return true;
}

void Scanner::expect(std::string_view token) {
  if (!accept(token)) fail(fmt::format("expected '{}'", token));
}

std::string Scanner::word() {
  if (!is_word_character(peek())) fail("expected a name");
  const size_t start = position_;
  while (position_ < text_.size() && is_word_character(text_[position_])) ++position_;
  return std::string(text_.substr(start, position_ - start));
}

std::string Scanner::name() {
  if (!accept("\"")) return word();
  std::string result;
  while (position_ < text_.size()) {
    char c = text_[position_++];
    if (c == '"') return result;
    if (c == '\\' && position_ < text_.size()) {
      c = text_[position_++];
      if (c == 'n') c = '\n';
    }
    result += c;
  }
  fail("a string has no closing quote");
}

int64_t Scanner::integer() {
  peek();
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text_.begin() + position_, text_.end(), value);
  if (error != std::errc()) fail("expected an integer");
  position_ = end - text_.begin();
  return value;
}

double Scanner::real() {
  peek();
  double value = 0;
  const auto [end, error] = std::from_chars(text_.begin() + position_, text_.end(), value);
  if (error != std::errc()) fail("expected a number");
  position_ = end - text_.begin();
  return value;
}

void Scanner::fail(const std::string& cause) const {
  const std::string_view before = text_.substr(0, position_);
  const size_t line_start = before.rfind('\n') + 1;
  throw InputError({.where = fmt::format("line {}, column {}", std::ranges::count(before, '\n') + 1,
                                         position_ - line_start + 1),
                    .cause = cause,
                    .cure = "correct the text there"});
}

Scanner::Nesting::Nesting(Scanner& scanner) : scanner_(scanner) {
  constexpr int kDeepest = 200;
  if (scanner.depth_ == kDeepest) scanner.fail("the text is nested too deeply");
  ++scanner.depth_;
}

std::string quote_name(std::string_view name) {
  if (!name.empty() && !is_digit(name[0]) && std::ranges::all_of(name, is_word_character)) {
    return std::string(name);
  }
  std::string quoted = "\"";
  for (const char c : name) {
    if (c == '"' || c == '\\' || c == '\n') quoted += '\\';
    quoted += c == '\n' ? 'n' : c;
  }
  return quoted + '"';
}

}  // namespace swage
