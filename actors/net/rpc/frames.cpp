#include "actors/net/rpc/frames.h"

#include <google/protobuf/io/coded_stream.h>

#include <array>

namespace heddle::hadoop {
namespace {

using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;

constexpr std::string_view kRpcMagic = "hrpc";
constexpr char kPlainAuthentication = 0;
constexpr char kSaslAuthentication = static_cast<char>(kSaslCall);
constexpr int32_t kProtobufKind = 2;
constexpr int32_t kWholeCall = 0;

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
  size_t length = 0;
  for (const unsigned char byte : bytes.substr(0, kFrameLengthBytes)) length = length << 8 | byte;
  return length;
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
  for (size_t byte = kFrameLengthBytes; byte-- > 0;) frame += static_cast<char>(length >> 8 * byte);
  for (const auto message : messages) {
    std::array<uint8_t, 10> size{};
    frame.append(size.data(), CodedOutputStream::WriteVarint64ToArray(message.size(), size.data()));
    frame += message;
  }
  return frame;
}

}  // namespace heddle::hadoop
