package heddle.bridge;

import java.io.IOException;
import java.util.Collection;
import java.util.Collections;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.logaggregation.ContainerLogFileInfo;
import org.apache.hadoop.yarn.logaggregation.ContainerLogMeta;
import org.apache.hadoop.yarn.logaggregation.ContainerLogsRequest;
import org.apache.hadoop.yarn.logaggregation.filecontroller.LogAggregationFileController;
import org.apache.hadoop.yarn.logaggregation.filecontroller.LogAggregationFileControllerFactory;

/** Reads aggregated logs. A request has a user, credentials, an application, and perhaps a node. */
final class LogDownload {
  private final Configuration conf;
  private final Call call;
  private final ContainerLogsRequest wanted;
  private final LogAggregationFileController format;

  LogDownload(Configuration conf, Call call, Row request) throws IOException {
    this.conf = conf;
    this.call = call;
    wanted = readRequestOf(request);
    format = formatOf(conf, wanted);
  }

  static ContainerLogsRequest readRequestOf(Row request) {
    ContainerLogsRequest wanted = new ContainerLogsRequest();
    wanted.setAppOwner(request.text(1));
    wanted.setAppId(ApplicationId.fromString(request.text(3)));
    wanted.setNodeId(request.textOrNull(4));
    wanted.setBytes(Long.MAX_VALUE);
    return wanted;
  }

  /** Null if nothing has been uploaded. */
  private static LogAggregationFileController formatOf(
      Configuration conf, ContainerLogsRequest wanted) throws IOException {
    for (LogAggregationFileController format :
        new LogAggregationFileControllerFactory(conf)
            .getConfiguredLogAggregationFileControllerList()) {
      Path folder = format.getRemoteAppLogDir(wanted.getAppId(), wanted.getAppOwner());
      if (folder.getFileSystem(conf).exists(folder)) {
        return format;
      }
    }
    return null;
  }

  void list() throws IOException {
    if (format == null) {
      return;
    }
    for (ContainerLogMeta container : format.readAggregatedLogsMeta(wanted)) {
      // Some formats give the file's name: HOST_PORT, and after that the time if it was rolled.
      String node = container.getNodeId().replaceFirst("_(\\d{1,5})(_\\d{10,})?$", ":$1");
      for (ContainerLogFileInfo file : container.getContainerLogMeta()) {
        call.write("log", container.getContainerId(), node, file.getFileName(), file.getFileSize());
      }
    }
  }

  /** Gives it as `yarn logs` prints it. */
  void read(String container, String file) throws IOException {
    wanted.setContainerId(container);
    wanted.setLogTypes(Collections.singleton(file));
    if (format == null) {
      return;
    }
    for (String part : partsInOrder()) {
      wanted.setNodeId(part);
      format.readAggregatedLogs(wanted, call.data());
    }
  }

  /**
   * Hadoop reads the files whose names hold the node's, in the order of a listing. That is the order
   * of their uploads on HDFS, but not on a local disk, so each rolled one is named in turn.
   */
  private Collection<String> partsInOrder() throws IOException {
    String node = wanted.getNodeId() == null ? "" : wanted.getNodeId().replace(':', '_');
    Path folder = format.getRemoteAppLogDir(wanted.getAppId(), wanted.getAppOwner());
    Set<String> parts = new TreeSet<>();
    for (FileStatus each : folder.getFileSystem(conf).listStatus(folder)) {
      parts.add(each.getPath().getName());
    }
    parts.removeIf(name -> !name.matches(Pattern.quote(node) + "(_\\d{10,})?"));
    return parts.isEmpty() || parts.contains(node)
        ? Collections.singleton(wanted.getNodeId())
        : parts;
  }
}
