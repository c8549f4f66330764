package attrs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/pkg/xattr"

	"github.com/warp/warp/protocol"
)

// A Writer sets those attributes that its own user has asked for, whatever a peer sends. What
// cannot be set stops nothing, and is counted. A nil Writer sets none. It is safe for concurrent use.
type Writer struct {
	Options
	accounts accounts

	mu                    sync.Mutex
	owners, xattrs, modes failures
}

type failures struct {
	count int
	first error
}

var (
	errNotRoot    = errors.New("only root may give a file to another user, or to a group that it is not in")
	errPrivileged = errors.New("warp sets none in the security and trusted namespaces, which grant privileges")
)

func privileged(x protocol.Xattr) bool {
	return strings.HasPrefix(x.Name, "security.") || strings.HasPrefix(x.Name, "trusted.")
}

func equalXattrs(have, want []protocol.Xattr) bool {
	return slices.Equal(slices.DeleteFunc(have, privileged), slices.DeleteFunc(slices.Clone(want), privileged))
}

// Differs reports whether Set has something to do for the entry that info describes, and open opens.
func (w *Writer) Differs(open func() (*os.File, error), info fs.FileInfo, want *protocol.Attributes) bool {
	if w == nil || want == nil {
		return false
	}
	if w.ownerDiffers(info, want.Owner) {
		return true
	}
	if !w.Xattrs || info.Mode()&fs.ModeSymlink != 0 {
		return false
	}
	file, err := open()
	if err != nil {
		return true
	}
	defer file.Close()
	have, err := xattrsOf(file)
	return err != nil || !equalXattrs(have, want.Xattrs)
}

func (w *Writer) ownerDiffers(info fs.FileInfo, want *protocol.Owner) bool {
	uid, gid := w.permitted(want)
	haveUID, haveGID, _ := ownerOf(info)
	return uid != keep && uid != int(haveUID) || gid != keep && gid != int(haveGID)
}

// keep is the number with which chown leaves a user or group as it is.
const keep = -1

var (
	ownUser   = os.Geteuid()
	ownGroups = sync.OnceValue(func() []int {
		groups, _ := os.Getgroups() // there are none on Windows
		return append(groups, os.Getegid())
	})
)

// permitted returns the parts of an owner that this process may give a file.
func (w *Writer) permitted(want *protocol.Owner) (uid, gid int) {
	if !w.Owners || want == nil {
		return keep, keep
	}
	user, group := w.accounts.local(want)
	if uid, gid = int(user), int(group); ownUser == 0 {
		return uid, gid
	}
	if uid != ownUser {
		uid = keep
	}
	if !slices.Contains(ownGroups(), gid) {
		gid = keep
	}
	return uid, gid
}

// Expect counts what is not permitted of an entry's attributes. Differs and Set pass over that.
func (w *Writer) Expect(want *protocol.Attributes) {
	if w == nil || want == nil {
		return
	}
	if uid, gid := w.permitted(want.Owner); w.Owners && want.Owner != nil && (uid == keep || gid == keep) {
		w.count(&w.owners, errNotRoot)
	}
	if w.Xattrs && slices.ContainsFunc(want.Xattrs, privileged) {
		w.count(&w.xattrs, errPrivileged)
	}
}

// Set gives a file or directory its attributes. Its mode is to be set afterwards.
func (w *Writer) Set(file *os.File, want *protocol.Attributes) {
	if w == nil || want == nil {
		return
	}
	if w.Xattrs {
		w.count(&w.xattrs, setXattrs(file, want.Xattrs))
	}
	w.setOwner(file.Chown, want.Owner)
}

// SetLink is Set for a symbolic link, which has only an owner.
func (w *Writer) SetLink(lchown func(uid, gid int) error, want *protocol.Attributes) {
	if w != nil && want != nil {
		w.setOwner(lchown, want.Owner)
	}
}

// SetMode counts a failure to set a mode with the others.
func (w *Writer) SetMode(file *os.File, mode fs.FileMode) { w.count(&w.modes, file.Chmod(mode)) }

func (w *Writer) setOwner(chown func(uid, gid int) error, want *protocol.Owner) {
	if uid, gid := w.permitted(want); uid != keep || gid != keep {
		w.count(&w.owners, chown(uid, gid))
	}
}

func setXattrs(file *os.File, want []protocol.Xattr) (failure error) {
	if !xattr.XATTR_SUPPORTED && len(want) > 0 {
		return errors.ErrUnsupported
	}
	have, _ := xattrsOf(file) // what cannot be read is set again
	if slices.Equal(have, want) {
		return nil
	}
	// Only a file that may be written takes attributes, so the ACLs, which sort first, come last.
	if info, err := file.Stat(); err == nil && info.Mode()&0o200 == 0 {
		_ = file.Chmod(info.Mode() | 0o200) // or else the next call says why not
	}
	for _, x := range slices.Backward(have) {
		if !privileged(x) && !slices.ContainsFunc(want, func(y protocol.Xattr) bool { return x.Name == y.Name }) {
			failure = cmp.Or(failure, xattr.FRemove(file, x.Name))
		}
	}
	for _, x := range slices.Backward(want) {
		if !privileged(x) && !slices.Contains(have, x) {
			failure = cmp.Or(failure, xattr.FSet(file, x.Name, []byte(x.Value)))
		}
	}
	return failure
}

func (w *Writer) count(f *failures, err error) {
	if err != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		f.count, f.first = f.count+1, cmp.Or(f.first, cause(err))
	}
}

// Notices says what could not be set.
func (w *Writer) Notices() (notices []string) {
	if w == nil {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for i, f := range []failures{w.owners, w.xattrs, w.modes} {
		entries := "entries"
		if f.count == 1 {
			entries = "entry"
		}
		if f.count > 0 {
			what := []string{"the owner", "some extended attributes", "the mode"}[i]
			notices = append(notices, fmt.Sprintf("%s of %d %s could not be set: %v", what, f.count, entries, f.first))
		}
	}
	return notices
}
