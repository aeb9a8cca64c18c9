#include "specialise/tuning/file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <array>
#include <cerrno>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include <kiln/error.hpp>

#include "specialise/jit/files.hpp"
#include "specialise/runtime/npy/replacement.hpp"
#include "staging/ir/identity.hpp"

namespace kiln::tuning {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* format_name = "kiln tuning";

/// A value in the file, which knows its place there, so that an error can name it: "entries[2].sizes".
class Located {
 public:
  Located(const Json& value, std::string place) : value_(value), place_(std::move(place)) {}

  [[nodiscard]] Located operator[](const std::string& name) const {
    require(value_.is_object(), "an object");
    const std::string place = place_.empty() ? name : fmt::format("{}.{}", place_, name);
    if (!value_.contains(name)) throw Error(fmt::format("is damaged: {} is missing", place));
    return {value_.at(name), place};
  }

  [[nodiscard]] std::vector<Located> items() const {
    require(value_.is_array(), "a list");
    std::vector<Located> all;
    for (const Json& item : value_) all.emplace_back(item, fmt::format("{}[{}]", place_, all.size()));
    return all;
  }

  [[nodiscard]] std::string text() const {
    require(value_.is_string(), "a string");
    return value_.get<std::string>();
  }

  [[nodiscard]] bool flag() const {
    require(value_.is_boolean(), "true or false");
    return value_.get<bool>();
  }

  /// JSON has one type of number, so a tool may have rewritten 256 as 256.0.
  [[nodiscard]] Index count() const {
    const double number = value_.is_number() ? value_.get<double>() : -1;
    const bool fits = value_.is_number_unsigned() ? value_.get<Index>() >= 0 : number >= 0 && number < 0x1p63;
    require(fits && number == std::floor(number), "a whole number, 0 or more");
    return value_.get<Index>();
  }

  [[nodiscard]] Index extent() const { return value_ == "dynamic" ? dynamic : count(); }

  [[nodiscard]] KnobValues knob_values() const {
    require(value_.is_object(), "an object");
    KnobValues values;
    for (const auto& member : value_.items()) values[member.key()] = (*this)[member.key()].count();
    return values;
  }

 private:
  void require(bool holds, std::string_view what) const {
    if (holds) return;
    const std::string found = value_.is_structured() ? fmt::format("an {}", value_.type_name()) : value_.dump();
    throw Error(fmt::format("is damaged: {} is {}, but it must be {}", place_, found, what));
  }

