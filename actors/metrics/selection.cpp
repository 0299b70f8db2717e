#include "actors/metrics/selection.h"

#include <algorithm>
#include <numeric>

#include "messages/message.h"
#include "policies/model/resource_types.h"

namespace heddle {
namespace {

bool holds_word(std::string_view text, std::string_view lower_case_word) {
  const auto lower = [](char letter) {
    return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  };
  return !std::ranges::search(text, lower_case_word, {}, lower).empty();
}

}  // namespace

bool has_state(wire::Selection::Reader selection, uint16_t state) {
  for (const uint16_t wanted : selection.getStates()) {
    if (wanted == state) return true;
  }
  return selection.getStates().size() == 0;
}

bool has_words(wire::Selection::Reader selection, std::initializer_list<std::string_view> texts) {
  for (const auto word : selection.getWords()) {
    const auto holds = [&](std::string_view text) { return holds_word(text, view(word)); };
    if (std::ranges::none_of(texts, holds)) return false;
  }
  return true;
}

bool is_plain(wire::Selection::Reader selection) {
  return selection.getSort() == wire::SortKey::NATURAL && selection.getWords().size() == 0 &&
         selection.getStates().size() == 0 && selection.getKinds().size() == 0 &&
         selection.getQueue().size() == 0 && selection.getUser().size() == 0 &&
         !selection.hasLabel();
}

std::vector<size_t> page_positions(wire::Selection::Reader selection,
                                   const std::vector<SortValue>& values) {
  const size_t begin = std::min<size_t>(selection.getOffset(), values.size());
  const size_t end = std::min<size_t>(begin + selection.getLimit(), values.size());
  std::vector<size_t> positions(values.size());
  std::iota(positions.begin(), positions.end(), 0);
  const auto precedes = [&, descending = selection.getDescending()](size_t left, size_t right) {
    if (descending) std::swap(left, right);
    return values[left] != values[right] ? values[left] < values[right] : left < right;
  };
  if (selection.getSort() != wire::SortKey::NATURAL) {
    std::ranges::partial_sort(positions, positions.begin() + static_cast<ptrdiff_t>(end), precedes);
  } else if (selection.getDescending()) {
    std::ranges::reverse(positions);
  }
  return {positions.begin() + static_cast<ptrdiff_t>(begin),
          positions.begin() + static_cast<ptrdiff_t>(end)};
}

int64_t amount_in(capnp::List<wire::Amount>::Reader amounts, std::string_view type) {
  for (const auto each : amounts) {
    if (view(each.getType()) == type) return each.getAmount();
  }
  return 0;
}

double share_of(wire::NodeReport::Reader node, wire::SortKey figure, std::string_view type) {
  const auto capacity = static_cast<double>(amount_in(node.getCapacity(), type));
  if (capacity == 0) return 0;
  if (figure == wire::SortKey::GUARANTEED) return amount_in(node.getGuaranteed(), type) / capacity;
  if (figure == wire::SortKey::OPPORTUNISTIC) {
    return amount_in(node.getOpportunistic(), type) / capacity;
  }
  if (type == kMemoryName) return node.getMeasuredMemoryMb() / capacity;
  return type == kVcoresName ? node.getMeasuredMilliVcores() / 1000.0 / capacity : 0;
}

}  // namespace heddle
