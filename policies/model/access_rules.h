#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace heddle {

struct User {
  std::string name;
  std::vector<std::string> groups;  // The primary group first.
};

struct AccessList {
  bool everyone = false;
  std::vector<std::string> users;
  std::vector<std::string> groups;

  // Hadoop's form: "*", or users, one space, then groups. So " " is nobody and " ops" a group.
  static AccessList parse(std::string_view text);
  bool allows(const User& user) const;

  bool operator==(const AccessList&) const = default;
};

// Whom one user may act as, and from where.
struct ProxyRule {
  AccessList targets;
  std::vector<std::string> hosts;  // "*", addresses and CIDR blocks.

  bool operator==(const ProxyRule&) const = default;
};

struct AccessRules {
  bool enabled = false;  // yarn.acl.enable
  AccessList administrators{.everyone = true};
  std::map<std::string, ProxyRule, std::less<>> proxies;
  // These users' groups are taken from here, whatever the operating system says.
  std::map<std::string, std::vector<std::string>, std::less<>> static_groups;

  User with_static_groups(const User& user) const;

  bool operator==(const AccessRules&) const = default;
};

// Whether the text is an IPv4 or IPv6 address, with or without a prefix length.
bool is_address_block(std::string_view block);
bool block_contains(std::string_view block, std::string_view address);

}  // namespace heddle
