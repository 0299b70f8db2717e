#include "actors/manager/node/swap_actor.h"

#include <map>

#include "actors/manager/calls.h"
#include "actors/manager/wire_lists.h"
#include "actors/runtime/wire_values.h"
#include "messages/internal/tracker.capnp.h"

namespace heddle {
namespace {

class SwapActor final : public Actor {
 public:
  SwapActor(Context& context, Duration patience) : context_(context), patience_(patience) {}

  void receive(const Address& node, const Message& message) override {
    if (message.type() != kType<wire::ForeignUse>) return;
    const auto use = message.as<wire::ForeignUse>();
    for (const auto id : use.getRunning()) last_running_[from_wire(id)] = context_.now();
    for (const auto id : use.getIdle()) {
      const auto last = last_running_.find(from_wire(id));
      if (context_.now() < (last == last_running_.end() ? started_ : last->second) + patience_) {
        continue;
      }
      if (last != last_running_.end()) last_running_.erase(last);
      context_.send(node, application_ended(from_wire(id)));
    }
  }

 private:
  Context& context_;
  const Duration patience_;
  const Time started_ = context_.now();
  std::map<ApplicationId, Time> last_running_;
};

}  // namespace

void ask_which_have_ended(Context& node, const ForeignWork& work, Duration patience) {
  const Address swap(ActorKind::admin, "swap");
  if (!node.exists(swap)) {
    node.spawn(swap,
               [=](Context& context) { return std::make_unique<SwapActor>(context, patience); });
  }
  std::vector<ApplicationId> running;
  std::vector<ApplicationId> idle;
  for (const ApplicationId id : work.applications()) (work.runs(id) ? running : idle).push_back(id);
  const auto write = [](ApplicationId id, wire::ApplicationId::Builder out) { to_wire(id, out); };
  node.send(swap, Message::make<wire::ForeignUse>([&](wire::ForeignUse::Builder use) {
              fill_list(use.initRunning(running.size()), running, write);
              fill_list(use.initIdle(idle.size()), idle, write);
            }));
}

}  // namespace heddle
