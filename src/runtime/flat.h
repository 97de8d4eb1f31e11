// Checked access to FlatBuffers, for the files that decode them.
#pragma once

#include <flatbuffers/flatbuffers.h>

#include "ptec/support/tensor.h"

namespace ptec::flat {

/// The root of `buffer`, which must be aligned, after checking every offset in it.
template <class Root>
const Root& verifiedRoot(const Blob& buffer, std::string_view name) {
  flatbuffers::Verifier::Options limits;
  limits.max_tables = static_cast<flatbuffers::uoffset_t>(std::min<size_t>(buffer.size(), UINT32_MAX));
  require(buffer.size() < FLATBUFFERS_MAX_BUFFER_SIZE &&
              flatbuffers::Verifier(buffer.data(), buffer.size(), limits).VerifyBuffer<Root>(nullptr),
          Code::Format, "{} is cut short or damaged; copy or convert it again", name);
  return *flatbuffers::GetRoot<Root>(buffer.data());
}

inline void requirePresent(const void* field, std::string_view what) {
  require(field != nullptr, Code::Format, "the file is damaged: {} is missing", what);
}

template <class T>
const T& present(const T* field, std::string_view what) {
  requirePresent(field, what);
  return *field;
}

inline std::string text(const flatbuffers::String* field) { return field ? field->str() : std::string(); }

/// An absent vector is empty. The verifier does not promise that 8-byte items are aligned, so they are copied.
template <class T>
auto items(const flatbuffers::Vector<T>* field) {
  std::vector<typename flatbuffers::Vector<T>::return_type> result(field ? field->size() : 0);
  if constexpr (std::is_arithmetic_v<T>) {
    if (!result.empty()) std::memcpy(result.data(), field->Data(), result.size() * sizeof(T));
  } else {
    for (size_t i = 0; i < result.size(); ++i) result[i] = field->Get(i);
  }
  return result;
}

template <class T>
Dims dims(const flatbuffers::Vector<T>* field) {
  Dims result;
  for (T value : items(field)) result.push_back(value);
  return result;
}

/// `index`, once it is known to be below `count`.
inline int checkedIndex(int64_t index, size_t count, std::string_view what) {
  require(index >= 0 && static_cast<uint64_t>(index) < count, Code::Format,
          "the file is damaged: it refers to {} {}, but has {}", what, index, count);
  return static_cast<int>(index);
}

template <class T>
const T& at(const std::vector<T>& table, int64_t index, std::string_view what) {
  return table[checkedIndex(index, table.size(), what)];
}

}  // namespace ptec::flat
