#include "actors/runtime/address.h"

#include <algorithm>

namespace heddle {
namespace {

constexpr std::array<std::string_view, kActorKindCount> kKindNames{
    "scheduler", "queue", "application", "node", "store",  "metrics",
    "admin",     "agent", "container",   "link", "client", "worker"};

}  // namespace

std::string_view to_string(ActorKind kind) { return kKindNames[static_cast<size_t>(kind)]; }

Address::Address(ActorKind kind, std::string_view name)
    : kind_(kind),
      hash_(static_cast<uint32_t>(std::hash<std::string_view>{}(name)) +
            static_cast<uint32_t>(kind)) {
  if (name.empty()) return;
  auto words = std::make_shared<uint32_t[]>(2 + name.size() / sizeof(uint32_t));
  words[0] = static_cast<uint32_t>(name.size());
  name.copy(reinterpret_cast<char*>(&words[1]), name.size());
  name_ = std::move(words);
}

std::optional<Address> Address::parse(std::string_view text) {
  const size_t colon = text.find(':');
  const auto* const kind = std::ranges::find(kKindNames, text.substr(0, colon));
  if (kind == kKindNames.end()) return std::nullopt;
  return Address(static_cast<ActorKind>(kind - kKindNames.begin()),
                 colon == std::string_view::npos ? "" : text.substr(colon + 1));
}

std::string Address::to_string() const {
  std::string text(heddle::to_string(kind_));
  return name_ ? text.append(":").append(name()) : text;
}

}  // namespace heddle
