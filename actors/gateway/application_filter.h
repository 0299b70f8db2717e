#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "messages/message.h"

namespace heddle::hadoop {

// Which applications a list of YARN's includes, by RPC or by REST. What is empty filters nothing
// out.
struct ApplicationFilter {
  using Names = std::set<std::string, std::less<>>;
  struct Span {
    int64_t from_ms = 0;
    int64_t until_ms = INT64_MAX;

    bool operator==(const Span&) const = default;
  };

  // A wire::ApplicationQuery, for the first `limit` that pass.
  Message query(int64_t limit = INT64_MAX) const;
  bool operator==(const ApplicationFilter&) const = default;

  Names states;  // As YARN spells them.
  Names final_statuses;
  Names users;
  Names names;
  Names queues;  // Each is a path, or the end of one.
  Names types;   // In lower case, as are the tags.
  Names tags;
  Span started;
  Span finished;
};

}  // namespace heddle::hadoop
