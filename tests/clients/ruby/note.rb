# Active Record with its default settings, and one model.
require "active_record"

ActiveRecord::Base.establish_connection(
  adapter: ENV["DIALECT"] == "postgres" ? "postgresql" : "mysql2",
  host: "127.0.0.1", port: ENV["DB_PORT"], database: ENV["DB_NAME"],
  username: ENV["DB_USER"], password: ENV["DB_PASSWORD"]
)

class Note < ActiveRecord::Base
  def self.located(id) = select("notes.*, #{ENV['SERVER_PORT_SQL']} AS port").find(id)

  def to_s = "#{body} #{port}"
end

$stdout.sync = true
