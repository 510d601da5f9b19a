import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.Map;
import javax.sql.DataSource;

/** A site that uses the manual's Tidemark class. harness/sessions.py describes the pages. */
final class JdbcSite {
  private static final DataSource POOL = Notes.pool();

  public static void main(String[] arguments) throws IOException {
    HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
    server.createContext("/", JdbcSite::answer);
    server.start();
    System.out.println(server.getAddress().getPort());
  }

  private static void answer(HttpExchange exchange) throws IOException {
    try (exchange) {
      byte[] page = page(exchange).getBytes();
      exchange.sendResponseHeaders(page.length > 0 ? 200 : 500, 0);
      exchange.getResponseBody().write(page);
    }
  }

  /** Empty if it fails. */
  private static String page(HttpExchange exchange) {
    Map<String, String> query = pairs(exchange.getRequestURI().getQuery());
    String token = pairs(exchange.getRequestHeaders().getFirst("Cookie")).get("tidemark");
    int id = Integer.parseInt(query.get("id"));
    try {
      return Tidemark.withToken(POOL, token, next -> setCookie(exchange, next), connection -> {
        if (exchange.getRequestURI().getPath().equals("/read")) return Notes.read(connection, id);
        String outcome = Notes.update(connection, id, query.get("body"));
        if (query.containsKey("crash")) throw new SQLException("the page crashed");
        return outcome;
      });
    } catch (SQLException error) {
      error.printStackTrace();
      return "";
    }
  }

  private static void setCookie(HttpExchange exchange, String token) {
    exchange.getResponseHeaders().set("Set-Cookie", "tidemark=" + token + "; Path=/; HttpOnly; SameSite=Lax");
  }

  private static Map<String, String> pairs(String text) {
    Map<String, String> pairs = new HashMap<>();
    if (text == null) return pairs;
    for (String pair : text.split("&")) {
      String[] parts = pair.split("=", 2);
      pairs.put(parts[0], parts[1]);
    }
    return pairs;
  }
}
