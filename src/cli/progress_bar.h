#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "swage/build.h"
#include "swage/log.h"

namespace swage::cli {

// Shows a build's progress on standard error: one redrawn line on a terminal, and otherwise a line
// for each quarter of a stage. While it lives, it keeps log messages off that line.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void update(const Progress& progress);

 private:
  void log(LogLevel level, std::string_view message);
  void erase() const;

  bool terminal_;
  std::mutex mutex_;
  std::map<std::string, int> quarters_shown_;
};

}  // namespace swage::cli
