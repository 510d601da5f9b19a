#include "proxy/config/file.hpp"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <optional>
#include <set>
#include <sstream>

#include "proxy/config/values.hpp"

namespace tidemark::config {
namespace {

constexpr std::size_t max_key_size = 200;
constexpr std::size_t max_entries = 100'000;
constexpr std::string_view quote_hint = "put a value in single quotes if it holds any of , [ ] { } # * ! & @";

bool is_section(const std::string& name) {
  return std::any_of(keys().begin(), keys().end(), [&](const Key& key) { return key.name.starts_with(name + '.'); });
}

bool is_open(const std::string& name) {
  return std::any_of(keys().begin(), keys().end(),
                     [&](const Key& key) { return key.is_open() && name.starts_with(key.prefix()); });
}

// Notes where a document's first value is. YAML::LoadAll is no alternative: it never returns on a stray comma.
struct FirstValue : YAML::EventHandler {
  std::optional<YAML::Mark> mark;

  void OnScalar(const YAML::Mark& at, const std::string&, YAML::anchor_t, const std::string&) override {
    if (!mark) mark = at;
  }
  void OnDocumentStart(const YAML::Mark&) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark&, YAML::anchor_t) override {}
  void OnAlias(const YAML::Mark&, YAML::anchor_t) override {}
  void OnSequenceStart(const YAML::Mark&, const std::string&, YAML::anchor_t, YAML::EmitterStyle::value) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(const YAML::Mark&, const std::string&, YAML::anchor_t, YAML::EmitterStyle::value) override {}
  void OnMapEnd() override {}
};

class Reader {
 public:
  explicit Reader(const std::filesystem::path& path)
      : name_(path.string()), directory_(std::filesystem::absolute(path).parent_path()) {}

  File read(const std::string& text) {
    text_ = text;
    try {
      refuse_second_document(text);
      const YAML::Node root = YAML::Load(text);
      read_section(root, root.Mark(), "", file_.settings);
    } catch (const YAML::Exception& error) {
      // After a colon, yaml-cpp quotes the text.
      fail(error.mark, fmt::format("not valid YAML ({}); indent with spaces, and {}",
                                   error.msg.substr(0, error.msg.find(": ")), quote_hint));
    }
    return std::move(file_);
  }

 private:
  std::string where(const YAML::Mark& mark) const { return fmt::format("{}:{}", name_, std::max(mark.line, 0) + 1); }

  [[noreturn]] void fail(const YAML::Mark& mark, std::string_view cause) const {
    throw ConfigError(fmt::format("{}: {}{}", where(mark), cause, pasted_in()));
  }

  // What comes along from a web page, and is hard to see as the cause.
  std::string pasted_in() const {
    for (const auto& [part, name] : {std::pair{"\u00a0", "a no-break space"}, std::pair{"```", "a Markdown fence"}}) {
      const std::string_view before = text_.substr(0, text_.find(part));
      if (before.size() == text_.size()) continue;
      return fmt::format(" (line {} has {})", std::count(before.begin(), before.end(), '\n') + 1, name);
    }
    return "";
  }

  void refuse_second_document(const std::string& text) const {
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    FirstValue first;
    FirstValue second;
    parser.HandleNextDocument(first);
    parser.HandleNextDocument(second);
    if (second.mark) fail(*second.mark, "this starts a second YAML document; check for --- and for indentation");
  }

