#include "actors/runtime/resender.h"

namespace heddle {
namespace {

constexpr Duration kShortestWait = std::chrono::seconds(1);
constexpr Duration kLongestWait = std::chrono::seconds(8);

}  // namespace

void Backoff::start() {
  wait_ = kShortestWait;
  deadline_ = std::min(deadline_.value_or(Time::max()), context_.now() + wait_);
  alarm_.set_for(*deadline_);
}

bool Backoff::due() {
  if (!deadline_) return false;
  const bool due = *deadline_ <= context_.now();
  if (due) {
    wait_ = std::min(wait_ * 2, kLongestWait);
    deadline_ = context_.now() + wait_;
  }
  alarm_.set_for(*deadline_);
  return due;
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
