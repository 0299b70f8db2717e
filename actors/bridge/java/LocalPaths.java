package heddle.bridge;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.util.DiskChecker.DiskErrorException;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.api.AuxiliaryLocalPathHandler;

/** Finds applications' files for a service, on whichever disk they are. */
final class LocalPaths implements AuxiliaryLocalPathHandler {
  private final String[] roots;
  private final File writable;

  LocalPaths(Configuration conf, File writable) {
    this.roots = conf.getTrimmedStrings(YarnConfiguration.NM_LOCAL_DIRS);
    this.writable = writable;
  }

  @Override
  public Path getLocalPathForRead(String path) throws IOException {
    for (Path found : getAllLocalPathsForRead(path)) {
      return found;
    }
    // The shuffles tell a missing output from other failures by this class.
    throw new DiskErrorException("no local folder has " + path);
  }

  @Override
  public Iterable<Path> getAllLocalPathsForRead(String path) {
    List<Path> found = new ArrayList<>();
    for (String root : roots) {
      File file = new File(root, path);
      if (file.exists()) {
        found.add(new Path(file.getPath()));
      }
    }
    return found;
  }

  @Override
  public Path getLocalPathForWrite(String path) throws IOException {
    File file = new File(writable, path);
    Files.createDirectories(file.getParentFile().toPath());
    return new Path(file.getPath());
  }

  @Override
  public Path getLocalPathForWrite(String path, long size) throws IOException {
    return getLocalPathForWrite(path);
  }
}
