#pragma once

#include <span>
#include <string_view>

namespace heddle {

struct KnownKey {
  enum class Use {
    // The loader reads it into the plan. If a load did not, `note` says when the key applies.
    plan,
    // A daemon reads it, as a value of this kind.
    text,
    flag,
    count,
    positive_count,
    integer,
    fraction,
    percent,
    time,
    positive_time,
    thread_count,
    log_level,
    log_format,
    host,
    address,
    address_blocks,
    amount,
    no_effect,  // `note` says why.
    refused,    // Unless its value is `harmless`; `note` says why.
  };

  std::string_view pattern;  // "*" stands for any text.
  Use use = Use::plan;
  std::string_view note;
  std::string_view harmless;  // A value that asks for what Heddle does anyway.

  bool names_a_host() const { return use == Use::host || use == Use::address; }
};

// In the error for each refused key.
inline constexpr std::string_view kUnsafeToIgnore = "which would be unsafe to ignore";

std::span<const KnownKey> known_keys();
// What follows "yarn.scheduler.capacity.QUEUE."
std::span<const KnownKey> known_queue_keys();
bool matches_key_pattern(std::string_view pattern, std::string_view key);
// The first entry that matches; null if none does.
const KnownKey* find_known_key(std::span<const KnownKey> table, std::string_view key);
// Whether `part` begins a queue's key of several parts, and so is not the name of a child queue.
bool starts_queue_key(std::string_view part);

}  // namespace heddle
