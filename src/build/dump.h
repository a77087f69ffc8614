#pragma once

#include <filesystem>
#include <functional>
#include <string>

namespace swage {

// The numbered files of BuildOptions::dump. With no folder, it does nothing.
class Dump {
 public:
  explicit Dump(std::filesystem::path folder);

  void write(std::string_view name, const std::function<std::string()>& text);

 private:
  std::filesystem::path folder_;
  int count_ = 0;
};

}  // namespace swage
