// Package base reads the file or directory that a transfer is a difference from.
//
// The sender matches each file with its base (plan.go), which gives the extents of each
// chunk. Both ends read those extents from their own bases (view.go). A base is only read,
// and no file of it stays open, so it may change or be replaced at any time: hashes decide.
package base

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/zeebo/blake3"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/tensor"
)

// Limits on the search for tensors. What lies beyond them is matched by path and offset.
const (
	maxEntries = 1 << 16
	maxDepth   = 8
	maxTensors = 1 << 19
)

// Without O_NONBLOCK, a pipe in a file's place would hang the open.
const openFlags = os.O_RDONLY | syscall.O_NONBLOCK

var errKind = errors.New("it is neither a file nor a directory")

// A Base is a file or a directory. It is safe for concurrent use.
type Base struct {
	path  string // relative to root, if that is set
	root  string // a directory that no symbolic link may lead out of
	isDir bool
	index func() *index
}

// Open returns the base at a path that the user gave. Symbolic links in it are followed.
func Open(path string) (*Base, error) {
	return open(&Base{path: path})
}

// OpenIn returns the base with a name that the peer gave, which is confined to dir.
func OpenIn(dir, name string) (*Base, error) {
	return open(&Base{root: dir, path: name})
}

func open(b *Base) (*Base, error) {
	file, info, err := b.open(".")
	if err != nil {
		return nil, err
	}
	file.Close()
	b.isDir, b.index = info.IsDir(), sync.OnceValue(b.findTensors)
	return b, nil
}

// Name returns the last component of the base's path.
func (b *Base) Name() string {
	absolute, _ := filepath.Abs(b.path)
	if name := filepath.Base(absolute); protocol.PlainName(name) {
		return name
	}
	return "base" // a root has no name
}

// open opens a file or a directory by its path in the base, with slashes. "." is the base itself.
func (b *Base) open(name string) (*os.File, fs.FileInfo, error) {
	if !filepath.IsLocal(filepath.FromSlash(name)) {
		return nil, nil, fs.ErrNotExist
	}
	openFile, full := os.OpenFile, b.path
	if name != "." {
		full += string(filepath.Separator) + filepath.FromSlash(name)
	}
	if b.root != "" {
		root, err := os.OpenRoot(b.root)
		if err != nil {
			return nil, nil, err
		}
		defer root.Close()
		openFile = root.OpenFile
	}
	file, err := openFile(full, openFlags, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.IsDir() && !info.Mode().IsRegular() {
		err = errKind
	}
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

// key stands for a tensor's name, type, shape and length. Two tensors with one key only compress badly.
func key(t tensor.Tensor) uint32 {
	text := fmt.Appendf(nil, "%s\x00%s\x00%d", t.Name, t.DType, t.Length)
	for _, length := range t.Shape {
		text = fmt.Appendf(text, ",%d", length)
	}
	hash := blake3.Sum256(text)
	return max(binary.LittleEndian.Uint32(hash[:]), 1)
}

// A place is where a tensor is in the base.
type place struct {
	file           string
	offset, length int64
}

// An index finds tensors by their keys.
type index struct {
	byFile  map[string]map[uint32]place
	first   map[uint32]place // in the order of paths
	tensors int
	entries int
}

// findTensors reads the headers of the base's files.
func (b *Base) findTensors() *index {
	x := &index{byFile: map[string]map[uint32]place{}, first: map[uint32]place{}}
	x.visit(b, ".", 0)
	return x
}

// visit passes over what cannot be read.
func (x *index) visit(b *Base, name string, depth int) {
	file, info, err := b.open(name)
	if err != nil {
		return
	}
	defer file.Close()
	if !info.IsDir() {
		tensors, _ := tensor.List(file, info.Size())
		x.add(name, tensors)
		return
	}
	if depth == maxDepth || x.entries >= maxEntries {
		return
	}
	names, _ := file.Readdirnames(maxEntries - x.entries)
	x.entries += len(names)
	slices.Sort(names)
	for _, child := range names {
		if !Hidden(child) { // partial files are, and hold the new tensors under the same keys
			x.visit(b, path.Join(name, child), depth+1)
		}
	}
}

func (x *index) add(file string, tensors []tensor.Tensor) {
	if len(tensors) == 0 || x.tensors+len(tensors) > maxTensors {
		return
	}
	x.tensors += len(tensors)
	x.byFile[file] = map[uint32]place{}
	for _, t := range tensors {
		key, at := key(t), place{file, t.Offset, t.Length}
		x.byFile[file][key] = at
		if _, taken := x.first[key]; !taken {
			x.first[key] = at
		}
	}
}

// Hidden reports whether a name begins with a dot.
func Hidden(name string) bool { return strings.HasPrefix(name, ".") }
