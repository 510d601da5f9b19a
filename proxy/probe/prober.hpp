#pragma once

#include <optional>
#include <string>

#include "proxy/probe/script.hpp"

namespace tidemark {

class Monitor;

// Keeps one connection to one server, with at most one probe in flight.
class Prober final : private Link::Observer {
 public:
  Prober(Worker& worker, Monitor& monitor, ServerIndex server);

  // Sends whatever is due or wanted, or sets a time to.
  void consider(Time now);
  // Ends the run, and starts anew with whatever the server's address leads to now.
  void reconnect();

  const Survey& survey() const { return survey_; }
  // Why the server is down; empty while it is up, and before the first attempt has ended.
  const std::string& failure() const { return failure_; }

 private:
  void on_logged_in() override;
  void on_lost(const SqlError& why) override;

  void send(std::string_view sql, Time now, void (Prober::*read)(const QueryResult&));
  void read_survey(const QueryResult& result);
  void read_probe(const QueryResult& result);
  void read_flush(const QueryResult& result);
  void become(Survey survey);
  std::optional<Time> wanted_at(Time now) const;
  std::optional<Time> flush_at() const;
  bool is_source() const;

  Worker& worker_;
  Monitor& monitor_;
  ServerIndex server_;
  net::Timer timer_;
  Link::Pointer link_;
  Survey survey_;
  std::string failure_;
  bool busy_ = false;
  Time sent_{};
  Time connected_{};
  Time answered_{};
  Time probed_{};
  Time flushed_{};
  Time survey_due_{};
};

}  // namespace tidemark
