#pragma once

#include <deque>
#include <map>
#include <vector>

#include "actors/runtime/delivery.h"
#include "policies/model/time.h"

namespace heddle {

// Mail that a fault delays. A sender's later mail waits behind it, as the hosts promise order for
// each pair of actors.
class LateMail {
 public:
  bool empty() const { return by_sender_.empty(); }
  void add(Time due, const Delivery& mail);
  void make_all_due();
  std::vector<Delivery> take_due(Time now);

 private:
  std::map<Address, std::deque<std::pair<Time, Delivery>>> by_sender_;
};

}  // namespace heddle
