#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>

#include "messages/public/client.capnp.h"

namespace heddle {

// By wire::ApplicationState.
using CountsByState = std::array<int64_t, static_cast<size_t>(wire::ApplicationState::KILLED) + 1>;

// Counts of the applications, kept up with each change so that no answer has to go through them.
class ApplicationTotals {
 public:
  struct Totals {
    CountsByState by_state{};
    std::map<std::string, int64_t, std::less<>> live_by_user;
  };

  // `sign` is 1 for a new summary, and -1 for the one that it replaces.
  void add(wire::ApplicationSummary::Reader application, int64_t sign);

  const CountsByState& by_state() const { return by_state_; }
  int64_t live() const;
  // In and below the queue.
  const Totals& of(std::string_view queue) const;

 private:
  CountsByState by_state_{};
  std::map<std::string, Totals, std::less<>> by_queue_;
};

}  // namespace heddle
