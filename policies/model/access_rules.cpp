#include "policies/model/access_rules.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <optional>

#include "policies/model/setting_text.h"

namespace heddle {
namespace {

// IPv4 is held in its IPv6-mapped form, which is how a dual-stack listener reports it.
struct AddressBlock {
  std::array<uint8_t, 16> bytes{};
  int64_t prefix_bits = 128;
};

std::optional<AddressBlock> parse_address_block(std::string_view text) {
  const size_t slash = text.find('/');
  const std::string address(text.substr(0, slash));
  const bool is_v4 = address.find(':') == std::string::npos;
  // Else a host named "db" would pass as the last group of an IPv6 address.
  if (is_v4 && address.find('.') == std::string::npos) return std::nullopt;
  AddressBlock block;
  if (inet_pton(AF_INET6, (is_v4 ? "::ffff:" + address : address).c_str(), &block.bytes) != 1) {
    return std::nullopt;
  }
  if (slash == std::string_view::npos) return block;
  const auto bits = parse_integer(text.substr(slash + 1));
  if (!bits || *bits < 0 || *bits > (is_v4 ? 32 : 128)) return std::nullopt;
  block.prefix_bits = *bits + (is_v4 ? 96 : 0);
  return block;
}

}  // namespace

AccessList AccessList::parse(std::string_view text) {
  const size_t space = text.find(' ');
  const std::string_view users = text.substr(0, space);
  const std::string_view groups = space == std::string_view::npos ? "" : text.substr(space + 1);
  if (trimmed(users) == "*" || trimmed(groups) == "*") return {.everyone = true};
  return {.users = split_list(users), .groups = split_list(groups)};
}

bool AccessList::allows(const User& user) const {
  return everyone || std::ranges::find(users, user.name) != users.end() ||
         std::ranges::find_first_of(groups, user.groups) != groups.end();
}

User AccessRules::with_static_groups(const User& user) const {
  const auto found = static_groups.find(user.name);
  return found == static_groups.end() ? user : User{user.name, found->second};
}

bool is_address_block(std::string_view block) { return parse_address_block(block).has_value(); }

bool block_contains(std::string_view block, std::string_view address) {
  const auto outer = parse_address_block(block);
  const auto inner = parse_address_block(address);
  if (!outer || !inner) return false;
  for (int64_t bit = 0; bit < outer->prefix_bits; ++bit) {
    if (((outer->bytes[bit / 8] ^ inner->bytes[bit / 8]) & (0x80 >> (bit % 8))) != 0) return false;
  }
  return true;
}

}  // namespace heddle
