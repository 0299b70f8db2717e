#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "messages/hadoop/rpc.pb.h"

// Encodes and parses Hadoop's RPC, with no I/O. A connection opens with a preamble. Then each frame
// is a big-endian length, and protobuf messages that each have a varint length.
namespace heddle::hadoop {

inline constexpr size_t kPreambleBytes = 7;
inline constexpr size_t kFrameLengthBytes = 4;
inline constexpr uint32_t kFramingVersion = 9;
inline constexpr uint64_t kProtocolVersion = 1;

inline constexpr int32_t kNoCall = -1;
inline constexpr int32_t kContextCall = -3;
inline constexpr int32_t kPingCall = -4;
inline constexpr int32_t kSaslCall = -33;

enum class Preamble : uint8_t { plain, sasl, other_version, foreign };

Preamble parse_preamble(std::string_view bytes);
std::string make_preamble(bool with_sasl);

// Of the frame that begins with these kFrameLengthBytes.
size_t frame_length(std::string_view bytes);

// Bodies point into the frame.
struct CallFrame {
  pb::CallHeader header;
  pb::MethodHeader method;  // Only for a call whose id is 0 or more.
  std::string_view body;
};
struct ReplyFrame {
  pb::ReplyHeader header;
  std::string_view body;
};

// `frame` excludes the length prefix. None if it is malformed.
std::optional<CallFrame> parse_call_frame(std::string_view frame);
std::optional<ReplyFrame> parse_reply_frame(std::string_view frame);

std::string call_header(int32_t call_id, std::string_view client_id);
// The result includes the length prefix.
std::string make_frame(std::initializer_list<std::string_view> messages);

template <class Record>
bool parse_into(Record& record, std::string_view bytes) {
  return record.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

}  // namespace heddle::hadoop
