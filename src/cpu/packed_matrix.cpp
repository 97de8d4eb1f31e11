#include "cpu/packed_matrix.h"

namespace ptec::cpu {
namespace {

/// Packs a filter with a row for each column.
const float* packRows(Engine& engine, const PackedMatrix& matrix, const FileRange& filter) {
  Panels panels = matrix.panels();
  size_t rowBytes = matrix.depth * sizeof(float) / weightsPerWord(matrix.type), words = matrix.words();
  auto* packed = engine.weightArena.allocate<float>(matrix.size());
  std::vector<float> padded;
  panels.read(filter, rowBytes, [&](size_t first, size_t count, const uint8_t* bytes) {
    const auto* rows = reinterpret_cast<const float*>(bytes);
    if (rowBytes % sizeof(float) != 0) {
      size_t rowCount = std::min(count * panels.width, panels.columns - panels.left(first));
      padded.assign(rowCount * words, 0);
      for (size_t i = 0; i < rowCount; ++i) std::memcpy(&padded[i * words], bytes + i * rowBytes, rowBytes);
      rows = padded.data();
    }
    engine.parallel(count, [&](size_t i, size_t /*thread*/) {
      engine.kernels.pack(rows + panels.left(i) * words, /*depthStride=*/1, words, words, panels.columnsOf(first + i),
                          packed + panels.left(first + i) * words);
    });
  });
  return packed;
}

const float* packColumns(Engine& engine, const PackedMatrix& matrix, const TensorInfo& filter) {
  auto* packed = engine.weightArena.allocate<float>(matrix.size());
  ConstantFloats elements(filter);
  engine.parallel(matrix.panels().count(), [&](size_t panel, size_t /*thread*/) {
    matrix.packPanel(panel, elements.data(), matrix.columns, /*columnStride=*/1, packed);
  });
  return packed;
}

}  // namespace

void PackedMatrix::packPanel(size_t panel, const float* source, size_t depthStride, size_t columnStride,
                             float* target) const {
  size_t left = panels().left(panel);
  kernels->pack(source + left * columnStride, depthStride, columnStride, words(), panels().columnsOf(panel),
                target + left * words());
}

size_t PackedMatrix::bufferFloats(size_t height) const {
  if (type == WeightType::F32) return 0;
  size_t pieceWords = divideUp(height, weightsPerWord(type));
  return (weightsPerWord(type) + (layout == Layout::ByColumn ? 1 : 0)) * pieceWords * kernels->panelWidth;
}

/// Each piece of a panel stays in the cache while every row passes over it.
size_t PackedMatrix::pieceDepth() const {
  constexpr size_t kMaxDepth = 768;
  return roundUp(divideUp(depth, divideUp(depth, kMaxDepth)), weightsPerWord(type));
}

const NarrowKernels& PackedMatrix::narrowKernels() const {
  if (type == WeightType::Int8) return kernels->bytes;
  return type == WeightType::F16 ? kernels->halves : kernels->bfloats;
}

const float* PackedMatrix::pieceOfWords(size_t panel, size_t top, size_t height, float* buffer) const {
  if (layout == Layout::ByRow) return data + top * rowStride + panels().left(panel);
  size_t parts = weightsPerWord(type);
  const float* first = data + panels().left(panel) * words();
  if (layout == Layout::Panels) return first + top / parts * panels().widthOf(panel);
  // After the room for the widened piece.
  float* packed = buffer + roundUp(height, parts) * kernels->panelWidth;
  kernels->pack(first + top / parts, /*depthStride=*/1, words(), divideUp(height, parts), panels().columnsOf(panel),
                packed);
  return packed;
}

const float* PackedMatrix::piece(size_t panel, size_t top, size_t height, float* buffer) const {
  const float* stored = pieceOfWords(panel, top, height, buffer);
  if (type == WeightType::F32) return stored;
  narrowKernels().widen(stored, height, panels().widthOf(panel), buffer);
  return buffer;
}

PackedMatrix PackedMatrix::widened(float* memory) const {
  for (size_t panel = 0; panel < panels().count(); ++panel)
    piece(panel, 0, depth, memory + panels().left(panel) * depth);
  return {.kernels = kernels, .depth = depth, .columns = columns, .data = memory, .scales = scales};
}

void PackedMatrix::multiply(const Rows& rows, size_t first, size_t last, float* buffer) const {
  const Panels cut = panels();
  const size_t step = pieceDepth(), parts = weightsPerWord(type), end = std::min(depth, rows.depthLimit);
  bool widensInRegisters = type != WeightType::F32 && rows.count == 1 && depth % parts == 0;
  for (size_t panel = first; panel < last; ++panel) {
    size_t left = cut.left(panel);
    Epilogue epilogue = offsetBy(rows.epilogue, left, left);
    if (widensInRegisters && layout == Layout::ByColumn && depth % kUnpackedDepth == 0) {
      narrowKernels().multiplyRowUnpacked({.a = rows.a,
                                           .panel = data + left * words(),
                                           .panelStride = words(),
                                           .rows = 1,
                                           .depth = depth,
                                           .columns = cut.columnsOf(panel),
                                           .c = rows.c + left,
                                           .epilogue = epilogue});
      continue;
    }
    for (size_t top = 0; top < end; top += step) {
      size_t height = std::min(step, end - top);
      bool isLastPiece = top + height == end;
      PanelProduct product{
          .a = rows.a + top,
          .aStride = rows.aStride,
          .panel = widensInRegisters ? pieceOfWords(panel, top, height, buffer) : piece(panel, top, height, buffer),
          .panelStride = layout == Layout::ByRow ? rowStride : cut.widthOf(panel),
          .rows = rows.count,
          .depth = height,
          .columns = cut.columnsOf(panel),
          .c = rows.c + left,
          .cStride = rows.cStride,
          .accumulates = top > 0,
          .epilogue = isLastPiece ? epilogue : Epilogue(),
          .upcoming = data + left * words() + (top + height) / parts * cut.widthOf(panel)};
      (widensInRegisters ? narrowKernels().multiplyRow : kernels->multiply)(product);
    }
  }
}

PackedMatrix packFilter(Engine& engine, const Subgraph& graph, const Operation& op) {
  const TensorInfo& filter = graph.tensors[op.inputs[1]];
  auto columns = narrow<size_t>(filter.sizes[op.transposesWeights ? 1 : 0]);
  PackedMatrix matrix{
      .kernels = &engine.kernels, .depth = narrow<size_t>(filter.sizes.product()) / columns, .columns = columns};
  FileRange contents = filter.contents.value();
  if (op.transposesWeights) {
    auto pack = [&] { return packColumns(engine, matrix, filter); };
    matrix.data = engine.shared(contents, format("columns {}", filter.sizes), pack);
    return matrix;
  }

  if (filter.narrow) {
    contents = filter.narrow->contents;
    matrix.type = filter.narrow->dtype == DataType::F16 ? WeightType::F16 : WeightType::BF16;
    if (!filter.narrow->factors.empty()) matrix.scales = engine.weightArena.copyOf(filter.narrow->factors);
  } else if (filter.dtype == DataType::QCInt8) {
    matrix.type = WeightType::Int8;
    matrix.scales = engine.weightArena.copyOf(channelScales(filter, columns));
  }
  // A language model's last layer often shares its weights with the embedding table, which is in memory already.
  bool mayShare = matrix.type != WeightType::F32 && matrix.depth % weightsPerWord(matrix.type) == 0;
  if (const void* held = mayShare ? engine.heldConstants.find(contents, sizeof(float)) : nullptr) {
    matrix.data = static_cast<const float*>(held);
    matrix.layout = PackedMatrix::Layout::ByColumn;
    return matrix;
  }
  std::string form = format("rows {} {}", static_cast<int>(matrix.type), filter.sizes);
  matrix.data = engine.shared(contents, form, [&] { return packRows(engine, matrix, contents); });
  return matrix;
}

}  // namespace ptec::cpu
