#pragma once

#include <stdexcept>

namespace heddle {

// Something that a person gave us is wrong. what() is a sentence for them, naming the cause.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The causes that callers tell apart. Each has its own exception in Hadoop, or status in HTTP.
class Forbidden : public InputError {
 public:
  using InputError::InputError;
};
class InvalidResources : public InputError {
 public:
  using InputError::InputError;
};
class InvalidLabel : public InputError {
 public:
  using InputError::InputError;
};

}  // namespace heddle
