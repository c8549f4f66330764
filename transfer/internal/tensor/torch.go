package tensor

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"
)

// maxDepth is how deep in containers tensors are looked for.
const maxDepth = 64

// torchTypes maps PyTorch's storage classes and dtypes to the names that safetensors has.
var torchTypes = map[global]string{
	"BFloat16Storage": "BF16", "HalfStorage": "F16", "FloatStorage": "F32", "DoubleStorage": "F64",
	"CharStorage": "I8", "ByteStorage": "U8", "ShortStorage": "I16", "IntStorage": "I32", "LongStorage": "I64",
	"BoolStorage": "BOOL", "QInt8Storage": "I8", "QUInt8Storage": "U8", "uint16": "U16",
	"float8_e4m3fn": "F8_E4M3", "float8_e4m3fnuz": "F8_E4M3", "float8_e5m2": "F8_E5M2", "float8_e5m2fnuz": "F8_E5M2",
}

// A limitedReader fails once it has read so many bytes.
type limitedReader struct {
	io.ReaderAt
	left int64
}

func (r *limitedReader) ReadAt(dst []byte, offset int64) (int, error) {
	if r.left -= int64(len(dst)); r.left < 0 {
		return 0, fmt.Errorf("the zip's directory or pickle exceeds the limit of %d bytes", maxHeaderSize)
	}
	return r.ReaderAt.ReadAt(dst, offset)
}

// listTorch reads a zip that holds NAME/data.pkl, which describes the saved object, and
// NAME/data/KEY for the storage of each tensor.
func listTorch(file io.ReaderAt, size int64) ([]Tensor, error) {
	limited := &limitedReader{file, maxHeaderSize}
	archive, err := zip.NewReader(limited, size)
	if err != nil {
		return nil, err
	}
	var pickled *zip.File
	l := lister{records: map[string]*zip.File{}, seen: map[*object]bool{}}
	for _, record := range archive.File {
		_, name, _ := strings.Cut(record.Name, "/")
		switch dir, key := path.Split(name); {
		case record.Method != zip.Store:
		case name == "data.pkl":
			pickled = record
		case dir == "data/":
			l.records[key] = record
		}
	}
	switch {
	case pickled == nil:
		return nil, ErrNoTensors
	case len(l.records) > maxTensors:
		return nil, fmt.Errorf("more than %d tensors", maxTensors)
	}
	limited.left = maxHeaderSize
	reader, err := pickled.OpenRaw() // torch.save can be told to leave checksums out
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(reader)
	if err != nil {
		return nil, err
	}
	root, err := parsePickle(data)
	if err != nil {
		return nil, err
	}
	limited.left = maxHeaderSize
	l.visit(root, nil)
	return l.tensors, l.err
}

// A lister finds the tensors in a parsed pickle, and names each by the keys that lead to it.
type lister struct {
	records map[string]*zip.File // those that have no name yet, by key
	seen    map[*object]bool
	tensors []Tensor
	names   int // their bytes
	err     error
}

func (l *lister) visit(value any, keys []string) {
	o, ok := value.(*object)
	if !ok || l.seen[o] || len(keys) > maxDepth || l.err != nil {
		return
	}
	l.seen[o] = true
	if first, ok := o.item(0).(*object); ok && first.persistent {
		l.add(o, first, keys)
	}
	for i, item := range o.items {
		l.visit(item, append(keys, strconv.Itoa(i)))
	}
	for i := 0; i+1 < len(o.entries); i += 2 {
		key, _ := o.entries[i].(string)
		if number, ok := o.entries[i].(int64); ok {
			key = strconv.FormatInt(number, 10)
		}
		l.visit(o.entries[i+1], append(keys, key[:min(len(key), maxNameSize)]))
	}
}

// add takes the arguments of a call that rebuilds a tensor: its storage, offset, shape,
// strides, two more, and for the newer types a dtype. The storage is ("storage", class, key, ...).
// Of the tensors that share a storage, the first stands for all of it.
func (l *lister) add(arguments, storage *object, keys []string) {
	key, _ := storage.item(2).(string)
	record := l.records[key]
	if record == nil {
		return
	}
	delete(l.records, key)
	class, _ := storage.item(1).(global)
	if dtype, ok := arguments.item(6).(global); ok {
		class = dtype
	}
	t := Tensor{Name: strings.Join(keys, "."), DType: torchTypes[class], Length: int64(record.CompressedSize64)}
	if shape, ok := arguments.item(2).(*object); ok {
		for _, item := range shape.items[:min(len(shape.items), maxDimensions)] {
			length, _ := item.(int64)
			t.Shape = append(t.Shape, length)
		}
	}
	if t.Offset, l.err = record.DataOffset(); l.err == nil {
		l.tensors = append(l.tensors, t)
	}
	if l.names += len(t.Name); l.names > maxHeaderSize {
		l.err = errors.New("the tensors' names exceed the limit on a header")
	}
}
