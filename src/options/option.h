// An option as one row of a table, which every front end reads. service/option_table.cpp says how to add one.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <variant>

#include "ptec/support/bytes.h"
#include "ptec/support/tensor.h"
#include "support/json.h"

namespace ptec {

enum class OptionKind : uint8_t { Flag, Integer, Number, Text, Sizes, File };
/// The alternatives are in the order of `OptionKind`.
using OptionValue = std::variant<bool, int64_t, double, std::string, Dims, SourcePtr>;

enum class OptionArity : uint8_t {
  One,
  List,
  /// Each value is for something that the caller names, such as an input. The empty name stands for all the others.
  ByName,
};

/// Where an option's values go: the address of a field, or a setter. The C++ type decides what callers may give.
class OptionField {
 public:
  template <class T>
  OptionField(T* field) : OptionField(one<T>([field](T value) { *field = std::move(value); })) {}
  template <class T>
  OptionField(std::optional<T>* field) : OptionField(one<T>([field](T value) { *field = std::move(value); })) {}
  template <class T>
  OptionField(std::vector<T>* field) : OptionField(each<T>([field](T value) { field->push_back(std::move(value)); })) {}
  template <class T>
  OptionField(std::map<std::string, T>* field)
      : OptionField(byName<T>([field](const std::string& name, T value) { (*field)[name] = std::move(value); })) {}

  /// Calls `set(value)`.
  template <class T>
  static OptionField one(auto set) {
    return of<T>(OptionArity::One, [set](const std::string&, const T& value) { set(value); });
  }
  /// Calls `add(value)` for each value in a list.
  template <class T>
  static OptionField each(auto add) {
    return of<T>(OptionArity::List, [add](const std::string&, const T& value) { add(value); });
  }
  /// Calls `set(name, value)` for each name.
  template <class T>
  static OptionField byName(auto set) {
    return of<T>(OptionArity::ByName, set);
  }

  OptionKind kind = OptionKind::Flag;
  OptionArity arity = OptionArity::One;
  /// The most that an integer field can hold.
  int64_t largest = INT64_MAX;
  std::function<void(const std::string& name, const OptionValue&)> store;

 private:
  OptionField() = default;

  template <class T>
  static OptionField of(OptionArity arity, auto set) {
    constexpr bool kIsInteger = std::integral<T> && !std::same_as<T, bool>;
    using Stored = std::conditional_t<kIsInteger, int64_t, T>;
    OptionField field;
    field.kind = static_cast<OptionKind>(OptionValue(std::in_place_type<Stored>).index());
    field.arity = arity;
    if constexpr (kIsInteger && sizeof(T) < sizeof(int64_t)) field.largest = std::numeric_limits<T>::max();
    field.store = [set](const std::string& name, const OptionValue& value) { set(name, std::get<Stored>(value)); };
    return field;
  }
};

struct Option {
  /// "--max-dim", or "--nnapi-layout" for a backend's. Messages name an option in this way wherever they are raised,
  /// and a front end that has other names replaces it.
  std::string flag() const;

  /// "max-dim". JavaScript has it in camel case.
  std::string_view name;
  OptionField field;
  /// What the help calls a value: "N".
  std::string_view placeholder;
  /// Of a number.
  int64_t min = 0;
  int64_t max = INT64_MAX;
  /// The only texts that it takes.
  std::vector<std::string_view> choices;
  /// Texts to offer, where the setter decides what it takes.
  std::vector<std::string_view> suggestions;
  /// What 1 stands for on the command line, which counts megabytes where programs count bytes.
  int64_t commandLineUnit = 1;
  /// The name of all the values together, where a programming language should not use `name`.
  std::string_view plural;
  /// Keeps it out of JavaScript.
  bool isNativeOnly = false;
  std::string_view help;
  /// The backend that it belongs to. The service fills this in.
  std::string_view backend;
};

/// Rows point into a request, and must not outlive it.
using Options = std::vector<Option>;

Options joined(std::initializer_list<Options> parts);

/// "a, b or c"
std::string alternatives(std::span<const std::string_view> words);

/// Takes one value as the command line gives it: "8", or "x:0=8" by name. A flag ignores `text`.
void setFromText(const Option& option, std::string_view text,
                 const std::function<SourcePtr(const std::string& path)>& open = {});

/// Takes an object of values by flag. A list is an array, and values by name are an object.
void setFromJson(const Options& options, Json values, SourcePtr (*open)(Json file));

}  // namespace ptec
