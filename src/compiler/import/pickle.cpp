#include "compiler/import/pickle.h"

#include <unordered_map>
#include <utility>

namespace ptec {
namespace {

using Kind = Pickled::Kind;
using Items = std::vector<const Pickled*>;

/// Named as in Python's `pickle` module.
enum class Opcode : uint8_t {
  Mark = '(',
  Stop = '.',
  Pop = '0',
  PopMark = '1',
  BinInt = 'J',
  BinInt1 = 'K',
  BinInt2 = 'M',
  None = 'N',
  BinPersId = 'Q',
  Reduce = 'R',
  BinString = 'T',
  ShortBinString = 'U',
  BinUnicode = 'X',
  Append = 'a',
  Build = 'b',
  Global = 'c',
  Dict = 'd',
  EmptyDict = '}',
  Appends = 'e',
  BinGet = 'h',
  LongBinGet = 'j',
  List = 'l',
  EmptyList = ']',
  BinPut = 'q',
  LongBinPut = 'r',
  SetItem = 's',
  Tuple = 't',
  EmptyTuple = ')',
  SetItems = 'u',
  BinFloat = 'G',
  BinBytes = 'B',
  ShortBinBytes = 'C',
  Proto = 0x80,
  NewObj = 0x81,
  Tuple1 = 0x85,
  Tuple2 = 0x86,
  Tuple3 = 0x87,
  NewTrue = 0x88,
  NewFalse = 0x89,
  Long1 = 0x8a,
  ShortBinUnicode = 0x8c,
  BinUnicode8 = 0x8d,
  BinBytes8 = 0x8e,
  EmptySet = 0x8f,
  AddItems = 0x90,
  FrozenSet = 0x91,
  NewObjEx = 0x92,
  StackGlobal = 0x93,
  Memoize = 0x94,
  Frame = 0x95,
  ByteArray8 = 0x96,
};

void expect(bool holds, std::string_view problem) { require(holds, Code::Format, "a pickle is damaged: {}", problem); }

/// The stack machine of protocols 2 to 5.
class Unpickler {
 public:
  Unpickler(Bytes bytes, std::deque<Pickled>& objects) : bytes_(bytes), objects_(objects) {}

  const Pickled* run() {
    for (auto opcode = read<Opcode>(); opcode != Opcode::Stop; opcode = read<Opcode>()) {
      bool isKnown = pushLiteral(opcode) || build(opcode) || manage(opcode);
      require(isKnown, Code::Format, "a pickle is damaged: it has the unknown opcode {} at offset {}",
              static_cast<int>(opcode), at_ - 1);
    }
    return pop();
  }

 private:
  // Each of these three runs one kind of opcode, and gives false for any other.

  bool pushLiteral(Opcode opcode) {
    using enum Opcode;
    switch (opcode) {
      case None: push({}); break;
      case BinFloat:
        take(sizeof(double));
        push({});
        break;
      case NewTrue: push({Kind::Integer, 1}); break;
      case NewFalse: push({Kind::Integer, 0}); break;
      case BinInt1: push({Kind::Integer, read<uint8_t>()}); break;
      case BinInt2: push({Kind::Integer, read<uint16_t>()}); break;
      case BinInt: push({Kind::Integer, read<int32_t>()}); break;
      case Long1: pushLong(take(read<uint8_t>())); break;
      case ShortBinString:
      case ShortBinBytes:
      case ShortBinUnicode: pushText(take(read<uint8_t>())); break;
      case BinString:
      case BinBytes:
      case BinUnicode: pushText(take(read<uint32_t>())); break;
      case BinUnicode8:
      case BinBytes8:
      case ByteArray8: pushText(take(read<uint64_t>())); break;
      case EmptyTuple:
      case EmptyList:
      case EmptySet: push({Kind::Sequence}); break;
      case EmptyDict: push({Kind::Mapping}); break;
      default: return false;
    }
    return true;
  }

