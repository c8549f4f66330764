// Assembly writes the amd64 kernels of the packages beside it. It is a module of
// its own so that building warp does not need avo. Run it with `make assembly`.
package main

import (
	"flag"
	"log"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

var packages = map[string]func(){"planes": planes, "huffman": huffman, "rans": rans, "subtree": subtree, "residual": residual}

func main() {
	flag.Parse()
	kernels, ok := packages[flag.Arg(0)]
	if !ok {
		log.Fatal("usage: assembly -out FILE planes|huffman|rans|subtree|residual")
	}
	ConstraintExpr("!purego")
	kernels()
	Generate()
}

// argument loads a pointer or an integer.
func argument(name string) Register {
	return Load(Param(name), GP64())
}

// broadcast returns a vector of eight equal words.
func broadcast(word uint32) VecVirtual {
	scalar, vector := GP32(), YMM()
	MOVL(U32(word), scalar)
	VMOVD(scalar, vector.AsX())
	VPBROADCASTD(vector.AsX(), vector)
	return vector
}

// constants lays words out in read-only memory.
func constants(name string, words ...uint32) Mem {
	data := GLOBL(name, RODATA|NOPTR)
	for i, word := range words {
		DATA(4*i, U32(word))
	}
	return data
}

// repeat runs body count times, using count up.
func repeat(name string, count Register, body func()) {
	TESTQ(count, count)
	JZ(LabelRef(name + "Done"))
	Label(name)
	body()
	DECQ(count)
	JNZ(LabelRef(name))
	Label(name + "Done")
}
