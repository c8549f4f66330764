//go:build !linux

package store

import (
	"errors"
	"os"
)

func (*partial) createUnnamed() bool { return false }

func (*Dir) link(*os.File, string) error { return errors.ErrUnsupported }
