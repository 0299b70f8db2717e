#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "messages/internal/queries.capnp.h"

namespace heddle {

// Decides which applications a list of YARN's includes. It reads only what a view ACL never hides.
class ApplicationMatcher {
 public:
  // The message that holds `query` must outlive this object.
  explicit ApplicationMatcher(wire::ApplicationQuery::Reader query);

  bool matches(wire::ApplicationSummary::Reader application) const;

 private:
  using Names = std::optional<std::set<std::string_view>>;  // Absent: any.

  bool has_tag(wire::ApplicationSummary::Reader application) const;
  bool has_type(wire::ApplicationSummary::Reader application) const;
  bool is_in_queue(wire::ApplicationSummary::Reader application) const;

  wire::ApplicationQuery::Reader query_;
  Names users_;
  Names names_;
  Names types_;
  Names tags_;
  std::vector<std::string> dotted_queues_;  // ".a.b." for a.b
};

}  // namespace heddle
