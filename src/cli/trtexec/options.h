#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace swage::cli::trtexec {

// Tensor or layer names, each with at most one `*`, and their values, in the order given.
class NamedValues {
 public:
  // From "a:1x3,'b:0':2". A value follows the last colon.
  NamedValues(const std::string& flag, const std::string& text);

  // An exact name comes before a pattern.
  const std::string* find(const std::string& name) const;
  std::optional<std::vector<int64_t>> shape_of(const std::string& name) const;

  // Throws for an entry that matches none of `names`.
  void expect_among(const std::vector<std::string>& names) const;

 private:
  std::string flag_;
  std::vector<std::pair<std::string, std::string>> entries_;
};

// trtexec's command line. Flags go without their dashes. All of it throws InputError.
class Options {
 public:
  explicit Options(std::span<char* const> arguments);

  bool has(const std::string& flag) const { return given_.contains(flag); }
  std::string text(const std::string& flag, const std::string& fallback = "") const;
  std::vector<std::string> all(const std::string& flag) const;
  NamedValues named(const std::string& flag) const;
  double number(const std::string& flag, double fallback, double least = 0) const;

  // The place of its value among `choices`; the first is the default.
  size_t choice(const std::string& flag, const std::vector<std::string>& choices) const;

 private:
  std::map<std::string, std::vector<std::string>> given_;
};

double parse_number(const std::string& flag, std::string_view text, double least = 0);

[[noreturn]] void throw_bad_flag(const std::string& flag, std::string cause, std::string cure);

std::string usage();

}  // namespace swage::cli::trtexec
