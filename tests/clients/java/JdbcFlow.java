import java.sql.Connection;
import java.sql.SQLException;
import java.util.Scanner;
import javax.sql.DataSource;

/** harness/flows.py describes the commands. */
final class JdbcFlow {
  public static void main(String[] arguments) throws SQLException {
    DataSource pool = Notes.pool();
    for (Scanner in = new Scanner(System.in); in.hasNext(); ) {
      String command = in.next();
      int id = in.nextInt();
      try (Connection connection = pool.getConnection()) {
        System.out.println(switch (command) {
          case "create" -> Notes.create(connection, id, in.next());
          case "read" -> Notes.read(connection, id);
          case "append" -> append(connection, id, in.next());
          case "report" -> report(connection, id, 0);
          case "stream" -> report(connection, id, 1);
          default -> throw new IllegalArgumentException(command);
        });
      }
    }
  }

  private static String append(Connection connection, int id, String text) throws SQLException {
    connection.setAutoCommit(false);
    String before = Notes.read(connection, id);
    Notes.update(connection, id, before.split(" ")[0] + text);
    String after = Notes.read(connection, id);
    connection.commit();
    return before + " " + after;
  }

  private static String report(Connection connection, int id, int fetchSize) throws SQLException {
    connection.setReadOnly(true);
    connection.setAutoCommit(false);
    String row = Notes.read(connection, id, fetchSize);
    connection.commit();
    return row;
  }
}
