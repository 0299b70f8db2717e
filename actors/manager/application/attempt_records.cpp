#include "actors/manager/application/attempt_records.h"

#include "messages/store/records.capnp.h"

namespace heddle {

static_assert(static_cast<int>(AttemptState::killed) ==
              static_cast<int>(wire::AttemptState::KILLED));

Attempt from_wire(wire::AttemptReport::Reader report) {
  return {.number = report.getNumber(),
          .state = from_wire(report.getState()),
          .started = time_from_micros(report.getStartedAt()),
          .finished = time_from_micros(report.getFinishedAt()),
          .diagnostics = report.getDiagnostics(),
          .master = {report.getMasterContainer()},
          .node = report.getMasterNode(),
          .node_http_address = report.getMasterNodeHttpAddress(),
          .host = report.getHost(),
          .rpc_port = report.getRpcPort(),
          .tracking_url = report.getTrackingUrl()};
}

void to_wire(const Attempt& attempt, wire::AttemptReport::Builder out) {
  out.setNumber(attempt.number);
  out.setState(static_cast<wire::AttemptState>(attempt.state));
  out.setStartedAt(to_micros(attempt.started));
  out.setFinishedAt(to_micros(attempt.finished));
  out.setDiagnostics(attempt.diagnostics);
  out.setMasterContainer(attempt.master.value);
  if (!attempt.node.empty()) out.setMasterNode(attempt.node);
  out.setMasterNodeHttpAddress(attempt.node_http_address);
  out.setHost(attempt.host);
  out.setRpcPort(attempt.rpc_port);
  out.setTrackingUrl(attempt.tracking_url);
}

Attempt read_attempt_record(const Message& record) {
  Attempt attempt = from_wire(record.as<wire::AttemptRecord>().getReport());
  attempt.counts_as_failure = record.as<wire::AttemptRecord>().getCountsAsFailure();
  return attempt;
}

Message attempt_record(const Attempt& attempt) {
  return Message::make<wire::AttemptRecord>([&](wire::AttemptRecord::Builder out) {
    to_wire(attempt, out.initReport());
    out.setCountsAsFailure(attempt.counts_as_failure);
  });
}

}  // namespace heddle
