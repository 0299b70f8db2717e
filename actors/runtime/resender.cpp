#include "actors/runtime/resender.h"

namespace heddle {
namespace {

constexpr Duration kShortestWait = std::chrono::seconds(1);
constexpr Duration kLongestWait = std::chrono::seconds(8);

}  // namespace

void Backoff::start() {
  wait_ = kShortestWait;
  const Time deadline = context_.now() + wait_;
  if (deadline_ && *deadline_ <= deadline) return;
  timeout_ = alarm_.set_while_held(deadline_.emplace(deadline));
}

void Backoff::stop() {
  deadline_.reset();
  timeout_.reset();
}

bool Backoff::due() {
  if (!deadline_ || context_.now() < *deadline_) return false;
  wait_ = std::min(wait_ * 2, kLongestWait);
  timeout_ = alarm_.set_while_held(deadline_.emplace(context_.now() + wait_));
  return true;
}

void Resender::send(Message message) {
  message_ = std::move(message);
  context_.send(to_, message_);
  backoff_.stop();
  backoff_.start();
}

void Resender::delivered() {
  message_ = {};
  backoff_.stop();
}

void Resender::tick() {
  if (backoff_.due()) context_.send(to_, message_);
}

}  // namespace heddle
