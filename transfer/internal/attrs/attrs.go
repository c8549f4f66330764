// Package attrs reads and sets owners and extended attributes, POSIX ACLs among them.
package attrs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"slices"

	"github.com/pkg/xattr"

	"github.com/warp/warp/protocol"
)

// Options say what the user has asked to keep.
type Options struct {
	Owners, Xattrs bool
}

// A Reader reads the attributes of a source. It is not safe for concurrent use.
type Reader struct {
	Options
	accounts accounts
	previous *protocol.Attributes
}

// Read returns the attributes of the entry at path, which info describes, or nil if none are
// asked for. Equal ones in a row have one address, so that a listing states them once.
func (r *Reader) Read(path string, info fs.FileInfo) (*protocol.Attributes, error) {
	if r.Options == (Options{}) {
		return nil, nil
	}
	a := &protocol.Attributes{}
	if uid, gid, ok := ownerOf(info); ok && r.Owners {
		a.Owner = r.accounts.named(uid, gid)
	}
	if r.Xattrs && info.Mode()&fs.ModeSymlink == 0 {
		var err error
		if a.Xattrs, err = xattrsAt(path); err != nil {
			return nil, fmt.Errorf("its extended attributes: %w", cause(err))
		}
		if len(a.Xattrs) > protocol.MaxXattrs || a.Size() > protocol.MaxXattrsSize {
			return nil, fmt.Errorf("it has more than %d extended attributes, or more than %d KiB of them", protocol.MaxXattrs, protocol.MaxXattrsSize>>10)
		}
	}
	if !reflect.DeepEqual(a, r.previous) {
		r.previous = a
	}
	return r.previous, nil
}

func xattrsAt(path string) ([]protocol.Xattr, error) {
	names, err := xattr.List(path)
	return collect(names, err, func(name string) ([]byte, error) { return xattr.Get(path, name) })
}

func xattrsOf(file *os.File) ([]protocol.Xattr, error) {
	names, err := xattr.FList(file)
	return collect(names, err, func(name string) ([]byte, error) { return xattr.FGet(file, name) })
}

// collect takes the outcome of listing names, and gets their values.
func collect(names []string, err error, get func(name string) ([]byte, error)) (xattrs []protocol.Xattr, _ error) {
	if err != nil && !errors.Is(err, errors.ErrUnsupported) {
		return nil, err
	}
	slices.Sort(names)
	for _, name := range names {
		if name == "security.selinux" { // each host labels its own files
			continue
		}
		value, err := get(name)
		if err != nil {
			return nil, err
		}
		xattrs = append(xattrs, protocol.Xattr{Name: name, Value: string(value)})
	}
	return xattrs, nil
}

// cause drops the operation and the path from an error.
func cause(err error) error {
	if inner := errors.Unwrap(err); inner != nil {
		return inner
	}
	return err
}
