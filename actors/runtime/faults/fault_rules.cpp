#include "actors/runtime/faults/fault_rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "messages/internal/runtime.capnp.h"

namespace heddle {

bool is_target(const Address& target, const Address& actor) {
  return target.kind() == actor.kind() && actor != kFaultInjector &&
         (target.name().empty() || target.name() == actor.name());
}

std::optional<Address> actors_struck_by(wire::Fault::Reader fault) {
  auto target = Address::parse(view(fault.getTarget()));
  if (target && target->kind() == ActorKind::link) return Address(ActorKind::node, target->name());
  return target;
}

bool is_carried_out_by_its_actor(wire::FaultKind kind) {
  return kind == wire::FaultKind::USAGE || kind == wire::FaultKind::FAIL;
}

std::string_view to_string(wire::FaultKind kind) {
  constexpr std::array<std::string_view, 9> kNames{"crash", "stall", "drop", "delay", "repeat",
                                                   "cut",   "usage", "fail", "kill"};
  const auto number = static_cast<size_t>(kind);
  return number < kNames.size() ? kNames[number] : "unknown";
}

std::string particulars_of(wire::Fault::Reader fault) {
  std::vector<std::string> parts;
  const auto add_if = [&parts](bool applies, std::string part) {
    if (applies) parts.push_back(std::move(part));
  };
  add_if(fault.getSender().size() != 0, fmt::format("from {}", view(fault.getSender())));
  add_if(fault.getMessageType().size() != 0,
         fmt::format("of type {}", view(fault.getMessageType())));
  add_if(fault.getDelayMicros() != 0,
         fmt::format("late by {:g} s", to_seconds(Duration(fault.getDelayMicros()))));
  add_if(fault.getProbability() != 1, fmt::format("with probability {:g}", fault.getProbability()));
  add_if(fault.getDirection() == wire::LinkDirection::TO_AGENT, "toward the agent");
  add_if(fault.getDirection() == wire::LinkDirection::TO_MANAGER, "toward the manager");
  add_if(fault.getMemoryPercent() >= 0, fmt::format("memory at {}%", fault.getMemoryPercent()));
  add_if(fault.getCpuPercent() >= 0, fmt::format("CPU at {}%", fault.getCpuPercent()));
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string describe(wire::Fault::Reader fault) {
  std::string text = fmt::format("{} {}", to_string(fault.getKind()), view(fault.getTarget()));
  if (fault.getKind() != wire::FaultKind::CRASH && fault.getKind() != wire::FaultKind::KILL) {
    text += fmt::format(" for {:g} s", to_seconds(Duration(fault.getDurationMicros())));
  }
  const std::string particulars = particulars_of(fault);
  return particulars.empty() ? text : fmt::format("{} ({})", text, particulars);
}

bool FaultRules::Rule::chooses(const Address& from, uint64_t type) const {
  return (!sender || is_target(*sender, from)) &&
         (fault().getMessageTypeId() == 0 || fault().getMessageTypeId() == type);
}

bool FaultRules::Rule::comes_up(Context& dice) const {
  const double probability = fault().getProbability();
  return probability >= 1 || std::ldexp(static_cast<double>(dice.random()), -64) < probability;
}

void FaultRules::take(const Message& fault, Time now) {
  const auto details = fault.as<wire::Fault>();
  const Duration span(details.getDurationMicros());
  if (span > Duration::zero()) {
    return rules_.push_back({fault, now + std::min(span, Time::max() - now),
                             Address::parse(view(details.getSender()))});
  }
  std::erase_if(rules_, [id = details.getId()](const Rule& rule) {
    return id == 0 || rule.fault().getId() == id;
  });
}

void FaultRules::expire(Time now) {
  std::erase_if(rules_, [now](const Rule& rule) { return rule.until <= now; });
}

bool FaultRules::stalls() const {
  return std::ranges::any_of(
      rules_, [](const Rule& rule) { return rule.fault().getKind() == wire::FaultKind::STALL; });
}

bool FaultRules::cuts(wire::LinkDirection direction) const {
  return std::ranges::any_of(rules_, [direction](const Rule& rule) {
    const auto fault = rule.fault();
    return fault.getKind() == wire::FaultKind::CUT &&
           (fault.getDirection() == direction || fault.getDirection() == wire::LinkDirection::BOTH);
  });
}

Message FaultRules::strike(wire::FaultKind kind, Context& dice) const {
  const auto found = std::find_if(rules_.rbegin(), rules_.rend(), [&](const Rule& rule) {
    return rule.fault().getKind() == kind && rule.comes_up(dice);
  });
  return found == rules_.rend() ? Message() : found->message;
}

std::vector<Duration> FaultRules::delays_of(const Address& from, const Message& message,
                                            Context& dice) const {
  Duration delay{};
  // LinkUp and LinkDown are local connection events, not traffic, so faults leave them alone.
  if (message.type() == kType<wire::LinkUp> || message.type() == kType<wire::LinkDown>) {
    return {delay};
  }
  if (from.kind() == ActorKind::link && cuts(wire::LinkDirection::TO_MANAGER)) return {};
  std::optional<Duration> again;
  for (const Rule& rule : rules_) {
    if (!rule.chooses(from, message.type()) || !rule.comes_up(dice)) continue;
    const wire::FaultKind kind = rule.fault().getKind();
    const Duration by(rule.fault().getDelayMicros());
    if (kind == wire::FaultKind::DROP) return {};
    if (kind == wire::FaultKind::DELAY) delay = std::max(delay, by);
    if (kind == wire::FaultKind::REPEAT) again = by;
  }
  if (again) return {delay, std::max(delay, *again)};
  return {delay};
}

std::vector<Message> FaultRules::remaining_for(const Address& actor, Time now) const {
  std::vector<Message> faults;
  for (const Rule& rule : rules_) {
    if (rule.until <= now || !is_target(actors_struck_by(rule.fault()).value(), actor)) continue;
    capnp::MallocMessageBuilder copy;
    copy.setRoot(rule.fault());
    copy.getRoot<wire::Fault>().setDurationMicros((rule.until - now).count());
    faults.push_back(Message::copy_of(copy.getRoot<wire::Fault>().asReader()));
  }
  return faults;
}

}  // namespace heddle
