#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "policies/model/resource_types.h"
#include "policies/model/resources.h"

namespace heddle::engine {

// What an audit has found wrong, as sentences.
class Findings {
 public:
  explicit Findings(const ResourceTypes& types) : types_(types) {}

  // Names what the checks that follow are about, such as "Node n1:1".
  void about(std::string subject) { subject_ = std::move(subject); }
  void compare(std::string_view total, int64_t recorded, int64_t counted);
  void compare(std::string_view total, const Resources& recorded, const Resources& counted);
  // `fault` follows the subject: "is missing from the order".
  void require(bool holds, std::string_view fault);

  const std::vector<std::string>& sentences() const { return sentences_; }

 private:
  const ResourceTypes& types_;
  std::string subject_;
  std::vector<std::string> sentences_;
};

}  // namespace heddle::engine
