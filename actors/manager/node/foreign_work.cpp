#include "actors/manager/node/foreign_work.h"

#include <fmt/core.h>

#include <algorithm>

#include "actors/manager/calls.h"
#include "actors/manager/node/swap_actor.h"
#include "actors/manager/wire_lists.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

constexpr std::string_view kConsentKey = "heddle.migration.stop-foreign-containers-on";

}  // namespace

ForeignWork::ForeignWork(Context& context, const NodeSettings& settings)
    : context_(context), settings_(settings) {
  follow_settings();
}

void ForeignWork::follow_settings() {
  const std::string node = lower_case(context_.self().name());
  consent_ = std::ranges::any_of(settings_.cluster().configuration->site.list(kConsentKey),
                                 [&](const std::string& entry) {
                                   const std::string name = lower_case(entry);
                                   return name == "*" || name == node || name == host_of(node);
                                 });
}

bool ForeignWork::take_running(std::vector<StockId> running) {
  std::ranges::sort(running);
  if (running == running_) return false;
  const bool ran = runs();
  running_ = std::move(running);
  for (const StockId& id : running_) applications_.insert(id.application);
  if (ran != runs()) {
    record_event(context_, "swap",
                 fmt::format("{}: {}", context_.self().name(),
                             runs() ? explanation() : "YARN's containers have ended."));
  }
  return true;
}

bool ForeignWork::runs(ApplicationId id) const {
  return std::ranges::binary_search(running_, id, {}, &StockId::application);
}

void ForeignWork::ended(ApplicationId id) {
  if (!runs(id) && applications_.erase(id) != 0) ended_.push_back(id);
}

bool ForeignWork::take_orders(StockOrders& orders) {
  if (consent_) {
    orders.stop.insert(orders.stop.end(), running_.begin(), running_.end());
    for (const ApplicationId id : std::set(applications_)) ended(id);
  }
  if (!empty() && next_question_ <= context_.now()) ask_which_have_ended();
  orders.ended_applications.insert(orders.ended_applications.end(), ended_.begin(), ended_.end());
  return !std::exchange(ended_, {}).empty();
}

void ForeignWork::ask_which_have_ended() {
  const Duration patience = swap_patience(settings_.environment().options);
  next_question_ = context_.now() + patience / 10;
  std::vector<ApplicationId> running;
  std::vector<ApplicationId> idle;
  for (const ApplicationId id : applications_) (runs(id) ? running : idle).push_back(id);
  const auto write = [](ApplicationId id, wire::ApplicationId::Builder out) { to_wire(id, out); };
  if (!context_.exists(kSwap)) context_.spawn(kSwap, swap_actor(patience));
  context_.send(kSwap, Message::make<wire::ForeignUse>([&](wire::ForeignUse::Builder use) {
                  fill_list(use.initRunning(running.size()), running, write);
                  fill_list(use.initIdle(idle.size()), idle, write);
                }));
}

std::string ForeignWork::explanation() const {
  const StockId& first = running_.front();
  const std::string name = container_name(first.application, first.container, first.attempt);
  const std::string what =
      running_.size() == 1
          ? fmt::format("a container that YARN started ({})", name)
          : fmt::format("{} containers that YARN started ({} among them)", running_.size(), name);
  if (consent_) return fmt::format("It is stopping {}, as {} allows.", what, kConsentKey);
  return fmt::format("It waits for the end of {}. To stop waiting, add {} to {} and reload.", what,
                     host_of(context_.self().name()), kConsentKey);
}

}  // namespace heddle
