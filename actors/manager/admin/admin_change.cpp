#include "actors/manager/admin/admin_change.h"

#include <fmt/format.h>

#include "actors/manager/addresses.h"
#include "policies/model/input_error.h"
#include "policies/model/setting_text.h"

namespace heddle {

void AdminChange::add_node(const std::string& node, std::optional<HostAddresses> addresses) {
  nodes[node] = std::move(addresses);
  for (const std::string& name : names_of(node))
    nodes_by_alias.emplace(comparable_host(name), node);
}

HostAddresses AdminChange::addresses_of(const std::string& node) const {
  return nodes.at(node).value_or(HostAddresses{});
}

std::vector<std::string> AdminChange::names_of(const std::string& node) const {
  return names_of_node(host_of(node), node, addresses_of(node));
}

std::vector<std::string> AdminChange::nodes_called(std::string_view node_or_host) const {
  std::vector<std::string> called;
  auto [entry, end] = nodes_by_alias.equal_range(comparable_host(node_or_host));
  for (; entry != end; ++entry) called.push_back(entry->second);
  return called;
}

void AdminChange::report(const char* kind, std::string_view deed,
                         const std::vector<std::string>& names) {
  constexpr ptrdiff_t kMostNamed = 10;
  const ptrdiff_t named = std::min(std::ssize(names), kMostNamed);
  event_kind = kind;
  event =
      fmt::format("{} {} {}", user, deed, fmt::join(names.begin(), names.begin() + named, ", "));
  if (names.empty()) event += "nothing";
  if (named < std::ssize(names)) event += fmt::format(" and {} more", std::ssize(names) - named);
}

void require_name(std::string_view text, std::string_view what, std::string_view punctuation) {
  constexpr size_t kLongestName = 255;
  const auto allowed = [&](unsigned char letter) {
    return std::isalnum(letter) != 0 || punctuation.find(letter) != std::string_view::npos;
  };
  if (!text.empty() && text.size() <= kLongestName && std::ranges::all_of(text, allowed)) return;
  throw InputError(fmt::format("{} is no {}: use at most {} letters, digits and any of {}",
                               in_quotes(text), what, kLongestName, punctuation));
}

}  // namespace heddle
