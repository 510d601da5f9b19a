import com.zaxxer.hikari.HikariDataSource;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import javax.sql.DataSource;

/** The pool and the statements that the Java programs share. */
final class Notes {
  static DataSource pool() {
    String url = switch (System.getenv("DIALECT")) {
      case "postgres" -> "jdbc:postgresql://127.0.0.1:%s/%s";
      case "mariadb" -> "jdbc:mariadb://127.0.0.1:%s/%s?assureReadOnly=true";
      // MySQL's default login needs the server's key when there is no TLS.
      default -> "jdbc:mariadb://127.0.0.1:%s/%s?assureReadOnly=true&allowPublicKeyRetrieval=true";
    };
    HikariDataSource pool = new HikariDataSource();
    pool.setJdbcUrl(url.formatted(System.getenv("DB_PORT"), System.getenv("DB_NAME")));
    pool.setUsername(System.getenv("DB_USER"));
    pool.setPassword(System.getenv("DB_PASSWORD"));
    return pool;
  }

  static String read(Connection connection, int id) throws SQLException {
    return read(connection, id, 0);
  }

  static String read(Connection connection, int id, int fetchSize) throws SQLException {
    String sql = "SELECT body, " + System.getenv("SERVER_PORT_SQL") + " FROM notes WHERE id = ?";
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      // With a fetch size, in a transaction, pgJDBC reads through a suspended portal.
      statement.setFetchSize(fetchSize);
      statement.setInt(1, id);
      StringBuilder found = new StringBuilder();
      for (ResultSet rows = statement.executeQuery(); rows.next(); ) {
        found.append(rows.getString(1)).append(' ').append(rows.getInt(2));
      }
      return found.toString();
    }
  }

  static String create(Connection connection, int id, String body) throws SQLException {
    return write(connection, "INSERT INTO notes (body, id) VALUES (?, ?)", id, body);
  }

  static String update(Connection connection, int id, String body) throws SQLException {
    return write(connection, "UPDATE notes SET body = ? WHERE id = ?", id, body);
  }

  private static String write(Connection connection, String sql, int id, String body) throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      statement.setString(1, body);
      statement.setInt(2, id);
      if (statement.executeUpdate() != 1) throw new SQLException("not one row was written");
      return "done";
    }
  }
}