  const Json& value_;
  std::string place_;
};

Entry entry_from(const Located& saved) {
  Entry entry = {.subject = {.function = saved["function"].text(),
                             .target = saved["target"].text(),
                             .device = saved["device"].text(),
                             .sizes = {},
                             .checks = saved["checks"].flag(),
                             .fast_math = saved["fast_math"].flag()},
                 .choices = {.plan = saved["schedule"].knob_values()}};
  for (const Located& shape : saved["sizes"].items()) {
    std::vector<Index>& extents = entry.subject.sizes.emplace_back();
    for (const Located& extent : shape.items()) extents.push_back(extent.extent());
  }
  for (const Located& kernel : saved["kernels"].items()) {
    entry.choices.kernels.push_back({kernel["kind"].text(), kernel["schedule"].knob_values()});
  }
  return entry;
}

Json json_of(const Entry& entry) {
  const Subject& subject = entry.subject;
  Json sizes = Json::array();
  for (const std::vector<Index>& shape : subject.sizes) {
    Json& extents = sizes.emplace_back(Json::array());
    for (const Index extent : shape) extents.push_back(extent == dynamic ? Json("dynamic") : Json(extent));
  }
  Json kernels = Json::array();
  for (const KernelChoices& kernel : entry.choices.kernels) {
    kernels.push_back({{"kind", kernel.kind}, {"schedule", kernel.values}});
  }
  return {{"source", entry.source},
          {"function", subject.function},
          {"target", subject.target},
          {"device", subject.device},
          {"sizes", sizes},
          {"checks", subject.checks},
          {"fast_math", subject.fast_math},
          {"speedup", std::round(entry.speedup * 100) / 100},
          {"schedule", entry.choices.plan},
          {"kernels", kernels}};
}

std::string text_in(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  for (std::array<char, 4096> piece = {}; file; text.append(piece.data(), file.gcount())) {
    file.read(piece.data(), piece.size());
  }
  if (!file.eof()) throw Error(fmt::format("cannot be read: {}", jit::cause(errno)));
  return text;
}

bool is_blank(std::string_view text) { return text.find_first_not_of(" \t\r\n") == std::string_view::npos; }

Json parse_document(const std::string& text) try {
  if (is_blank(text)) throw Error("is empty");
  if (text.find('\0') != std::string::npos) throw Error("is not UTF-8 text; if it is UTF-16, save it as UTF-8");
  // Of two members with one name, as after a careless merge, the parser would silently drop the first.
  std::vector<std::set<std::string>> names;
  return Json::parse(text, [&](int /*depth*/, Json::parse_event_t event, const Json& parsed) {
    if (event == Json::parse_event_t::object_start) names.emplace_back();
    if (event == Json::parse_event_t::object_end) names.pop_back();
    if (event == Json::parse_event_t::key && !names.back().insert(parsed.get<std::string>()).second) {
      throw Error(fmt::format("is damaged: an object has {} twice", parsed.dump()));
    }
    return true;
  });
} catch (const Json::exception& error) {
  const std::string_view message = error.what();  // It starts with a code in brackets.
  throw Error(fmt::format("is not valid JSON: {}", message.substr(message.find("] ") + 2)));
}

std::vector<Entry> entries_in(const Json& document) {
  if (!document.contains("format") || document["format"] != format_name) {
    throw Error(fmt::format(R"(was not written by save_tuning: it lacks "format": "{}")", format_name));
  }
  const Located root(document, "");
  const Index version = root["version"].count();
  if (version == 0) throw Error("is damaged: there is no version 0");
  if (version > format_version) {
    throw Error(fmt::format("has version {}, but this kiln reads up to version {}: update kiln, or use another file",
                            version, format_version));
  }
  std::vector<Entry> entries;
  for (const Located& saved : root["entries"].items()) entries.push_back(entry_from(saved));
  return entries;
}

[[noreturn]] void blame_file(const std::string& path, std::string_view predicate) {
  throw Error(fmt::format("the tuning file \"{}\" {}", path, predicate));
}

}  // namespace

std::string function_hash(const ir::Program& program) {
  const auto [high, low] = ir::identity_without_lines(program);
  return fmt::format("{:016x}{:016x}", high, low);
}

Subject subject_of(std::string function, std::vector<std::vector<Index>> sizes, const Options& options,
                   std::string device) {
  return {.function = std::move(function),
          .target = std::string(name_of(options.target)),
          .device = std::move(device),
          .sizes = std::move(sizes),
          .checks = options.checks,
          .fast_math = options.fast_math};
}

TuningFile read_tuning(const std::string& path) try {
  return {path, entries_in(parse_document(text_in(path)))};
} catch (const Error& error) {
  blame_file(path, error.what());
}

void save_entry(const std::string& path, const Entry& entry) try {
  namespace fs = std::filesystem;
  // The file itself is about to be replaced, so savers take turns by a lock on its folder.
  const fs::path folder = fs::weakly_canonical(fs::absolute(path)).parent_path();
  const jit::File lock(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  while (flock(lock.get(), LOCK_EX) != 0 && errno == EINTR) {
  }

  // What is changed is the document, so members that this kiln does not know stay in it.
  const std::string before = fs::is_regular_file(path) ? text_in(path) : "";
  Json document = is_blank(before)
                      ? Json{{"format", format_name}, {"version", format_version}, {"entries", Json::array()}}
                      : parse_document(before);
  const std::vector<Entry> entries = entries_in(document);
  // Of repeats, readers follow the first.
  const auto position = std::ranges::find(entries, entry.subject, &Entry::subject) - entries.begin();
  document["entries"][position].update(json_of(entry));

  const std::string after = document.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
  runtime::npy::Replacement replacement(path);
  replacement.write(std::as_bytes(std::span(after)));
  replacement.commit();
} catch (const Error& error) {
  blame_file(path, fmt::format("{}; nothing was saved", error.what()));
} catch (const std::system_error& error) {
  blame_file(path, fmt::format("cannot be written: {}", error.code().message()));
}

}  // namespace kiln::tuning
