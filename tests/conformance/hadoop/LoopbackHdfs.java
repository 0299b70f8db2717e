import java.io.File;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;

/**
 * One NameNode and one DataNode, until killed. Arguments: a folder, the NameNode's port, and
 * whether it checks permissions.
 */
public final class LoopbackHdfs {
  public static void main(String[] arguments) throws Exception {
    Configuration conf = new HdfsConfiguration();
    conf.setBoolean("dfs.permissions.enabled", Boolean.parseBoolean(arguments[2]));
    new MiniDFSCluster.Builder(conf, new File(arguments[0]))
        .nameNodePort(Integer.parseInt(arguments[1]))
        .build()
        .waitActive();
    System.out.println("HDFS is ready");
    Thread.currentThread().join();
  }
}
