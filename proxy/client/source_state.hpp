#pragma once

#include <string>
#include <vector>

#include "proxy/catalog/catalog.hpp"
#include "proxy/server/settings.hpp"

namespace tidemark {

// What is known of the session that a client has, or would have, on the Source.
class SourceState {
 public:
  // A session as it logs in.
  void start(const Snapshot& baseline);
  // `asked` are the tables that the capture checked for being temporary.
  void captured(Snapshot snapshot, const std::vector<std::string>& asked);

  // A statement goes to the Source. What its objects do is added once the catalog knows.
  void note(const sql::Traits& traits, Time now);
  void note(const Facts& facts, Texts& texts, Catalog& catalog, Time now);
  // Where the catalog is not asked.
  void note_blindly(const Facts& facts, Time now);
  // MySQL resets the session to the server's defaults, which need not be those of its login.
  void reset();
  // Something may have been set under which Tidemark must not answer for the Source.
  void distrust() { distrusted_ = true; }
  bool distrusted() const { return distrusted_ || !settings()->portable; }
  // False while the catalog has yet to say what earlier statements did.
  bool settle(Catalog& catalog, Time now);

  // Only as good as fresh() says.
  const std::shared_ptr<const Settings>& settings() const { return snapshot_.settings; }
  bool fresh() const { return !stale_ && unjudged_.empty(); }
  // Whether the settings are right, even if the catalog has yet to speak of statements from before their capture.
  bool knows_settings() const { return !stale_ && !unjudged_since_capture_; }
  Time stale_since() const { return stale_since_; }
  bool covers_custom(std::size_t count) const { return snapshot_.custom_asked >= count; }

  bool may_have_temporary() const { return unlisted_temporary_ || !snapshot_.temporary.empty(); }
  // None if the Source has to be asked, by the key that is added to `ask`.
  std::optional<bool> is_temporary(const ObjectName& relation, std::vector<std::string>& ask) const;

  bool tables_locked() const { return tables_locked_; }
  void set_tables_locked(bool locked) { tables_locked_ = locked; }
  bool left_state() const { return left_state_ || !unjudged_.empty(); }
  bool seeded() const { return seeded_; }
  // Whether a new connection would differ from this one in anything but its last insert id.
  bool has_state() const { return !fresh() || !can_move() || settings() != baseline_; }
  // Whether another Source connection can be given all of it, once it is fresh().
  bool can_move() const {
    return !left_state_ && !tables_locked_ && !seeded_ && !distrusted() && !may_have_temporary() && !uncarried_;
  }
  // MySQL: a setting was named that a snapshot does not hold.
  void note_uncarried() { uncarried_ = true; }
  // Whether a reset would leave anything behind.
  bool tainted() const { return tainted_ || !unjudged_.empty(); }

 private:
  Snapshot snapshot_;
  std::shared_ptr<const Settings> baseline_;
  std::vector<ObjectName> unjudged_;
  std::vector<std::string> not_temporary_;
  Time stale_since_{};
  bool stale_ = false;
  bool unjudged_since_capture_ = false;
  bool unlisted_temporary_ = false;
  bool left_state_ = false;
  bool tables_locked_ = false;
  bool seeded_ = false;
  bool tainted_ = false;
  bool distrusted_ = false;
  bool uncarried_ = false;
};

}  // namespace tidemark