  bool build(Opcode opcode) {
    using enum Opcode;
    switch (opcode) {
      case Tuple1: push({.kind = Kind::Sequence, .items = popLast(1)}); break;
      case Tuple2: push({.kind = Kind::Sequence, .items = popLast(2)}); break;
      case Tuple3: push({.kind = Kind::Sequence, .items = popLast(3)}); break;
      case Tuple:
      case List:
      case FrozenSet: push({.kind = Kind::Sequence, .items = popToMark()}); break;
      case Dict: push({.kind = Kind::Mapping, .items = popToMark()}); break;
      case Append:
      case Build: extendTop(popLast(1)); break;  // An item, or an object's state.
      case SetItem: extendTop(popLast(2)); break;
      case Appends:
      case SetItems:
      case AddItems: extendTop(popToMark()); break;
      case Global: {
        std::string_view module = takeLine();
        push({.kind = Kind::Global, .text = format("{} {}", module, takeLine())});
        break;
      }
      case StackGlobal: {
        Items names = popLast(2);
        push({.kind = Kind::Global, .text = format("{} {}", names[0]->text, names[1]->text)});
        break;
      }
      case Reduce:
      case NewObj:
      case NewObjEx: {
        Items call = popLast(opcode == NewObjEx ? 3 : 2);
        push({.kind = Kind::Call, .text = call[0]->text, .items = call[1]->items});
        break;
      }
      case BinPersId: push({.kind = Kind::Storage, .items = pop()->items}); break;
      default: return false;
    }
    return true;
  }

  bool manage(Opcode opcode) {
    using enum Opcode;
    switch (opcode) {
      case Proto: take(1); break;
      case Frame: take(8); break;
      case Mark: marks_.push_back(stack_.size()); break;
      case Pop: pop(); break;
      case PopMark: popToMark(); break;
      case BinPut: memo_[read<uint8_t>()] = top(); break;
      case LongBinPut: memo_[read<uint32_t>()] = top(); break;
      case Memoize: memo_.emplace(memo_.size(), top()); break;
      case BinGet: recall(read<uint8_t>()); break;
      case LongBinGet: recall(read<uint32_t>()); break;
      default: return false;
    }
    return true;
  }

  template <class T>
  T read() {
    return readScalar<T>(take(sizeof(T)), 0);
  }

  Bytes take(uint64_t count) {
    expect(count <= bytes_.size() - at_, "it is cut short");
    Bytes taken = bytes_.subspan(at_, count);
    at_ += count;
    return taken;
  }

  std::string_view takeLine() {
    size_t length = textOf(bytes_.subspan(at_)).find('\n');
    expect(length != std::string_view::npos, "it is cut short");
    return textOf(take(length + 1)).substr(0, length);
  }

  void push(Pickled object) {
    // Objects can be copied from the memo, which must not let a small file fill the memory.
    constexpr size_t kCopiesPerByte = 64;
    copied_ += object.items.size() + object.text.size();
    expect(copied_ / kCopiesPerByte <= bytes_.size(), "it repeats its contents too often");
    stack_.push_back(&objects_.emplace_back(std::move(object)));
  }
  void pushText(Bytes text) { push({.kind = Kind::Text, .text = std::string(textOf(text))}); }

  void pushLong(Bytes digits) {
    if (digits.size() > sizeof(int64_t)) return push({});
    int64_t value = !digits.empty() && digits.back() >= 0x80 ? -1 : 0;
    std::ranges::copy(digits, reinterpret_cast<uint8_t*>(&value));
    push({Kind::Integer, value});
  }

  Pickled* top() const {
    expect(!stack_.empty(), "its stack is empty");
    return stack_.back();
  }
  const Pickled* pop() { return popLast(1)[0]; }

  Items popLast(size_t count) {
    expect(count <= stack_.size(), "its stack is empty");
    Items items(stack_.end() - static_cast<ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  Items popToMark() {
    expect(!marks_.empty() && marks_.back() <= stack_.size(), "a mark is missing");
    size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return popLast(count);
  }

  void extendTop(const Items& items) { top()->items.insert(top()->items.end(), items.begin(), items.end()); }

  void recall(uint64_t key) {
    auto found = memo_.find(key);
    expect(found != memo_.end(), "it refers to an object that it never stored");
    stack_.push_back(found->second);
  }

  Bytes bytes_;
  size_t at_ = 0;
  uint64_t copied_ = 0;
  std::deque<Pickled>& objects_;
  std::vector<Pickled*> stack_;
  std::vector<size_t> marks_;
  std::unordered_map<uint64_t, Pickled*> memo_;
};

}  // namespace

const Pickled& Pickled::at(size_t position, Kind wanted) const {
  expect(position < items.size() && items[position]->kind == wanted,
         "an object lacks a field that PyTorch always writes");
  return *items[position];
}

Pickle::Pickle(Bytes bytes) : root_(Unpickler(bytes, objects_).run()) {}

}  // namespace ptec
