package tensor

import (
	"bytes"
	"errors"
	"fmt"
)

// maxOpcodes bounds the memory for a pickle. A tensor takes about 40.
const maxOpcodes = 1 << 22

// A pickle is read here as plain data. Nothing is imported, called or built: a class or a
// function is only its name, and a call is only its arguments. A value is an int64, a
// string, a global, an *object, or nil for whatever does not matter.
type (
	global string // without its module

	// An object is a tuple, a list, a set, a dictionary, or the result of a call.
	object struct {
		items      []any
		entries    []any // keys and values in turn
		persistent bool  // it is a persistent ID: a reference to data outside the pickle
	}
)

// item returns nil if there is no such item.
func (o *object) item(i int) any {
	if i >= len(o.items) {
		return nil
	}
	return o.items[i]
}

var errPickle = errors.New("the pickle is damaged")

// A pickleParser follows the stack of pickle protocols 2 to 5. After an error, all that it reads is zero.
type pickleParser struct {
	data  []byte
	stack []any
	marks []int
	memo  map[int64]any
	err   error
}

func parsePickle(data []byte) (root any, err error) {
	p := &pickleParser{data: data, memo: map[int64]any{}}
	for range maxOpcodes {
		opcode := byte(p.number(1))
		if opcode == '.' || p.err != nil {
			root = p.pop()
			return root, p.err
		}
		if !p.constant(opcode) && !p.container(opcode) && !p.reference(opcode) {
			return nil, fmt.Errorf("the pickle has the opcode %#x, which is not of protocols 2 to 5", opcode)
		}
	}
	return nil, fmt.Errorf("the pickle has more than %d opcodes", maxOpcodes)
}

func (p *pickleParser) take(size int64) []byte {
	if size < 0 || size > int64(len(p.data)) {
		p.err, p.data = errPickle, nil
		return nil
	}
	taken := p.data[:size]
	p.data = p.data[size:]
	return taken
}

// number reads an unsigned little-endian integer, of which it keeps 64 bits.
func (p *pickleParser) number(size int64) (n int64) {
	for i, b := range p.take(size) {
		n |= int64(b) << (8 * i)
	}
	return n
}

func (p *pickleParser) line() string {
	line := p.take(int64(bytes.IndexByte(p.data, '\n')))
	p.take(1)
	return string(line)
}

func (p *pickleParser) push(value any) { p.stack = append(p.stack, value) }

// popFrom returns the stack from the given depth on.
func (p *pickleParser) popFrom(depth int) []any {
	if depth < 0 || depth > len(p.stack) {
		p.err = errPickle
		return make([]any, 3) // as many as any opcode takes without a mark
	}
	values := append([]any(nil), p.stack[depth:]...)
	p.stack = p.stack[:depth]
	return values
}

func (p *pickleParser) popLast(count int) []any { return p.popFrom(len(p.stack) - count) }

func (p *pickleParser) pop() any { return p.popLast(1)[0] }

func (p *pickleParser) popMarked() []any {
	depth := -1
	if last := len(p.marks) - 1; last >= 0 {
		depth, p.marks = p.marks[last], p.marks[:last]
	}
	return p.popFrom(depth)
}

func (p *pickleParser) top() any {
	value := p.pop()
	p.push(value)
	return value
}

// target returns the object on top of the stack, or one whose loss does not matter.
func (p *pickleParser) target() *object {
	if o, ok := p.top().(*object); ok {
		return o
	}
	return new(object)
}

// The opcodes that are followed by an integer, and the bytes of that.
var (
	integers = map[byte]int64{'K': 1, 'M': 2, 'J': 4}                                      // BININT1, BININT2, BININT
	texts    = map[byte]int64{0x8c: 1, 'X': 4, 0x8d: 8, 'U': 1, 'T': 4}                    // the length of a string
	blobs    = map[byte]int64{'C': 1, 'B': 4, 0x8e: 8, 0x96: 8, 0x8b: 4}                   // of bytes, or of a huge integer
	ignored  = map[byte]int64{'N': 0, 0x88: 0, 0x89: 0, 'G': 8, 0x82: 1, 0x83: 2, 0x84: 4} // None, booleans, floats, extensions
)

// constant, container and reference each follow some opcodes, and report whether this is one of them.
func (p *pickleParser) constant(opcode byte) bool {
	if size, ok := integers[opcode]; ok {
		p.push(p.number(size))
	} else if size, ok := texts[opcode]; ok {
		p.push(string(p.take(p.number(size))))
	} else if size, ok := blobs[opcode]; ok {
		p.take(p.number(size))
		p.push(nil)
	} else if size, ok := ignored[opcode]; ok {
		p.take(size)
		p.push(nil)
	} else if opcode == 0x8a { // LONG1
		p.push(p.number(p.number(1)))
	} else {
		return false
	}
	return true
}

func (p *pickleParser) container(opcode byte) bool {
	switch opcode {
	case '(': // MARK
		p.marks = append(p.marks, len(p.stack))
	case ')', ']', '}', 0x8f: // an empty tuple, list, dictionary or set
		p.push(new(object))
	case 0x85, 0x86, 0x87: // TUPLE1 to TUPLE3
		p.push(&object{items: p.popLast(int(opcode - 0x84))})
	case 't', 0x91: // TUPLE, FROZENSET
		p.push(&object{items: p.popMarked()})
	case 'a': // APPEND
		p.extend(p.popLast(1), nil)
	case 'e', 0x90: // APPENDS, ADDITEMS
		p.extend(p.popMarked(), nil)
	case 's': // SETITEM
		p.extend(nil, p.popLast(2))
	case 'u': // SETITEMS
		p.extend(nil, p.popMarked())
	case 'b': // BUILD: the state of an instance
		p.extend(nil, []any{"state", p.pop()})
	case 'R', 0x81: // REDUCE, NEWOBJ
		p.call(p.popLast(2)[1])
	case 0x92: // NEWOBJ_EX
		p.call(p.popLast(3)[1])
	default:
		return false
	}
	return true
}

func (p *pickleParser) extend(items, entries []any) {
	o := p.target()
	o.items, o.entries = append(o.items, items...), append(o.entries, entries...)
}

// call keeps the arguments that a tensor has, which bounds the copy.
func (p *pickleParser) call(arguments any) {
	const kept = 8
	result := new(object)
	if tuple, ok := arguments.(*object); ok {
		result.items = append(result.items, tuple.items[:min(len(tuple.items), kept)]...)
	}
	p.push(result)
}

func (p *pickleParser) reference(opcode byte) bool {
	switch opcode {
	case 0x80: // PROTO
		p.take(1)
	case 0x95: // FRAME
		p.take(8)
	case 'c': // GLOBAL
		p.line()
		p.push(global(p.line()))
	case 0x93: // STACK_GLOBAL
		name, _ := p.popLast(2)[1].(string)
		p.push(global(name))
	case 'Q': // BINPERSID
		p.target().persistent = true
	case 'q': // BINPUT
		p.memo[p.number(1)] = p.top()
	case 'r': // LONG_BINPUT
		p.memo[p.number(4)] = p.top()
	case 0x94: // MEMOIZE
		p.memo[int64(len(p.memo))] = p.top()
	case 'h': // BINGET
		p.push(p.memo[p.number(1)])
	case 'j': // LONG_BINGET
		p.push(p.memo[p.number(4)])
	case '0': // POP
		p.pop()
	case '1': // POP_MARK
		p.popMarked()
	default:
		return false
	}
	return true
}
