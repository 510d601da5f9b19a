#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <initializer_list>
#include <stdexcept>
#include <string_view>

#include "protocol/sql/ascii.hpp"
#include "protocol/sql/keywords.hpp"
#include "protocol/sql/statement.hpp"

namespace tidemark::sql {

// What it means when a word is followed by `(`.
enum class Call : std::uint8_t {
  unknown,  // a user's function
  syntax,   // no call, unless the word is quoted or qualified
  infix,    // as `syntax` after an operand, else a user's function: count(*) FILTER (...)
  pure,
  catalog,  // reads the catalog, which a Replica has too
  transaction_time,
  random,
  // The rest need the Source.
  transaction_lock,
  session_lock,
  lock_state,
  write,
  source_data,
  session_state,
  insert_id,
  leaves_state,
  seed,
  server_state,
  previous_statement,
  dynamic_sql,
};

constexpr bool needs_source(Call call) { return call >= Call::transaction_lock; }

struct Word {
  enum Flag : std::uint8_t {
    reserved = 1,       // never a name, in any supported version
    bare = 2,           // `call` applies without brackets too: current_timestamp, regclass
    adjacent = 4,       // MySQL: with a space before the bracket, it may name a stored function
    type = 8,           // PostgreSQL: a built-in type
    state_holder = 16,  // a relation (PostgreSQL) or schema (MySQL) that shows the state of the server
  };

  const char* name = nullptr;
  std::uint8_t size = 0;
  Keyword keyword = no_keyword;
  Call call = Call::unknown;
  std::uint8_t flags = 0;

  constexpr bool is(Flag flag) const { return (flags & flag) != 0; }
};

// Ignores the case of letters. The lexer computes it as it passes over a word.
constexpr std::uint64_t hash_step(std::uint64_t hash, char c) {
  return std::rotl(hash, 7) + (static_cast<unsigned char>(c) | 0x20U);
}

constexpr std::uint64_t hash_word(std::string_view word) {
  std::uint64_t hash = 0;
  for (const char c : word) hash = hash_step(hash, c);
  return hash;
}

inline constexpr std::uint64_t hash_multiplier = 0x9E3779B97F4A7C15;

// A dialect's keywords and built-in names: a hash table that the compiler fills.
class WordTable {
 public:
  struct Group {
    const char* names;  // in lower case, each followed by one space
    Call call = Call::unknown;
    std::uint8_t flags = 0;
  };

  constexpr WordTable() {
    Keyword place = 0;
    for (const char* names = keyword_names.data(); *names != '\0';) {
      if (++place == 0) throw std::length_error("too many keywords");
      take(names).keyword = place;
    }
  }

  // A word may be in several groups. It has the flags of them all, and the last `call`.
  constexpr WordTable with(std::initializer_list<Group> groups) const {
    WordTable table = *this;
    for (const Group& group : groups) {
      for (const char* names = group.names; *names != '\0';) {
        Word& word = table.take(names);
        if (group.call != Call::unknown) word.call = group.call;
        word.flags |= group.flags;
      }
    }
    return table;
  }

  constexpr const Word* find(std::string_view text, std::uint64_t hash) const {
    for (std::size_t slot = first_slot(hash); slots_[slot] != 0; slot = (slot + 1) % slot_count) {
      const Word& word = words_[slots_[slot]];
      if (spells(word, text)) return &word;
    }
    return nullptr;
  }

  constexpr const Word* find(std::string_view text) const { return find(text, hash_word(text)); }

 private:
  static constexpr int slot_bits = 13;
  static constexpr std::size_t slot_count = std::size_t{1} << slot_bits;
  static constexpr std::size_t max_words = 1280;

  static constexpr std::size_t first_slot(std::uint64_t hash) { return hash * hash_multiplier >> (64 - slot_bits); }

  static constexpr bool spells(const Word& word, std::string_view text) {
    if (word.size != text.size()) return false;
    for (std::size_t i = 0; i < word.size; ++i) {
      if (to_lower(text[i]) != word.name[i]) return false;
    }
    return true;
  }

  // Moves `names` past its first word, and returns that word's entry.
  constexpr Word& take(const char*& names) {
    const char* name = names;
    std::uint64_t hash = 0;
    while (*names != ' ') hash = hash_step(hash, *names++);
    const auto size = static_cast<std::uint8_t>(names++ - name);
    std::size_t slot = first_slot(hash);
    for (; slots_[slot] != 0; slot = (slot + 1) % slot_count) {
      if (spells(words_[slots_[slot]], {name, size})) return words_[slots_[slot]];
    }
    slots_[slot] = ++count_;
    return words_[count_] = Word{name, size};
  }

  std::array<std::uint16_t, slot_count> slots_{};  // 0 is a free slot
  std::array<Word, max_words> words_{};
  std::uint16_t count_ = 0;
};

extern const WordTable postgres_words;
extern const WordTable mysql_words;
extern const WordTable mariadb_words;

inline const WordTable& words_of(Dialect dialect) {
  if (dialect == Dialect::postgres) return postgres_words;
  return dialect == Dialect::mysql ? mysql_words : mariadb_words;
}

// Whether a name belongs to one of PostgreSQL's families of functions that show or change the state of the server.
bool is_postgres_server_function(std::string_view name);

}  // namespace tidemark::sql
