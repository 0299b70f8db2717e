#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "actors/manager/wire_lists.h"
#include "messages/internal/manager.capnp.h"
#include "policies/model/ids.h"

namespace heddle {

// The exit statuses that nodes need not keep any more, until the scheduler is told to pass that on.
class CommittedOutcomes {
 public:
  void add(ContainerId container, uint32_t node) { outcomes_.emplace_back(container, node); }
  bool empty() const { return outcomes_.empty(); }
  // Moves them into the message's field `committed`.
  template <class Builder>
  void move_to(Builder message) {
    const auto outcomes = std::exchange(outcomes_, {});
    fill_list(message.initCommitted(outcomes.size()), outcomes, [](const auto& outcome, auto out) {
      out.setContainer(outcome.first.value);
      out.setNode(outcome.second);
    });
  }

 private:
  std::vector<std::pair<ContainerId, uint32_t>> outcomes_;
};

}  // namespace heddle
