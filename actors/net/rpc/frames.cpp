#include "actors/net/rpc/frames.h"

#include <endian.h>
#include <fmt/core.h>
#include <google/protobuf/io/coded_stream.h>

#include <array>

#include "actors/net/rpc/remote_error.h"
#include "actors/net/sockets/io_threads.h"

namespace heddle::hadoop {
namespace {

using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;

constexpr std::string_view kRpcMagic = "hrpc";
constexpr char kPlainAuthentication = 0;
constexpr char kSaslAuthentication = static_cast<char>(kSaslCall);
constexpr int32_t kProtobufKind = 2;
constexpr int32_t kWholeCall = 0;
constexpr size_t kMostClientIdBytes = 64;

std::optional<std::string_view> take_message(std::string_view& rest) {
  CodedInputStream in(reinterpret_cast<const uint8_t*>(rest.data()), static_cast<int>(rest.size()));
  uint64_t size = 0;
  if (!in.ReadVarint64(&size)) return std::nullopt;
  rest.remove_prefix(in.CurrentPosition());
  if (size > rest.size()) return std::nullopt;
  const std::string_view message = rest.substr(0, size);
  rest.remove_prefix(size);
  return message;
}

bool take_into(google::protobuf::MessageLite& record, std::string_view& rest) {
  const auto message = take_message(rest);
  return message && parse_into(record, *message);
}

[[noreturn]] void fail_as_foreign() {
  kj::throwFatalException(connection_failure("the answer is not in Hadoop's RPC"));
}

[[noreturn]] void refuse_sasl_step() {
  refuse(errors::kRpcServer, "a step of SASL is malformed or out of turn");
}

}  // namespace

Preamble parse_preamble(std::string_view bytes) {
  if (bytes.size() != kPreambleBytes || !bytes.starts_with(kRpcMagic)) return Preamble::foreign;
  if (bytes[kRpcMagic.size()] != kFramingVersion) return Preamble::other_version;
  if (bytes.back() == kPlainAuthentication) return Preamble::plain;
  return bytes.back() == kSaslAuthentication ? Preamble::sasl : Preamble::other_version;
}

std::string make_preamble(bool with_sasl) {
  constexpr char kServiceClass = 0;
  return std::string(kRpcMagic) + static_cast<char>(kFramingVersion) + kServiceClass +
         (with_sasl ? kSaslAuthentication : kPlainAuthentication);
}

size_t frame_length(std::string_view bytes) {
  uint32_t length = 0;
  bytes.copy(reinterpret_cast<char*>(&length), kFrameLengthBytes);
  return be32toh(length);
}

std::optional<CallFrame> parse_call_frame(std::string_view frame) {
  CallFrame call;
  if (!take_into(call.header, frame) || !call.header.has_call_id()) return std::nullopt;
  if (call.header.call_id() == kPingCall) return call;
  if (call.header.call_id() >= 0 &&
      (call.header.kind() != kProtobufKind || call.header.operation() != kWholeCall ||
       !take_into(call.method, frame))) {
    return std::nullopt;
  }
  const auto body = take_message(frame);
  if (!body || !frame.empty()) return std::nullopt;
  call.body = *body;
  return call;
}

std::optional<ReplyFrame> parse_reply_frame(std::string_view frame) {
  ReplyFrame reply;
  if (!take_into(reply.header, frame) || !reply.header.has_status()) return std::nullopt;
  if (reply.header.status() != pb::ReplyHeader::SUCCESS) return reply;
  const auto body = take_message(frame);
  if (!body || !frame.empty()) return std::nullopt;
  reply.body = *body;
  return reply;
}

CallFrame require_call_frame(std::string_view frame) {
  auto call = parse_call_frame(frame);
  if (!call || call->header.client_id().size() > kMostClientIdBytes) {
    refuse(errors::kRpcServer, "the frame is not a protobuf call");
  }
  return std::move(*call);
}

ReplyFrame require_success(std::string_view frame) {
  auto reply = parse_reply_frame(frame);
  if (!reply) fail_as_foreign();
  if (reply->header.status() != pb::ReplyHeader::SUCCESS) {
    refuse(reply->header.error_class(), reply->header.error_message());
  }
  return std::move(*reply);
}

void refuse_out_of_turn(int32_t call_id) {
  refuse(errors::kRpcServer, fmt::format("a frame with call id {} is out of turn", call_id));
}

pb::ReplyHeader reply_header(int32_t call_id, pb::ReplyHeader::Status status) {
  pb::ReplyHeader header;
  header.set_call_id(static_cast<uint32_t>(call_id));
  header.set_status(status);
  header.set_framing_version(kFramingVersion);
  return header;
}

std::string call_header(int32_t call_id, std::string_view client_id) {
  pb::CallHeader header;
  header.set_kind(kProtobufKind);
  header.set_operation(kWholeCall);
  header.set_call_id(call_id);
  header.set_client_id(std::string(client_id));
  if (call_id >= 0) header.set_retry_count(0);
  return header.SerializeAsString();
}

std::string make_frame(std::initializer_list<std::string_view> messages) {
  size_t length = 0;
  for (const auto message : messages) {
    length += CodedOutputStream::VarintSize64(message.size()) + message.size();
  }
  std::string frame;
  frame.reserve(kFrameLengthBytes + length);
  const uint32_t prefix = htobe32(static_cast<uint32_t>(length));
  frame.append(reinterpret_cast<const char*>(&prefix), kFrameLengthBytes);
  for (const auto message : messages) {
    std::array<uint8_t, 10> size{};
    frame.append(size.data(), CodedOutputStream::WriteVarint64ToArray(message.size(), size.data()));
    frame += message;
  }
  return frame;
}

std::string error_frame(pb::ReplyHeader header, std::string_view java_class,
                        const std::string& message) {
  header.set_error_class(std::string(java_class));
  header.set_error_message(message);
  return make_frame({header.SerializeAsString()});
}

std::string sasl_frame(SaslSide sender, const pb::SaslStep& step) {
  return make_frame({sender == SaslSide::client
                         ? call_header(kSaslCall, "")
                         : reply_header(kSaslCall, pb::ReplyHeader::SUCCESS).SerializeAsString(),
                     step.SerializeAsString()});
}

pb::SaslStep read_sasl_frame(SaslSide reader, std::string_view frame) {
  pb::SaslStep step;
  if (reader == SaslSide::client) {
    if (!parse_into(step, require_success(frame).body)) fail_as_foreign();
    return step;
  }
  const CallFrame call = require_call_frame(frame);
  if (call.header.call_id() != kSaslCall) refuse_out_of_turn(call.header.call_id());
  if (!parse_into(step, call.body)) refuse_sasl_step();
  return step;
}

void require_state(const pb::SaslStep& step, pb::SaslStep::State expected) {
  if (step.state() != expected) refuse_sasl_step();
}

}  // namespace heddle::hadoop
