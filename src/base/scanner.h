#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "base/range.h"

namespace swage {

// Reads the tokens of Swage's text forms. It skips white space and `//` comments, and throws an
// InputError with the line and column.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  bool at_end() { return peek() == '\0' && position_ == text_.size(); }
  char peek();

  bool accept(std::string_view token);
  void expect(std::string_view token);

  std::string word();  // letters, digits and underscores
  std::string name();  // a word, or a quoted string
  int64_t integer();
  double real();

  [[noreturn]] void fail(const std::string& cause) const;

  // Bounds the depth of a recursive reader while it lives.
  class Nesting {
   public:
    explicit Nesting(Scanner& scanner);
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { --scanner_.depth_; }

   private:
    Scanner& scanner_;
  };

  // The ranges of the named dimensions that the text has declared so far.
  std::map<std::string, Range> symbols;

 private:
  std::string_view text_;
  size_t position_ = 0;
  int depth_ = 0;
};

// `name` as Scanner::name reads it: bare if it is an identifier, otherwise quoted.
std::string quote_name(std::string_view name);

}  // namespace swage
