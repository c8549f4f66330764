package store

import (
	"crypto/rand"
	"hash/maphash"
	"io/fs"
	"os"
	"strings"

	"github.com/warp/warp/transfer/internal/stamp"
)

// maxClaims bounds what all open directories remember: two for each entry.
const maxClaims = 1 << 22

var claimSeed = maphash.MakeSeed()

// claims are what this session has put or found in one directory, so that two
// entries never land on one name. An inode shows that under any rule for equal
// names. But FUSE and SMB may give each spelling its own, so names count too.
type claims struct {
	claimed   map[uint64]struct{} // hashes of inodes, and of names in upper case
	caseBlind *bool               // nil until it matters
}

func claimKeys(name string, info fs.FileInfo) (inode, folded uint64) {
	return maphash.Comparable(claimSeed, stamp.Of(info).ID), maphash.String(claimSeed, strings.ToUpper(name))
}

func (d *Dir) claim(name string, info fs.FileInfo) {
	if d.claimed == nil {
		d.claimed = map[uint64]struct{}{}
	}
	if before := len(d.claimed); d.store.claimCount.Load() < maxClaims {
		inode, folded := claimKeys(name, info)
		d.claimed[inode], d.claimed[folded] = struct{}{}, struct{}{}
		d.store.claimCount.Add(int64(len(d.claimed) - before))
	}
}

// isClaimed reports whether info, found under name, is an entry of this session.
func (d *Dir) isClaimed(name string, info fs.FileInfo) bool {
	inode, folded := claimKeys(name, info)
	_, sameInode := d.claimed[inode]
	_, sameName := d.claimed[folded]
	found := stamp.Of(info)
	if found.Inode == 0 {
		return sameName
	}
	return sameInode && (info.IsDir() || found.Links == 1) || sameName && d.ignoresCase()
}

// ignoresCase finds out with a file of its own. Where none can be made, nothing
// can be replaced either, and inodes have to do.
func (d *Dir) ignoresCase() bool {
	if d.caseBlind == nil {
		d.caseBlind = new(bool)
		probe := partialName(rand.Text())
		if file, err := d.root.OpenFile(probe, writeFlags|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
			file.Close()
			_, err = d.root.Lstat(strings.ToUpper(probe))
			*d.caseBlind = err == nil
			_ = d.root.Remove(probe) // or else the next sweep does
		}
	}
	return *d.caseBlind
}
