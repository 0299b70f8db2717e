#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace heddle {

enum class ActorKind : uint8_t {
  scheduler,
  queue,
  application,
  node,
  store,
  metrics,
  admin,
  agent,
  container,
  // Not actors: ports, through which sockets and worker threads send and receive.
  link,
  client,
  worker,
};
inline constexpr size_t kActorKindCount = static_cast<size_t>(ActorKind::worker) + 1;

std::string_view to_string(ActorKind kind);

// An actor's lasting name, which stays valid when the actor is restarted. Cheap to copy and hash.
class Address {
 public:
  explicit Address(ActorKind kind = ActorKind::worker, std::string_view name = {});

  // "scheduler", "queue:root.etl"
  static std::optional<Address> parse(std::string_view text);
  std::string to_string() const;

  ActorKind kind() const { return kind_; }
  std::string_view name() const {
    return name_ ? std::string_view(reinterpret_cast<const char*>(&name_[1]), name_[0])
                 : std::string_view();
  }

  bool operator==(const Address& other) const {
    return hash_ == other.hash_ && kind_ == other.kind_ &&
           (name_ == other.name_ || name() == other.name());
  }
  bool operator<(const Address& other) const {
    return kind_ != other.kind_ ? kind_ < other.kind_ : name() < other.name();
  }

  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const Address& address) {
    return Hash::combine(std::move(hash), address.hash_);
  }

 private:
  ActorKind kind_;
  uint32_t hash_;
  // Its length, and then its characters with a NUL. A string would put them a cache miss further.
  std::shared_ptr<const uint32_t[]> name_;
};

}  // namespace heddle
