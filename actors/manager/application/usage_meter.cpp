#include "actors/manager/application/usage_meter.h"

#include "messages/message.h"

namespace heddle {
namespace {

constexpr __int128_t kMicrosPerSecond = 1'000'000;

}  // namespace

UsageMeter::UsageMeter(wire::ApplicationUsage::Reader stored)
    : since_(time_from_micros(stored.getMeasuredAt())) {
  for (const auto used : stored.getResourceSeconds()) {
    meter_of(view(used.getType())).offset_micros = -used.getAmount() * kMicrosPerSecond;
  }
}

UsageMeter::Meter& UsageMeter::meter_of(std::string_view type) {
  const auto meter = std::ranges::find(meters_, type, &Meter::type);
  return meter != meters_.end() ? *meter : meters_.emplace_back(Meter{std::string(type)});
}

void UsageMeter::add(const NamedResources& size, int64_t sign, Time when) {
  const __int128_t micros = to_micros(std::max(when, since_));
  containers_ += sign;
  for (const auto& [type, amount] : size) {
    Meter& meter = meter_of(type);
    meter.held += sign * amount;
    meter.offset_micros += micros * sign * amount;
  }
}

void UsageMeter::write(Time now, wire::ApplicationUsage::Builder out) const {
  const __int128_t micros = to_micros(std::max(now, since_));
  out.setContainers(containers_);
  out.setMeasuredAt(static_cast<int64_t>(micros));
  auto held = out.initHeld(meters_.size());
  auto used = out.initResourceSeconds(meters_.size());
  for (unsigned i = 0; i < held.size(); ++i) {
    const Meter& meter = meters_[i];
    const __int128_t seconds = (micros * meter.held - meter.offset_micros) / kMicrosPerSecond;
    held[i].setType(meter.type);
    held[i].setAmount(meter.held);
    used[i].setType(meter.type);
    used[i].setAmount(static_cast<int64_t>(std::clamp<__int128_t>(seconds, 0, INT64_MAX)));
  }
}

}  // namespace heddle
