#include "program_builder.h"

#include "support/complex.h"

#include <cmath>
#include <numeric>

#include "support/checked.h"

namespace ptec {
namespace {

constexpr uint32_t kStateSpacing = 1024, kNoValue = 0xFFFFFFFF;

void append(std::vector<uint8_t>& to, Bytes bytes) { to.insert(to.end(), bytes.begin(), bytes.end()); }

std::vector<double> elementsAsDoubles(const Tensor& tensor) {
  std::vector<double> values(tensor.numel());
  convertElements(tensor.dtype, tensor.data, 1, DType::F64, values.data(), tensor.numel());
  return values;
}

}  // namespace

OwnedTensor floatTensor(const Dims& sizes, const std::vector<float>& values) {
  return OwnedTensor::copyOf({DType::F32, sizes, const_cast<float*>(values.data())});
}

OwnedTensor randomTensor(const Dims& sizes, uint32_t seed) {
  std::vector<float> values(sizes.product());
  uint64_t state = seed;
  for (float& value : values) {
    state = state * 6364136223846793005 + 1442695040888963407;
    value = static_cast<float>(state >> 40) * 0x1p-23F - 1;
  }
  return floatTensor(sizes, values);
}

std::vector<float> floatsOf(const Tensor& tensor) {
  std::vector<double> values = elementsAsDoubles(tensor);
  return {values.begin(), values.end()};
}

double relativeError(const Tensor& actual, const Tensor& expected) {
  if (actual.dtype != expected.dtype || actual.sizes != expected.sizes) return INFINITY;
  if (isComplex(actual.dtype)) return relativeError(pairsOf(actual), pairsOf(expected));
  std::vector<double> a = elementsAsDoubles(actual), b = elementsAsDoubles(expected);
  double error = 0, largest = 1e-30;
  for (size_t i = 0; i < a.size(); ++i) {
    if (std::isnan(a[i] - b[i])) return INFINITY;
    error = std::max(error, std::abs(a[i] - b[i]));
    largest = std::max(largest, std::abs(b[i]));
  }
  return error / largest;
}

int ProgramBuilder::add(pte::Content kind, flatbuffers::Offset<void> content) {
  current_.values.push_back(pte::CreateValue(out_, kind, content));
  return static_cast<int>(current_.values.size()) - 1;
}

int ProgramBuilder::addTensor(DType dtype, const Dims& sizes, uint32_t arena, uint32_t offset, uint32_t dataIndex) {
  std::vector<int32_t> narrowed(sizes.begin(), sizes.end());
  std::vector<uint8_t> order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  auto placement = arena != 0 ? pte::CreatePlacement(out_, arena, offset) : 0;
  return add(pte::Content::Tensor, pte::CreateTensorDirect(out_, static_cast<int8_t>(dtype), 0, &narrowed, &order,
                                                           false, dataIndex, placement, 0, pte::Dynamism::Bounded)
                                       .Union());
}

int ProgramBuilder::tensor(DType dtype, const Dims& sizes) {
  uint32_t offset = std::exchange(current_.arenaSize, alignUp(current_.arenaSize + byteCount(dtype, sizes), 16));
  return addTensor(dtype, sizes, 1, offset, 0);
}

int ProgramBuilder::state(int position, const OwnedTensor& initial) {
  initialOffsets_.push_back(initialState_.size());
  append(initialState_, initial.data.bytes());
  return addTensor(initial.dtype, initial.sizes, kStateArena, position * kStateSpacing, initialOffsets_.size() - 1);
}

int ProgramBuilder::view(const Dims& sizes) { return addTensor(DType::F32, sizes, 0, 0, 0); }
int ProgramBuilder::integer(int64_t value) { return add(pte::Content::Int, pte::CreateInt(out_, value).Union()); }
int ProgramBuilder::real(double value) { return add(pte::Content::Double, pte::CreateDouble(out_, value).Union()); }
int ProgramBuilder::flag(bool value) { return add(pte::Content::Bool, pte::CreateBool(out_, value).Union()); }

int ProgramBuilder::integers(const std::vector<int64_t>& indices) {
  return add(pte::Content::IntList, pte::CreateIntListDirect(out_, &indices).Union());
}

void ProgramBuilder::call(std::string_view op, const std::vector<int>& args) {
  auto call = pte::CreateKernelCallDirect(out_, static_cast<int>(current_.operators.size()), &args);
  current_.instructions.push_back(pte::CreateInstruction(out_, pte::Action::KernelCall, call.Union()));
  size_t dot = std::min(op.find('.'), op.size());
  std::string name(op.substr(0, dot)), overload(op.substr(std::min(dot + 1, op.size())));
  current_.operators.push_back(pte::CreateOperatorDirect(out_, name.c_str(), overload.c_str()));
}

void ProgramBuilder::delegate(std::string_view id, const std::vector<uint8_t>& blob, const std::vector<int>& args) {
  auto call = pte::CreateDelegateCallDirect(out_, static_cast<int>(current_.delegates.size()), &args);
  current_.instructions.push_back(pte::CreateInstruction(out_, pte::Action::DelegateCall, call.Union()));
  auto reference = pte::CreateBlobReference(out_, pte::Storage::Inline, blobs_.size());
  current_.delegates.push_back(pte::CreateDelegateDirect(out_, std::string(id).c_str(), reference));
  blobs_.push_back(pte::CreateInlineDataDirect(out_, &blob));
}

void ProgramBuilder::jumpUnless(int condition, int target) {
  auto jump = pte::CreateJumpFalse(out_, condition, target);
  current_.instructions.push_back(pte::CreateInstruction(out_, pte::Action::JumpFalse, jump.Union()));
}

void ProgramBuilder::method(MethodMetadata signature, const std::vector<int>& inputs, const std::vector<int>& outputs) {
  for (int64_t i = 0; i < std::ssize(current_.instructions); ++i) {
    signature.locations.push_back(std::make_shared<Location>(Location{.node = format("line {}", i)}));
  }
  Offsets<pte::Chain> chains{pte::CreateChainDirect(out_, nullptr, nullptr, &current_.instructions)};
  std::vector<int64_t> arenas{0, current_.arenaSize, int64_t{4} * kStateSpacing};
  methods_.push_back(pte::CreateMethodDirect(out_, signature.name.c_str(), 0, &current_.values, &inputs, &outputs,
                                             &chains, &current_.operators, &current_.delegates, &arenas));
  metadata_.methods.push_back(std::move(signature));
  current_ = {};
}

SourcePtr ProgramBuilder::finish() {
  constexpr uint32_t kHeaderSize = 32;
  std::string json = metadata_.toJson();
  Offsets<pte::Segment> segments{pte::CreateSegment(out_, 0, initialState_.size()),
                                 pte::CreateSegment(out_, initialState_.size(), json.size())};
  Offsets<pte::PackedSegment> state{pte::CreatePackedSegmentDirect(out_, 0, &initialOffsets_)};
  Offsets<pte::NamedData> named{pte::CreateNamedDataDirect(out_, std::string(kMetadataKey).c_str(), 1)};
  pte::FinishProgramBuffer(
      out_, pte::CreateProgramDirect(out_, 0, &methods_, nullptr, &blobs_, &segments, 0, &state, &named));

  Bytes table(out_.GetBufferPointer(), out_.GetSize());
  std::vector<uint8_t> file;
  appendScalar(file, readScalar<uint32_t>(table, 0) + kHeaderSize);
  append(file, bytesOf("ET12eh00"));
  appendScalar(file, kHeaderSize);
  for (uint64_t field : {table.size() + kHeaderSize, table.size() + kHeaderSize, initialState_.size() + json.size()}) {
    appendScalar(file, field);
  }
  for (Bytes part : {table.subspan(8), Bytes(initialState_), bytesOf(json)}) append(file, part);
  return memorySource("test.pte", Buffer::copyOf(file));
}

uint32_t XnnBuilder::input(const Dims& sizes) {
  values_.push_back({{sizes.begin(), sizes.end()}});
  return inputs_.emplace_back(next() - 1);
}

uint32_t XnnBuilder::constant(const OwnedTensor& tensor) {
  values_.push_back({{tensor.sizes.begin(), tensor.sizes.end()}, static_cast<uint32_t>(constants_.size())});
  constants_.push_back(xnn::CreateBlobConstant(out_, constantBytes_.size(), tensor.data.size()));
  append(constantBytes_, tensor.data.bytes());
  return next() - 1;
}

uint32_t XnnBuilder::setForm(uint32_t value, Form form, const std::optional<Dims>& sizes) {
  values_[value].form = std::move(form);
  if (sizes) values_[value].dims.assign(sizes->begin(), sizes->end());
  return value;
}

uint32_t XnnBuilder::add(xnn::Operation kind, flatbuffers::Offset<void> table) {
  nodes_.push_back({kind, table});
  values_.emplace_back();
  return next() - 1;
}

uint32_t XnnBuilder::unary(xnn::Operation kind, uint32_t x) {
  return add(kind, xnn::CreateUnary(out_, x, next()).Union());
}

uint32_t XnnBuilder::binary(xnn::Operation kind, uint32_t left, uint32_t right, uint32_t flags) {
  return add(kind, xnn::CreateBinary(out_, left, right, next(), flags).Union());
}

uint32_t XnnBuilder::linear(uint32_t x, int64_t in, int64_t out, bool transposed) {
  uint32_t filter = weights(transposed ? Dims{in, out} : Dims{out, in}), bias = weights({out});
  return add(xnn::Operation::FullyConnected,
             xnn::CreateFullyConnected(out_, x, filter, bias, next(), transposed ? 1 : 0).Union());
}

uint32_t XnnBuilder::convolve(uint32_t x, uint32_t in, uint32_t out, Window rows, Window columns, bool hasBias) {
  bool isDepthwise = out == 0;
  uint32_t filter = weights({isDepthwise ? 1 : out, rows.kernel, columns.kernel, in});
  uint32_t bias = hasBias ? weights({isDepthwise ? in : out}) : kNoValue;
  return layer({x, filter, bias, rows, columns, isDepthwise});
}

uint32_t XnnBuilder::layer(const Layer& layer) {
  const auto& [x, filter, bias, rows, columns, isDepthwise] = layer;
  std::vector<uint32_t> sizes = values_[filter].dims;
  if (sizes.size() == 2)
    return add(xnn::Operation::FullyConnected, xnn::CreateFullyConnected(out_, x, filter, bias, next()).Union());
  uint32_t in = sizes.back();
  return add(isDepthwise ? xnn::Operation::DepthwiseConvolution : xnn::Operation::Convolution,
             xnn::CreateConvolution(out_, rows.before, columns.after, rows.after, columns.before, rows.kernel,
                                    columns.kernel, rows.stride, columns.stride, rows.dilation, columns.dilation,
                                    isDepthwise ? 1 : in, sizes[0], isDepthwise ? in : 1, 0, 0, x, filter, bias, next())
                 .Union());
}

uint32_t XnnBuilder::transpose(uint32_t x, const std::vector<uint32_t>& permutation) {
  return add(xnn::Operation::Transpose,
             xnn::CreateTransposeDirect(out_, permutation.size(), &permutation, x, next()).Union());
}

uint32_t XnnBuilder::reshape(uint32_t x, const std::vector<uint32_t>& sizes) {
  return add(xnn::Operation::Reshape, xnn::CreateReshapeDirect(out_, sizes.size(), &sizes, x, next()).Union());
}

flatbuffers::Offset<xnn::BlobValue> XnnBuilder::valueOf(const Form& form, flatbuffers::Offset<xnn::BlobTensor> tensor) {
  auto quantized = [&](xnn::Quantization kind, auto table) {
    auto content = xnn::CreateQuantizedTensor(out_, tensor, kind, table.Union());
    return xnn::CreateBlobValue(out_, xnn::Content::QuantizedTensor, content.Union());
  };
  switch (form.dtype) {
    case xnn::DataType::QInt8:
    case xnn::DataType::QInt32:
      return quantized(xnn::Quantization::PerTensor, xnn::CreatePerTensor(out_, form.scales[0], form.zeroPoint));
    case xnn::DataType::QCInt8:
    case xnn::DataType::QCInt4:
    case xnn::DataType::QCInt32:
      return quantized(xnn::Quantization::PerChannel, xnn::CreatePerChannelDirect(out_, &form.scales, form.channelDim));
    case xnn::DataType::QBInt4:
      return quantized(xnn::Quantization::PerGroup, xnn::CreatePerGroupDirect(out_, &form.scales, 0, form.groupSize));
    case xnn::DataType::QDInt8: return quantized(xnn::Quantization::PerToken, xnn::CreatePerToken(out_, form.rowDims));
    default: return xnn::CreateBlobValue(out_, xnn::Content::Tensor, tensor.Union());
  }
}

std::vector<uint8_t> XnnBuilder::blob(const std::vector<uint32_t>& outputs) {
  std::vector<uint32_t> arguments = inputs_;
  arguments.insert(arguments.end(), outputs.begin(), outputs.end());
  std::vector<flatbuffers::Offset<xnn::BlobValue>> values;
  for (uint32_t id = 0; id < values_.size(); ++id) {
    uint32_t argument = std::ranges::find(arguments, id) - arguments.begin();
    uint32_t flags = 0;
    if (argument < arguments.size()) flags = argument < inputs_.size() ? 1 : 2;
    auto tensor = xnn::CreateBlobTensorDirect(out_, values_[id].form.dtype, values_[id].dims.size(), &values_[id].dims,
                                              values_[id].constant, flags != 0 ? argument : kNoValue, flags, id);
    values.push_back(valueOf(values_[id].form, tensor));
  }
  std::vector<flatbuffers::Offset<xnn::BlobNode>> nodes;
  for (const auto& [kind, table, bounds] : nodes_) {
    nodes.push_back(
        xnn::CreateBlobNode(out_, kind, table, 0, bounds ? xnn::CreateBounds(out_, bounds->first, bounds->second) : 0));
  }
  xnn::FinishBlobGraphBuffer(
      out_, xnn::CreateBlobGraphDirect(out_, "0", &nodes, &values, arguments.size(), nullptr, nullptr, &constants_));

  constexpr uint16_t kHeaderSize = 30;
  std::vector<uint8_t> bytes(4);
  append(bytes, bytesOf("XH00"));
  appendScalar(bytes, kHeaderSize);
  for (uint32_t field : {uint32_t{kHeaderSize}, out_.GetSize(), kHeaderSize + out_.GetSize()})
    appendScalar(bytes, field);
  appendScalar<uint64_t>(bytes, constantBytes_.size());
  append(bytes, {out_.GetBufferPointer(), out_.GetSize()});
  append(bytes, constantBytes_);
  return bytes;
}

SourcePtr XnnBuilder::finish(const std::vector<uint32_t>& outputs, int rank) {
  ProgramBuilder program;
  MethodMetadata signature{"forward"};
  std::vector<int> args;
  auto addPort = [&](std::vector<Port>& ports, const Dims& sizes) {
    Port& port = ports.emplace_back(format("value_{}", args.size()));
    for (int64_t size : sizes)
      port.type.shape.push_back(Sym::symbol(format("{}_{}", port.name, port.type.rank()), {0, size}));
    args.push_back(program.tensor(DType::F32, sizes));
  };
  for (uint32_t id : inputs_)
    addPort(signature.inputs, Dims(std::vector<int64_t>(values_[id].dims.begin(), values_[id].dims.end())));
  Dims room = Dims::filled(rank, 1);
  room[0] = 1 << 20;
  for (size_t i = 0; i < outputs.size(); ++i) addPort(signature.outputs, room);
  program.delegate("XnnpackBackend", blob(outputs), args);
  auto firstOutput = args.begin() + std::ssize(inputs_);
  program.method(signature, {args.begin(), firstOutput}, {firstOutput, args.end()});
  return program.finish();
}

}  // namespace ptec