  void read_section(const YAML::Node& section, const YAML::Mark& mark, const std::string& prefix, Settings& settings) {
    if (section.IsNull()) return;
    if (!section.IsMap()) {
      const auto* example =
          &*std::find_if(keys().begin(), keys().end(), [&](const Key& key) { return key.name.starts_with(prefix); });
      const std::string_view name = example->is_open() ? "name" : example->name.substr(prefix.size());
      fail(mark, fmt::format("expected keys with values, such as `{}: ...`", name));
    }
    std::set<std::string> seen;
    for (const auto& entry : section) {
      const YAML::Mark at = entry.first.Mark();
      if (++entries_ > max_entries) fail(at, "the file has too many keys");
      // In {password: a,b} the rest of the password looks like a key with no value.
      if (!entry.first.IsScalar() || (entry.second.IsNull() && section.Style() == YAML::EmitterStyle::Flow)) {
        fail(at, fmt::format("expected `key: value`; {}", quote_hint));
      }
      const std::string name = prefix + entry.first.Scalar();
      if (!seen.insert(name).second) fail(at, fmt::format("`{}` is given twice", name));
      if (prefix.empty() && name.starts_with("users[")) fail(at, "`users` is a list of entries");
      if (name == "users") {
        read_users(entry.second);
      } else if (is_section(name) || (is_open(name) && entry.second.IsMap())) {
        // An alias can make a map hold itself.
        if (name.size() > max_key_size) fail(at, "the keys are nested too deeply");
        read_section(entry.second, at, name + '.', settings);
      } else if (is_open(name)) {
        read_open_key(name, entry.second, at, settings);
      } else {
        read_key(find_key(name, where(at)), entry.second, at, settings);
      }
    }
  }

  void read_users(const YAML::Node& users) {
    const auto read_user = [&](const YAML::Node& user) {
      if (user.IsNull()) return;
      File::UserEntry entry{where(user.Mark()), {}};
      read_section(user, user.Mark(), std::string(user_key_prefix), entry.settings);
      file_.users.push_back(std::move(entry));
    };
    if (!users.IsSequence()) return read_user(users);
    for (const auto& user : users) read_user(user);
  }

  void read_key(const Key& key, const YAML::Node& node, const YAML::Mark& mark, Settings& settings) const {
    const bool is_list = key.clear != nullptr;
    if (is_list && node.IsNull()) return;  // all its items are commented out
    Setting setting{where(mark), {}};
    if (is_list && node.IsSequence()) {
      for (const auto& item : node) setting.values.push_back(value(key, item, item.IsNull() ? mark : item.Mark()));
    } else {
      setting.values.push_back(value(key, node, mark));
    }
    if (!settings.emplace(key.name, std::move(setting)).second)
      fail(mark, fmt::format("`{}` is given twice", key.name));
  }

  void read_open_key(const std::string& name, const YAML::Node& node, const YAML::Mark& mark,
                     Settings& settings) const {
    const Key& key = find_key(name, where(mark));
    Value given = value(key, node, mark);
    given.name = name.substr(key.prefix().size());
    std::vector<Value>& values = settings.try_emplace(key.name, Setting{where(mark), {}}).first->second.values;
    if (std::ranges::any_of(values, [&](const Value& other) { return other.name == given.name; })) {
      fail(mark, fmt::format("`{}` is given twice", name));
    }
    values.push_back(std::move(given));
  }

  Value value(const Key& key, const YAML::Node& node, const YAML::Mark& mark) const {
    if (node.IsNull()) fail(mark, fmt::format("{}: it has no value; {}", key.name, quote_hint));
    // Any other tag is the start of a value that begins with !.
    const bool untagged = node.Tag() == "?" || node.Tag() == "!" || node.Tag().starts_with("tag:yaml.org");
    if (!node.IsScalar() || !untagged) fail(mark, fmt::format("{}: expected a single value; {}", key.name, quote_hint));
    return {node.Scalar(), where(mark), directory_};
  }

  std::string name_;
  std::filesystem::path directory_;
  std::string_view text_;
  File file_;
  std::size_t entries_ = 0;
};

}  // namespace

File read_yaml(const std::filesystem::path& path) {
  std::string text = read_file(path);
  // YAML lets a line end in CR alone; yaml-cpp does not, and would take a file that opens with a comment for empty.
  if (!text.contains('\n')) std::ranges::replace(text, '\r', '\n');
  return Reader(path).read(text);
}

}  // namespace tidemark::config
