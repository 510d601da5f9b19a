#pragma once

#include <boost/container/static_vector.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "routing/reason.hpp"

namespace tidemark::sql {

enum class Dialect : std::uint8_t { mysql, mariadb, postgres };

// Character sets in which a later byte of a character can look like a quote or a backslash.
enum class Charset : std::uint8_t { ascii_safe, multibyte };

// Everything that changes how text splits into tokens.
struct Syntax {
  Dialect dialect = Dialect::postgres;
  bool backslash_escapes = false;  // in '...': not NO_BACKSLASH_ESCAPES; standard_conforming_strings off
  bool ansi_quotes = false;        // MySQL: "..." is a name
  Charset charset = Charset::ascii_safe;

  static constexpr Syntax defaults(Dialect dialect) { return {dialect, dialect != Dialect::postgres}; }
  bool operator==(const Syntax&) const = default;
};

enum class Kind : std::uint8_t {
  empty,            // only space, comments and semicolons
  read,             // plain reads only, provided that the catalog agrees about `relations` and `functions`
  source_read,      // returns or may return data, and needs the Source: locking reads, CALL, most of SHOW, ...
  write,            // one INSERT, UPDATE, DELETE, REPLACE or MERGE
  begin,            // one BEGIN or START TRANSACTION, wholly described by `modes`
  commit,           // one COMMIT or END, without RELEASE
  rollback,         // one ROLLBACK or ABORT, without RELEASE or TO
  set_transaction,  // one SET TRANSACTION (not SESSION, GLOBAL or SNAPSHOT), wholly described by `modes`
  deallocate,       // PostgreSQL: one DEALLOCATE of `prepared_name`, or of all if that is empty
  kill,             // MySQL: one KILL of the literal `kill_id`
  control,          // does nothing but set or show Tidemark's own settings, as listed in `controls`
  other,            // anything else, and any batch that is not all plain reads
};

// What a statement does beside its kind. A batch has the traits of all its statements; text that is not
// understood has every trait that calls for caution.
struct Traits {
  bool reads_data : 1 = false;             // what it returns can depend on stored data; never set for a write
  bool takes_snapshot : 1 = false;         // PostgreSQL: as the first statement of a transaction, it fixes the snapshot
  bool may_commit : 1 = false;             // it can write or commit; not so a plain SET, SHOW, SAVEPOINT, ...
  bool changes_settings : 1 = false;       // the session's settings, role or database may differ afterwards
  bool changes_temporary : 1 = false;      // it may create, rename or drop a temporary table
  bool changes_schema : 1 = false;         // DDL, GRANT, DO: what the catalog knows may be wrong afterwards
  bool leaves_state : 1 = false;           // variables, session locks, LISTEN, PREPARE, held cursors, HANDLER
  bool runs_unknown_code : 1 = false;      // CALL, DO, EXECUTE, or text not understood; see also `functions`
  bool uses_transaction_time : 1 = false;  // PostgreSQL: now(), current_timestamp, 'now', ...
  bool uses_previous_statement : 1 = false;  // MySQL: ROW_COUNT(), FOUND_ROWS(), SHOW WARNINGS, @@warning_count, ...
  bool stays_in_transaction : 1 = false;     // all its effects end with the transaction, and it can run in one on a
                                             // Replica: SAVEPOINT, ROLLBACK TO, SET LOCAL, FETCH, CLOSE, and a DECLARE
                                             // of a plain read without HOLD
  bool controls_transaction : 1 = false;     // it holds a BEGIN, COMMIT, ROLLBACK, XA or SET TRANSACTION of any form
  bool sets_next_transaction : 1 = false;    // MySQL: it holds a one-shot SET TRANSACTION or SET @@transaction_...
  bool locks_tables : 1 = false;             // MySQL: afterwards LOCK TABLES or FLUSH ... WITH READ LOCK is in force
  bool unlocks_tables : 1 = false;           // MySQL: UNLOCK TABLES, with no later lock in the batch
  bool resets_settings : 1 = false;          // PostgreSQL: RESET ALL or DISCARD ALL
  bool deallocates_all : 1 = false;          // PostgreSQL: DEALLOCATE ALL or DISCARD ALL
  bool creates_temporary : 1 = false;        // CREATE TEMPORARY, spelled out; `relations` has the table
  bool reads_catalog : 1 = false;            // PostgreSQL: regclass, pg_get_viewdef(), ...: these see temporary tables
  bool uses_random : 1 = false;              // random() or RAND(), which a seed would make repeatable
  bool seeds_random : 1 = false;             // setseed(), or SET rand_seed1
  bool uses_insert_id : 1 = false;           // LAST_INSERT_ID(), currval(), lastval()
  bool names_overflowed : 1 = false;         // a list below is incomplete
  bool batch : 1 = false;                    // more than one statement
};

// A name as it stands in the text, quotes included.
struct Name {
  std::string_view schema;  // empty if not qualified
  std::string_view name;
  bool maybe_cte = false;  // a WITH in the statement defines the same name
};

enum class Isolation : std::uint8_t { read_uncommitted, read_committed, repeatable_read, serializable };

struct TransactionModes {
  std::optional<Isolation> isolation;
  std::optional<bool> read_only;
  bool spelled_start = false;   // START TRANSACTION, which has its own command tag in PostgreSQL
  bool set_separately = false;  // PostgreSQL: by a SET TRANSACTION behind the BEGIN
  bool chained = false;         // of a commit or rollback: AND CHAIN
};

// One use of tidemark.session (or @tidemark_session) and its siblings.
struct Control {
  enum class Setting : std::uint8_t { session, token, read, route, unknown };
  enum class Action : std::uint8_t {
    show,
    set,               // to `literal` or `parameter`; with neither (RESET, DEFAULT, NULL) it clears
    set_computed,      // to an expression, whose value Tidemark cannot know
    set_for_statement  // by a comment; `literal` is URL-encoded
  };
  Setting setting = Setting::unknown;
  Action action = Action::show;
  bool local = false;           // SET LOCAL, set_config(..., true)
  bool returns_value = false;   // set_config(), which answers with a row
  std::uint16_t parameter = 0;  // counted from 1
  std::string_view literal;     // as in the text, quotes included; see unquote()
  std::string_view column;      // the result column's name or alias as in the text, where a row is returned
};

inline constexpr std::size_t max_names = 128;
inline constexpr std::size_t max_settings = 32;
inline constexpr std::size_t max_controls = 8;
inline constexpr std::size_t max_depth = 1024;  // of brackets

// What the classifier found. The views point into the text.
struct Statement {
  Kind kind = Kind::other;
  Reason reason = Reason::not_understood;
  Traits traits;
  TransactionModes modes;
  std::uint64_t fingerprint = 0;  // the same for statements that differ only in literals, comments and spacing
  std::uint64_t kill_id = 0;
  bool kill_query_only = false;
  std::string_view prepared_name;  // PostgreSQL: the statement that a PREPARE, EXECUTE or DEALLOCATE names
  boost::container::static_vector<Name, max_names> relations;  // that it reads; each once
  boost::container::static_vector<Name, max_names> functions;  // called and not built in, in any kind of statement
  // Settings that it sets or reads by name, without quotes, @@ or a scope: SET x, SHOW x, current_setting('x'), @@x.
  boost::container::static_vector<std::string_view, max_settings> settings;
  boost::container::static_vector<Control, max_controls> controls;
};

}  // namespace tidemark::sql
