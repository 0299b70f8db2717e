#include "actors/gateway/web/web_request.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <kj/encoding.h>

#include "actors/gateway/rpc/remote_error.h"
#include "actors/gateway/web/json_writer.h"
#include "policies/input_error.h"

namespace heddle {
namespace {

std::vector<std::string> split_at(const std::string& text, char separator) {
  return absl::StrSplit(text, separator, absl::SkipEmpty());
}

std::vector<std::string> values_in(const std::string& query, std::string_view name) {
  std::vector<std::string> values;
  for (const std::string& pair : split_at(query, '&')) {
    if (pair.find('=') != name.size() || !pair.starts_with(name)) continue;
    const kj::String value = kj::decodeWwwForm(kj::StringPtr(pair.c_str() + name.size() + 1));
    values.emplace_back(value.begin(), value.end());
  }
  return values;
}

std::string_view usual_java_class(unsigned status) {
  if (status == 403) return "org.apache.hadoop.yarn.webapp.ForbiddenException";
  if (status == 404) return "org.apache.hadoop.yarn.webapp.NotFoundException";
  if (status == 503) return "org.apache.hadoop.ipc.RetriableException";
  return "org.apache.hadoop.yarn.webapp.BadRequestException";
}

}  // namespace

std::string_view WebRequest::header(std::string_view lower_case_name) const {
  const auto found = headers.find(lower_case_name);
  return found == headers.end() ? std::string_view() : found->second;
}

std::string WebRequest::parameter(std::string_view name) const {
  const std::vector<std::string> values = values_in(query, name);
  return values.empty() ? "" : values.front();
}

std::vector<std::string> WebRequest::parameter_list(std::string_view name) const {
  std::vector<std::string> items;
  for (const std::string& value : values_in(query, name)) {
    for (std::string& item : split_at(value, ',')) {
      absl::StripAsciiWhitespace(&item);
      if (!item.empty()) items.push_back(std::move(item));
    }
  }
  return items;
}

std::string WebRequest::anonymous_query() const {
  std::vector<std::string> pairs = absl::StrSplit(query, '&');
  std::erase_if(pairs, [](const std::string& pair) {
    const std::string name = unescaped(pair.substr(0, pair.find('=')));
    return name == "user.name" || name == "doAs" || name == "doas";
  });
  return absl::StrJoin(pairs, "&");
}

WebReply web_reply(unsigned status, const char* content_type, std::string body) {
  return {.status = status, .headers = {{"Content-Type", content_type}}, .body = std::move(body)};
}

WebReply redirect_to(std::string location) {
  return {.status = 302, .headers = {{"Location", std::move(location)}}};
}

std::optional<WebReply> redirect_to_shareable(const WebRequest& request) {
  const std::string query = request.anonymous_query();
  if (query == request.query) return std::nullopt;
  return redirect_to(request.path + (query.empty() ? "" : "?") + query);
}

WebReply refusal_for(const WebRequest& request, const WebRefusal& refusal) {
  if (request.path.starts_with("/api/")) {
    return JsonWriter().text("error", refusal.sentence).reply(refusal.status);
  }
  if (!request.path.starts_with("/ws/")) {
    return web_reply(refusal.status, kPlainText, refusal.sentence + "\n");
  }
  const std::string_view java_class =
      refusal.java_class.empty() ? usual_java_class(refusal.status) : refusal.java_class;
  JsonWriter json;
  json.object("RemoteException")
      .text("exception", java_class.substr(java_class.rfind('.') + 1))
      .text("message", refusal.sentence)
      .text("javaClassName", java_class);
  return json.reply(refusal.status);
}

WebAnswer catch_refusal(const WebRequest& request, const std::function<WebAnswer()>& step) {
  try {
    return step();
  } catch (const WebRefusal& refusal) {
    return refusal_for(request, refusal);
  } catch (const InputError& error) {
    return refusal_for(request, {400, error.what()});
  } catch (const kj::Exception& failure) {
    // The translations that Hadoop's RPC shares refuse in its way.
    const auto refusal = hadoop::remote_error_of(failure);
    if (!refusal) throw;
    return refusal_for(request, {400, refusal->message});
  }
}

std::string unescaped(std::string_view text) {
  const kj::String plain = kj::decodeUriComponent(kj::arrayPtr(text.data(), text.size()));
  return {plain.begin(), plain.end()};
}

}  // namespace heddle
