#include "actors/runtime/faults/late_mail.h"

namespace heddle {

void LateMail::add(Time due, const Delivery& mail) {
  by_sender_[mail.from.value()].emplace_back(due, mail);
}

void LateMail::make_all_due() {
  for (auto& [sender, line] : by_sender_) {
    for (auto& [due, mail] : line) due = Time{};
  }
}

std::vector<Delivery> LateMail::take_due(Time now) {
  std::vector<Delivery> taken;
  for (auto& [sender, line] : by_sender_) {
    for (; !line.empty() && line.front().first <= now; line.pop_front()) {
      taken.push_back(std::move(line.front().second));
    }
  }
  std::erase_if(by_sender_, [](const auto& entry) { return entry.second.empty(); });
  return taken;
}

}  // namespace heddle
