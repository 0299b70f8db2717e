#pragma once

#include <stdexcept>

namespace heddle {

// Something that a person gave us is wrong. what() is a sentence for them, naming the cause.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace heddle
