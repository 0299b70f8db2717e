#include "actors/manager/conversation.h"

#include "actors/manager/addresses.h"

namespace heddle {

Speaker::Speaker(Context& context, Alarm& alarm, Address first_hop)
    : context_(context),
      alarm_(alarm),
      resender_(std::in_place, context, alarm, std::move(first_hop)),
      generation_(first_number_of(context)) {}

void Speaker::begin_generation() {
  ++generation_;
  sequence_ = 0;
  news_seen_ = 0;
  resender_->delivered();
}

void Speaker::redirect(Address first_hop) {
  resender_.emplace(context_, alarm_, std::move(first_hop));
  begin_generation();
}

Speaker::Heard Speaker::hear(wire::AnswerStamp::Reader answer) {
  if (answer.getGeneration() != generation_) return {};
  if (answer.getNews() > news_seen_ + (answer.getHasNews() ? 1 : 0)) {
    begin_generation();
    return {};
  }
  const Heard heard{.news = answer.getNews() > news_seen_,
                    .answered = !resender_->idle() && answer.getSequence() == sequence_};
  if (heard.news) ++news_seen_;
  if (heard.answered) resender_->delivered();
  if (answer.getWantsReceipt()) {
    context_.send(kScheduler,
                  Message::make<wire::Receipt>([&](auto receipt) { stamp(receipt.initStamp()); }));
  }
  return heard;
}

void Speaker::stamp(wire::Stamp::Builder out) const {
  out.setGeneration(generation_);
  out.setSequence(sequence_);
  out.setNewsSeen(news_seen_);
}

Hearer::Heard Hearer::hear(wire::Stamp::Reader stamp) {
  if (stamp.getGeneration() > generation_ && stamp.getSequence() == 1) {
    *this = {};
    generation_ = stamp.getGeneration();
    sequence_ = 1;
    return Heard::snapshot;
  }
  if (stamp.getGeneration() != generation_) return Heard::outdated;
  take_receipt(stamp);
  if (stamp.getSequence() <= sequence_) return Heard::repeated;
  sequence_ = stamp.getSequence();
  return Heard::next;
}

void Hearer::take_receipt(wire::Stamp::Reader stamp) {
  if (stamp.getGeneration() == generation_) news_seen_ = std::max(news_seen_, stamp.getNewsSeen());
}

void Hearer::stamp(wire::AnswerStamp::Builder out, bool has_news, bool wants_receipt) {
  if (has_news) ++news_sent_;
  out.setGeneration(generation_);
  out.setSequence(sequence_);
  out.setNews(news_sent_);
  out.setHasNews(has_news);
  out.setWantsReceipt(wants_receipt);
}

}  // namespace heddle
