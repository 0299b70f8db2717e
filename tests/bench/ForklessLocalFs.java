import java.io.FileNotFoundException;
import java.io.IOException;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.attribute.FileTime;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.DelegateToFileSystem;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;

/**
 * Hadoop's local files, with modes read and set by system calls, as its native library does it.
 * Maven Central lacks that library, and without it a NodeManager runs chmod or ls for each file.
 */
public class ForklessLocalFs extends DelegateToFileSystem {
  public ForklessLocalFs(URI uri, Configuration conf) throws IOException, URISyntaxException {
    super(uri, new Raw(), conf, "file", false);
  }

  /** The same for Hadoop's older interface to files. */
  public static class AsFileSystem extends LocalFileSystem {
    public AsFileSystem() {
      super(new Raw());
    }
  }

  private static class Raw extends RawLocalFileSystem {
    @Override
    public void setPermission(Path path, FsPermission mode) throws IOException {
      Files.setAttribute(pathToFile(path).toPath(), "unix:mode", (int) mode.toShort());
    }

    @Override
    public FileStatus getFileStatus(Path path) throws IOException {
      Map<String, Object> file;
      try {
        file =
            Files.readAttributes(
                pathToFile(path).toPath(), "unix:size,isDirectory,lastModifiedTime,mode,uid,gid");
      } catch (NoSuchFileException absent) {
        throw new FileNotFoundException(path.toString());
      }
      return new FileStatus(
          (Long) file.get("size"),
          (Boolean) file.get("isDirectory"),
          1,
          getDefaultBlockSize(path),
          ((FileTime) file.get("lastModifiedTime")).toMillis(),
          0,
          new FsPermission((Integer) file.get("mode") & 0777),
          file.get("uid").toString(),
          file.get("gid").toString(),
          makeQualified(path));
    }
  }
}
