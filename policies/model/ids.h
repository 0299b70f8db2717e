#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace heddle {

struct ApplicationId {
  uint64_t cluster_timestamp = 0;  // When the manager that issued it started, in milliseconds.
  uint32_t sequence = 0;

  auto operator<=>(const ApplicationId&) const = default;

  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const ApplicationId& id) {
    return Hash::combine(std::move(hash), id.cluster_timestamp, id.sequence);
  }
};

// Unique in the cluster's life. As in YARN, the manager's epoch sits above the low 40 bits.
struct ContainerId {
  static constexpr int kSequenceBits = 40;

  uint64_t value = 0;

  static constexpr ContainerId first_of_epoch(uint64_t epoch) {
    return {(epoch << kSequenceBits) + 1};
  }
  constexpr uint64_t epoch() const { return value >> kSequenceBits; }
  constexpr uint64_t sequence() const { return value & ((uint64_t{1} << kSequenceBits) - 1); }

  auto operator<=>(const ContainerId&) const = default;

  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const ContainerId& id) {
    return Hash::combine(std::move(hash), id.value);
  }
};

// application_1700000000000_0007
std::string to_string(ApplicationId id);
std::optional<ApplicationId> parse_application_id(std::string_view text);

// container_e02_1700000000000_0007_01_000042
std::string container_name(ApplicationId application, ContainerId id, uint32_t attempt = 1);
// appattempt_1700000000000_0007_000001
std::string attempt_name(ApplicationId application, uint32_t attempt);

}  // namespace heddle
