#include "compiler/import/pickle.h"

#include <unordered_map>
#include <utility>

namespace ptec {
namespace {

using Kind = Pickled::Kind;
using Items = std::vector<const Pickled*>;

void expect(bool holds, std::string_view problem) { require(holds, Code::Format, "a pickle is damaged: {}", problem); }

/// The stack machine of protocols 2 to 5.
class Unpickler {
 public:
  Unpickler(Bytes bytes, std::deque<Pickled>& objects) : bytes_(bytes), objects_(objects) {}

  const Pickled* run() {
    for (auto opcode = read<uint8_t>(); opcode != '.'; opcode = read<uint8_t>()) {
      if (!pushLiteral(opcode) && !build(opcode) && !manage(opcode)) {
        fail(Code::Format, "a pickle is damaged: it has the unknown opcode {} at offset {}", opcode, at_ - 1);
      }
    }
    return pop();
  }

 private:
  bool pushLiteral(uint8_t opcode) {
    switch (opcode) {
      case 'N': push({}); break;
      case 'G': take(sizeof(double)), push({}); break;
      case 0x88: push({Kind::Integer, 1}); break;  // True
      case 0x89: push({Kind::Integer, 0}); break;  // False
      case 'K': push({Kind::Integer, read<uint8_t>()}); break;
      case 'M': push({Kind::Integer, read<uint16_t>()}); break;
      case 'J': push({Kind::Integer, read<int32_t>()}); break;
      case 0x8a: pushLong(take(read<uint8_t>())); break;
      case 'U':
      case 'C':
      case 0x8c: pushText(take(read<uint8_t>())); break;
      case 'T':
      case 'B':
      case 'X': pushText(take(read<uint32_t>())); break;
      case 0x8d:
      case 0x8e:
      case 0x96: pushText(take(read<uint64_t>())); break;
      case ')':
      case ']':
      case 0x8f: push({Kind::Sequence}); break;
      case '}': push({Kind::Mapping}); break;
      default: return false;
    }
    return true;
  }

  bool build(uint8_t opcode) {
    switch (opcode) {
      case 0x85:
      case 0x86:
      case 0x87: push({Kind::Sequence, 0, "", popLast(opcode - 0x84)}); break;  // Short tuples.
      case 't':
      case 'l':
      case 0x91: push({Kind::Sequence, 0, "", popToMark()}); break;
      case 'd': push({Kind::Mapping, 0, "", popToMark()}); break;
      case 'a':
      case 'b': extendTop(popLast(1)); break;  // An item, or an object's state.
      case 's': extendTop(popLast(2)); break;
      case 'e':
      case 'u':
      case 0x90: extendTop(popToMark()); break;
      case 'c': {
        std::string_view module = takeLine();
        push({Kind::Global, 0, format("{} {}", module, takeLine())});
        break;
      }
      case 0x93: {  // A global whose names are on the stack.
        Items names = popLast(2);
        push({Kind::Global, 0, format("{} {}", names[0]->text, names[1]->text)});
        break;
      }
      case 'R':
      case 0x81:
      case 0x92: {
        Items call = popLast(opcode == 0x92 ? 3 : 2);
        push({Kind::Call, 0, call[0]->text, call[1]->items});
        break;
      }
      case 'Q': push({Kind::Storage, 0, "", pop()->items}); break;
      default: return false;
    }
    return true;
  }

  bool manage(uint8_t opcode) {
    switch (opcode) {
      case 0x80: take(1); break;  // The protocol.
      case 0x95: take(8); break;  // A frame's length.
      case '(': marks_.push_back(stack_.size()); break;
      case '0': pop(); break;
      case '1': popToMark(); break;
      case 'q': memo_[read<uint8_t>()] = top(); break;
      case 'r': memo_[read<uint32_t>()] = top(); break;
      case 0x94: memo_.emplace(memo_.size(), top()); break;
      case 'h': recall(read<uint8_t>()); break;
      case 'j': recall(read<uint32_t>()); break;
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
    return bytes_.subspan(std::exchange(at_, at_ + count), count);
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
  void pushText(Bytes text) { push({Kind::Text, 0, std::string(textOf(text))}); }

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
