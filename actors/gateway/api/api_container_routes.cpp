#include <fmt/core.h>

#include "actors/gateway/api/api_parameters.h"
#include "actors/gateway/reports/report_fields.h"
#include "actors/gateway/reports/report_json.h"
#include "actors/gateway/routes.h"
#include "actors/gateway/web_calls.h"
#include "actors/net/http/json_writer.h"
#include "actors/net/http/web_request.h"
#include "actors/runtime/wire_values.h"
#include "messages/message.h"
#include "policies/model/container_name.h"
#include "policies/model/setting_text.h"

// An application's containers, and their logs.
namespace heddle::api {
namespace {

using ContainerReader = wire::ContainerReport::Reader;

constexpr std::array kContainerOrders = {SortName{"id", wire::SortKey::NATURAL},
                                         SortName{"node", wire::SortKey::NAME},
                                         SortName{"state", wire::SortKey::STATE}};
constexpr std::array kFlagValues = {"false", "true"};
constexpr std::array kStreamNames = {"stdout", "stderr"};
constexpr int64_t kLongestTailBytes = 1 << 20;

void write_container(ReportJson& json, ApplicationId application, ContainerReader container) {
  json.object();
  json.fields(application, container);
  if (container.hasPreemption()) {
    const auto cause = container.getPreemption();
    json.object("preemption").text("reason", view(cause.getReason()));
    json.text("beneficiary", to_string(from_wire(cause.getBeneficiary()))).end();
  } else {
    json.null("preemption");
  }
  json.end();
}

WebAnswer get_containers(WebCalls& calls, const WebRequest& request) {
  const auto narrow = [&](wire::Status::Builder status) {
    auto page = status.initPage();
    page.setOnlyVictims(choice(request, "preempted", kFlagValues) == 1);
    auto selection = page.initSelection();
    read_page(request, selection);
    read_states(request, state_names<wire::ContainerState>(), selection);
    read_order(request, kContainerOrders, calls.settings()->plan().types, selection);
  };
  const auto reply = [&calls](wire::ApplicationReport::Reader report) {
    ReportJson json(calls.settings()->plan().types);
    json.integer("total", report.getContainersSelected()).list("containers");
    for (const auto container : report.getContainers()) {
      write_container(json, from_wire(report.getSummary().getId()), container);
    }
    return json.reply();
  };
  return calls.ask_containers(request, reply, narrow);
}

NamedContainer container_named(ApplicationId application, const std::string& name) {
  if (const auto container = parse_container_name(application, name)) return *container;
  throw WebRefusal{400, fmt::format("{} is not the id of a container of {}", in_quotes(name),
                                    to_string(application))};
}

using ThenChunk = std::function<WebAnswer(wire::LogChunk::Reader)>;

// `name` is a file's, or for a listing the one that it follows.
WebAnswer ask_for_chunk(WebCalls& calls, const WebRequest& request, wire::LogCursor::Want want,
                        const std::string& name, uint64_t offset, ThenChunk then) {
  // The ACLs go by the user's name, so the caller must be trusted to give it, as for a change.
  request.require_trusted();
  const ApplicationId application = application_named(request.captures[0]);
  const auto read = Message::make<wire::Request>([&](wire::Request::Builder out) {
    to_wire(application, out.initLogs().initApplication());
    if (const std::string node = request.parameter("node"); !node.empty())
      out.getLogs().setNode(node);
    auto cursor = out.getLogs().initCursors(1)[0];
    const NamedContainer container = container_named(application, request.captures[1]);
    cursor.setContainer(container.id.value);
    cursor.setAttempt(container.attempt);
    cursor.setStream(static_cast<wire::LogStream>(choice(request, "stream", kStreamNames)));
    cursor.setOffset(offset);
    cursor.setWant(want);
    if (!name.empty()) cursor.setFile(kj::arrayPtr(name.data(), name.size()).asBytes());
  });
  const bool needs_files = !name.empty() || want == wire::LogCursor::Want::FILES;
  return calls.ask_as_user(
      request, read, [needs_files, then = std::move(then)](const Message& reply) {
        const auto chunks = reply.as<wire::Reply>().getLogs();
        if (chunks.size() == 0 || chunks[0].getMissing()) {
          throw WebRefusal{
              404,
              "its node has no such log of it: it has not started, has written none, or "
              "the log has expired"};
        }
        if (needs_files && !chunks[0].getKnowsFiles()) {
          throw WebRefusal{404,
                           "its agent is of an older release, and gives only stdout and stderr"};
        }
        return then(chunks[0]);
      });
}

WebAnswer read_log(WebCalls& calls, const WebRequest& request, uint64_t offset, ThenChunk then) {
  return ask_for_chunk(calls, request, wire::LogCursor::Want::DATA, request.parameter("file"),
                       offset, std::move(then));
}

WebAnswer get_log_files(WebCalls& calls, const WebRequest& request) {
  const auto reply = [](wire::LogChunk::Reader chunk) {
    JsonWriter json;
    json.flag("more", chunk.getMore()).list("files");
    for (const auto file : chunk.getFiles()) {
      const auto name = file.getName().asChars();
      json.object().text("name", {name.begin(), name.size()});
      json.integer("bytes", static_cast<int64_t>(file.getEnd())).end();
    }
    return json.reply();
  };
  return ask_for_chunk(calls, request, wire::LogCursor::Want::FILES, request.parameter("after"), 0,
                       reply);
}

WebReply log_reply(wire::LogChunk::Reader chunk) {
  const auto data = chunk.getData().asChars();
  const uint64_t start = chunk.getCursor().getOffset();
  WebReply reply = web_reply(200, kPlainText, {data.begin(), data.size()});
  reply.headers.emplace_back("Heddle-Log-Start", std::to_string(start));
  reply.headers.emplace_back("Heddle-Log-End", std::to_string(chunk.getEnd()));
  reply.headers.emplace_back("Cache-Control", "no-store");
  reply.headers.emplace_back("Cross-Origin-Resource-Policy", "same-origin");
  return reply;
}

WebAnswer get_log(WebCalls& calls, const WebRequest& request) {
  const int64_t offset = whole_number(request, "offset", -kLongestTailBytes, INT64_MAX, 0);
  if (offset >= 0) return read_log(calls, request, offset, log_reply);
  return read_log(calls, request, INT64_MAX, [&calls, &request, offset](auto beyond_the_end) {
    const auto end = static_cast<int64_t>(std::min<uint64_t>(beyond_the_end.getEnd(), INT64_MAX));
    return read_log(calls, request, std::max<int64_t>(end + offset, 0), log_reply);
  });
}

}  // namespace

void add_container_routes(Router& router, WebCalls& calls) {
  router.add("GET", "/api/v1/applications/*/containers", calls.with(get_containers));
  router.add("GET", "/api/v1/applications/*/containers/*/log", calls.with(get_log));
  router.add("GET", "/api/v1/applications/*/containers/*/logs", calls.with(get_log_files));
}

}  // namespace heddle::api
