package protocol

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/zeebo/blake3"
	"lukechampine.com/blake3/guts"

	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/internal/testtree"
)

func TestOfficialBLAKE3Vectors(t *testing.T) {
	var vectors struct {
		Cases []struct {
			Length int `json:"input_len"`
			Hash   string
		}
	}
	if err := json.Unmarshal(testtree.RealData(t, "vectors/blake3_test_vectors.json"), &vectors); err != nil || len(vectors.Cases) == 0 {
		t.Fatalf("no vectors: %v", err)
	}
	for _, vector := range vectors.Cases {
		input := make([]byte, vector.Length)
		for i := range input {
			input[i] = byte(i % 251)
		}
		if hash := HashPiece(Piece{Whole: true}, input); hex.EncodeToString(hash[:]) != vector.Hash[:64] {
			t.Errorf("%d bytes: got %x", vector.Length, hash)
		}
	}
}

func TestDigestForEveryTreeShape(t *testing.T) {
	data := sampled(sample.Random, ChunkSize)
	for size := 0; size <= ChunkSize; size += 1 << 10 * (1 + size>>17*6) {
		for _, size := range []int{max(0, size-1), size, min(size+1, ChunkSize)} {
			if HashPiece(Piece{Whole: true}, data[:size:size]) != blake3.Sum256(data[:size]) {
				t.Errorf("%d bytes: wrong digest", size)
			}
		}
	}
}

// serialNode follows BLAKE3's definition, one leaf at a time.
func serialNode(data []byte, counter uint64) guts.Node {
	if len(data) <= 1024 {
		return guts.CompressSlice(data, &guts.IV, counter, 0)
	}
	left := 1024
	for 2*left < len(data) {
		left *= 2
	}
	return guts.ParentNode(guts.ChainingValue(serialNode(data[:left], counter)),
		guts.ChainingValue(serialNode(data[left:], counter+uint64(left/1024))), &guts.IV, 0)
}

func TestChainingValuesAtFarOffsets(t *testing.T) {
	data := sampled(sample.Random, ChunkSize)
	// At 4 GiB the offset outgrows 32 bits, and at 4 TiB the counter does.
	for _, chunk := range []uint32{0, 1, 4095, 4096, 1<<22 - 1, 1 << 22, 1<<32 - 1} {
		for _, size := range []int{1, 1025, 100_000, ChunkSize} {
			if HashPiece(Piece{Chunk: chunk}, data[:size]) != nodeHash(serialNode(data[:size], 1024*uint64(chunk))) {
				t.Errorf("chunk %d of %d bytes: wrong hash", chunk, size)
			}
		}
	}
}

func TestEntryPast4GiBEqualsB3sum(t *testing.T) {
	if _, err := exec.LookPath("b3sum"); err != nil || testing.Short() {
		t.Skip("needs b3sum and a few seconds")
	}
	const chunks = 4099
	data := sampled(sample.Random, ChunkSize)
	var digest bytes.Buffer
	b3sum := exec.Command("b3sum", "--no-names")
	b3sum.Stdout = &digest
	input, err := b3sum.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := b3sum.Start(); err != nil {
		t.Fatal(err)
	}
	var tree Tree
	for chunk := range uint32(chunks) {
		if chunk == chunks-1 {
			data = data[:12345]
		}
		tree.Add(chunk, HashPiece(Piece{Chunk: chunk}, data))
		if _, err := input.Write(data); err != nil {
			t.Fatal(err)
		}
	}
	input.Close()
	if err := b3sum.Wait(); err != nil {
		t.Fatal(err)
	}
	if sum, ok := tree.Sum(chunks); !ok || fmt.Sprintf("%x", sum) != strings.TrimSpace(digest.String()) {
		t.Errorf("got %x, %v, want %s", sum, ok, &digest)
	}
}
