#include "actors/net/rpc/call.h"

#include <fmt/core.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <bitset>

namespace heddle::hadoop {
namespace {

constexpr size_t kMostEntries = 400'000;

// Adds to `entries` the list entries and unknown fields up to the stream's limit, at any depth.
// False if the message is malformed. YARN's messages have no groups, so a group has no `type`; it
// runs to its `end_tag`. Protobuf itself can limit only a message's bytes and depth.
bool count_entries(google::protobuf::io::CodedInputStream& input,
                   const google::protobuf::Descriptor* type, size_t& entries,
                   uint32_t end_tag = 0) {
  using Wire = google::protobuf::internal::WireFormatLite;
  // A field that is not a list counts from its second occurrence, since protobuf keeps every
  // occurrence whose wire type or enum value is wrong.
  std::bitset<64> seen;
  const auto is_entry = [&seen](const google::protobuf::FieldDescriptor* field) {
    if (field == nullptr || field->is_repeated()) return true;
    const size_t place = static_cast<size_t>(field->index()) % seen.size();
    const bool again = seen[place];
    seen.set(place);
    return again;
  };
  while (const uint32_t tag = input.ReadTag()) {
    const Wire::WireType kind = Wire::GetTagWireType(tag);
    if (kind == Wire::WIRETYPE_END_GROUP) return tag == end_tag;
    const int number = Wire::GetTagFieldNumber(tag);
    const bool is_group = kind == Wire::WIRETYPE_START_GROUP;
    const auto* const field =
        type == nullptr || is_group ? nullptr : type->FindFieldByNumber(number);
    if (is_entry(field) && ++entries > kMostEntries) {
      refuse(errors::kRpcServer, fmt::format("the request has more than {} entries", kMostEntries));
    }
    if (is_group) {
      const uint32_t end = Wire::MakeTag(number, Wire::WIRETYPE_END_GROUP);
      if (!input.IncrementRecursionDepth() || !count_entries(input, nullptr, entries, end))
        return false;
      input.DecrementRecursionDepth();
      continue;
    }
    if (field == nullptr || field->message_type() == nullptr ||
        kind != Wire::WIRETYPE_LENGTH_DELIMITED) {
      if (!Wire::SkipField(&input, tag)) return false;
      continue;
    }
    int length = 0;
    if (!input.ReadVarintSizeAsInt(&length)) return false;
    const auto [outer_limit, depth_left] = input.IncrementRecursionDepthAndPushLimit(length);
    if (depth_left < 0 || !count_entries(input, field->message_type(), entries) ||
        !input.DecrementRecursionDepthAndPopLimit(outer_limit)) {
      return false;
    }
  }
  return end_tag == 0;
}

}  // namespace

void Call::require_few_entries(const google::protobuf::Descriptor& type) const {
  if (request.size() <= 2 * kMostEntries) return;
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(request.data()),
                                               static_cast<int>(request.size()));
  size_t entries = 0;
  if (!count_entries(input, &type, entries)) {
    refuse(errors::kRpcServer, "the request is not this method's protobuf message");
  }
}

}  // namespace heddle::hadoop
