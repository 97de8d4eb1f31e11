#include "ptec/support/npy.h"

#include "support/checked.h"
#include "support/complex.h"
#include "support/scanner.h"

namespace ptec {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

struct TypeCode {
  std::string_view code;
  DType dtype;
};
constexpr TypeCode kTypeCodes[] = {{"f4", DType::F32},  {"f8", DType::F64}, {"f2", DType::F16},  {"i8", DType::I64},
                                   {"i4", DType::I32},  {"i2", DType::I16}, {"i1", DType::I8},   {"u1", DType::U8},
                                   {"b1", DType::Bool}, {"c8", DType::C64}, {"c16", DType::C128}};

struct Header {
  std::string type;
  bool columnMajor = false;
  Dims sizes;
};

Header parseHeader(std::string_view text, std::string_view name) {
  Header header;
  Scanner in(text, name);
  in.expect("{");
  in.list("}", [&] {
    std::string key = in.quoted();
    in.expect(":");
    if (key == "descr") {
      require(in.peek() != '[', Code::Input, "{} holds a structured array; save a plain numeric one", name);
      header.type = in.quoted();
    } else if (key == "fortran_order") {
      header.columnMajor = in.word() == "True";
    } else {
      in.expect("(");
      in.list(")", [&] { header.sizes.push_back(in.integer()); });
    }
  });
  return header;
}

Dims reversed(Dims dims) {
  std::ranges::reverse(dims);
  return dims;
}

}  // namespace

OwnedTensor readNpy(const Source& source) {
  constexpr uint64_t kPrefixSize = 12;
  Blob prefix = source.read(0, std::min(source.size(), kPrefixSize));
  require(prefix.size() == kPrefixSize && prefix.text().starts_with(kMagic), Code::Format,
          "{} is not a .npy file; write it with numpy.save", source.name());
  bool wide = prefix.data()[6] > 1;
  uint64_t headerStart = wide ? 12 : 10;
  uint64_t headerSize = wide ? readScalar<uint32_t>(prefix.bytes(), 8) : readScalar<uint16_t>(prefix.bytes(), 8);
  Header header = parseHeader(source.read(headerStart, headerSize).text(), source.name());

  const auto* type = std::ranges::find_if(kTypeCodes, [&](const TypeCode& candidate) {
    return header.type.size() == candidate.code.size() + 1 && header.type.ends_with(candidate.code);
  });
  require(type != std::end(kTypeCodes), Code::Input,
          "{} has NumPy type '{}'; ptec reads floats, complex numbers, signed integers, uint8 and bool", source.name(),
          header.type);
  size_t width = elementSize(type->dtype);
  Blob data = source.read(headerStart + headerSize, byteCount(type->dtype, header.sizes)).aligned(width);

  if (header.type[0] == '>') {
    Buffer swapped = Buffer::copyOf(data.bytes());
    size_t part = elementSize(partType(type->dtype));
    for (size_t at = 0; at < swapped.size(); at += part) std::ranges::reverse(swapped.bytes().subspan(at, part));
    data = std::move(swapped);
  }
  if (header.columnMajor) {
    Buffer ordered(data.size());
    copyStrided(width, header.sizes, data.data(), reversed(contiguousStrides(reversed(header.sizes))), ordered.data(),
                contiguousStrides(header.sizes));
    data = std::move(ordered);
  }
  return {type->dtype, header.sizes, data};
}

void writeNpy(const Tensor& tensor, Sink& sink) {
  if (tensor.dtype == DType::BF16) {
    Buffer wide(byteCount(DType::F32, tensor.sizes));
    convertElements(tensor.dtype, tensor.data, 1, DType::F32, wide.data(), tensor.numel());
    return writeNpy({DType::F32, tensor.sizes, wide.data()}, sink);
  }
  char byteOrder = elementSize(tensor.dtype) > 1 ? '<' : '|';
  std::string_view typeCode = std::ranges::find(kTypeCodes, tensor.dtype, &TypeCode::dtype)->code;
  std::string shape = join(tensor.sizes) + (tensor.rank() == 1 ? "," : "");
  std::string description =
      format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}), }}", byteOrder, typeCode, shape);
  constexpr size_t kPrefixSize = 10;
  description.resize(alignUp(kPrefixSize + description.size() + 1, 64) - kPrefixSize, ' ');
  description.back() = '\n';

  std::vector<uint8_t> header(kMagic.begin(), kMagic.end());
  appendScalar<uint16_t>(header, 1);
  appendScalar(header, static_cast<uint16_t>(description.size()));
  header.insert(header.end(), description.begin(), description.end());
  sink.write(0, header);
  sink.write(header.size(), tensor.bytes());
}

}  // namespace ptec
