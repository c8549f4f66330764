//go:build !linux

package store

import (
	"os"
	"time"
)

const canSyncVolume = false

func syncVolume(*os.File) error { return nil }

func (*Dir) renameIfFree(_, _ string) bool { return false }

func (d *Dir) setTime(_ *os.File, name string, modTime time.Time) error {
	return d.root.Chtimes(name, time.Time{}, modTime)
}

type traits struct{}

func traitsOf(*os.File) traits { return traits{} }

func (p *partial) reserve() error { return p.file.Truncate(p.offer.Size) }
