#include "tools/client/container_search.h"

#include <deque>

#include "actors/runtime/wire_values.h"
#include "policies/model/container_name.h"
#include "tools/client/job_console.h"

namespace heddle {
namespace {

constexpr size_t kAgentsAskedAtOnce = 12;

class ContainerSearch {
 public:
  ContainerSearch(ManagerClient& client, ApplicationId application)
      : client_(client), application_(application) {}

  ContainersWithLogs run() {
    const Message nodes = client_.call([](auto request) { request.setNodes(); });
    pages_.push_back({});
    for (const auto node : nodes.as<wire::Reply>().getNodes()) {
      if (!node.getStock()) pages_.push_back({node.getName()});
    }
    while (!pages_.empty() || asked_ > 0) {
      for (; !pages_.empty() && asked_ < kAgentsAskedAtOnce; pages_.pop_front())
        ask(pages_.front());
      client_.dispatch(std::chrono::seconds(1));
    }
    return std::move(found_);
  }

 private:
  struct Page {
    std::string node;  // Empty for the aggregated logs.
    std::string after;
  };

  void ask(const Page& page) {
    ++asked_;
    const auto fill = [&](wire::Request::Builder request) {
      auto logs = request.initLogs();
      to_wire(application_, logs.initApplication());
      logs.setNode(page.node);
      logs.setAggregated(page.node.empty());
      auto cursor = logs.initCursors(1)[0];
      cursor.setWant(wire::LogCursor::Want::FILES);
      cursor.setFile(kj::arrayPtr(page.after.data(), page.after.size()).asBytes());
    };
    client_.start(fill, [this, node = page.node](const Message& message) {
      --asked_;
      const auto reply = message.as<wire::Reply>();
      if (reply.isLogs() && reply.getLogs().size() == 0) return;
      if (reply.isLogs() && reply.getLogs()[0].getKnowsFiles())
        return take(node, reply.getLogs()[0]);
      ++found_.silent_agents;
    });
  }

  void take(const std::string& node, wire::LogChunk::Reader chunk) {
    std::string name;
    for (const auto folder : chunk.getFiles()) {
      name.assign(folder.getName().begin(), folder.getName().end());
      const auto container = parse_container_name(application_, name);
      if (!container) continue;
      found_.reports[container->id.value] = Message::make<wire::ContainerReport>([&](auto out) {
        out.setId(container->id.value);
        out.setAttempt(container->attempt);
        out.setNode(folder.hasNode() ? folder.getNode().cStr() : node);
        out.setTaskIndex(kNoTaskIndex);
      });
    }
    if (chunk.getMore()) pages_.push_back({node, name});
  }

  ManagerClient& client_;
  const ApplicationId application_;
  std::deque<Page> pages_;
  size_t asked_ = 0;
  ContainersWithLogs found_;
};

}  // namespace

ContainersWithLogs search_agents(ManagerClient& client, ApplicationId application) {
  return ContainerSearch(client, application).run();
}

}  // namespace heddle
