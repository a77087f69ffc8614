#pragma once

#include <exception>
#include <string>

namespace swage {

// What went wrong, in the user's terms. The check gives cause and cure; its caller adds `where`.
struct Problem {
  std::string where = {};
  std::string cause = {};
  std::string cure = {};
};

class Error : public std::exception {
 public:
  explicit Error(Problem problem);

  const char* what() const noexcept override { return message_.c_str(); }
  const Problem& problem() const { return problem_; }

  // Sets `where`, unless a closer caller already has.
  void locate(const std::string& where);

 private:
  Problem problem_;
  std::string message_;
};

// A bad option, name, type, file or model.
class InputError : public Error {
 public:
  using Error::Error;
};

// Shapes that clash, or that lie outside an engine's profiles.
class ShapeError : public InputError {
 public:
  using InputError::InputError;
};

// A valid model that Swage cannot compile.
class UnsupportedError : public Error {
 public:
  using Error::Error;
};

// A device, or a library that it needs, is missing or has failed.
class DeviceError : public Error {
 public:
  using Error::Error;
};

// A bug in Swage.
class InternalError : public Error {
 public:
  using Error::Error;
};

}  // namespace swage
