#include "support/json.h"

#include <yyjson.h>

#include <cmath>
#include <utility>
#include "ptec/support/limits.h"

namespace ptec {

Json::operator bool() const { return value_ && !yyjson_is_null(value_); }

void Json::expect(bool holds, std::string_view kind) const {
  require(holds, Code::Format, "the JSON field \"{}\" should be {}", key_, kind);
}

Json Json::find(std::string_view key) const {
  if (!*this) return {nullptr, key};
  expect(yyjson_is_obj(value_), "an object");
  return {yyjson_obj_getn(value_, std::to_address(key.begin()), key.size()), key};
}

Json Json::operator[](std::string_view key) const {
  Json field = find(key);
  require(field.value_ != nullptr, Code::Format, "the JSON field \"{}\" is missing from \"{}\"", key, key_);
  return field;
}

bool Json::isString() const { return yyjson_is_str(value_); }
bool Json::isBoolean() const { return yyjson_is_bool(value_); }
bool Json::isArray() const { return yyjson_is_arr(value_); }

std::string_view Json::string() const {
  expect(isString(), "a string");
  return {yyjson_get_str(value_), yyjson_get_len(value_)};
}

int64_t Json::integer() const {
  expect(yyjson_is_sint(value_) || (yyjson_is_uint(value_) && std::in_range<int64_t>(yyjson_get_uint(value_))),
         "a 64-bit integer");
  return yyjson_get_sint(value_);
}

double Json::number() const {
  double spelled = 0;  // JSON has no infinity or NaN, so writers spell them as strings.
  if (isString() && parseNumber(string(), spelled)) return spelled;
  expect(yyjson_is_num(value_), "a number");
  return yyjson_get_num(value_);
}

bool Json::boolean() const {
  expect(yyjson_is_bool(value_), "true or false");
  return yyjson_get_bool(value_);
}

std::vector<Json> Json::items() const {
  std::vector<Json> result;
  if (!*this) return result;
  expect(yyjson_is_ctn(value_), "an array or an object");
  result.reserve(yyjson_get_len(value_));
  if (yyjson_is_arr(value_)) {
    yyjson_arr_iter items = yyjson_arr_iter_with(value_);
    while (yyjson_val* item = yyjson_arr_iter_next(&items)) result.push_back({item, key_});
  } else {
    yyjson_obj_iter fields = yyjson_obj_iter_with(value_);
    while (yyjson_val* key = yyjson_obj_iter_next(&fields)) {
      result.push_back({yyjson_obj_iter_get_val(key), {yyjson_get_str(key), yyjson_get_len(key)}});
    }
  }
  return result;
}

Json Json::variant() const {
  expect(yyjson_is_obj(value_), "an object");
  yyjson_obj_iter fields = yyjson_obj_iter_with(value_);
  while (yyjson_val* key = yyjson_obj_iter_next(&fields)) {
    Json field(yyjson_obj_iter_get_val(key), {yyjson_get_str(key), yyjson_get_len(key)});
    if (field) return field;
  }
  fail(Code::Format, "the JSON field \"{}\" is empty", key_);
}

JsonDocument::JsonDocument(std::string_view text, std::string_view name) {
  limitAllocation(yyjson_read_max_memory_usage(text.size(), 0));
  yyjson_read_err error;
  char* characters = const_cast<char*>(std::to_address(text.begin()));  // Not written without the in-place flag.
  document_ = {yyjson_read_opts(characters, text.size(), YYJSON_READ_ALLOW_INF_AND_NAN, nullptr, &error),
               yyjson_doc_free};
  if (!document_) fail(Code::Format, "{} is not valid JSON: {} at byte {}", name, error.msg, error.pos);
}

Json JsonDocument::root() const { return {yyjson_doc_get_root(document_.get()), "(top level)"}; }

JsonWriter& JsonWriter::key(std::string_view name) {
  value(name);
  text_ += ':';
  needsComma_ = false;
  return *this;
}

void JsonWriter::value(std::string_view text) {
  raw("\"");
  for (char c : text) {
    if (static_cast<unsigned char>(c) < 0x20) {
      text_ += format("\\u{:04x}", static_cast<int>(c));
      continue;
    }
    if (c == '"' || c == '\\') text_ += '\\';
    text_ += c;
  }
  text_ += '"';
}

void JsonWriter::value(double number) {
  if (std::isfinite(number)) return raw(format("{}", number));
  if (std::isnan(number)) return value("NaN");
  value(number > 0 ? "Infinity" : "-Infinity");
}

void JsonWriter::raw(std::string_view json) {
  if (needsComma_) text_ += ',';
  text_ += json;
  needsComma_ = true;
}

}  // namespace ptec
