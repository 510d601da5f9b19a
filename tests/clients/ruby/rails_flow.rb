require_relative "note"

def run(command, id, text = nil)
  case command
  when "create" then Note.create!(id: id, body: text) && "done"
  when "read" then Note.located(id).to_s
  when "append"
    Note.transaction do
      note = Note.located(id)
      before = note.to_s
      note.update!(body: note.body + text)
      "#{before} #{Note.located(id)}"
    end
  end
end

# Like a request, each command checks a connection out and in.
$stdin.each_line { |line| puts(ActiveRecord::Base.connection_pool.with_connection { run(*line.split) }) }
