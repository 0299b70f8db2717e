#include "actors/net/sockets/connection_quota.h"

namespace heddle {

ConnectionQuota::Permit ConnectionQuota::admit(const std::string& address) {
  {
    const std::lock_guard lock(mutex_);
    if (total_ >= limits_.total) return nullptr;
    size_t& held = by_address_[address];
    if (!address.empty() && held >= limits_.per_address) return nullptr;
    ++held;
    ++total_;
  }
  return {this, [address](ConnectionQuota* quota) { quota->release(address); }};
}

void ConnectionQuota::release(const std::string& address) {
  const std::lock_guard lock(mutex_);
  --total_;
  if (--by_address_.at(address) == 0) by_address_.erase(address);
}

}  // namespace heddle
