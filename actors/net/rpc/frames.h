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

// The same, but they fail: a call by refuse(), and a reply as a broken connection or with the error
// that it holds.
CallFrame require_call_frame(std::string_view frame);
ReplyFrame require_success(std::string_view frame);
[[noreturn]] void refuse_out_of_turn(int32_t call_id);

std::string call_header(int32_t call_id, std::string_view client_id);
pb::ReplyHeader reply_header(int32_t call_id, pb::ReplyHeader::Status status);
// The result includes the length prefix.
std::string make_frame(std::initializer_list<std::string_view> messages);
std::string error_frame(pb::ReplyHeader header, std::string_view java_class,
                        const std::string& message);

// A client sends its steps of SASL as calls, and a server as replies.
enum class SaslSide : uint8_t { client, server };
std::string sasl_frame(SaslSide sender, const pb::SaslStep& step);
// These fail as require_call_frame() and require_success() do.
pb::SaslStep read_sasl_frame(SaslSide reader, std::string_view frame);
void require_state(const pb::SaslStep& step, pb::SaslStep::State expected);

template <class Record>
bool parse_into(Record& record, std::string_view bytes) {
  return record.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

}  // namespace heddle::hadoop
