#pragma once

#include <optional>
#include <string_view>

#include "policies/model/queue_plan.h"

// A queue holds only the users' weights that it sets itself, since many leaves may inherit many.
namespace heddle {

// The position of the nearest queue, from this one up, that gives the user a weight.
inline std::optional<size_t> find_user_weight(const QueueTree& tree, size_t position,
                                              std::string_view user) {
  for (std::optional<size_t> next = position; next; next = tree[*next].parent) {
    const auto& limit = tree[*next].user_limit;
    if (limit && limit->weights.contains(user)) return next;
  }
  return std::nullopt;
}

inline Fraction user_weight(const QueueTree& tree, size_t position, std::string_view user) {
  const std::optional<size_t> source = find_user_weight(tree, position, user);
  return source ? tree[*source].user_limit->weights.find(user)->second : Fraction::whole(1);
}

}  // namespace heddle
