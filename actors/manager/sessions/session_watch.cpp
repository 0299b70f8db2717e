#include "actors/manager/sessions/session_watch.h"

#include <algorithm>
#include <utility>

#include "messages/internal/runtime.capnp.h"
#include "messages/internal/tracker.capnp.h"

namespace heddle {
namespace {

// A look reads every session, so there are at most this many within the patience.
constexpr int kMostLooks = 20;

class SessionWatch final : public Actor {
 public:
  SessionWatch(Context& context, SharedSessions sessions, Duration patience)
      : context_(context), sessions_(std::move(sessions)), patience_(patience) {}

  void start() override { look(); }
  void receive(const Address& /*from*/, const Message& message) override {
    if (message.type() == kType<wire::Tick>) look();
  }

 private:
  void look() {
    const Time since = context_.now() - patience_;
    const auto [silent, earliest] = sessions_->silent_nodes(since);
    for (const Address& node : silent) context_.send(node, Message::make<wire::SessionSilent>());
    // The notices are repeated until each actor has taken its session back.
    const Duration pause =
        silent.empty() ? earliest - since : std::min(earliest - since, patience_ / 3);
    context_.send_after(std::clamp(pause, patience_ / kMostLooks, patience_),
                        Message::make<wire::Tick>());
  }

  Context& context_;
  const SharedSessions sessions_;
  const Duration patience_;
};

}  // namespace

void ensure_session_watch(Context& context, const SharedSessions& sessions, Duration patience) {
  const Address watch(ActorKind::admin, "sessions");
  if (context.exists(watch)) return;
  context.spawn(
      watch, [=](Context& own) { return std::make_unique<SessionWatch>(own, sessions, patience); });
}

}  // namespace heddle
