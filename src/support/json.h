// Checked JSON reading, and plain JSON writing.
#pragma once

#include <memory>
#include <utility>

#include "ptec/support/error.h"

struct yyjson_doc;
struct yyjson_val;

namespace ptec {

/// A value inside a `JsonDocument`. Asking for the wrong kind is a format error that names the field.
class Json {
 public:
  Json() = default;

  /// False for null and for an absent field.
  explicit operator bool() const;
  /// A field that must be present.
  Json operator[](std::string_view key) const;
  /// A field that may be absent.
  Json find(std::string_view key) const;
  /// The key under which this value was found.
  std::string_view key() const { return key_; }

  bool isString() const;
  bool isBoolean() const;
  bool isArray() const;
  std::string_view string() const;
  int64_t integer() const;
  double number() const;
  bool boolean() const;
  /// An array's items, or an object's values with their keys. Null has none.
  std::vector<Json> items() const;
  /// The field that is set in an object used as a tagged union; its `key()` is the tag.
  Json variant() const;

 private:
  friend class JsonDocument;
  Json(yyjson_val* value, std::string_view key) : value_(value), key_(key) {}
  void expect(bool holds, std::string_view kind) const;

  yyjson_val* value_ = nullptr;
  std::string_view key_;
};

class JsonDocument {
 public:
  JsonDocument(std::string_view text, std::string_view name);
  Json root() const;

 private:
  std::shared_ptr<yyjson_doc> document_;
};

/// Appends values in order, and places the commas.
class JsonWriter {
 public:
  JsonWriter& key(std::string_view name);
  void value(std::string_view text);
  void value(const char* text) { value(std::string_view(text)); }
  void value(double number);
  void value(bool flag) { raw(flag ? "true" : "false"); }
  void value(std::integral auto number) { raw(format("{}", number)); }
  /// Text that is JSON already.
  void raw(std::string_view json);

  void field(std::string_view name, const auto& content) { key(name).value(content); }
  void object(auto writeFields) { nest('{', writeFields, '}'); }
  void array(const auto& items, auto writeItem) {
    nest(
        '[',
        [&] {
          for (const auto& item : items) writeItem(item);
        },
        ']');
  }
  void array(const auto& items) {
    array(items, [&](const auto& item) { value(item); });
  }
  /// An array with one object for each item.
  void objects(const auto& items, auto writeFields) {
    array(items, [&](const auto& item) { object([&] { writeFields(item); }); });
  }

  const std::string& text() const { return text_; }

 private:
  void nest(char open, auto writeContents, char close) {
    raw({&open, 1});
    needsComma_ = false;
    writeContents();
    text_ += close;
    needsComma_ = true;
  }

  std::string text_;
  bool needsComma_ = false;
};

}  // namespace ptec
